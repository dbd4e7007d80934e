/*
 * Finds the last build in a log, which has no mark between builds.
 *
 * ninja appends an entry as each command ends, so a build is a run of rising ends. But it also
 * rewrites the log in the order of a hash table, to compact it or for `-t restat`. Then only the
 * dates tell: an entry's date lies within its command's run, which bounds when its build began.
 */
#include "base/units.h"
#include "import/ninja_log/entries.h"

/* A file's date is from a clock that lags by up to a tick, and the log's times are rounded. */
#define CLOCK_SLACK (20 * MILLISECOND)

/* The first entry of the last run whose ends rise, and in which no output is made twice. */
static size_t find_last_run(const struct ninja_log *log)
{
	AUTO_FREE bool *is_made = xcalloc(log->outputs.ends.count, sizeof(*is_made));
	size_t first = log->entries.count;

	for (int64_t end_ns = INT64_MAX; first; first--) {
		const struct ninja_entry *entry = &log->entries.items[first - 1];

		if (entry->end_ns > end_ns || is_made[entry->output])
			break;
		is_made[entry->output] = true;
		end_ns = entry->end_ns;
	}
	return first;
}

/* The last of their builds began no earlier. A command may leave an older date, but no later. */
static int64_t latest_origin_ns(const struct ninja_log *log, size_t first)
{
	int64_t origin_ns = UNKNOWN;

	for (size_t i = first; i < log->entries.count; i++)
		if (is_known(log->entries.items[i].date_ns))
			origin_ns = max64(origin_ns, log->entries.items[i].date_ns -
							     log->entries.items[i].end_ns);
	return origin_ns;
}

static bool is_of_build(const struct ninja_entry *entry, int64_t origin_ns, int64_t slack_ns)
{
	return is_known(entry->date_ns) && entry->date_ns - entry->start_ns >= origin_ns - slack_ns;
}

/* Some file systems keep only whole seconds. */
static int64_t slack_of(const struct ninja_log *log)
{
	vector_for_each(entry, &log->entries)
		if (is_known(entry->date_ns) && entry->date_ns % SECOND)
			return CLOCK_SLACK;
	return SECOND + CLOCK_SLACK;
}

/* Whether the last build has entries before the last run, or an older one comes in among them. */
static bool is_out_of_order(const struct ninja_log *log, size_t first, int64_t slack_ns)
{
	int64_t origin_ns = latest_origin_ns(log, 0);
	bool has_begun = false, is_scattered = false, do_dates_differ = false;

	/* A rewrite leaves one entry for each output, so a second was appended since. */
	if (!first || log->outputs.ends.count < log->entries.count)
		return false;
	vector_for_each(entry, &log->entries) {
		if (is_of_build(entry, origin_ns, CLOCK_SLACK)) {
			is_scattered |= entry->order < first;
			has_begun = true;
		} else if (has_begun && is_known(entry->date_ns)) {
			is_scattered |= !is_of_build(entry, origin_ns, slack_ns);
		}
		do_dates_differ |= entry->date_ns != log->entries.items->date_ns;
	}
	return is_scattered && do_dates_differ;
}

/*
 * A run also takes in an earlier build whose ends are all before the last one's first. Its outputs
 * are older than that build. So may be those of a first step that changed nothing, but then the
 * other steps have waited for it.
 */
static size_t skip_shorter_build(const struct ninja_log *log, size_t first)
{
	const struct ninja_entry *entries = log->entries.items;
	int64_t oldest_ns = latest_origin_ns(log, first) - slack_of(log), start_ns = INT64_MAX;
	size_t next = first;

	for (size_t i = first; i < log->entries.count && entries[i].date_ns < oldest_ns; i++)
		next = is_known(entries[i].date_ns) ? i + 1 : next;
	for (size_t i = next; i < log->entries.count; i++)
		start_ns = min64(start_ns, entries[i].start_ns);
	return next > first && start_ns < entries[next - 1].end_ns ? next : first;
}

void ninja_log_keep_last_build(struct ninja_log *log)
{
	size_t first = find_last_run(log), kept = 0;
	int64_t slack_ns = slack_of(log);

	log->was_rewritten = is_out_of_order(log, first, slack_ns);
	first = log->was_rewritten ? 0 : skip_shorter_build(log, first);
	log->start_unix_ns = latest_origin_ns(log, first);
	vector_for_each(entry, &log->entries)
		if (log->was_rewritten ? is_of_build(entry, log->start_unix_ns, slack_ns)
				       : entry->order >= first)
			log->entries.items[kept++] = *entry;
	log->earlier_count = (int64_t)(log->entries.count - kept);
	log->entries.count = kept;
}

/* A task called its module once for each of many items. Only the calls can be saved, not the work.
 */
#include "analysis/findings/ansible/tasks.h"
#include "base/text.h"

#define LEAST_ITEMS 5
/* Each takes a list as `name`, and a run that changes nothing costs the same for any number. */
#define LIST_TAKERS                                                                           \
	"package apt yum dnf dnf5 zypper pacman apk pip snap flatpak homebrew portage pkgng " \
	"openbsd_pkg xbps"
#define NAME_OPTIONS "name pkg package"
#define COMMANDS "command shell raw"
/* Their runs are as long as the user likes, and start no Python. */
#define BARE_COMMANDS "raw script"

/* For modules that take one thing at a time. Only a remedy that is one like call is priced. */
static const struct {
	const char *modules;
	const char *remedy;
	bool is_priced;
} alternatives[] = {
	{ "lineinfile", "One `blockinfile` or `template` can write all the lines.", true },
	{ "replace ini_file", "One `template` can write the whole file." },
	{ "copy", "`unarchive` or `ansible.posix.synchronize` sends many files in one call." },
};

struct loop {
	const struct report *report;
	const struct group *group;
	struct cuts *runs;
	struct map quickest_elsewhere; /* by host: the index of its quickest run in another task */
	struct cuts calls;
	const struct span *example;
	int64_t task_count;
	int64_t item_count;
};

static void find_quickest_elsewhere(struct loop *loop)
{
	const struct cut *all = loop->runs->all.items;

	for (uint32_t i = 0; i < loop->runs->all.count; i++) {
		const struct span *task = spans_at(loop->report->spans, all[i].task);
		uint32_t best = map_get(&loop->quickest_elsewhere, task->texts[TEXT_HOST]);

		if (task_group(loop->report, task) != loop->group &&
		    !task_uses(loop->report, task, BARE_COMMANDS) &&
		    setting_toggle(loop->report->spans, task, SETTING_DELEGATE_TO) != TOGGLE_ON &&
		    (best == NO_ID || cut_length_ns(&all[i]) < cut_length_ns(&all[best])))
			map_put(&loop->quickest_elsewhere, task->texts[TEXT_HOST], i);
	}
}

/* What a run of the module takes when it has no work to do, or 0 if nothing shows that. */
static int64_t idle_run_ns(const struct loop *loop, const struct span *task, struct cut_view runs,
			   bool has_unchanged_item)
{
	uint32_t other = map_get(&loop->quickest_elsewhere, task->texts[TEXT_HOST]);
	int64_t other_ns =
		other == NO_ID ? INT64_MAX : cut_length_ns(&loop->runs->all.items[other]);
	int64_t own_ns = INT64_MAX;

	for (size_t i = 0; i < runs.count; i++)
		own_ns = min64(own_ns, cut_length_ns(&runs.items[i]));
	if (task_uses(loop->report, task, BARE_COMMANDS))
		return 0;
	if (has_unchanged_item && task_uses(loop->report, task, LIST_TAKERS))
		return own_ns;
	/* Another task's run is the better witness, so it is believed of a slower host. */
	return own_ns <= LONGEST_MODULE_START || other_ns <= 2 * LONGEST_MODULE_START
		       ? min64(own_ns, other_ns)
		       : 0;
}

/* All between the first item's run and the end of the last goes, but for each run's own work. */
static void add_task(struct loop *loop, const struct span *task, const struct tally_row *items)
{
	struct cut_view runs = cuts_of_task(loop->runs, task);
	int64_t work_ns = setting_number(loop->report->spans, task, SETTING_WORK), runs_ns = 0;
	int64_t idle_ns = idle_run_ns(loop, task, runs, items->sum);

	for (size_t i = 0; i < runs.count; i++)
		runs_ns = add_known(runs_ns, cut_length_ns(&runs.items[i]));
	if (is_known(work_ns))
		idle_ns = max64(runs_ns - work_ns, 0) / max64((int64_t)runs.count, 1);
	for (size_t i = (size_t)max64((int64_t)runs.count / items->count, 1); i < runs.count; i++) {
		const struct cut *run = &runs.items[i];
		/* Idle runs differ a little from each other. */
		bool is_idle =
			cut_length_ns(run) <= (is_known(work_ns) ? idle_ns : idle_ns + idle_ns / 4);

		cuts_add_calls(&loop->calls, loop->report, task, run[-1].end_ns,
			       is_idle ? run->end_ns : run->start_ns + idle_ns);
	}
	loop->example = task;
	loop->task_count++;
	loop->item_count += items->count;
}

static char *remedy_for(const struct report *report, const struct span *task, bool *is_priced)
{
	enum toggle varies_one = setting_toggle(report->spans, task, SETTING_ITEM_OPTION);

	*is_priced = true;
	if (task_uses(report, task, COMMANDS))
		return xstrdup(
			"Unless each item needs a result of its own, loop inside one `shell` "
			"task.");
	if (task_uses(report, task, LIST_TAKERS)) {
		if (task_is_set_to(report, task, SETTING_ITEM_OPTION, NAME_OPTIONS))
			return xstrdup("Drop the loop, and give the whole list as `name`.");
		if (varies_one == TOGGLE_UNKNOWN)
			return xstrdup(
				"If the items differ only in `name`, give that the whole list.");
		*is_priced = false;
		return xstrdup(
			"`name` takes a list, so items that differ in nothing else can share a "
			"call.");
	}
	*is_priced = false;
	for (size_t i = 0; i < ARRAY_SIZE(alternatives); i++) {
		if (task_uses(report, task, alternatives[i].modules)) {
			*is_priced = alternatives[i].is_priced;
			return xstrdup(alternatives[i].remedy);
		}
	}
	return xstrdup("Only a module or a script that takes all the items at once avoids that.");
}

/* The items of these are apart on purpose. */
static bool is_paced(const struct report *report, const struct span *task)
{
	return setting_toggle(report->spans, task, SETTING_LOOP_PAUSE) == TOGGLE_ON ||
	       setting_toggle(report->spans, task, SETTING_ASYNC) == TOGGLE_ON ||
	       task_uses(report, task, "pause wait_for async_status");
}

static void judge(struct loop *loop, struct findings *findings, const struct tally *items)
{
	const struct report *report = loop->report;
	bool is_priced;

	find_quickest_elsewhere(loop);
	vector_for_each(row, &items->rows) {
		const struct span *task = spans_at(report->spans, row->group);

		if (row->count >= LEAST_ITEMS && task_group(report, task) == loop->group &&
		    !is_paced(report, task))
			add_task(loop, task, row);
	}
	int64_t cost_ns = cuts_cost_ns(&loop->calls, report, findings);

	if (!cost_ns || !loop->task_count)
		return;
	AUTO_FREE char *name = finding_quote(report, loop->group->label);
	AUTO_FREE char *module = finding_quote(report, loop->example->texts[TEXT_MODULE]);
	AUTO_FREE char *remedy = remedy_for(report, loop->example, &is_priced);

	finding_add(findings, cost_ns,
		    "%s called %s for each of %s items a host. Apart from their own work, the "
		    "further calls took %s. %s",
		    name, module, format_count(loop->item_count / loop->task_count).text,
		    finding_time(report, cost_ns).text, remedy)
		->subject = finding_subject(report, loop->group->label);
	if (is_priced)
		cuts_conclude(&loop->calls, report, findings);
	else
		cuts_claim(&loop->calls, report, findings);
}

void find_slow_loop(const struct report *report, struct findings *findings)
{
	AUTO(tally_deinit) struct tally items = { 0 }; /* by task; the sum is of unchanged ones */
	AUTO(cuts_deinit) struct cuts runs = { 0 };

	vector_for_each(span, &report->spans->all) {
		struct bytes status = strings_get(&report->strings, span->texts[TEXT_STATUS]);

		if (span->kind == SPAN_ITEM && span->task != NO_ID &&
		    !text_equals(status, "skipped"))
			tally_add(&items, span->task, 0, text_equals(status, "ok"));
	}
	if (!items.rows.count)
		return;
	tasks_find_runs(report, &runs);
	vector_for_each(group, &report->groups->by[BY_TASK]) {
		struct loop loop = { report, group, &runs };

		if (finding_is_worthwhile(report, group->load.critical_ns))
			judge(&loop, findings, &items);
		map_deinit(&loop.quickest_elsewhere);
		cuts_deinit(&loop.calls);
	}
}

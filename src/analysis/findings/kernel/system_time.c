/* A command's time was mostly the kernel's, and no more specific finding says why. */
#include "analysis/findings/kernel/kernel_use.h"

/* A shorter run's system time is that of starting it. */
#define LEAST_CPU_PER_RUN (100 * MILLISECOND)
#define LEAST_BULK_BYTES (2 * KIB)
#define MOST_NS_PER_BULK_BYTE 4
#define NOTABLE_COUNT 1000

/* Large transfers are as cheap as moving that data can be. */
static bool is_bulk(const struct kernel_use *use)
{
	int64_t bytes = add_known(use->reads.bytes, use->writes.bytes);

	return bytes / max64(add_known(use->reads.count, use->writes.count), 1) >=
		       LEAST_BULK_BYTES &&
	       bytes >= use->system_ns / MOST_NS_PER_BULK_BYTE;
}

static const struct call_total *most_frequent(const struct report *report,
					      const struct kernel_use *use)
{
	const struct call_total *most = NULL;

	vector_for_each(total, &report->of_job->calls.totals)
		if (total->command == use->command && total->call != CALL_UNKNOWN &&
		    total->count > (most ? most->count : NOTABLE_COUNT))
			most = total;
	return most;
}

static void add_count(struct buffer *text, int64_t count, const char *what)
{
	if (count >= NOTABLE_COUNT)
		buffer_printf(text, "%s%s %s", text->size ? ", " : " It made ",
			      format_count(count).text, what);
}

static void add_transfers(struct buffer *text, struct transfers transfers, const char *calls)
{
	AUTO_FREE char *what =
		xasprintf("%s of %s in all", calls, format_size(transfers.bytes).text);

	add_count(text, transfers.count, what);
}

static void describe(struct buffer *text, const struct report *report, const struct kernel_use *use)
{
	const struct call_total *total = most_frequent(report, use);

	if (total && total->call != CALL_READ && total->call != CALL_WRITE) {
		AUTO_FREE char *what = xasprintf("calls of %s", call_name(total->call));

		add_count(text, total->count, what);
	}
	add_transfers(text, use->reads, "reads");
	add_transfers(text, use->writes, "writes");
	add_count(text, use->faults, "page faults");
	add_count(text, use->switches, "context switches");
	if (text->size)
		buffer_append_string(text, ".");
}

static void examine(const struct report *report, struct findings *findings,
		    const struct kernel_use *use)
{
	int64_t system_ns = use->system_ns - use->ns[CAUSE_FORKS];
	struct kernel_waste waste = { use, NULL, system_ns };

	if (ratio(system_ns, use->cpu_ns) < 0.5 ||
	    use->cpu_ns / use->run_count < LEAST_CPU_PER_RUN || is_bulk(use) ||
	    kernel_use_is_copier(report, use) || use->ns[CAUSE_FAULTS] > system_ns / 2 ||
	    !kernel_waste_is_worthwhile(report, findings, &waste))
		return;
	AUTO_FREE char *name = finding_quote(report, use->name);
	AUTO_FREE char *place = kernel_place_of(report, use);
	AUTO(buffer_deinit) struct buffer counts = { 0 };

	describe(&counts, report, use);
	/* Nothing says how many of the calls are needed. */
	waste.saving_ns /= 2;
	if (finding_is_worthwhile(report, waste.saving_ns))
		kernel_waste_claim(
			report, findings, &waste,
			finding_add(
				findings, waste.wall_ns,
				"%s spent %s in the kernel (%s of its CPU)%s.%s Make fewer system "
				"calls: `strace -c -f` shows which they are.",
				name, format_duration(use->system_ns).text,
				format_share(use->system_ns, use->cpu_ns).text, place,
				buffer_string(&counts)));
}

void find_system_time(const struct report *report, struct findings *findings)
{
	AUTO(kernel_use_list_deinit) kernel_use_list uses = kernel_uses_of(report);

	vector_for_each(use, &uses)
		examine(report, findings, use);
}

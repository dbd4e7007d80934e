/* Each compile read a great many headers, and even the cheapest took long. */
#include "analysis/findings/starts/start_costs.h"

#define COMPILERS "cc1 cc1plus cc1obj* clang*"
#define FEWEST_COMPILES 2
/* A compiler reads each file in one call, so this many are no single large source. */
#define FEWEST_READS 100
#define LEAST_CPU (100 * MILLISECOND)

/* The long runs of one compiler that read many headers. */
struct compiles {
	int64_t count;
	int64_t read_bytes;
	int64_t least_cpu_ns;
	int64_t cpu_ns;
	struct gain gain;
};

static bool reads_many_headers(const struct report *report, const struct process_resources *entry,
			       uint32_t command)
{
	const struct process *process = &report->tree->processes.items[entry->process];

	return process->command == command && entry->io.read_count >= FEWEST_READS &&
	       is_known(process->own.cpu_ns) && is_known(entry->io.read_bytes) &&
	       process->own.cpu_ns / 2 <= scale64(entry->io.read_bytes, SLOWEST_BYTE_NS, 1);
}

static void examine(const struct report *report, struct findings *findings, uint32_t command)
{
	AUTO_FREE struct subtree *subtrees = subtrees_weigh(report, findings);
	AUTO_FREE float *shares = xcalloc(report->tree->processes.count, sizeof(*shares));
	struct compiles all = { .least_cpu_ns = INT64_MAX };

	vector_for_each(entry, &report->of_job->resources.all) {
		int64_t cpu_ns = report->tree->processes.items[entry->process].own.cpu_ns;

		if (!reads_many_headers(report, entry, command) || cpu_ns < LEAST_CPU)
			continue;
		all.count++;
		all.read_bytes = add_known(all.read_bytes, entry->io.read_bytes);
		all.cpu_ns = add_known(all.cpu_ns, cpu_ns);
		all.least_cpu_ns = min64(all.least_cpu_ns, cpu_ns);
		gain_add(&all.gain, report, entry->process, subtrees[entry->process].own_work_ns);
		shares[entry->process] = 1;
	}
	if (all.count < FEWEST_COMPILES)
		return;
	/* What all of them pay, whatever their own source holds, is at most the cheapest one. */
	int64_t shared_ns = scale64(all.least_cpu_ns, all.count, 1);
	int64_t wall_ns = scale64(gain_ns(all.gain), shared_ns, all.cpu_ns);
	int64_t saving_ns = scale64(wall_ns, all.count - 1, all.count);

	if (shared_ns < report->ranking->commands.items[command].cpu_ns / 2 ||
	    !finding_is_worthwhile(report, saving_ns))
		return;
	AUTO_FREE char *name = finding_quote(report, command_name(report, command));
	struct finding *finding = finding_add(
		findings, wall_ns,
		"%s runs of %s each read about %s, and even the cheapest used %s of CPU. They "
		"likely parse the same headers again, which took about %s. Include only what each "
		"file needs, or precompile the shared headers.",
		format_count(all.count).text, name, format_size(all.read_bytes / all.count).text,
		format_duration(all.least_cpu_ns).text, finding_time(report, wall_ns).text);

	finding->subject = finding_subject(report, command_name(report, command));
	finding->saving_ns = saving_ns;
	subtrees_claim_work(report, findings, shares);
}

void find_shared_headers(const struct report *report, struct findings *findings)
{
	for (uint32_t i = 0; i < report->ranking->commands.count; i++)
		if (finding_is_worthwhile(report, report->ranking->commands.items[i].critical_ns) &&
		    command_matches(report, i, COMPILERS))
			examine(report, findings, i);
}

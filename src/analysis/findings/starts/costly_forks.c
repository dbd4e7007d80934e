/* A large process spent long in fork(). */
#include "analysis/findings/finder.h"

void find_costly_forks(const struct report *report, struct findings *findings)
{
	const struct process *worst = report->tree->processes.items;

	vector_for_each(process, &report->tree->processes)
		if (process->fork_cost_ns > worst->fork_cost_ns)
			worst = process;
	if (!worst || !cost_is_notable(worst->fork_cost_ns, report->job.wall_ns, 0.05) ||
	    worst->fork_cost_ns / worst->fork_count < MILLISECOND)
		return;
	struct program forker =
		programs_main_of(report->tree, (process_id)(worst - report->tree->processes.items));
	AUTO_FREE char *name = finding_quote(report, forker.label);
	/* Several of its threads may have forked at once. */
	int64_t cost_ns = min64(worst->fork_cost_ns, report->job.wall_ns);
	AUTO_FREE char *size =
		program_is_last(&forker) && is_known(worst->peak_rss_bytes)
			? xasprintf(" of %s", format_size(worst->peak_rss_bytes).text)
			: xstrdup("");

	finding_add(findings, cost_ns,
		    "%s spent %s (%s of the job) in %s %s, %s each, copying the page tables%s. "
		    "Use posix_spawn or vfork, or fork from a small helper.",
		    name, format_duration(cost_ns).text,
		    format_share(cost_ns, report->job.wall_ns).text,
		    format_count(worst->fork_count).text,
		    plural(worst->fork_count, "fork", "forks"),
		    format_duration(worst->fork_cost_ns / worst->fork_count).text, size);
}

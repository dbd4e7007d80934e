/* Much of the CPU went to processes that were not seen in full. */
#include "analysis/findings/finder.h"

/* CPU that is no process's, or that of one whose arguments are unknown. */
static int64_t cpu_out_of_sight_ns(const struct process *process)
{
	/* --capture does not reach these. */
	if (process_is_remote(process) || process_is_of_daemon(process))
		return 0;
	return add_known(process->unattributed_cpu_ns,
			 process->argv == NO_ID ? process->last_program_cpu_ns : 0);
}

static char *capture_list(int sources)
{
	struct buffer list = { 0 };

	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++)
		if (sources & 1 << i)
			buffer_printf(&list, "%s%s", list.size ? "," : "", capture_source_name(i));
	return buffer_detach(&list);
}

void find_out_of_sight(const struct report *report, struct findings *findings)
{
	int64_t unseen_ns = 0, wall_ns = 0;

	vector_for_each(process, &report->tree->processes) {
		int64_t cpu_ns = cpu_out_of_sight_ns(process);

		unseen_ns = add_known(unseen_ns, cpu_ns);
		if (cpu_ns)
			wall_ns = add_known(wall_ns,
					    utilisation_wall_share(&report->of_job->utilisation,
								   process, cpu_ns));
	}
	if (report->job.sources & CAPTURE_PTRACE || !report->job.is_complete ||
	    gaps_find(&report->gaps, GAP_DAMAGED) ||
	    !cost_is_notable(unseen_ns, report->of_job->totals.cpu_ns, 0.1))
		return;
	AUTO_FREE char *list = capture_list(report->job.sources | CAPTURE_PTRACE);

	struct finding *finding = finding_add(
		findings, wall_ns,
		"%s of CPU (%s) went to processes that were unseen, or seen without their "
		"arguments. `--capture %s` sees every process, but setuid programs such as sudo "
		"then run without privilege, and gdb, strace and LeakSanitizer fail.%s",
		format_duration(unseen_ns).text,
		format_share(unseen_ns, report->of_job->totals.cpu_ns).text, list,
		gaps_find(&report->gaps, GAP_HIDDEN_SETUID)
			? " This job ran a setuid program, so start it with "
			  "`sudo longpole run --user NAME`."
			: "");

	finding->cost_ns = unseen_ns;
}

/* A tracer such as strace stopped a program at each of its system calls. */
#include "analysis/findings/cpu/consumers.h"
#include "analysis/findings/subtrees.h"

#define TRACERS "strace ltrace"
/* With less of a core than this, the tracer saw too few calls to hold the program up. */
#define LEAST_LOAD 0.1
#define SAVED_PERCENT 80

/* Each stop looks like a very short wait in the call that was traced. */
static bool is_slowed(const struct report *report, const struct segment *segment,
		      const void *context)
{
	const bool *is_traced = context;

	return segment->thread != NO_ID &&
	       is_traced[report->tree->threads.items[segment->thread].process] &&
	       segment->reason != WAIT_TIMER &&
	       (segment->call == CALL_UNKNOWN ||
		segment->end_ns - segment->start_ns < MILLISECOND * max64(segment->call_count, 10));
}

void find_tracer(const struct report *report, struct findings *findings)
{
	const struct tree *tree = report->tree;
	uint32_t command = 0;

	while (command < report->ranking->commands.count &&
	       !command_matches(report, command, TRACERS))
		command++;
	if (command == report->ranking->commands.count)
		return;
	AUTO_FREE bool *is_traced = xcalloc(tree->processes.count, sizeof(bool));
	int64_t cpu_ns = report->ranking->commands.items[command].cpu_ns;

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];

		is_traced[id] = process->command == command ||
				(process->parent != NO_ID && is_traced[process->parent]);
	}
	int64_t ns = finding_open_ns(report, findings, is_slowed, is_traced);
	int64_t saving_ns = scale64(ns, SAVED_PERCENT, 100);

	if (ratio(cpu_ns, ns) < LEAST_LOAD || !finding_is_worthwhile(report, saving_ns))
		return;
	AUTO_FREE char *name = finding_quote(report, command_name(report, command));
	struct finding *finding = finding_add(
		findings, ns,
		"For %s it was traced by %s, which stops a program at each call "
		"and itself used %s of CPU. Run it without the tracer, or trace few calls, as with "
		"`strace -f --seccomp-bpf -e trace=…`.",
		finding_time(report, ns).text, name, format_duration(cpu_ns).text);

	finding->subject = finding_subject(report, command_name(report, command));
	finding->saving_ns = saving_ns;
	finding_claim(report, findings, is_slowed, is_traced);
}

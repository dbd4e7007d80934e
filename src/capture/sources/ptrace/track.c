/* Turns the tracer's notes into events. It notes each fact after any other source in the kernel. */
#include "capture/tracker/tracker.h"

#include "base/text.h"

static void track_birth(struct tracker *tracker, const struct trace_note *note)
{
	const struct tracked *creator =
		tracker_find(tracker, note->birth.creator)
			?: tracker_find_process(tracker, note->birth.parent);
	struct tracked *born = tracker_find_process(tracker, note->pid);

	/* It has not run yet, so an earlier holder of its pid is one that we saw born too. */
	if (!born || born->tracer_saw_birth)
		born = tracker_start_process(tracker, note->pid, creator, 0, true);
	born->tracer_saw_birth = true;
}

static void track_pipes(struct tracker *tracker, const struct tracked *process,
			struct trace_pipes pipes)
{
	tracker_pipe(tracker, process, pipes.input, false);
	tracker_pipe(tracker, process, pipes.output, true);
}

static void track_exec(struct tracker *tracker, struct tracked *process,
		       const struct trace_note *note, struct bytes text)
{
	struct bytes directory = text_take_until(&text, '\0');

	if (process->exec_count == process->traced_exec_count) {
		tracker_checkpoint(tracker, process, note->exec.cpu_ns);
		tracker_exec(tracker, process, (struct bytes){ 0 }, EXEC_LACKS_ARGV);
	}
	process->exec_phase = EXEC_LACKS_ARGV; /* a probe inside it has yet to speak */
	process->traced_exec_count = process->exec_count;
	if (text.size)
		tracker_argv(tracker, process, text, ARGV_KERNEL);
	tracker_directory(tracker, process, directory);
	track_pipes(tracker, process, note->exec.pipes);
	tracker->lost_privileges += note->exec.lost_privilege;
}

static void track_checkpoint(struct tracker *tracker, const struct tracked *process,
			     const struct trace_note *note)
{
	struct event stopped = tracker_event(tracker, EVENT_SEEN_WAITING, process);

	/* A probe makes its own, and knows better where a wait begins and ends. */
	if (!process->has_probe)
		tracker_checkpoint(tracker, process, note->cpu_ns);
	stopped.wait.reason = WAIT_STOPPED;
	if (note->kind == TRACE_STOP)
		tracker_emit(tracker, &stopped);
}

static void track_end(struct tracker *tracker, struct tracked *process,
		      const struct trace_ending *end)
{
	struct tracked *adopter = tracker_find_process(tracker, end->adopter);
	struct event event = tracker_event(tracker, EVENT_USAGE, process);
	struct usage total = { add_known(end->own.cpu_ns, end->children.cpu_ns),
			       add_known(end->own.minor_faults, end->children.minor_faults),
			       add_known(end->own.major_faults, end->children.major_faults) };

	track_pipes(tracker, process, end->pipes);
	event.usage.own = end->own;
	event.usage.runqueue_ns = end->runqueue_ns;
	event.usage.children = end->children;
	event.usage.peak_rss_bytes = end->peak_rss_bytes;
	event.usage.is_final = process->has_final_usage = true;
	tracker_emit(tracker, &event);
	tracker_exit(tracker, process, end->status);
	process->collected_ns = tracker->now_ns;
	process->collected_before = tracker->last_collected;
	tracker->last_collected = process->pid;
	if (!adopter)
		return;
	/* Its CPU passes to an init inside the job, and would be counted there a second time. */
	tracker_reap(tracker, adopter, process, end->status, total, UNKNOWN);
	/* A probe there may report this reap with no name, which must not be given to another. */
	adopter->zombie_count++;
	adopter->latest_zombie = 0;
}

const struct tracked *track_trace_collected_by(const struct tracker *tracker, int64_t time_ns)
{
	const struct tracked *process = tracker_recall(tracker, tracker->last_collected);

	while (process && process->collected_ns > time_ns) {
		const struct tracked *before = tracker_recall(tracker, process->collected_before);

		/* Its pid may have a new holder. */
		process = before && before->collected_ns < process->collected_ns ? before : NULL;
	}
	return process && process->collected_ns ? process : NULL;
}

void track_trace_note(struct tracker *tracker, const struct trace_note *note, struct bytes text)
{
	struct tracked *process = tracker_find_process(tracker, note->pid);

	if (note->kind == TRACE_FAREWELL)
		tracker->tracer_cpu_ns = note->cpu_ns;
	else if (note->kind == TRACE_BIRTH)
		track_birth(tracker, note);
	else if (!process)
		return;
	else if (note->kind == TRACE_EXEC)
		track_exec(tracker, process, note, text);
	else if (note->kind == TRACE_END)
		track_end(tracker, process, &note->end);
	else
		track_checkpoint(tracker, process, note);
}

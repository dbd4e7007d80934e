/* Turns the tracer's notes into events. It notes each fact after any other source in the kernel. */
#include "capture/tracker/tracker.h"

#include "base/text.h"

static void track_birth(struct tracker *tracker, const struct tracer_message *message)
{
	const struct tracked *creator =
		tracker_find(tracker, message->birth.creator)
			?: tracker_find_process(tracker, message->birth.parent);
	struct tracked *born = tracker_find_process(tracker, message->pid);

	/* It has not run yet, so an earlier holder of its pid is one that we saw born too. */
	if (!born || born->tracer_saw_birth)
		born = tracker_start_process(tracker, message->pid, creator, 0, true);
	born->tracer_saw_birth = true;
}

static void track_pipes(struct tracker *tracker, const struct tracked *process,
			struct tracer_pipes pipes)
{
	tracker_pipe(tracker, process, pipes.input, false);
	tracker_pipe(tracker, process, pipes.output, true);
}

static void track_exec(struct tracker *tracker, struct tracked *process,
		       const struct tracer_message *message, struct bytes text)
{
	struct bytes directory = text_take_until(&text, '\0');

	if (process->exec_count == process->traced_exec_count) {
		tracker_checkpoint(tracker, process, message->exec.cpu_ns);
		tracker_exec(tracker, process, (struct bytes){ 0 }, EXEC_LACKS_ARGV);
	}
	process->exec_phase = EXEC_LACKS_ARGV; /* a probe inside it has yet to speak */
	process->traced_exec_count = process->exec_count;
	if (text.size)
		tracker_argv(tracker, process, text, ARGV_KERNEL);
	tracker_directory(tracker, process, directory);
	track_pipes(tracker, process, message->exec.pipes);
	tracker->lost_privileges += message->exec.lost_privilege;
}

static void track_checkpoint(struct tracker *tracker, const struct tracked *process,
			     const struct tracer_message *message)
{
	struct event stopped = tracker_event(tracker, EVENT_SEEN_WAITING, process);

	/* A probe makes its own, and knows better where a wait begins and ends. */
	if (!process->has_probe)
		tracker_checkpoint(tracker, process, message->cpu_ns);
	stopped.wait.reason = WAIT_STOPPED;
	if (message->kind == TRACER_STOP)
		tracker_emit(tracker, &stopped);
}

static void track_end(struct tracker *tracker, struct tracked *process,
		      const struct tracer_exit *end)
{
	struct tracked *new_parent = tracker_find_process(tracker, end->new_parent);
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
	if (!new_parent)
		return;
	/* Its CPU passes to an init inside the job, and would be counted there a second time. */
	tracker_reap(tracker, new_parent, process, end->status, total, UNKNOWN);
	/* A probe there may report this reap with no name, which must not be given to another. */
	new_parent->zombie_count++;
	new_parent->latest_zombie = 0;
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

void track_trace_note(struct tracker *tracker, const struct tracer_message *message,
		      struct bytes text)
{
	struct tracked *process = tracker_find_process(tracker, message->pid);

	if (message->kind == TRACER_DONE)
		tracker->tracer_cpu_ns = message->cpu_ns;
	else if (message->kind == TRACER_FORK)
		track_birth(tracker, message);
	else if (!process)
		return;
	else if (message->kind == TRACER_EXEC)
		track_exec(tracker, process, message, text);
	else if (message->kind == TRACER_EXIT)
		track_end(tracker, process, &message->end);
	else
		track_checkpoint(tracker, process, message);
}

#include "capture/sources/ptrace/source.h"

#include "base/bytes.h"
#include "capture/sources/ptrace/message.h"
#include "capture/sources/ptrace/tracer.h"

struct ptrace_source {
	struct ring *ring;
	pid_t last_collected;
	int64_t lost_privileges; /* setuid programs that ran without theirs */
};

struct process_state {
	int exec_count; /* the process's, after the tracer's last report of an exec */
	/* Processes are chained in the order that the tracer collected them. */
	pid_t collected_before;
	int64_t collected_ns;
};

static struct process_state *state_of(const struct tracker *tracker, const struct tracked *process)
{
	return tracker_state(tracker, process, CAPTURE_PTRACE);
}

static void track_fork(struct tracker *tracker, const struct tracer_message *message)
{
	const struct tracked *creator =
		tracker_find(tracker, message->birth.creator)
			?: tracker_find_process(tracker, message->birth.parent);
	struct tracked *born = tracker_find_process(tracker, message->pid);

	/* It has not run yet, so an earlier holder of its pid is one that we saw born too. */
	if (!born || born->birth_seen_by & CAPTURE_PTRACE)
		born = tracker_start_process(tracker, message->pid, creator, 0, true);
	born->birth_seen_by |= CAPTURE_PTRACE;
}

static void track_exec(struct tracker *tracker, struct tracked *process,
		       const struct tracer_message *message, struct bytes text)
{
	struct bytes directory = text_take_until(&text, '\0');

	if (process->exec_count == state_of(tracker, process)->exec_count) {
		tracker_checkpoint(tracker, process, message->exec.cpu_ns);
		tracker_exec(tracker, process, (struct bytes){ 0 }, EXEC_LACKS_ARGV);
	}
	process->exec_phase = EXEC_LACKS_ARGV; /* a probe inside it has yet to report */
	state_of(tracker, process)->exec_count = process->exec_count;
	if (text.size)
		tracker_argv(tracker, process, text, ARGV_KERNEL);
	tracker_directory(tracker, process, directory);
	tracker_pipes(tracker, process, message->exec.pipes);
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

static void track_exit(struct sources *sources, struct tracked *process,
		       const struct tracer_exit *end)
{
	struct tracker *tracker = sources->tracker;
	struct process_state *state = state_of(tracker, process);
	struct tracked *new_parent = tracker_find_process(tracker, end->new_parent);
	struct event event = tracker_event(tracker, EVENT_USAGE, process);
	struct usage total = { add_known(end->own.cpu_ns, end->children.cpu_ns),
			       add_known(end->own.minor_faults, end->children.minor_faults),
			       add_known(end->own.major_faults, end->children.major_faults) };

	tracker_pipes(tracker, process, end->pipes);
	event.usage.own = end->own;
	event.usage.runqueue_ns = end->runqueue_ns;
	event.usage.children = end->children;
	event.usage.peak_rss_bytes = end->peak_rss_bytes;
	event.usage.is_final = process->has_final_usage = true;
	tracker_emit(tracker, &event);
	tracker_exit(tracker, process, end->status);
	state->collected_ns = tracker->now_ns;
	state->collected_before = sources->ptrace->last_collected;
	sources->ptrace->last_collected = process->pid;
	if (!new_parent)
		return;
	/* Its CPU passes to an init inside the job, and would be counted there a second time. */
	tracker_reap(tracker, new_parent, process, end->status, total, UNKNOWN);
	/* A probe there may report this reap with no name, which must not be given to another. */
	new_parent->zombie_count++;
	new_parent->latest_zombie = 0;
}

const struct tracked *ptrace_source_collected_by(const struct sources *sources, int64_t time_ns)
{
	const struct tracker *tracker = sources->tracker;
	const struct tracked *process = tracker_recall(tracker, sources->ptrace->last_collected);

	while (process) {
		const struct process_state *state = state_of(tracker, process);

		if (state->collected_ns <= time_ns)
			return state->collected_ns ? process : NULL;
		process = tracker_recall(tracker, state->collected_before);
		/* Its pid may have a new holder. */
		if (process && state_of(tracker, process)->collected_ns >= state->collected_ns)
			break;
	}
	return NULL;
}

static void track(struct sources *sources, int kind, struct bytes record)
{
	const struct tracer_message *message = (const void *)record.data;
	struct tracker *tracker = sources->tracker;
	struct tracked *process = tracker_find_process(tracker, message->pid);

	if (message->kind == TRACER_DONE) {
		sources->helper_cpu_ns = message->cpu_ns;
	} else if (message->kind == TRACER_FORK) {
		track_fork(tracker, message);
	} else if (process && message->kind == TRACER_EXEC) {
		track_exec(tracker, process, message, text_after(record, sizeof(*message)));
		sources->ptrace->lost_privileges += message->exec.lost_privilege;
	} else if (process && message->kind == TRACER_EXIT) {
		track_exit(sources, process, &message->end);
	} else if (process) {
		track_checkpoint(tracker, process, message);
	}
}

static void add_message(void *context, char *bytes, size_t size)
{
	struct sources *sources = context;
	struct bytes record = { bytes, size };
	const struct tracer_message *message = (const void *)bytes;

	if (size < sizeof(*message))
		return;
	if (message->kind == TRACER_SECRETS)
		masker_learn_variables(sources->masker, text_after(record, sizeof(*message)));
	else
		sources_push(sources, LIVE_PTRACE, 0, message->time_ns, record, NO_BYTES);
}

static void begin(struct sources *sources, struct event_queue *gaps)
{
	tracker_reserve_state(sources->tracker, CAPTURE_PTRACE, sizeof(struct process_state));
}

static void tick(struct sources *sources, bool is_last)
{
	ring_drain(sources->ptrace->ring, is_last, add_message, sources);
}

static void count_losses(const struct sources *sources, int64_t *totals, bool is_last)
{
	totals[GAP_PTRACE_LOST] += ring_lost(sources->ptrace->ring);
	totals[GAP_SETUID_DISABLED] += sources->ptrace->lost_privileges;
	totals[GAP_PTRACE_ENDED] += is_last && !sources->helper_cpu_ns;
}

static void destroy(struct sources *sources)
{
	ring_destroy(sources->ptrace->ring);
	free(sources->ptrace);
}

void ptrace_source_start(struct sources *sources, struct job *job)
{
	static const struct live_source live = { .begin = begin,
						 .tick = tick,
						 .track = track,
						 .count_losses = count_losses,
						 .destroy = destroy };
	struct ring *ring = NULL;

	if (!sources_note_start(sources, CAPTURE_PTRACE, tracer_start(job, &ring)))
		return;
	sources->live[LIVE_PTRACE] = &live;
	sources->ptrace = xcalloc(1, sizeof(*sources->ptrace));
	sources->ptrace->ring = ring;
}

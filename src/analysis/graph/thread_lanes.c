#include "analysis/graph/thread_lanes.h"

#include "analysis/process/programs.h"

#define THREADS_OF(pointer) CONTAINER_OF(pointer, struct thread_lanes, lanes)

static struct lifetime life_of(const struct lanes *lanes, lane_id lane)
{
	const struct thread *thread = &THREADS_OF(lanes)->tree->threads.items[lane];

	return (struct lifetime){ thread->start_ns, thread->end_ns };
}

static struct activity activity_at(struct lanes *lanes, lane_id lane, int64_t time_ns)
{
	struct thread_lanes *threads = THREADS_OF(lanes);

	while (threads->next_older && threads->next_older->end_ns >= time_ns) {
		activity_step_back(&threads->current[threads->next_older->thread],
				   threads->next_older);
		threads->next_older = spill_reader_next(&threads->history);
	}
	struct activity activity = threads->current[lane];

	thread_calls_rewind(&threads->nearby_calls, time_ns);
	threads->call = thread_calls_refine(&threads->nearby_calls, &activity, time_ns);
	return activity;
}

static bool are_one(const struct lanes *lanes, lane_id a, lane_id b)
{
	const struct process *first = tree_process_of(THREADS_OF(lanes)->tree, a);
	const struct process *second = tree_process_of(THREADS_OF(lanes)->tree, b);

	return first == second || (process_is_of_daemon(first) && process_is_of_daemon(second));
}

struct peer_list thread_peers(const struct thread_lanes *threads, const struct call_record *call,
			      int64_t time_ns)
{
	process_id waiter = threads->tree->threads.items[call->thread].process;
	struct peer_list peers =
		objects_peers_at(&threads->calls->objects, call->object, waiter, time_ns);
	bool is_stale =
		peers.count && call->reason == WAIT_LOCK &&
		(peers.items->time_ns < call->start_ns || peers.items->time_ns > call->end_ns);

	/* An outsider that held a lock once is the best guess for other times too. */
	return is_stale && peers.items->process != NO_ID ? (struct peer_list){ 0 } : peers;
}

static void attribute_call(const struct thread_lanes *threads, const struct call_record *record,
			   struct segment *segment)
{
	struct peer_list peers = thread_peers(threads, record, segment->end_ns);

	segment->call = record->call;
	segment->object = record->object;
	segment->has_timed_out = record->outcome == OUTCOME_TIMED_OUT;
	/* Where the kernel gave the reason, a scan has added only the object. */
	if (threads->current[segment->thread].waking == WAKING_UNSEEN)
		segment->is_inferred |= record->is_inferred;
	/* The waker that BPF named comes first, since others may hold the far end too. */
	for (size_t i = 0; i < peers.count && segment->peer == NO_ID; i++)
		segment->peer = peers.items[i].outsider;
}

static void attribute_wait(struct thread_lanes *threads, struct segment *segment)
{
	if (threads->call) {
		attribute_call(threads, &threads->call->record, segment);
		segment->call_count = threads->call->is_counted ? 0 : threads->call->record.count;
		threads->call->is_counted = true;
		return;
	}
	if (segment->reason != WAIT_UNKNOWN)
		return;
	const struct call_record *sample = thread_calls_sample(
		&threads->nearby_calls, segment->thread, segment->start_ns, segment->end_ns);

	if (!sample)
		return;
	attribute_call(threads, sample, segment);
	segment->reason = sample->reason;
	segment->call_count = 1;
}

static void note_edge(struct lanes *lanes, struct edge edge)
{
	struct thread_lanes *threads = THREADS_OF(lanes);

	if (!threads->call || threads->call->is_followed || edge.kind == EDGE_GROUP_EXIT ||
	    edge.kind == EDGE_SIGNAL || edge.kind == EDGE_BUSY)
		return;
	struct call_record wait = threads->call->record;

	threads->call->is_followed = true;
	wait.waker = edge.from;
	wait.woken_ns = edge.from_ns;
	spill_push(threads->followed_waits, &wait);
}

/*
 * An ssh master and Mitogen's multiplexer are in no task. On the path, they work for the one whose
 * call led to them.
 */
static span_id span_served(const struct thread_lanes *threads, process_id process, span_id own,
			   int64_t time_ns)
{
	if (spans_task_of(threads->spans, own))
		return own;
	const struct ssh_stretch *call =
		phases_at(threads->phases, threads->spans, threads->later_span, time_ns);

	return call && ssh_stretch_is_call(call) && call->start_ns <= time_ns &&
			       process != spans_at(threads->spans, call->task)->owner
		       ? threads->later_span
		       : own;
}

static bool attribute(struct lanes *lanes, lane_id lane, struct segment *segment)
{
	struct thread_lanes *threads = THREADS_OF(lanes);

	segment->thread = lane;
	segment->span = NO_ID;
	if (lane == NO_ID)
		return true;
	process_id process = threads->tree->threads.items[lane].process;
	struct membership membership = spans_membership_at(
		threads->spans, threads->tree, threads->memberships, process, segment->end_ns - 1);
	int64_t floor_ns = programs_exec_before(threads->tree, process, segment->end_ns);
	span_id span = span_served(threads, process, membership.span, segment->end_ns - 1);
	const struct ssh_stretch *stretch =
		phases_at(threads->phases, threads->spans, span, segment->end_ns - 1);

	if (stretch && stretch->start_ns < segment->end_ns)
		floor_ns = max64(floor_ns, stretch->start_ns);
	if (spans_leave_out(threads->spans, membership.span)) {
		*segment = (struct segment){ max64(segment->start_ns, membership.from_ns),
					     segment->end_ns,
					     NO_ID,
					     NO_ID,
					     STATE_UNKNOWN,
					     .object = NO_ID,
					     .peer = NO_ID };
		return true;
	}
	if (segment->state == STATE_BLOCKED)
		attribute_wait(threads, segment);
	segment->span = threads->later_span = span;
	segment->start_ns = max64(segment->start_ns, max64(membership.from_ns, floor_ns));
	return segment->start_ns > floor_ns;
}

void thread_lanes_init(struct thread_lanes *threads, const struct timeline *timeline,
		       const struct spans *spans, const struct phases *phases,
		       const struct calls *calls, int64_t wall_ns, struct spill *followed_waits)
{
	const struct tree *tree = timeline->tree;

	*threads = (struct thread_lanes){
		.lanes = { LANES_OF_THREADS, tree->threads.count, wall_ns, life_of, activity_at,
			   are_one, attribute, note_edge },
		.tree = tree,
		.spans = spans,
		.phases = phases,
		.later_span = NO_ID,
		.current = xcalloc(tree->threads.count, sizeof(struct activity)),
		.history = spill_read(&timeline->closed),
		.memberships = spans_start_cursors(tree),
		.calls = calls,
		.followed_waits = followed_waits,
	};
	spill_for_each(struct activity, last, &timeline->last)
		threads->current[last->thread] = *last;
	threads->next_older = spill_reader_next(&threads->history);
	thread_groups_init(&threads->groups, timeline);
	thread_calls_init(&threads->nearby_calls, tree, &calls->log);
}

void thread_lanes_deinit(struct thread_lanes *threads)
{
	spill_reader_deinit(&threads->history);
	free(threads->current);
	free(threads->memberships);
	vector_deinit(&threads->stays);
	thread_groups_deinit(&threads->groups);
	thread_calls_deinit(&threads->nearby_calls);
}

#include "analysis/path/path.h"

#include "analysis/graph/query.h"

/* Even on an idle machine, a wake-up can take this long without showing as run-queue time. */
#define WAKE_UP_ALLOWANCE MILLISECOND

struct walk {
	struct query at;
	bool is_inferred;      /* the edge that led to this lane */
	struct segment latest; /* held back, as the next may extend it; or empty */
	struct spill *path;
};

static void push_latest(struct walk *walk)
{
	if (walk->latest.start_ns < walk->latest.end_ns)
		spill_push(walk->path, &walk->latest);
	walk->latest = (struct segment){ 0 };
}

static bool extends(const struct segment *earlier, const struct segment *later)
{
	return earlier->end_ns == later->start_ns && earlier->thread == later->thread &&
	       earlier->span == later->span && earlier->state == later->state &&
	       earlier->reason == later->reason && earlier->peer == later->peer &&
	       earlier->call == later->call && earlier->object == later->object &&
	       earlier->has_timed_out == later->has_timed_out &&
	       earlier->is_inferred == later->is_inferred;
}

/* Charges the time since `start_ns` to the current lane, and moves back over it. */
static void charge(struct walk *walk, int64_t start_ns, enum state state, bool is_inferred)
{
	struct query *at = &walk->at;
	struct lanes *lanes = at->graph->lanes;

	while (at->time_ns > start_ns) {
		struct segment segment = {
			.start_ns = start_ns,
			.end_ns = at->time_ns,
			.state = state,
			.reason = state == STATE_BLOCKED ? at->activity.reason : WAIT_UNKNOWN,
			.object = NO_ID,
			.peer = state == STATE_BLOCKED ? activity_outsider(&at->activity) : NO_ID,
			.is_inferred = is_inferred || walk->is_inferred,
		};
		bool may_grow = lanes->attribute(lanes, at->lane, &segment);

		if (extends(&segment, &walk->latest)) {
			segment.end_ns = walk->latest.end_ns;
			segment.call_count += walk->latest.call_count;
		} else {
			push_latest(walk);
		}
		walk->latest = segment;
		if (!may_grow)
			push_latest(walk);
		at->time_ns = segment.start_ns;
	}
}

/* For a wait whose wake-up is on record. */
static void charge_exact_wait(struct walk *walk, int64_t floor_ns)
{
	const struct activity *wait = &walk->at.activity;

	charge(walk, max64(activity_woken_ns(wait), floor_ns), STATE_RUNNABLE, false);
	charge(walk, max64(wait->start_ns, floor_ns), STATE_BLOCKED, false);
}

/* Each state gets its share of the part of the activity between `floor_ns` and the present. */
static void charge_in_proportion(struct walk *walk, int64_t floor_ns)
{
	const struct query *at = &walk->at;
	struct split split = activity_split(&at->activity, at->graph->tree);
	int64_t whole_ns = at->activity.end_ns - at->activity.start_ns;

	for (enum state state = 0; state < STATE_COUNT && whole_ns; state++) {
		int64_t left_ns = at->time_ns - max64(at->activity.start_ns, floor_ns);

		if (split.ns[state])
			charge(walk, at->time_ns - scale64(left_ns, split.ns[state], whole_ns),
			       state, state != at->activity.state);
		whole_ns -= split.ns[state];
	}
}

/* The time from `ready_ns` until the waiter acted. No record says when in it the wake-up came. */
static void charge_reaction(struct walk *walk, int64_t ready_ns)
{
	const struct query *at = &walk->at;
	const struct process *process = tree_process_of(at->graph->tree, at->activity.thread);
	int64_t running_ns = activity_split(&at->activity, at->graph->tree).ns[STATE_RUNNING];

	charge(walk, max64(at->time_ns - running_ns, ready_ns), STATE_RUNNING, true);

	bool was_queued = at->activity.reason != WAIT_TIMER &&
			  at->time_ns - ready_ns <= max64(process->runqueue_ns, WAKE_UP_ALLOWANCE);

	charge(walk, ready_ns, was_queued ? STATE_RUNNABLE : STATE_BLOCKED, true);
}

static void move_along(struct walk *walk, struct edge edge)
{
	walk->at.lane = edge.from;
	walk->is_inferred = edge.is_inferred;
}

static void leave_activity(struct walk *walk, struct edge edge)
{
	struct query *at = &walk->at;

	if (at->activity.waking == WAKING_BY_THREAD)
		charge_exact_wait(walk, edge.from_ns);
	else if (at->activity.state == STATE_RUNNING || at->activity.state == STATE_RUNNABLE)
		charge_in_proportion(walk, edge.from_ns);
	else
		charge_reaction(walk, edge.from_ns);
	if (at->graph->lanes->note_edge)
		at->graph->lanes->note_edge(at->graph->lanes, edge);
	at->last_edge = edge;
	at->last_wait = at->activity;
	move_along(walk, edge);
}

/* Where the walk must leave the current lane for the far end of an indirect edge; or 0. */
static int64_t crossing_floor_ns(const struct query *at)
{
	return query_is_via(at) ? at->crossing.from_ns : 0;
}

static void walk_in_activity(struct walk *walk)
{
	struct query *at = &walk->at;
	struct edge edge = query_explain_activity(at);
	/* Whatever a provider says, the walk has to get somewhere. */
	int64_t floor_ns = max64(min64(edge.from_ns, at->time_ns - 1), crossing_floor_ns(at));

	if (edge.from != at->lane)
		leave_activity(walk, edge);
	else if (at->activity.state == STATE_UNKNOWN)
		charge(walk, max64(at->activity.start_ns, floor_ns), STATE_UNKNOWN, false);
	else if (is_known(activity_woken_ns(&at->activity)))
		charge_exact_wait(walk, floor_ns);
	else
		charge_in_proportion(walk, floor_ns);
}

static void walk_back(struct walk *walk)
{
	struct query *at = &walk->at;
	const struct lanes *lanes = at->graph->lanes;

	if (at->time_ns <= crossing_floor_ns(at)) {
		move_along(walk, at->crossing);
		at->crossing.from = NO_ID;
		at->crossing.from_ns = 0;
		return;
	}
	if (at->lane == NO_ID) {
		charge(walk, at->crossing.from_ns, STATE_UNKNOWN, true);
		return;
	}
	struct lifetime life = lanes->life_of(lanes, at->lane);

	if (at->time_ns > life.end_ns)
		charge(walk, life.end_ns, STATE_UNKNOWN, true);
	else if (at->time_ns <= life.start_ns)
		move_along(walk, query_explain_start(at));
	else
		walk_in_activity(walk);
}

void path_walk(const struct graph *graph, struct spill *path)
{
	struct walk walk = { .path = path };

	query_init(&walk.at, graph);
	while (walk.at.time_ns > 0)
		walk_back(&walk);
	push_latest(&walk);
	query_deinit(&walk.at);
}

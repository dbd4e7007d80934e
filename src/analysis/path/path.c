#include "analysis/path/path.h"

#include "analysis/graph/idle_waker.h"
#include "analysis/graph/wakers.h"
#include "analysis/process/programs.h"
#include "base/units.h"

/* Even on an idle machine, a wake-up can take this long without showing as run-queue time. */
#define WAKE_UP_ALLOWANCE MILLISECOND

/* While the walk is in Ansible's controller: the task whose end it had last been waiting for. */
struct cue {
	process_id controller;
	const struct span *task; /* or NULL */
	int64_t time_ns;
};

struct walk {
	const struct tree *tree;
	const struct spans *spans;
	uint32_t *memberships; /* by process: the latest that began before the present */
	struct cue cue;
	struct detour detour;
	struct snapshot snapshot;
	thread_id thread;
	bool is_inferred;      /* the edge that led to this thread */
	struct segment latest; /* held back, as the next may extend it */
	struct spill *path;
};

static void push_latest(struct walk *walk)
{
	if (walk->latest.start_ns < walk->latest.end_ns)
		spill_push(walk->path, &walk->latest);
}

static process_id current_process(const struct walk *walk)
{
	return walk->tree->threads.items[walk->thread].process;
}

static struct membership current_membership(struct walk *walk)
{
	if (walk->thread == NO_ID)
		return (struct membership){ .span = NO_ID };
	const struct membership *memberships = walk->spans->memberships.items;
	uint32_t *at = &walk->memberships[current_process(walk)];

	while (*at != NO_ID && memberships[*at].from_ns >= walk->snapshot.time_ns)
		*at = memberships[*at].earlier;
	if (*at != NO_ID)
		return memberships[*at];
	return (struct membership){ .span = tree_process_of(walk->tree, walk->thread)->birth_span };
}

static string_id current_peer(const struct walk *walk)
{
	const struct activity *activity = &walk->snapshot.activities[walk->thread];

	return activity->waking == WAKING_OWN && activity->reason == WAIT_OUTSIDER ? activity->peer
										   : NO_ID;
}

static int64_t exec_before(const struct walk *walk, int64_t time_ns)
{
	return walk->thread == NO_ID
		       ? 0
		       : programs_exec_before(walk->tree, current_process(walk), time_ns);
}

/* Charges the `length_ns` before the present to the current thread, and moves back over them. */
static void charge(struct walk *walk, int64_t length_ns, enum state state, enum wait_reason reason,
		   bool is_inferred)
{
	struct segment *latest = &walk->latest;

	for (int64_t start_ns = walk->snapshot.time_ns - length_ns;
	     walk->snapshot.time_ns > start_ns;) {
		struct membership membership = current_membership(walk);
		struct segment segment = {
			.start_ns = max64(max64(start_ns, membership.from_ns),
					  exec_before(walk, walk->snapshot.time_ns)),
			.end_ns = walk->snapshot.time_ns,
			.thread = walk->thread,
			.span = membership.span,
			.state = state,
			.reason = state == STATE_BLOCKED ? reason : WAIT_UNKNOWN,
			.peer = state == STATE_BLOCKED ? current_peer(walk) : NO_ID,
			.is_inferred = is_inferred || walk->is_inferred,
		};

		if (latest->thread == segment.thread && latest->span == segment.span &&
		    latest->state == segment.state && latest->reason == segment.reason &&
		    latest->peer == segment.peer && latest->is_inferred == segment.is_inferred &&
		    exec_before(walk, latest->end_ns) <= segment.start_ns) {
			latest->start_ns = segment.start_ns;
		} else {
			push_latest(walk);
			*latest = segment;
		}
		snapshot_rewind(&walk->snapshot, segment.start_ns);
	}
}

/* For an activity whose wake-up is on record. */
static void charge_exact_wait(struct walk *walk, struct activity wait, int64_t floor_ns)
{
	charge(walk, walk->snapshot.time_ns - max64(activity_woken_ns(&wait), floor_ns),
	       STATE_RUNNABLE, WAIT_UNKNOWN, false);
	charge(walk, walk->snapshot.time_ns - max64(wait.start_ns, floor_ns), STATE_BLOCKED,
	       wait.reason, false);
}

/* Each state gets its share of the part of the activity between `floor_ns` and the present. */
static void charge_activity(struct walk *walk, struct activity activity, int64_t floor_ns)
{
	struct split split = activity_split(&activity, walk->tree);
	int64_t whole_ns = activity.end_ns - activity.start_ns;

	for (enum state state = 0; state < STATE_COUNT && whole_ns; state++) {
		int64_t left_ns = walk->snapshot.time_ns - max64(activity.start_ns, floor_ns);

		charge(walk, scale64(left_ns, split.ns[state], whole_ns), state, activity.reason,
		       state != activity.state);
		whole_ns -= split.ns[state];
	}
}

/* The time from a release until the waiter acted. No record says when in it the wake-up came. */
static void charge_reaction(struct walk *walk, struct activity wait, int64_t release_ns)
{
	const struct process *process = tree_process_of(walk->tree, walk->thread);
	int64_t running_ns = activity_split(&wait, walk->tree).ns[STATE_RUNNING];

	charge(walk, min64(running_ns, walk->snapshot.time_ns - release_ns), STATE_RUNNING,
	       WAIT_UNKNOWN, true);

	int64_t lag_ns = walk->snapshot.time_ns - release_ns;
	bool was_queued = wait.reason != WAIT_TIMER &&
			  lag_ns <= max64(process->runqueue_ns, WAKE_UP_ALLOWANCE);

	charge(walk, lag_ns, was_queued ? STATE_RUNNABLE : STATE_BLOCKED, wait.reason, true);
}

static thread_id root_thread(const struct tree *tree)
{
	return tree->root == NO_ID ? NO_ID : tree->processes.items[tree->root].first_thread;
}

static bool has_worker_at(const struct walk *walk, const struct span *task, int64_t time_ns)
{
	return task->worker != NO_ID && task->worker > task->owner &&
	       walk->tree->processes.items[task->worker].start_ns <
		       min64(time_ns, walk->snapshot.time_ns);
}

/* A task whose worker is unknown has nothing to follow, so its time stays with the controller. */
static void set_cue(struct walk *walk, process_id controller, span_id id, int64_t time_ns)
{
	const struct span *task = spans_at(walk->spans, id);

	for (; task && !has_worker_at(walk, task, time_ns);
	     task = spans_at(walk->spans, task->predecessor))
		time_ns = task->released_ns;
	walk->cue = (struct cue){ controller, task, task ? time_ns : 0 };
}

static void step_to_creator(struct walk *walk, const struct thread *thread)
{
	const struct span *task =
		spans_task_of(walk->spans, walk->tree->processes.items[thread->process].span);
	thread_id root = root_thread(walk->tree);

	if (task && task->worker == thread->process && task->play != NO_ID)
		set_cue(walk, task->owner, task->predecessor, task->released_ns);
	walk->is_inferred = thread->creator == NO_ID;
	walk->thread = thread->creator != NO_ID ? thread->creator
		       : root < walk->thread	? root
						: NO_ID;
}

/* Between a controller and its workers, spans tell more than guesses from waits can. */
static bool may_follow(const struct walk *walk, struct release release)
{
	process_id waiter = current_process(walk);
	process_id releaser = walk->tree->threads.items[release.thread].process;
	const struct process *processes = walk->tree->processes.items;
	const struct span *task = spans_task_of(walk->spans, processes[waiter].span);

	if (waiter != walk->cue.controller)
		return !task || task->owner != releaser || releaser == waiter;
	return releaser != waiter && processes[releaser].start_ns >= walk->cue.time_ns &&
	       !spans_task_of(walk->spans, processes[releaser].span);
}

static void follow(struct walk *walk, struct activity wait, struct release release)
{
	bool is_exact = wait.waking == WAKING_BY_THREAD;

	if (is_exact)
		charge_exact_wait(walk, wait, release.time_ns);
	else if (wait.state == STATE_RUNNING || wait.state == STATE_RUNNABLE)
		charge_activity(walk, wait, release.time_ns);
	else
		charge_reaction(walk, wait, release.time_ns);
	walk->detour = (struct detour){ is_exact && !release.is_inferred ? walk->thread : NO_ID,
					wait.reason, release.time_ns - wait.start_ns };
	walk->thread = release.thread;
	walk->is_inferred = release.is_inferred;
}

static void step_within_life(struct walk *walk)
{
	struct activity activity = walk->snapshot.activities[walk->thread];
	process_id process = current_process(walk);
	span_id last = map_get(&walk->spans->last_task_by_owner, process);
	struct cue *cue = &walk->cue;

	if (last != NO_ID && process != cue->controller &&
	    spans_at(walk->spans, last)->end_ns <= walk->snapshot.time_ns)
		set_cue(walk, process, last, spans_at(walk->spans, last)->end_ns);
	bool is_controller = process == cue->controller;

	if (is_controller && cue->task && walk->snapshot.time_ns <= cue->time_ns) {
		walk->thread = walk->tree->processes.items[cue->task->worker].first_thread;
		walk->is_inferred = true;
		*cue = (struct cue){ .controller = process };
		return;
	}
	thread_id way_out = detour_way_out(&walk->detour, &walk->snapshot, walk->thread);

	if (way_out != NO_ID) {
		walk->thread = way_out;
		walk->is_inferred = true;
		walk->detour.waiter = NO_ID;
		return;
	}
	struct release release = release_find(&walk->snapshot, walk->thread);

	if (release.thread != NO_ID && may_follow(walk, release)) {
		follow(walk, activity, release);
		return;
	}
	if (is_controller && activity.reason == WAIT_TIMER && cue->task)
		activity.reason = WAIT_POLL;
	int64_t floor_ns = is_controller ? cue->time_ns : 0;

	if (is_known(activity_woken_ns(&activity)))
		charge_exact_wait(walk, activity, floor_ns);
	else
		charge_activity(walk, activity, floor_ns);
}

static void step(struct walk *walk)
{
	const struct thread *thread = &walk->tree->threads.items[walk->thread];
	int64_t now_ns = walk->snapshot.time_ns;

	if (now_ns > thread->end_ns)
		charge(walk, now_ns - thread->end_ns, STATE_UNKNOWN, WAIT_UNKNOWN, true);
	else if (now_ns <= thread->start_ns)
		step_to_creator(walk, thread);
	else
		step_within_life(walk);
}

/* For a recording that has lost its start. */
static thread_id last_to_end(const struct tree *tree)
{
	thread_id last = NO_ID;

	for (thread_id id = 0; id < tree->threads.count; id++)
		if (last == NO_ID ||
		    tree->threads.items[id].end_ns > tree->threads.items[last].end_ns)
			last = id;
	return last;
}

void path_walk(const struct timeline *timeline, const struct spans *spans, int64_t wall_ns,
	       struct spill *path)
{
	const struct tree *tree = timeline->tree;
	AUTO_FREE uint32_t *memberships = xcalloc(tree->processes.count, sizeof(*memberships));
	struct walk walk = {
		.tree = tree,
		.spans = spans,
		.memberships = memberships,
		.cue = { .controller = NO_ID },
		.detour = { .waiter = NO_ID },
		.thread = tree->root == NO_ID ? last_to_end(tree) : root_thread(tree),
		.latest = { .state = STATE_MIXED }, /* which no segment extends */
		.path = path,
	};

	for (process_id id = 0; id < tree->processes.count; id++)
		memberships[id] = tree->processes.items[id].latest_membership;
	snapshot_init(&walk.snapshot, timeline, wall_ns);
	while (walk.snapshot.time_ns > 0 && walk.thread != NO_ID)
		step(&walk);
	charge(&walk, walk.snapshot.time_ns, STATE_UNKNOWN, WAIT_UNKNOWN, true);
	push_latest(&walk);
	snapshot_deinit(&walk.snapshot);
}

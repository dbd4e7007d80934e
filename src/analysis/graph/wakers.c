#include "analysis/graph/wakers.h"

#include <sys/wait.h>

#include "base/units.h"

/* The longest that a waiter is believed to take to notice its release, by polling or in a queue. */
#define LONGEST_REACTION (100 * MILLISECOND)
/* An end this close before a wake-up beats a thread that merely happened to be running. */
#define PROMPT_REACTION (10 * MILLISECOND)

#define NO_RELEASE ((struct release){ .thread = NO_ID })

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_ALIVE,
	EVIDENCE_ACTIVE,
	EVIDENCE_ENDED,
};

struct suspect {
	thread_id thread;
	enum evidence evidence;
	int64_t time_ns;
	double busy_share;
};

struct inquiry {
	struct snapshot *snapshot;
	const struct activity *wait;
	const struct process *awaited; /* the next child that the waiter reaps, if born by now */
	struct suspect best;
};

static const struct process *next_reaped_child(struct snapshot *snapshot, thread_id thread)
{
	const struct process *processes = snapshot->tree->processes.items;
	process_id *next = &snapshot->next_reap[thread];

	for (;;) {
		process_id earlier = *next == NO_ID
					     ? snapshot->tree->threads.items[thread].latest_reap
					     : processes[*next].earlier_reap;

		if (earlier == NO_ID || processes[earlier].reap_ns < snapshot->time_ns)
			break;
		*next = earlier;
	}
	/* Nobody was waiting for the end of a child that had yet to be told to end. */
	if (*next == NO_ID ||
	    max64(processes[*next].start_ns, processes[*next].killed_ns) >= snapshot->time_ns)
		return NULL;
	return &processes[*next];
}

/* The last time at which a thread could have released the waiter; UNKNOWN if there is none. */
static int64_t last_chance(const struct inquiry *inquiry, thread_id id)
{
	const struct snapshot *snapshot = inquiry->snapshot;
	const struct thread *thread = &snapshot->tree->threads.items[id];
	int64_t time_ns = min64(snapshot->time_ns, thread->end_ns);

	if (time_ns <= thread->start_ns || time_ns <= inquiry->wait->start_ns ||
	    snapshot->asked_at_ns[id] == time_ns)
		return UNKNOWN;
	return time_ns;
}

static struct release release_by(const struct inquiry *inquiry, const struct process *process,
				 bool is_inferred)
{
	int64_t time_ns = process ? last_chance(inquiry, process->first_thread) : UNKNOWN;

	if (!is_known(time_ns))
		return NO_RELEASE;
	return (struct release){ process->first_thread, is_inferred, time_ns };
}

static double busy_share(const struct snapshot *snapshot, const struct activity *activity)
{
	struct split split = activity_split(activity, snapshot->tree);

	return ratio(split.ns[STATE_RUNNING] + split.ns[STATE_RUNNABLE],
		     activity->end_ns - activity->start_ns);
}

/* `may_be_idle`: it is to blame even if it did nothing, as the waiter can wait for no other. */
static struct suspect examine(const struct inquiry *inquiry, thread_id id, bool may_be_idle)
{
	const struct snapshot *snapshot = inquiry->snapshot;
	const struct activity *activity = &snapshot->activities[id];
	struct suspect suspect = { id, EVIDENCE_NONE, last_chance(inquiry, id), 0 };
	bool is_coarse = inquiry->wait->state == STATE_MIXED;
	const struct process *process = tree_process_of(snapshot->tree, id);
	bool waits_for_child =
		inquiry->wait->reason == WAIT_CHILD || inquiry->wait->reason == WAIT_TIMER;
	int64_t lag_ns = snapshot->time_ns - suspect.time_ns;

	/* It was not waiting for one that it was killing, nor polling for one it never reaps. */
	if (!is_known(suspect.time_ns) ||
	    (process->killer == inquiry->wait->thread &&
	     process->killed_ns <= inquiry->wait->end_ns &&
	     process->killed_ns >= snapshot->time_ns) ||
	    (inquiry->wait->reason == WAIT_TIMER &&
	     (process->reaper == NO_ID || process->killer != NO_ID)))
		return suspect;
	if (lag_ns > 0) {
		if (lag_ns <= PROMPT_REACTION || waits_for_child || is_coarse)
			suspect.evidence = EVIDENCE_ENDED;
		else if (lag_ns <= LONGEST_REACTION)
			suspect.evidence = EVIDENCE_ACTIVE;
	} else if (activity->state == STATE_RUNNING || activity->state == STATE_MIXED) {
		suspect.busy_share = busy_share(snapshot, activity);
		if (suspect.busy_share >= 0.25)
			suspect.evidence = EVIDENCE_ACTIVE;
		else if (may_be_idle)
			suspect.evidence = EVIDENCE_ALIVE;
	} else if (waits_for_child || (is_coarse && may_be_idle)) {
		suspect.evidence = EVIDENCE_ALIVE;
	} else if (activity->start_ns >
			   max64(inquiry->wait->start_ns, snapshot->time_ns - LONGEST_REACTION) &&
		   activity->start_ns > snapshot->tree->threads.items[id].start_ns) {
		/* It has left the CPU since, but it ran during the wait. */
		suspect.evidence = EVIDENCE_ACTIVE;
		suspect.time_ns = activity->start_ns;
	}
	return suspect;
}

static bool is_likelier(struct suspect a, struct suspect b)
{
	if (a.evidence != b.evidence)
		return a.evidence > b.evidence;
	return a.time_ns != b.time_ns ? a.time_ns > b.time_ns : a.busy_share > b.busy_share;
}

static void question(struct inquiry *inquiry, enum crowd_kind kind, uint64_t id)
{
	struct snapshot *snapshot = inquiry->snapshot;
	struct crowd_view view = crowds_at(&snapshot->crowds, kind, id, snapshot->time_ns);
	enum wait_reason reason = inquiry->wait->reason;

	for (size_t i = 0; i < view.count; i++) {
		thread_id thread = view.members[i].thread;
		bool may_be_idle = kind == CROWD_WRITERS || reason == WAIT_PIPE_WRITE ||
				   reason == WAIT_CHILD || reason == WAIT_TIMER ||
				   tree_process_of(snapshot->tree, thread) == inquiry->awaited;
		struct suspect suspect = examine(inquiry, thread, may_be_idle);

		if (is_likelier(suspect, inquiry->best))
			inquiry->best = suspect;
	}
}

static void question_pipes(struct inquiry *inquiry, bool as_writer)
{
	const struct tree *tree = inquiry->snapshot->tree;

	for (uint32_t at = tree_process_of(tree, inquiry->wait->thread)->latest_pipe; at != NO_ID;
	     at = tree->pipes.items[at].earlier)
		if (tree->pipes.items[at].writes == as_writer)
			question(inquiry, as_writer ? CROWD_READERS : CROWD_WRITERS,
				 (uint64_t)tree->pipes.items[at].inode);
}

/* A parent feeds its child through a descriptor that we do not know of. */
static void question_parent(struct inquiry *inquiry)
{
	const struct tree *tree = inquiry->snapshot->tree;
	const struct process *worker = tree_process_of(tree, inquiry->wait->thread);
	enum wait_reason reason = inquiry->wait->reason;
	bool is_forked_worker = !worker->has_execed;

	if (worker->parent == NO_ID ||
	    (reason != WAIT_PIPE_READ &&
	     !(is_forked_worker && (reason == WAIT_LOCK || reason == WAIT_SOCKET))))
		return;
	inquiry->best = examine(inquiry, tree->processes.items[worker->parent].first_thread,
				is_forked_worker);
	question(inquiry, CROWD_THREADS, worker->parent);
}

static struct release infer(struct inquiry *inquiry)
{
	const struct tree *tree = inquiry->snapshot->tree;
	const struct activity *wait = inquiry->wait;
	process_id process = tree->threads.items[wait->thread].process;
	bool could_be_anything = wait->reason == WAIT_UNKNOWN || wait->reason == WAIT_POLL;

	if (could_be_anything || wait->reason == WAIT_PIPE_READ)
		question_pipes(inquiry, false);
	if (could_be_anything || wait->reason == WAIT_PIPE_WRITE)
		question_pipes(inquiry, true);
	if (could_be_anything || wait->reason == WAIT_LOCK)
		question(inquiry, CROWD_THREADS, process);
	/* Without switch records, one thread's lock may stand for another's wait for a child. */
	if (wait->reason != WAIT_PIPE_WRITE &&
	    (wait->reason != WAIT_LOCK || wait->state == STATE_MIXED))
		question(inquiry, CROWD_CHILDREN, process);

	if (inquiry->best.evidence == EVIDENCE_NONE)
		question_parent(inquiry);

	/* A short wait just after making a child is most likely a vfork that no probe reported. */
	if (inquiry->best.evidence < EVIDENCE_ENDED && wait->state == STATE_BLOCKED &&
	    wait->child != NO_ID && wait->end_ns - wait->start_ns <= PROMPT_REACTION)
		return release_by(inquiry, &tree->processes.items[wait->child], true);
	if (inquiry->best.evidence == EVIDENCE_NONE)
		return NO_RELEASE;
	return (struct release){ inquiry->best.thread, true, inquiry->best.time_ns };
}

static bool is_wait(const struct snapshot *snapshot, const struct activity *activity)
{
	if (activity->state != STATE_MIXED)
		return activity->state == STATE_BLOCKED;
	return activity->reason == WAIT_CHILD || activity->reason == WAIT_SPAWN ||
	       busy_share(snapshot, activity) <= 0.5;
}

/* A child that was reaped soon after it ended, and soon after now, is what the thread wanted. */
static bool is_reaped_promptly(const struct inquiry *inquiry)
{
	const struct process *child = inquiry->awaited;

	return child && child->reap_ns - min64(child->end_ns, inquiry->snapshot->time_ns) <=
				LONGEST_REACTION;
}

/* The `release` if it lies within the activity, and the walk can go there. */
static struct release within(const struct snapshot *snapshot, const struct activity *activity,
			     struct release release)
{
	if (release.thread == NO_ID || release.thread == activity->thread ||
	    release.time_ns <= activity->start_ns || release.time_ns > snapshot->time_ns ||
	    release.time_ns <= snapshot->tree->threads.items[release.thread].start_ns ||
	    snapshot->asked_at_ns[release.thread] == release.time_ns)
		return NO_RELEASE;
	return release;
}

/* If it handled the signal, or lingered, that may not be why it ended. */
static bool died_of_kill(const struct process *process)
{
	return is_known(process->status) && WIFSIGNALED((int)process->status) &&
	       process->killer != NO_ID && is_known(process->exit_ns) &&
	       process->exit_ns - process->killed_ns <= LONGEST_REACTION;
}

/* Whatever a thread was doing when it was told to end, nobody was waiting for that. */
static struct release release_by_killer(const struct snapshot *snapshot,
					const struct activity *activity)
{
	const struct process *process = tree_process_of(snapshot->tree, activity->thread);
	struct release by_sibling = within(
		snapshot, activity, (struct release){ process->ender, false, process->ending_ns });

	if (by_sibling.thread != NO_ID)
		return by_sibling;
	return within(
		snapshot, activity,
		(struct release){ process->killer, !died_of_kill(process), process->killed_ns });
}

static struct release release_by_waker(const struct snapshot *snapshot, const struct activity *wait)
{
	/* A tracer passes on the news of a child's end some time after it. */
	int64_t sent_ns =
		min64(activity_woken_ns(wait), snapshot->tree->threads.items[wait->waker].end_ns);
	int64_t time_ns = min64(sent_ns, snapshot->time_ns);

	return within(snapshot, wait, (struct release){ wait->waker, false, time_ns });
}

struct release release_find(struct snapshot *snapshot, thread_id thread)
{
	const struct activity *wait = &snapshot->activities[thread];
	struct inquiry inquiry = { snapshot, wait, next_reaped_child(snapshot, thread), { NO_ID } };

	snapshot->asked_at_ns[thread] = snapshot->time_ns;
	struct release release = release_by_killer(snapshot, wait);

	if (wait->waking == WAKING_BY_THREAD &&
	    (release.thread == NO_ID || release.thread == wait->waker ||
	     release.time_ns < activity_woken_ns(wait)))
		return release_by_waker(snapshot, wait);
	if (wait->waking == WAKING_OWN && wait->reason != WAIT_TIMER)
		return release;
	if (release.thread != NO_ID || !is_wait(snapshot, wait))
		return release;
	switch (wait->reason) {
	case WAIT_DISK:
	case WAIT_TERMINAL:
	case WAIT_STOPPED:
	case WAIT_KERNEL:
		return release;
	case WAIT_SPAWN:
		if (wait->child == NO_ID)
			return release;
		return release_by(&inquiry, &snapshot->tree->processes.items[wait->child], false);
	case WAIT_TIMER: /* its own wait, unless it is polling for a child */
		if (wait->end_ns - wait->start_ns <= LONGEST_REACTION &&
		    is_reaped_promptly(&inquiry))
			release = release_by(&inquiry, inquiry.awaited, true);
		return release.thread == NO_ID && wait->is_nap ? infer(&inquiry) : release;
	case WAIT_CHILD:
		release = release_by(&inquiry, inquiry.awaited, false);
		break;
	default:
		if (is_reaped_promptly(&inquiry))
			release = release_by(&inquiry, inquiry.awaited, true);
		break;
	}
	/* A scan may have cut the activity between the child's end and its reaping. */
	if (release.thread != NO_ID || (wait->state == STATE_MIXED && is_reaped_promptly(&inquiry)))
		return release;
	return infer(&inquiry);
}

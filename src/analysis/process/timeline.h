/*
 * What each thread was doing when, as activities that tile its life. With switch records an
 * activity has one state. Without them it runs from one reading of the thread's accounts to the
 * next, and only the amounts within it are known.
 */
#pragma once

#include "analysis/process/tree.h"
#include "base/containers/spill.h"
#include "base/units.h"

/* A sleep up to this long may be one round of polling. */
#define LONGEST_POLLING_SLEEP (20 * MILLISECOND)

enum state {
	STATE_RUNNING,
	STATE_RUNNABLE,
	STATE_BLOCKED,
	STATE_UNKNOWN,
	STATE_COUNT,
	STATE_MIXED = STATE_COUNT, /* only in activities */
};

/* What is on record of the end of a blocked activity. */
enum waking {
	WAKING_UNSEEN,
	WAKING_BY_THREAD,
	WAKING_OWN, /* no thread of the job was the cause */
} __attribute__((packed));

struct activity {
	int64_t start_ns;
	int64_t end_ns;
	int64_t cpu_ns;	   /* these two are for mixed activities, and may be UNKNOWN */
	int64_t queued_ns; /* in a blocked one, the time from its wake-up to its end */
	int64_t due_ns;	   /* when a sleep should end, if that is known */
	thread_id thread;
	process_id child; /* one that the thread made since it last blocked */
	union {
		thread_id waker; /* for WAKING_BY_THREAD */
		string_id peer;	 /* for WAKING_OWN: the name of a waker outside the job, or NO_ID */
	};
	enum state state : 8;
	enum wait_reason reason : 8;
	enum waking waking;
	bool may_be_polling; /* a short sleep just after another, as when polling */
};

/* When a blocked thread became runnable; UNKNOWN unless that is on record. */
static inline int64_t activity_woken_ns(const struct activity *activity)
{
	return activity->state == STATE_BLOCKED && is_known(activity->queued_ns)
		       ? activity->end_ns - activity->queued_ns
		       : UNKNOWN;
}

/* The name of the program outside the job that ended a wait, or NO_ID. */
static inline string_id activity_outsider(const struct activity *activity)
{
	return activity->waking == WAKING_OWN && activity->reason == WAIT_OUTSIDER ? activity->peer
										   : NO_ID;
}

/* How an activity's length divides among the states. */
struct split {
	int64_t ns[STATE_COUNT];
};

struct lane {
	struct activity current; /* after timeline_finish(), the thread's last activity */
	enum wait_reason declared;
	int64_t seen_waiting_ns;
	int64_t last_due_ns; /* of its latest sleep */
	process_id newest_child;
	bool has_exact_end;
	bool has_siblings; /* without switch records; its process's readings are not its own then */
	bool has_baseline; /* its own readings count from the same point as what follows */
	int64_t read_cpu_ns; /* in its last reading */
	/* The accounts that earlier activities have used up. */
	int64_t used_cpu_ns;
	int64_t used_queued_ns;
};

/* Of the accounts of a thread. Either may be UNKNOWN. */
struct cpu_reading {
	int64_t cpu_ns;
	int64_t runqueue_ns;
};

struct timeline {
	struct tree *tree;
	VECTOR(struct lane) lanes; /* by thread, until timeline_drop_lanes() */
	struct spill closed;	   /* all but each thread's last activity, in order of their ends */
	struct spill last;	   /* those, once it is finished */
};

/* Once it is finished. They are in no order. */
#define timeline_for_each_activity(item, timeline)                \
	for (int item##_part = 0; item##_part < 2; item##_part++) \
		spill_for_each(struct activity, item,             \
			       item##_part ? &(timeline)->last : &(timeline)->closed)

void timeline_init(struct timeline *timeline, struct tree *tree);
void timeline_deinit(struct timeline *timeline);

/* `thread` is what tree_add() returned for the event. */
void timeline_add(struct timeline *timeline, const struct event *event, thread_id thread);
/* What an event of any kind says of the lane's accounts. */
struct cpu_reading timeline_reading_in(const struct lane *lane, const struct event *event);
/* Adds the time in the open activities to their processes. Call this before account(). */
void timeline_stop(struct timeline *timeline, int64_t time_ns);
/* After account(): gives processes and threads their ends, and returns the job's wall time. */
int64_t timeline_finish(struct timeline *timeline, int64_t time_ns);
/* Once it is finished, `last` holds all that most readers need of them. */
void timeline_drop_lanes(struct timeline *timeline);

/* The kernel counts a stay in the queue when it ends, so what does not fit a reading came earlier.
 */
void activity_step_back(struct activity *activity, const struct activity *earlier);
struct split activity_split(const struct activity *activity, const struct tree *tree);
/* The CPU time that it was charged. Those of a process add up to no more than its accounts. */
int64_t activity_cpu_ns(const struct activity *activity, const struct tree *tree);
const char *state_name(enum state state);

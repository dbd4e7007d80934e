/*
 * The calls that threads spent their time in. The timeline says how long a thread was blocked, and
 * these say on what. The probe's are exact; those that scans found have estimated ends.
 */
#pragma once

#include "analysis/process/timeline.h"
#include "analysis/waits/between_scans.h"
#include "analysis/waits/objects.h"
#include "base/containers/keyed_vector.h"

/* One call, or several of one kind that lie between its two times. */
struct call_record {
	int64_t start_ns;
	int64_t end_ns;	  /* of an inferred one, when it was found to be over */
	int64_t total_ns; /* inside the calls */
	int64_t bytes;
	int64_t woken_ns; /* UNKNOWN unless there is a waker */
	thread_id thread;
	thread_id waker; /* or NO_ID */
	object_id object;
	uint32_t count;
	enum call call : 8;
	enum call_outcome outcome : 8;
	enum wait_reason reason : 8;
	bool is_inferred;
	bool has_timeout; /* known only of a sleep, and of a wait that a scan found */
};

/* When the last of its calls returned, as far as is known. */
static inline int64_t call_return_ns(const struct call_record *record)
{
	return record->count == 1 ? record->start_ns + record->total_ns : record->end_ns;
}

/* All the calls of one command that had one object and one outcome, on the path or off it. */
struct call_total {
	uint32_t command;
	enum call call;
	enum call_outcome outcome;
	enum wait_reason reason;
	object_id object;
	thread_id thread; /* that had the longest */
	bool is_inferred; /* some were */
	int64_t count;
	int64_t process_count;
	int64_t total_ns;
	int64_t bytes;
	/* Where a record has several calls, their mean counts. */
	int64_t shortest_ns;
	int64_t longest_ns;
};

struct calls {
	struct objects objects;
	struct spill log;	  /* of struct call_record, in order of their ends */
	struct spill child_waits; /* likewise: those for children, which the reaps tell of */
	VECTOR(struct call_total) totals;    /* most time first */
	KEYED_VECTOR(struct open_wait) open; /* by thread */
	struct between_scans between_scans;
};

void calls_init(struct calls *calls);
void calls_deinit(struct calls *calls);

/* After timeline_add(). `thread` is what tree_add() returned, and may be NO_ID. */
void calls_add(struct calls *calls, const struct timeline *timeline, const struct event *event,
	       thread_id thread);
/* After timeline_finish(): logs the waits that are still open. */
void calls_finish(struct calls *calls, const struct tree *tree, int64_t last_ns);
/* totals.c: after ranking_init(). */
void calls_sum(struct calls *calls, const struct tree *tree);

/*
 * What each thread was waiting for when the recording stopped, or when the job was killed, and who
 * held it up. A job that ended by itself has none.
 */
#pragma once

#include "analysis/waits/waits.h"

/* A thread that has waited for less is taken to be at work. */
#define LEAST_STUCK (100 * MILLISECOND)

struct pending_wait {
	struct call_record record; /* its call may be unknown */
	process_id process;
	stack_id stack;	    /* or NO_ID */
	process_id holder;  /* that has the lock or the far end, or is the child; or NO_ID */
	string_id outsider; /* the name of a holder outside the job, or NO_ID */
	uint32_t next;	    /* the wait that keeps the holder from going on, or NO_ID */
	bool began_earlier; /* than the recording */
	bool is_for_child;
	bool is_guess; /* something else than `next` could end it */
	bool is_on_chain;
	bool is_in_cycle;
};

/* Threads of one label that wait for the same thing, at the same stack. */
struct pending_group {
	const struct pending_wait *longest;
	int64_t count;
};

struct pending_waits {
	VECTOR(struct pending_wait) all;     /* by thread */
	VECTOR(struct pending_group) groups; /* cycles, then the chain, then the longest */
	uint32_t chain;			     /* the command's own wait, or NO_ID */
	bool was_killed;
	int64_t from_ns; /* each lasted until at least this time */
};

/* After calls_finish(). `status` is the job's. */
void pending_waits_init(struct pending_waits *pending, const struct timeline *timeline,
			const struct calls *calls, int64_t status, int64_t wall_ns);
void pending_waits_deinit(struct pending_waits *pending);
/* After waits_finish(). */
void pending_waits_finish(struct pending_waits *pending, const struct tree *tree,
			  const struct objects *objects, const struct waits *waits,
			  const struct profile *profile, bool joined_late);

static inline const struct pending_wait *pending_wait_at(const struct pending_waits *pending,
							 uint32_t index)
{
	return index == NO_ID ? NULL : &pending->all.items[index];
}

/* holders.c */
void pending_waits_link(struct pending_waits *pending, const struct tree *tree,
			const struct objects *objects);
/* Whether it is on a mutex or the like, which most often a thread of the same process ends. */
bool pending_wait_is_internal(const struct pending_wait *wait);

/* What it waits for, as "the lock on /run/a.lock" or "room in a pipe". The caller frees it. */
char *pending_wait_describe(const struct pending_wait *wait, const struct objects *objects,
			    const struct strings *strings);

/* What the providers share that guess who ended a wait, from what the others were doing. */
#pragma once

#include "analysis/graph/thread_lanes.h"

/* The longest that a waiter is believed to take to notice that it may go on. */
#define LONGEST_REACTION (100 * MILLISECOND)
/* An end this close before a wake-up beats a thread that merely happened to be running. */
#define PROMPT_REACTION (10 * MILLISECOND)
/* Without switch records, a client and its server take turns on the path in pieces this long. */
#define TURN (5 * MILLISECOND)

/* The part of an activity for which its thread was running or runnable. */
double guess_busy_share(const struct query *query, const struct activity *activity);
/* Whether a thread was at work at the time of the query, or mostly so. */
bool guess_is_busy(const struct query *query, thread_id thread);
/* Whether the activity was a wait, or mostly so, and no record says what ended it. */
bool guess_is_unexplained_wait(const struct query *query);
/* Likewise, and any thread of the job could have ended it. */
bool guess_is_wanted(const struct query *query);
/* Whether the wait is for `reason`, or could be for anything. */
bool guess_may_wait_for(const struct query *query, enum wait_reason reason);

/* The next child that the waiter reaps, unless that had yet to start, or to be killed. */
const struct process *guess_awaited_child(const struct query *query);
/* The last time at which a thread could have ended the wait. */
int64_t guess_last_chance_ns(const struct query *query, thread_id thread);

/* Offers an edge from a thread. `may_be_idle`: even if it did nothing, as there is no other. */
void guess_thread(struct query *query, enum edge_kind kind, thread_id thread, bool may_be_idle);
/* Offers one from each thread of a group. */
void guess_group(struct query *query, enum edge_kind kind, enum thread_group_kind group_kind,
		 uint64_t id);
/* Leaves only a piece of the wait to the waiter, so that its other pieces get guesses too. */
void guess_again_soon(struct query *query, enum evidence evidence);

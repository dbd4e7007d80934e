/*
 * Each process with its descendants, weighed by the part of the path that is still unclaimed. What
 * a daemon ran for a client counts among those.
 */
#pragma once

#include "analysis/findings/finder.h"
#include "analysis/process/lookup.h"

struct subtree {
	int64_t cpu_ns;
	int64_t open_ns;
	int64_t own_open_ns;	/* this and the next leave out its descendants */
	int64_t own_work_ns;	/* open time in which it waited for nothing but a core or a child */
	process_id busiest;	/* the one in it that did most, and that it is best known by */
	process_id first_child; /* children are in order of birth, and end with NO_ID */
	process_id next_sibling;
	uint32_t child_count;
};

/* By process. The caller frees it. */
struct subtree *subtrees_weigh(const struct report *report, const struct findings *findings);

#define subtrees_for_each_child(child, subtrees, parent)                          \
	for (process_id child = (subtrees)[parent].first_child; (child) != NO_ID; \
	     (child) = (subtrees)[child].next_sibling)

/* These take an array by process, and their claims count at once. */

/* Also marks the descendants of those that are chosen. */
void subtrees_claim(const struct report *report, struct findings *findings, bool *is_chosen);
/* The same for those that `sets` puts in one set. */
void subtrees_claim_set(const struct report *report, struct findings *findings,
			const uint32_t *sets, uint32_t set);
/* Claims a share, from 0 to 1, of the work that each process did itself. */
void subtrees_claim_work(const struct report *report, struct findings *findings,
			 const float *shares);

/* What the job would gain if some processes took no time. */
struct gain {
	int64_t open_ns;
	int64_t share_ns; /* their lives, divided by the cores that were in use meanwhile */
};

void gain_add(struct gain *gain, const struct report *report, process_id id, int64_t open_ns);

/* In a parallel job, other work takes up some of the path that is freed. */
static inline int64_t gain_ns(struct gain gain)
{
	return min64(gain.open_ns, gain.share_ns);
}

/* Whether most of its CPU went before its exec, and so was the work of its parent's program. */
bool process_is_mostly_copy(const struct report *report, const struct subtree *subtrees,
			    process_id id);

/* What the findings about the order of steps have in common. */
#pragma once

#include "analysis/findings/price.h"

/* Whether there are steps whose order the replay can change. Ansible has findings of its own. */
bool order_can_change(const struct report *report);

/* Whether one started after its sibling had ended, and all that was seen says that it need not. */
static inline bool step_is_independent_of(const struct step *later, const struct step *earlier)
{
	return earlier->end_ns <= later->start_ns && later->conflict_ns < earlier->end_ns &&
	       later->barrier_ns < earlier->end_ns;
}

/*
 * Work that has a finding already is better mended than moved. A wait that has one may be beyond
 * mending, so another order is worth telling of too.
 */
bool order_may_explain(const struct report *report, const struct findings *findings,
		       int64_t start_ns, int64_t end_ns);

/* Adds a finding for a stretch of the path, if it is worthwhile. */
bool order_add_finding(const struct report *report, struct findings *findings,
		       const struct step_group *group, string_id subject, int64_t start_ns,
		       int64_t end_ns, int64_t saving_ns, const char *format, ...)
	PRINTF_LIKE(8, 9);

/* The steps that are most worth a replay, the best first. A zeroed one is empty. */
struct shortlist {
	size_t count;
	struct candidate {
		const struct step *step;
		int64_t merit_ns;
	} items[8];
};

/* A step that is there already keeps the higher of its merits. */
void shortlist_offer(struct shortlist *list, const struct step *step, int64_t merit_ns);

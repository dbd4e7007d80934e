/*
 * A remedy for a playbook, as the stretches of its tasks that would go. They are listed for every
 * host, on the critical path or off it, so the replay can apply forks and barriers to what is left.
 */
#pragma once

#include "analysis/findings/finder.h"

struct cut {
	span_id task;
	int64_t start_ns;
	int64_t end_ns;
};

static inline int64_t cut_length_ns(const struct cut *cut)
{
	return cut->end_ns - cut->start_ns;
}

/* Zeroed at first. Those of one task must not overlap. */
struct cuts {
	VECTOR(struct cut) all;
	bool is_sorted;
};

void cuts_deinit(struct cuts *cuts);

/* An empty stretch is ignored. */
void cuts_add(struct cuts *cuts, const struct span *task, int64_t start_ns, int64_t end_ns);
/*
 * The same for the calls that a task makes in that stretch. It leaves the delays, and each login
 * that the next call would only make instead.
 */
void cuts_add_calls(struct cuts *cuts, const struct report *report, const struct span *task,
		    int64_t start_ns, int64_t end_ns);

/* By task, and then by time. Whatever needs that order does this itself. */
void cuts_sort(struct cuts *cuts);

struct cut_view {
	const struct cut *items;
	size_t count;
};

/* In order of time. It lasts until another is added. */
struct cut_view cuts_of_task(struct cuts *cuts, const struct span *task);

/* The critical path's time in them, less what earlier kinds of finding have claimed. */
int64_t cuts_open_ns(struct cuts *cuts, const struct report *report,
		     const struct findings *findings);
void cuts_claim(struct cuts *cuts, const struct report *report, struct findings *findings);
/* What this remedy alone would save. An unusable replay leaves the path's time in them. */
int64_t cuts_saving_ns(struct cuts *cuts, const struct report *report);

/* Their open time if that is a tenth of the job, and so is worth a finding; or else 0. */
int64_t cuts_cost_ns(struct cuts *cuts, const struct report *report,
		     const struct findings *findings);
/* Gives the latest finding their price, and has it claim them. It must have no claim yet. */
void cuts_conclude(struct cuts *cuts, const struct report *report, struct findings *findings);

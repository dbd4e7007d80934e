/* The commands that a runner, such as make or a shell, ran in turn while cores were idle. */
#pragma once

#include "analysis/findings/subtrees.h"
#include "analysis/steps/runners.h"

struct turns {
	struct program runner;
	bool has_overlaps;     /* at other times it ran them side by side */
	bool has_side_channel; /* some of them used a socket, a lock or a signal */
	int64_t count;
	uint32_t command; /* that had most of their time */
	int64_t command_count;
	int64_t longest_ns;
	int64_t wall_ns;
	int64_t saving_ns;
};

/* It adds one finding, and is given only turns whose saving is worthwhile. */
typedef struct finding *turns_reporter(const struct report *report, struct findings *findings,
				       const struct turns *turns);

/* Reports and claims the turns either of the sub-makes that lost their jobs, or of all others. */
void turns_find(const struct report *report, struct findings *findings, bool of_sub_makes,
		turns_reporter *reporter);

/* "12 runs of `cc1` one after another, the longest for 90 ms, mostly in …". The caller frees it. */
char *turns_describe(const struct report *report, const struct turns *turns);
/* The nearest make above a process, if its arguments allow several jobs; or else NO_ID. */
process_id turns_parallel_make_above(const struct report *report, process_id id);

/* Whether more steps ran on one side, and what set them off. */
#pragma once

#include "analysis/diff/rows.h"

struct trigger_row {
	struct trigger trigger;
	int64_t excess; /* of its steps, over those that the same file set off on the other side */
};

/* One run stands for its side, so that the figures add up: the one with the median count. */
struct side_triggers {
	const struct run *run;		 /* NULL if none has a count */
	VECTOR(struct trigger_row) rows; /* the greatest excess first */
};

struct step_change {
	struct change count;
	struct side_triggers sides[SIDE_COUNT];
};

void step_change_init(struct step_change *change, const struct run_set *set);
void step_change_deinit(struct step_change *change);

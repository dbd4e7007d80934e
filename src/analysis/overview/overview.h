/* A job at a glance: what bounds it, where its CPU went, and the steps that stand out. */
#pragma once

#include "analysis/gaps.h"
#include "analysis/overview/bottleneck.h"
#include "analysis/overview/folders.h"

enum step_ranking {
	STEPS_BY_CPU,
	STEPS_BY_POTENTIAL,
	STEPS_BY_WAIT, /* from when a scheduler's step was ready until it started */
	STEP_RANKING_COUNT
};

typedef VECTOR(step_id) step_list;

struct overview {
	struct bottleneck bottleneck;
	folder_list folders;
	/* The first few of the steps that have none inside them, and whose figure is notable. */
	step_list top_steps[STEP_RANKING_COUNT];
	/* A scheduler kept cores busy with many steps, so it is chance which are on the path. */
	bool is_busy_build;
	bool is_mostly_blocked; /* along the critical path */
};

/* It needs all the rest of a job's report but its findings, and interns strings in it. */
void overview_init(struct overview *overview, const struct report *report);
void overview_deinit(struct overview *overview);

/* What a ranking goes by. It may be UNKNOWN. */
int64_t step_figure_ns(const struct steps *steps, const struct step *step,
		       enum step_ranking ranking);

/* Whether a job's main figures could mislead a reader who did not know of this gap. */
bool gap_is_serious(const struct report *report, const struct gap *gap);

/* The answer to `whatif`: a wall time, its range, and what was assumed. */
#pragma once

#include "analysis/replay/scenario.h"
#include "base/error.h"

struct speedup {
	char *name;    /* see selection.h */
	double factor; /* infinite if it is left out */
};

/* What is 0 stays as recorded. */
struct question {
	int64_t cores;
	int64_t jobs;
	int64_t forks;
	VECTOR(struct speedup) speedups;
};

static inline bool question_is_empty(const struct question *question)
{
	return !question->cores && !question->jobs && !question->forks && !question->speedups.count;
}

struct cores_row {
	int64_t cores; /* MOST_CORES for any number */
	int64_t slots; /* UNKNOWN if the job has none; INT64_MAX for any number */
	int64_t wall_ns;
};

struct prediction {
	int64_t recorded_ns;
	int64_t replayed_ns;
	int64_t predicted_ns; /* this and the next two are UNKNOWN if the replay is not usable */
	int64_t low_ns;
	int64_t high_ns;
	struct buffer assumptions; /* a list of sentences */

	/* Only for an empty question. */
	VECTOR(struct cores_row) by_cores;
	VECTOR(step_id) most_to_gain;
};

/* The report must be of a job. */
MUST_USE struct error *prediction_init(struct prediction *prediction, const struct report *report,
				       const struct question *question);
void prediction_deinit(struct prediction *prediction);

/* assumptions.c: these append to the list. `count` is of the things that had the name. */
void assume_speedup(struct buffer *list, const struct speedup *speedup, int64_t count,
		    const char *noun);
/* False if there can be no prediction. The list then has only the reason. */
bool assume_the_rest(struct buffer *list, const struct report *report,
		     const struct question *question);

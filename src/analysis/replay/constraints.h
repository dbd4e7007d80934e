/* All that holds one process of a job back until another has got so far. */
#pragma once

#include "analysis/replay/graph.h"

/* At one time, they come in this order. */
enum moment_kind {
	MOMENT_WAKE,  /* the process goes on once something has reached it */
	MOMENT_PHASE, /* it is cut here, though nothing happens */
	MOMENT_REACH, /* it has got this far */

	/* These are at no cut. */
	MOMENT_WOKEN,  /* it has had all that reached it by then */
	MOMENT_LAUNCH, /* it is started as a step */
};

struct moment {
	int64_t time_ns;
	process_id process;
	enum moment_kind kind;
};

struct constraint_sink {
	void (*add)(struct constraint_sink *sink, struct moment from, struct moment to,
		    enum link_kind kind);
	/* Like a firm one, but the target drops what it was doing. */
	void (*add_kill)(struct constraint_sink *sink, struct moment from, struct moment to);
	/* A test of a suite needs a slot once its worker has got to `from`, and nothing else. */
	void (*add_test)(struct constraint_sink *sink, struct moment from, const struct step *test);
};

/* Gives the same each time. */
void constraints_list(const struct report *report, struct constraint_sink *sink);

/* Of a test in a suite. What its worker did since the last one counts as a part of it. */
static inline struct moment test_start_moment(const struct step *test)
{
	return (struct moment){ test->taken_ns, test->process, MOMENT_REACH };
}

static inline struct moment step_end_moment(const struct step *step)
{
	return (struct moment){ step->end_ns, step->last_process, MOMENT_REACH };
}

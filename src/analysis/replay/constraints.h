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
};

/* Gives the same each time. */
void constraints_list(const struct report *report, struct constraint_sink *sink);

static inline struct moment step_end_moment(const struct step *step)
{
	return (struct moment){ step->end_ns, step->last_process, MOMENT_REACH };
}

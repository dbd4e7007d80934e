/* Finds what a user means by a name: a file that a step wrote, a label, a command or a task. */
#pragma once

#include "analysis/report.h"

struct selection {
	bool *steps; /* each of these is by id */
	bool *processes;
	bool *spans;
};

/* The name may be a glob. The error, if nothing has it, lists the nearest. */
MUST_USE struct error *selection_init(struct selection *selection, const struct report *report,
				      const char *name);
void selection_deinit(struct selection *selection);

/* The step that is meant, or of several the last to end; or NO_ID. `count` is of them all. */
step_id selection_step(const struct selection *selection, const struct report *report,
		       int64_t *count);

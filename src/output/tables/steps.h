/* The rows of the table of steps, which `whatif` and `why` show too. */
#pragma once

#include "output/tables/tables.h"

#define STEP_COLUMNS                                                                            \
	"id", "process", "span", "label", "ready_ns", "start_ns", "end_ns", "slack_ns",         \
		"potential_ns", "waited_for", "after", "parent", "command", "output", "cpu_ns", \
		"files_seen", "potential_inferred"
#define STEP_COLUMN_COUNT ARRAY_SIZE(((const char *[]){ STEP_COLUMNS }))

struct step_cells {
	struct cell cells[STEP_COLUMN_COUNT + 2]; /* with room for a caller's own */
};

struct step_cells step_cells(const struct report *report, step_id id);

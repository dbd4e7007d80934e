/* The lists of a report that come from samples. */
#pragma once

#include "output/tables/tables.h"

#define FUNCTION_COLUMNS                                                                  \
	"name", "kind", "module", "file", "self_samples", "total_samples", "self_period", \
		"total_period"

void table_write_functions(const struct report *report, struct row_sink *sink);
void table_write_command_functions(const struct report *report, struct row_sink *sink);
void table_write_span_functions(const struct report *report, struct row_sink *sink);
void table_write_cgroup_functions(const struct report *report, struct row_sink *sink);
void table_write_thread_names(const struct report *report, struct row_sink *sink);
void table_write_binaries(const struct report *report, struct row_sink *sink);

/* It is a part of the JSON report's `profile`. */
extern const struct table table_of_sampled;

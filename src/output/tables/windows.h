/* The lists of a report that say when, and in which cgroups, its samples fell. */
#pragma once

#include "output/tables/tables.h"

#define WINDOW_COLUMNS "name", "start_ns", "end_ns", "complete", "samples", "cpu_ns", "busiest"

void table_write_windows(const struct report *report, struct row_sink *sink);
void table_write_cgroups(const struct report *report, struct row_sink *sink);
void table_write_cgroup_commands(const struct report *report, struct row_sink *sink);

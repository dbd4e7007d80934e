/* The report of an imported trace, which knows when things ran and nothing of why. */
#pragma once

#include "analysis/path/ranking.h"
#include "analysis/spans/groups.h"
#include "analysis/trace/slices.h"

struct report;

struct trace_report {
	struct tree tree; /* its processes have only names and times */
	struct slices slices;
	struct spans spans;
	struct groups groups;
	struct spill path; /* of struct segment */
	struct ranking ranking;
	struct compile_costs *compile; /* has no rows unless the trace is a compiler's */
	struct weights *weights;       /* likewise, unless it is the log of a build */
};

/* Makes `report` one of this kind. */
void trace_report_init(struct trace_report *trace, struct report *report);
void trace_report_deinit(struct trace_report *trace);

void trace_report_add(struct trace_report *trace, const struct event *event);
/* Also gives `report` its wall time and gaps. */
void trace_report_finish(struct trace_report *trace, struct report *report, int64_t last_ns);

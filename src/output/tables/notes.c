/* The tables of findings and gaps. */
#include "output/tables/tables.h"

static void write_findings(const struct report *report, struct row_sink *sink)
{
	vector_for_each(finding, &report->findings)
		ADD_ROW(sink, cell_string(finding->kind), cell_string(finding->message),
			cell_number(finding->cost_ns), cell_number(finding->wall_ns),
			cell_string(finding->subject), cell_number(finding->saving_ns));
}

const struct table findings_table = {
	"findings", ALL_KINDS,
	COLUMNS("kind", "message", "cost_ns", "wall_ns", "subject", "saving_ns"), write_findings
};

static void write_gaps(const struct report *report, struct row_sink *sink)
{
	vector_for_each(gap, &report->gaps)
		ADD_ROW(sink, cell_string(gap->kind), cell_number(gap->count),
			cell_string(gap->message));
}

const struct table gaps_table = { "gaps", ALL_KINDS, COLUMNS("kind", "count", "message"),
				  write_gaps };

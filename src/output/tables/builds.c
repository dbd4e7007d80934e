/* The tables of a compiler's time traces, and of a build's log. */
#include "analysis/trace/compile_costs.h"
#include "analysis/trace/weights.h"
#include "output/tables/tables.h"

#define MOST_CHAINS_OF_HEADER 10

static struct cell cell_bytes(struct bytes text)
{
	return (struct cell){ text.data ? CELL_TEXT : CELL_NULL, .text = text };
}

static void write_units(const struct report *report, struct row_sink *sink)
{
	const struct compile_costs *costs = report->of_trace->compile;

	vector_for_each(unit, &costs->slowest_units)
		ADD_ROW(sink, cell_bytes(strings_get(&costs->unit_names, unit->name)),
			cell_number(unit->total_ns), cell_number(unit->front_end_ns),
			cell_number(unit->back_end_ns));
}

const struct table units_table = { "units", KIND(REPORT_TRACE),
				   COLUMNS("name", "total_ns", "front_end_ns", "back_end_ns"),
				   write_units };

static void write_costs(const struct report *report, struct row_sink *sink)
{
	const struct compile_costs *costs = report->of_trace->compile;
	const struct cost_table *table = &costs->tables[sink->table->grouping];
	AUTO(buffer_deinit) struct buffer via = { 0 };

	vector_for_each(cost, &table->rows) {
		const struct include_chain *chain =
			sink->table->grouping == COST_HEADERS
				? compile_costs_chain(costs, cost->name, 0)
				: NULL;

		via.size = 0;
		if (chain)
			compile_costs_append_includers(costs, chain, &via);
		/* Only the table of headers has a column for the last. */
		ADD_ROW(sink, cell_bytes(strings_get(&table->names, cost->name)),
			cell_number(cost->count), cell_number(cost->unit_count),
			cell_number(cost->total_ns), cell_number(cost->self_ns),
			cell_number(cost->longest_ns),
			cell_bytes(compile_costs_unit_name(costs, cost->longest_unit)),
			{ chain ? CELL_TEXT_LIST : CELL_NULL, .text = buffer_bytes(&via) });
	}
}

#define COST_COLUMNS \
	"name", "count", "unit_count", "total_ns", "self_ns", "longest_ns", "longest_unit"

const struct table headers_table = { "headers", KIND(REPORT_TRACE), COLUMNS(COST_COLUMNS, "via"),
				     write_costs, COST_HEADERS };

const struct table templates_table = { "templates", KIND(REPORT_TRACE), COLUMNS(COST_COLUMNS),
				       write_costs, COST_TEMPLATES };

const struct table template_sets_table = { "template_sets", KIND(REPORT_TRACE),
					   COLUMNS(COST_COLUMNS), write_costs, COST_TEMPLATE_SETS };

const struct table compiled_functions_table = { "compiled_functions", KIND(REPORT_TRACE),
						COLUMNS(COST_COLUMNS), write_costs,
						COST_FUNCTIONS };

const struct table function_sets_table = { "function_sets", KIND(REPORT_TRACE),
					   COLUMNS(COST_COLUMNS), write_costs, COST_FUNCTION_SETS };

static void write_includes(const struct report *report, struct row_sink *sink)
{
	const struct compile_costs *costs = report->of_trace->compile;
	const struct cost_table *headers = &costs->tables[COST_HEADERS];
	AUTO(buffer_deinit) struct buffer via = { 0 };
	const struct include_chain *chain;

	vector_for_each(header, &headers->rows) {
		for (size_t rank = 0; rank < MOST_CHAINS_OF_HEADER &&
				      (chain = compile_costs_chain(costs, header->name, rank));
		     rank++) {
			via.size = 0;
			compile_costs_append_includers(costs, chain, &via);
			ADD_ROW(sink, cell_bytes(strings_get(&headers->names, header->name)),
				{ CELL_TEXT_LIST, .text = buffer_bytes(&via) },
				cell_number(chain->count), cell_number(chain->total_ns));
		}
	}
}

const struct table includes_table = { "includes", KIND(REPORT_TRACE),
				      COLUMNS("header", "via", "count", "total_ns"),
				      write_includes };

static void write_build_steps(const struct report *report, struct row_sink *sink)
{
	vector_for_each(step, &report->of_trace->weights->steps)
		ADD_ROW(sink, cell_text(report, step->name), cell_text(report, step->extension),
			cell_number(step->start_ns), cell_number(step->total_ns),
			cell_number(step->weighted_ns));
}

const struct table build_steps_table = {
	"build_steps", KIND(REPORT_TRACE),
	COLUMNS("name", "extension", "start_ns", "total_ns", "weighted_ns"), write_build_steps
};

static void write_extensions(const struct report *report, struct row_sink *sink)
{
	vector_for_each(row, &report->of_trace->weights->extensions)
		ADD_ROW(sink, cell_text(report, row->name), cell_number(row->count),
			cell_number(row->total_ns), cell_number(row->weighted_ns));
}

const struct table extensions_table = { "extensions", KIND(REPORT_TRACE),
					COLUMNS("name", "count", "total_ns", "weighted_ns"),
					write_extensions };

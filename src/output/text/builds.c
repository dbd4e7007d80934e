#include "output/text/builds.h"

#include "analysis/trace/compile_costs.h"
#include "analysis/trace/weights.h"
#include "base/text.h"

#define MOST_CHAINS_OF_HEADER 2

bool headline_of_units(struct printer *printer, const struct report *report)
{
	const struct compile_costs *costs = report->of_trace->compile;
	const struct compiled_unit *sum = &costs->sum;
	int64_t count = (int64_t)costs->units.count;

	if (strcmp(report->format, "clang-time-traces") != 0)
		return false;
	printer_start_headline(printer);
	print_paragraph(printer, STYLE_PLAIN,
			"clang took %s for %s %s: %s in its front end, and %s in its back end",
			format_duration(sum->total_ns).text, format_count(count).text,
			plural(count, "unit", "units"), format_duration(sum->front_end_ns).text,
			format_duration(sum->back_end_ns).text);
	return true;
}

static struct text_cell name_cell(struct bytes name)
{
	return title_cell(name, STYLE_PLAIN, "");
}

void section_units(struct printer *printer, const struct report *report, size_t top)
{
	const struct compile_costs *costs = report->of_trace->compile;
	TEXT_TABLE(table, { "Units" }, { "total", 9 }, { "front end", 11 }, { "back end", 10 });

	for (size_t i = 0; i < costs->slowest_units.count && i < top; i++) {
		const struct compiled_unit *unit = &costs->slowest_units.items[i];

		text_table_add_row(&table, 1, STYLE_PLAIN,
				   name_cell(strings_get(&costs->unit_names, unit->name)),
				   duration_cell(unit->total_ns), duration_cell(unit->front_end_ns),
				   duration_cell(unit->back_end_ns));
	}
	print_top_rows(printer, &table, costs->slowest_units.count, top);
}

static void describe_chain(struct buffer *line, const struct compile_costs *costs,
			   const struct include_chain *chain)
{
	AUTO(buffer_deinit) struct buffer includers = { 0 };
	const char *before = "via";

	compile_costs_append_includers(costs, chain, &includers);
	buffer_printf(line, "%s%s×%s", line->size ? "; " : "", format_count(chain->count).text,
		      includers.size ? "" : " directly");
	for (struct bytes rest = buffer_bytes(&includers), path; text_take_item(&rest, &path);
	     before = ">")
		buffer_printf(line, " %s %.*s", before, BYTES(text_basename(path)));
}

static void add_chains(struct text_table *table, const struct compile_costs *costs,
		       string_id header)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };
	const struct include_chain *chain;

	for (size_t rank = 0; (chain = compile_costs_chain(costs, header, rank)); rank++) {
		if (rank == MOST_CHAINS_OF_HEADER) {
			buffer_append_string(&line, "; …");
			break;
		}
		describe_chain(&line, costs, chain);
	}
	if (line.size)
		text_table_add_line(table, 2, buffer_bytes(&line));
}

void section_compile_costs(struct printer *printer, const struct report *report, size_t top)
{
	static const char *const titles[COST_KIND_COUNT] = {
		[COST_HEADERS] = "Headers, with what they include",
		[COST_TEMPLATES] = "Templates, by time to instantiate",
		[COST_TEMPLATE_SETS] = "Template sets",
		[COST_FUNCTIONS] = "Functions, by time to generate code",
		[COST_FUNCTION_SETS] = "Function sets",
	};
	const struct compile_costs *costs = report->of_trace->compile;

	for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++) {
		const struct cost_table *all = &costs->tables[kind];
		TEXT_TABLE(table, { titles[kind] }, { "times", 8 }, { "total", 9 }, { "self", 9 });

		for (size_t i = 0; i < all->rows.count && i < top; i++) {
			const struct cost *cost = &all->rows.items[i];

			text_table_add_row(&table, 1, STYLE_PLAIN,
					   name_cell(strings_get(&all->names, cost->name)),
					   count_cell(cost->count), duration_cell(cost->total_ns),
					   duration_cell(cost->self_ns));
			if (kind == COST_HEADERS)
				add_chains(&table, costs, cost->name);
		}
		print_top_rows(printer, &table, all->rows.count, top);
	}
}

bool headline_of_steps(struct printer *printer, const struct report *report)
{
	const struct weights *weights = report->of_trace->weights;
	int64_t count = (int64_t)weights->steps.count;

	if (!count)
		return false;
	printer_start_headline(printer);
	print_paragraph(printer, STYLE_PLAIN,
			"ninja's last build took %s, for %s %s of %s in all, %s at a time. The log "
			"has no dependencies, so the path is inferred from the times.",
			format_duration(report->job.wall_ns).text, format_count(count).text,
			plural(count, "step", "steps"), format_duration(weights->total_ns).text,
			format_cpus(weights->total_ns, report->job.wall_ns).text);
	return true;
}

void section_weights(struct printer *printer, const struct report *report, size_t top)
{
	const struct weights *weights = report->of_trace->weights;
	TEXT_TABLE(steps, { "Steps, by weighted time" }, { "weighted", 10 }, { "wall", 9 });
	TEXT_TABLE(extensions, { "Extensions" }, { "steps", 9 }, { "weighted", 10 },
		   { "total", 9 });

	for (size_t i = 0; i < weights->steps.count && i < top; i++) {
		const struct weighted_time *step = &weights->steps.items[i];

		text_table_add_row(&steps, 1, STYLE_PLAIN,
				   name_cell(name_or(report, step->name, "(unnamed)")),
				   duration_cell(step->weighted_ns), duration_cell(step->total_ns));
	}
	for (size_t i = 0; i < weights->extensions.count && i < top; i++) {
		const struct weighted_time *row = &weights->extensions.items[i];

		text_table_add_row(&extensions, 1, STYLE_PLAIN,
				   name_cell(name_or(report, row->name, "")),
				   count_cell(row->count), duration_cell(row->weighted_ns),
				   duration_cell(row->total_ns));
	}
	print_top_rows(printer, &steps, weights->steps.count, top);
	print_top_rows(printer, &extensions, weights->extensions.count, top);
}

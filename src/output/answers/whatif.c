#include "output/answers/whatif.h"

#include "output/tables/json.h"
#include "output/tables/steps.h"
#include "output/text/sections.h"

static struct text_cell limit_cell(int64_t limit)
{
	return limit >= MOST_CORES ? printf_cell("any") : count_cell(limit);
}

static struct text_cell change_cell(int64_t wall_ns, int64_t recorded_ns)
{
	if (llabs(wall_ns - recorded_ns) < recorded_ns / 100)
		return EMPTY_CELL;
	return printf_cell("%s%s", wall_ns < recorded_ns ? "-" : "+",
			   format_share(llabs(wall_ns - recorded_ns), recorded_ns).text);
}

static void print_cores(struct printer *printer, const struct prediction *prediction)
{
	bool has_slots = is_known(prediction->by_cores.items->slots);
	TEXT_TABLE(table, { "Cores", 16 }, { has_slots ? "job slots" : "", 11 }, { "wall", 11 },
		   { "change", 9 });

	vector_for_each(row, &prediction->by_cores)
		text_table_add_row(&table, 1, STYLE_PLAIN, limit_cell(row->cores),
				   has_slots ? limit_cell(row->slots) : EMPTY_CELL,
				   duration_cell(row->wall_ns),
				   change_cell(row->wall_ns, prediction->recorded_ns));
	print_table(printer, &table);
}

static void print_verdict(struct printer *printer, const struct prediction *prediction)
{
	int64_t gain_ns = prediction->recorded_ns - prediction->predicted_ns;
	AUTO_FREE char *against =
		llabs(gain_ns) < prediction->recorded_ns / 100
			? xstrdup("about the same as")
			: xasprintf("%s (%s) %s than", format_duration(llabs(gain_ns)).text,
				    format_share(llabs(gain_ns), prediction->recorded_ns).text,
				    gain_ns > 0 ? "less" : "more");

	print_paragraph(printer, STYLE_BOLD,
			"The job would take about %s, probably between %s and %s. That is %s the "
			"%s that it took.",
			format_duration(prediction->predicted_ns).text,
			format_duration(prediction->low_ns).text,
			format_duration(prediction->high_ns).text, against,
			format_duration(prediction->recorded_ns).text);
}

void whatif_write_text(struct printer *printer, const struct report *report,
		       const struct prediction *prediction)
{
	struct bytes sentences = buffer_bytes(&prediction->assumptions), sentence;

	if (!is_known(prediction->predicted_ns)) {
		print_paragraph(printer, STYLE_PLAIN, "%s", sentences.data);
		return;
	}
	if (prediction->by_cores.count) {
		print_paragraph(printer, STYLE_BOLD, "The job took %s on %s %s.",
				format_duration(prediction->recorded_ns).text,
				format_count(report->of_job->replay.cores).text,
				plural(report->of_job->replay.cores, "core", "cores"));
		print_cores(printer, prediction);
		section_top_steps(printer, report, STEPS_BY_POTENTIAL, SIZE_MAX);
	} else {
		print_verdict(printer, prediction);
	}
	printer_end_line(printer);
	print_paragraph(printer, STYLE_BOLD, "Assumptions");
	while (text_take_item(&sentences, &sentence)) {
		printer_move_to(printer, INDENT);
		print_text(printer, STYLE_PLAIN, "- ");
		print_paragraph(printer, STYLE_PLAIN, "%.*s", BYTES(sentence));
	}
}

static struct cell json_limit(int64_t limit)
{
	return cell_number(limit >= MOST_CORES ? UNKNOWN : limit);
}

void whatif_write_json(FILE *out, const struct report *report, const struct prediction *prediction)
{
	struct json_list list;

	json_begin(out);
	json_write_member(out, "recorded_wall_ns", cell_number(prediction->recorded_ns));
	json_write_member(out, "replayed_wall_ns", cell_number(prediction->replayed_ns));
	json_write_member(out, "predicted_wall_ns", cell_number(prediction->predicted_ns));
	json_write_member(out, "low_ns", cell_number(prediction->low_ns));
	json_write_member(out, "high_ns", cell_number(prediction->high_ns));
	json_write_member(
		out, "assumptions",
		(struct cell){ CELL_TEXT_LIST, .text = buffer_bytes(&prediction->assumptions) });
	json_list_begin(&list, out, "by_cores", COLUMNS("cores", "jobs", "predicted_wall_ns"));
	vector_for_each(row, &prediction->by_cores)
		ADD_ROW(&list.sink, json_limit(row->cores), json_limit(row->slots),
			cell_number(row->wall_ns));
	json_list_end(&list);
	json_list_begin(&list, out, "steps", steps_table.columns);
	vector_for_each(id, &prediction->most_to_gain)
		list.sink.add(&list.sink, step_cells(report, *id).cells);
	json_list_end(&list);
	json_end(out);
}

/* A comparison as text for people. */
#include "output/diff/diff.h"
#include "output/diff/words.h"
#include "output/text/sections.h"

#define LISTED_WIDTH 60

static void write_headline(struct printer *printer, const struct diff *diff)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };

	words_append_headline(&line, diff);
	printer_start_headline(printer);
	print_paragraph(printer, diff->verdict == VERDICT_FAILED ? STYLE_RED : STYLE_PLAIN, "%s",
			buffer_string(&line));
}

static enum style style_for(int64_t effect)
{
	return effect > 0 ? STYLE_RED : effect < 0 ? STYLE_GREEN : STYLE_PLAIN;
}

static void add_total(struct text_table *table, const struct diff *diff, enum total total)
{
	const struct change *change = &diff->totals[total];
	enum unit unit = words_total_unit(total);

	if (!is_known(change->sides[SIDE_OLD].median) && !is_known(change->sides[SIDE_NEW].median))
		return;
	struct text_row row = { .depth = 1,
				.cells = { uncut_cell(text_cell(bytes_of(words_total(total)))) } };
	struct text_cell *cell = row.cells + 1;

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct spread *spread = &change->sides[side];

		*cell++ = figure_cell(words_amount(spread->median, unit));
		if (diff->run_counts[side] > 1)
			*cell++ = styled_cell(
				STYLE_FAINT, figure_cell(words_amount(spread_width(spread), unit)));
	}
	*cell++ = styled_cell(style_for(change_beyond_noise(change)),
			      figure_cell(words_change(change, unit)));
	*cell = change->is_noise ? printf_cell("noise") : figure_cell(words_percent(change));
	vector_push(&table->rows, row);
}

static void write_totals(struct printer *printer, const struct diff *diff)
{
	TEXT_TABLE(table, { "Totals", 16 });
	struct text_column *column = table.columns + 1;
	struct figure headings[SIDE_COUNT];

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		bool has_spread = diff->run_counts[side] > 1;

		snprintf(headings[side].text, sizeof(headings[side].text), "%s ×%.24s",
			 side_name(side), format_count(diff->run_counts[side]).text);
		*column++ =
			(struct text_column){ has_spread ? headings[side].text : side_name(side),
					      12 };
		if (has_spread)
			*column++ = (struct text_column){ "spread", 9 };
	}
	*column++ = (struct text_column){ "change", 12 };
	column->width = 9;
	for (enum total total = 0; total < TOTAL_COUNT; total++)
		add_total(&table, diff, total);
	print_table(printer, &table);
}

static void add_row(struct text_table *table, const struct diff *diff, const struct diff_row *row)
{
	AUTO(buffer_deinit) struct buffer title = { 0 };
	AUTO_FREE char *mark = xasprintf("%s%s", row->presence ? " " : "", words_presence(row));
	struct figure figures[DIFF_COLUMNS];
	struct text_row shown = { .depth = 1 };

	words_append_title(&title, diff, row);
	words_cells(diff, row, figures);
	shown.cells[0] =
		wrapping_cell(title_cell(buffer_bytes(&title), style_for(row->effect), mark));
	for (int i = 0; i < DIFF_COLUMNS; i++)
		shown.cells[1 + i] =
			styled_cell(*figures[i].text == '~' ? STYLE_FAINT : STYLE_PLAIN,
				    figure_cell(figures[i]));
	vector_push(&table->rows, shown);
}

static void write_table(struct printer *printer, const struct diff *diff,
			const struct diff_table *source, size_t top)
{
	TEXT_TABLE(table, { source->heading });
	size_t count = 0;

	for (int i = 0; i < DIFF_COLUMNS; i++)
		table.columns[1 + i].heading = source->columns[i];
	vector_for_each(row, source->rows)
		if (row->is_notable && count++ < top)
			add_row(&table, diff, row);
	print_top_rows(printer, &table, count, top);
}

static void quote(struct buffer *out, struct bytes printable)
{
	buffer_printf(out, "`%.*s`", BYTES(printable));
}

static void write_steps(struct printer *printer, const struct diff *diff)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	words_append_steps(&text, diff, printer_widen(printer, LISTED_WIDTH), quote);
	if (!text.size)
		return;
	printer_start_section(printer, "Steps");
	print_paragraph(printer, STYLE_PLAIN, "%s", buffer_string(&text));
}

static void write_presence(struct printer *printer, const struct diff *diff, enum presence presence)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	words_append_presence(&text, diff, presence, printer_widen(printer, LISTED_WIDTH), quote);
	if (!text.size)
		return;
	printer_start_section(printer, presence == PRESENCE_ADDED ? "Added" : "Removed");
	print_paragraph(printer, STYLE_PLAIN, "%s", buffer_string(&text));
}

/* What each run said once, such as that perf was refused, is not given a count. */
static void write_gaps(struct printer *printer, const struct diff *diff)
{
	gap_list gaps = { 0 };

	vector_for_each(gap, &diff->set->gaps) {
		struct gap shown = *gap;

		if (shown.count == (int64_t)diff->set->runs.count &&
		    !gaps_find_named(&diff->set->repeated_gaps, gap->kind))
			shown.count = 1;
		vector_push(&gaps, shown);
	}
	section_gaps(printer, &gaps);
	vector_deinit(&gaps);
}

void diff_write_caveats(struct printer *printer, const struct diff *diff)
{
	if (diff->notes.count)
		printer_start_section(printer, "Notes");
	vector_for_each(note, &diff->notes) {
		printer_move_to(printer, HEADING_WIDTH);
		print_left(printer, STYLE_FAINT, 2, bytes_of("-"));
		print_paragraph(printer, STYLE_PLAIN, "%s", *note);
	}
	write_gaps(printer, diff);
}

void diff_write_text(struct printer *printer, const struct diff *diff, size_t top)
{
	struct diff_table tables[DIFF_TABLES];
	size_t count = words_tables(diff, tables);

	write_headline(printer, diff);
	write_steps(printer, diff);
	write_totals(printer, diff);
	for (size_t i = 0; i < count; i++)
		write_table(printer, diff, &tables[i], top);
	if (!count) {
		printer_end_line(printer);
		print_paragraph(printer, STYLE_PLAIN, "%s", words_no_table(diff));
	}
	write_presence(printer, diff, PRESENCE_ADDED);
	write_presence(printer, diff, PRESENCE_REMOVED);
	diff_write_caveats(printer, diff);
}

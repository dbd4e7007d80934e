#include "base/text.h"
#include "output/diff/diff.h"
#include "output/diff/words.h"
#include "output/text/sections.h"

#define TOTAL_NAME_END 16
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

static void write_total(struct printer *printer, const struct diff *diff, enum total total)
{
	const struct change *change = &diff->totals[total];
	enum unit unit = words_total_unit(total);

	if (!is_known(change->sides[SIDE_OLD].median) && !is_known(change->sides[SIDE_NEW].median))
		return;
	printer_move_to(printer, INDENT);
	print_left(printer, STYLE_PLAIN, TOTAL_NAME_END - INDENT, bytes_of(words_total(total)));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct spread *spread = &change->sides[side];

		print_right(printer, STYLE_PLAIN, 12, words_amount(spread->median, unit).text);
		if (diff->run_counts[side] > 1)
			print_right(printer, STYLE_FAINT, 9,
				    words_amount(spread_width(spread), unit).text);
	}
	print_right(printer, style_for(change_beyond_noise(change)), 12,
		    words_change(change, unit).text);
	print_right(printer, STYLE_PLAIN, 9,
		    change->is_noise ? "noise" : words_percent(change).text);
	printer_end_line(printer);
}

static void write_totals(struct printer *printer, const struct diff *diff)
{
	printer_start_section(printer, "Totals");
	printer_move_to(printer, TOTAL_NAME_END);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const char *name = side_name(side);
		AUTO_FREE char *counted =
			xasprintf("%s ×%s", name, format_count(diff->run_counts[side]).text);

		print_right(printer, STYLE_FAINT, 12, diff->run_counts[side] > 1 ? counted : name);
		if (diff->run_counts[side] > 1)
			print_right(printer, STYLE_FAINT, 9, "spread");
	}
	print_right(printer, STYLE_FAINT, 12, "change");
	printer_end_line(printer);
	for (enum total total = 0; total < TOTAL_COUNT; total++)
		write_total(printer, diff, total);
}

/* The rows of a table that are shown, and how wide its columns must be for them. */
struct layout {
	VECTOR(const struct diff_row *) rows;
	size_t notable_count;
	int widths[DIFF_COLUMNS];
	int title_end;
};

static struct layout lay_out(const struct diff *diff, const struct diff_table *table, size_t top)
{
	struct layout layout = { .title_end = STANDARD_WIDTH };
	struct figure cells[DIFF_COLUMNS];

	vector_for_each(row, table->rows) {
		if (!row->is_notable || ++layout.notable_count > top)
			continue;
		vector_push(&layout.rows, row);
		words_cells(diff, row, cells);
		for (int i = 0; i < DIFF_COLUMNS; i++)
			layout.widths[i] =
				(int)max64(layout.widths[i], text_width(bytes_of(cells[i].text)));
	}
	for (int i = 0; i < DIFF_COLUMNS; i++) {
		layout.widths[i] =
			2 + (int)max64(layout.widths[i], (int64_t)strlen(table->columns[i]));
		layout.title_end -= layout.widths[i];
	}
	return layout;
}

static void write_row(struct printer *printer, const struct diff *diff, const struct layout *layout,
		      const struct diff_row *row)
{
	AUTO(buffer_deinit) struct buffer title = { 0 };
	AUTO_FREE char *mark = xasprintf("%s%s", row->presence ? " " : "", words_presence(row));
	struct figure cells[DIFF_COLUMNS];

	words_append_title(&title, diff, row);
	words_cells(diff, row, cells);
	printer_move_to(printer, INDENT);
	print_row_title(printer, layout->title_end, buffer_bytes(&title), style_for(row->effect),
			mark);
	printer_move_to(printer, layout->title_end);
	for (int i = 0; i < DIFF_COLUMNS; i++)
		print_right(printer, *cells[i].text == '~' ? STYLE_FAINT : STYLE_PLAIN,
			    layout->widths[i], cells[i].text);
	printer_end_line(printer);
}

static void write_table(struct printer *printer, const struct diff *diff,
			const struct diff_table *table, size_t top)
{
	struct layout layout = lay_out(diff, table, top);

	printer_end_line(printer);
	print_left(printer, STYLE_BOLD, (int)max64(layout.title_end, 1), bytes_of(table->heading));
	for (int i = 0; i < DIFF_COLUMNS; i++)
		print_right(printer, STYLE_FAINT, layout.widths[i], table->columns[i]);
	printer_end_line(printer);
	vector_for_each(row, &layout.rows)
		write_row(printer, diff, &layout, *row);
	print_more_rows(printer, INDENT, layout.notable_count, top);
	vector_deinit(&layout.rows);
}

static void quote_briefly(struct buffer *out, struct bytes title)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };

	text_append_printable(&printable, title);
	struct bytes start = text_prefix(buffer_bytes(&printable), LISTED_WIDTH);

	buffer_printf(out, "`%.*s%s`", BYTES(start), start.size < printable.size ? "…" : "");
}

static void write_presence(struct printer *printer, const struct diff *diff, enum presence presence)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	words_append_presence(&text, diff, presence, quote_briefly);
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
	struct diff_table table;
	bool has_table = false;

	write_headline(printer, diff);
	write_totals(printer, diff);
	for (int next = 0; words_next_table(diff, &next, &table); has_table = true)
		write_table(printer, diff, &table, top);
	if (!has_table) {
		printer_end_line(printer);
		print_paragraph(printer, STYLE_PLAIN, "%s", words_no_table(diff));
	}
	write_presence(printer, diff, PRESENCE_ADDED);
	write_presence(printer, diff, PRESENCE_REMOVED);
	diff_write_caveats(printer, diff);
}

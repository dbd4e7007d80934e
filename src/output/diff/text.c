#include "base/text.h"
#include "output/diff/diff.h"
#include "output/diff/words.h"
#include "output/text/sections.h"

#define TOTAL_NAME_END 16
#define LISTED_WIDTH 60

static void write_headline(struct page *page, const struct diff *diff)
{
	AUTO(buffer_deinit) struct buffer line = { 0 };

	words_append_headline(&line, diff);
	page_start_headline(page);
	page_paragraph(page, diff->verdict == VERDICT_FAILED ? INK_RED : INK_PLAIN, "%s",
		       buffer_string(&line));
}

static enum ink ink_for(int64_t effect)
{
	return effect > 0 ? INK_RED : effect < 0 ? INK_GREEN : INK_PLAIN;
}

static void write_total(struct page *page, const struct diff *diff, enum total total)
{
	const struct change *change = &diff->totals[total];
	enum unit unit = words_total_unit(total);

	if (!is_known(change->sides[SIDE_OLD].median) && !is_known(change->sides[SIDE_NEW].median))
		return;
	page_move_to(page, INDENT);
	page_left(page, INK_PLAIN, TOTAL_NAME_END - INDENT, bytes_of(words_total(total)));
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct spread *spread = &change->sides[side];

		page_right(page, INK_PLAIN, 12, words_amount(spread->median, unit).text);
		if (diff->run_counts[side] > 1)
			page_right(page, INK_FAINT, 9,
				   words_amount(spread_width(spread), unit).text);
	}
	page_right(page, ink_for(change_beyond_noise(change)), 12, words_change(change, unit).text);
	page_right(page, INK_PLAIN, 9, change->is_noise ? "noise" : words_percent(change).text);
	page_end_line(page);
}

static void write_totals(struct page *page, const struct diff *diff)
{
	page_start_section(page, "Totals");
	page_move_to(page, TOTAL_NAME_END);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const char *name = side_name(side);
		AUTO_FREE char *counted =
			xasprintf("%s ×%s", name, format_count(diff->run_counts[side]).text);

		page_right(page, INK_FAINT, 12, diff->run_counts[side] > 1 ? counted : name);
		if (diff->run_counts[side] > 1)
			page_right(page, INK_FAINT, 9, "spread");
	}
	page_right(page, INK_FAINT, 12, "change");
	page_end_line(page);
	for (enum total total = 0; total < TOTAL_COUNT; total++)
		write_total(page, diff, total);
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
	struct layout layout = { .title_end = PAGE_WIDTH };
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

static void write_row(struct page *page, const struct diff *diff, const struct layout *layout,
		      const struct diff_row *row)
{
	AUTO(buffer_deinit) struct buffer title = { 0 };
	AUTO_FREE char *mark = xasprintf("%s%s", row->presence ? " " : "", words_presence(row));
	struct figure cells[DIFF_COLUMNS];

	words_append_title(&title, diff, row);
	words_cells(diff, row, cells);
	page_move_to(page, INDENT);
	page_row_title(page, layout->title_end, buffer_bytes(&title), ink_for(row->effect), mark);
	page_move_to(page, layout->title_end);
	for (int i = 0; i < DIFF_COLUMNS; i++)
		page_right(page, *cells[i].text == '~' ? INK_FAINT : INK_PLAIN, layout->widths[i],
			   cells[i].text);
	page_end_line(page);
}

static void write_table(struct page *page, const struct diff *diff, const struct diff_table *table,
			size_t top)
{
	struct layout layout = lay_out(diff, table, top);

	page_end_line(page);
	page_left(page, INK_BOLD, (int)max64(layout.title_end, 1), bytes_of(table->heading));
	for (int i = 0; i < DIFF_COLUMNS; i++)
		page_right(page, INK_FAINT, layout.widths[i], table->columns[i]);
	page_end_line(page);
	vector_for_each(row, &layout.rows)
		write_row(page, diff, &layout, *row);
	page_more_rows(page, INDENT, layout.notable_count, top);
	vector_deinit(&layout.rows);
}

static void quote_briefly(struct buffer *out, struct bytes title)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };

	text_append_printable(&printable, title);
	struct bytes start = text_prefix(buffer_bytes(&printable), LISTED_WIDTH);

	buffer_printf(out, "`%.*s%s`", BYTES(start), start.size < printable.size ? "…" : "");
}

static void write_presence(struct page *page, const struct diff *diff, enum presence presence)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	words_append_presence(&text, diff, presence, quote_briefly);
	if (!text.size)
		return;
	page_start_section(page, presence == PRESENCE_ADDED ? "Added" : "Removed");
	page_paragraph(page, INK_PLAIN, "%s", buffer_string(&text));
}

/* What each run said once, such as that perf was refused, is not given a count. */
static void write_gaps(struct page *page, const struct diff *diff)
{
	gap_list gaps = { 0 };

	vector_for_each(gap, &diff->ledger->gaps) {
		struct gap shown = *gap;

		if (shown.count == (int64_t)diff->ledger->runs.count &&
		    !gaps_find(&diff->ledger->repeated_gaps, gap->kind))
			shown.count = 1;
		vector_push(&gaps, shown);
	}
	section_gaps(page, &gaps);
	vector_deinit(&gaps);
}

void diff_write_caveats(struct page *page, const struct diff *diff)
{
	if (diff->notes.count)
		page_start_section(page, "Notes");
	vector_for_each(note, &diff->notes) {
		page_move_to(page, HEADING_WIDTH);
		page_left(page, INK_FAINT, 2, bytes_of("-"));
		page_paragraph(page, INK_PLAIN, "%s", *note);
	}
	write_gaps(page, diff);
}

void diff_write_text(struct page *page, const struct diff *diff, size_t top)
{
	struct diff_table table;
	bool has_table = false;

	write_headline(page, diff);
	write_totals(page, diff);
	for (int next = 0; words_next_table(diff, &next, &table); has_table = true)
		write_table(page, diff, &table, top);
	if (!has_table) {
		page_end_line(page);
		page_paragraph(page, INK_PLAIN, "%s", words_no_table(diff));
	}
	write_presence(page, diff, PRESENCE_ADDED);
	write_presence(page, diff, PRESENCE_REMOVED);
	diff_write_caveats(page, diff);
}

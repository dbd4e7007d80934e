/* A comparison as Markdown, for a comment on a pull request. */
#include "output/diff/diff.h"
#include "output/diff/words.h"

#define TITLE_WIDTH 120

static size_t longest_run_of_backticks(struct bytes text)
{
	size_t longest = 0;

	for (size_t i = 0, run = 0; i < text.size; i++) {
		run = text.data[i] == '`' ? run + 1 : 0;
		longest = run > longest ? run : longest;
	}
	return longest;
}

/* Escaping would not do: forges find mentions, links and issue numbers in the rendered text. */
static void quote_as_code(struct buffer *out, struct bytes printable)
{
	AUTO(buffer_deinit) struct buffer fence = { 0 };

	for (size_t i = longest_run_of_backticks(printable) + 1; i; i--)
		buffer_append_byte(&fence, '`');
	const char *padding = fence.size > 1 ? " " : "";
	const char *ticks = buffer_string(&fence);

	buffer_printf(out, "%s%s%.*s%s%s", ticks, padding, BYTES(printable), padding, ticks);
}

/* A bar ends a cell even inside code. Parsers disagree on one that has a backslash already. */
static void write_title_cell(FILE *out, struct bytes title)
{
	AUTO(buffer_deinit) struct buffer start = { 0 };
	AUTO(buffer_deinit) struct buffer code = { 0 };

	append_start(&start, title, TITLE_WIDTH);
	quote_as_code(&code, bytes_of(buffer_string(&start)));
	for (size_t i = 0; i < code.size; i++) {
		if (code.data[i] != '|')
			fputc(code.data[i], out);
		else
			fputs(code.data[i - 1] == '\\' ? "\\x7c" : "\\|", out);
	}
}

/* Two tildes in a row would strike out what lies between them. */
static void write_cell(FILE *out, struct figure figure)
{
	fprintf(out, " %s%s |", *figure.text == '~' ? "\\" : "", figure.text);
}

static void write_totals(FILE *out, const struct diff *diff)
{
	fputs("\n| |", out);
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		fprintf(out, " %s", side_name(side));
		if (diff->run_counts[side] > 1)
			fprintf(out, ": median of %s (range)",
				format_count(diff->run_counts[side]).text);
		fputs(" |", out);
	}
	fputs(" change | |\n|---|--:|--:|--:|--:|\n", out);
	for (enum total total = 0; total < TOTAL_COUNT; total++) {
		const struct change *change = &diff->totals[total];
		const struct spread *sides = change->sides;
		enum unit unit = words_total_unit(total);

		if (!is_known(sides[SIDE_OLD].median) && !is_known(sides[SIDE_NEW].median))
			continue;
		fprintf(out, "| %s |", words_total(total));
		for (const struct spread *side = sides; side < sides + SIDE_COUNT; side++) {
			fprintf(out, " %s", words_amount(side->median, unit).text);
			if (spread_width(side) > 0)
				fprintf(out, " (%s to %s)", words_amount(side->low, unit).text,
					words_amount(side->high, unit).text);
			fputs(" |", out);
		}
		write_cell(out, words_change(change, unit));
		fprintf(out, " %s |\n", change->is_noise ? "noise" : words_percent(change).text);
	}
}

static void write_row(FILE *out, const struct diff *diff, const struct diff_row *row)
{
	AUTO(buffer_deinit) struct buffer title = { 0 };
	struct figure cells[DIFF_COLUMNS];

	words_append_title(&title, diff, row);
	words_cells(diff, row, cells);
	fputs("| ", out);
	write_title_cell(out, buffer_bytes(&title));
	fprintf(out, "%s%s |", row->presence ? " " : "", words_presence(row));
	for (int i = 0; i < DIFF_COLUMNS; i++)
		write_cell(out, cells[i]);
	fputc('\n', out);
}

static void write_table(FILE *out, const struct diff *diff, const struct diff_table *table,
			size_t top)
{
	size_t count = 0;

	fprintf(out, "\n| %s |", table->heading);
	for (int i = 0; i < DIFF_COLUMNS; i++)
		fprintf(out, " %s |", table->columns[i]);
	fputs("\n|---|--:|--:|--:|--:|\n", out);
	vector_for_each(row, table->rows)
		if (row->is_notable && ++count <= top)
			write_row(out, diff, row);
	if (count > top)
		fprintf(out, "| %s more | | | | |\n", format_count((int64_t)(count - top)).text);
}

static void write_steps(FILE *out, const struct diff *diff)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	words_append_steps(&text, diff, TITLE_WIDTH, quote_as_code);
	if (text.size)
		fprintf(out, "\n%s\n", buffer_string(&text));
}

static void write_presence(FILE *out, const struct diff *diff, enum presence presence)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	words_append_presence(&text, diff, presence, TITLE_WIDTH, quote_as_code);
	if (text.size)
		fprintf(out, "\n**%s** %s\n", presence == PRESENCE_ADDED ? "Added" : "Removed",
			buffer_string(&text));
}

/* Only a line with under four spaces before it can close the block, and those are our headings. */
static void write_caveats(FILE *out, const struct diff *diff)
{
	struct printer printer = { .out = out };

	if (!diff->notes.count && !diff->set->gaps.count)
		return;
	fprintf(out, "\n<details%s><summary>Notes, and what was not measured</summary>\n\n```text",
		diff->notes.count ? " open" : "");
	diff_write_caveats(&printer, diff);
	fputs("```\n\n</details>\n", out);
}

void diff_write_markdown(FILE *out, const struct diff *diff, size_t top)
{
	AUTO(buffer_deinit) struct buffer headline = { 0 };
	struct diff_table tables[DIFF_TABLES];
	size_t count = words_tables(diff, tables);

	words_append_headline(&headline, diff);
	fprintf(out, "### longpole: %s\n", buffer_string(&headline));
	write_steps(out, diff);
	write_totals(out, diff);
	for (size_t i = 0; i < count; i++)
		write_table(out, diff, &tables[i], top);
	if (!count)
		fprintf(out, "\n%s\n", words_no_table(diff));
	write_presence(out, diff, PRESENCE_ADDED);
	write_presence(out, diff, PRESENCE_REMOVED);
	write_caveats(out, diff);
}

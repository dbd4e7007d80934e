#include "output/tables/csv.h"

#include "base/text.h"

struct csv_writer {
	struct row_sink sink;
	FILE *out;
	struct buffer text;
};

/* As a shell would need it, so that the words can be told apart again. */
static void append_command_line(struct buffer *out, struct bytes argv)
{
	AUTO(buffer_deinit) struct buffer word = { 0 };
	struct bytes argument;

	while (text_take_item(&argv, &argument)) {
		word.size = 0;
		text_append_printable(&word, argument);
		bool needs_quotes =
			!word.size || strpbrk(buffer_string(&word), " '\"\\$`*?;&|<>(){}[]#~!");

		buffer_append_string(out, out->size ? " " : "");
		buffer_append_string(out, needs_quotes ? "'" : "");
		for (size_t i = 0; i < word.size; i++) {
			if (word.data[i] == '\'')
				buffer_append_string(out, "'\\'");
			buffer_append_byte(out, word.data[i]);
		}
		buffer_append_string(out, needs_quotes ? "'" : "");
	}
}

/*
 * A spreadsheet runs a cell that starts with one of these as a formula, quoted or not; and one that
 * splits at semicolons, as many do, starts a new cell after each. An apostrophe makes it text.
 */
static bool starts_formula(const char *text)
{
	text += strspn(text, " \"");
	return *text && strchr("=+-@", *text);
}

static void write_text(FILE *out, const char *text)
{
	bool needs_quotes = strpbrk(text, ",\";");

	fputs(needs_quotes ? "\"" : "", out);
	for (const char *at = text; *at; at++) {
		if ((at == text || at[-1] == ';') && starts_formula(at))
			putc_unlocked('\'', out);
		if (*at == '"')
			putc_unlocked('"', out);
		putc_unlocked(*at, out);
	}
	fputs(needs_quotes ? "\"" : "", out);
}

static void write_cell(struct csv_writer *writer, struct cell cell)
{
	writer->text.size = 0;
	if (cell.type == CELL_NUMBER)
		buffer_append_string(&writer->text,
				     format_decimal(cell.number, cell.decimals).text);
	else if (cell.type == CELL_BOOLEAN)
		buffer_append_string(&writer->text, cell.number ? "true" : "false");
	else if (cell.type == CELL_TEXT)
		text_append_printable(&writer->text, cell.text);
	else if (cell.type == CELL_TEXT_LIST)
		append_command_line(&writer->text, cell.text);
	write_text(writer->out, buffer_string(&writer->text));
}

static void write_row(struct row_sink *sink, const struct cell *cells)
{
	struct csv_writer *writer = CONTAINER_OF(sink, struct csv_writer, sink);

	for (int i = 0; sink->table->columns[i]; i++) {
		write_cell(writer, cells[i]);
		putc_unlocked(sink->table->columns[i + 1] ? ',' : '\n', writer->out);
	}
}

void csv_write_table(FILE *out, const struct report *report, const struct table *table)
{
	struct csv_writer writer = { .sink = { write_row }, .out = out };

	for (int i = 0; table->columns[i]; i++)
		fprintf(out, "%s%c", table->columns[i], table->columns[i + 1] ? ',' : '\n');
	table_write_rows(table, report, &writer.sink);
	buffer_deinit(&writer.text);
}

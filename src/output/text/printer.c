#include "output/text/printer.h"

#include <ctype.h>

#include "base/text.h"
#include "base/units.h"

static void put_printable(struct printer *printer, enum style style, struct bytes text)
{
	static const char *const codes[] = {
		[STYLE_BOLD] = "1",    [STYLE_FAINT] = "2", [STYLE_GREEN] = "32",
		[STYLE_YELLOW] = "33", [STYLE_BLUE] = "34", [STYLE_RED] = "31",
	};
	bool is_styled = printer->has_colour && style != STYLE_PLAIN;

	if (!text.size)
		return;
	if (printer->out) {
		fprintf(printer->out, "%*s", printer->owed_spaces, "");
		if (is_styled)
			fprintf(printer->out, "\033[%sm", codes[style]);
		fwrite(text.data, 1, text.size, printer->out);
		if (is_styled)
			fputs("\033[0m", printer->out);
	}
	printer->owed_spaces = 0;
	printer->column += text_width(text);
	printer->has_overflowed |= printer->column > printer_width(printer);
}

void print_text(struct printer *printer, enum style style, const char *text)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };

	text_append_printable(&printable, bytes_of(text));
	put_printable(printer, style, buffer_bytes(&printable));
}

void printer_move_to(struct printer *printer, int column)
{
	if (column <= printer->column)
		return;
	printer->owed_spaces += column - printer->column;
	printer->column = column;
}

void append_start(struct buffer *out, struct bytes text, int width)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };

	text_append_printable(&printable, text);
	struct bytes start = text_prefix(buffer_bytes(&printable), width);

	buffer_append(out, start.data, start.size);
	buffer_append_string(out, start.size < printable.size ? "…" : "");
}

void append_within(struct buffer *out, struct bytes text, int width)
{
	append_start(out, text, width - (printed_width(text) > width));
}

void append_end(struct buffer *out, struct bytes text, int width)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };

	text_append_printable(&printable, text);
	struct bytes end = buffer_bytes(&printable);
	int excess = text_width(end) - width;

	if (excess > 0) {
		end = text_after(end, text_prefix(end, excess + 1).size);
		/* A wide character may straddle the cut. */
		while (text_width(end) >= width)
			text_take_character(&end);
		buffer_append_string(out, "…");
	}
	buffer_append(out, end.data, end.size);
}

void print_left(struct printer *printer, enum style style, int width, struct bytes text)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };
	int end = printer->column + width;

	append_within(&printable, text, width);
	put_printable(printer, style, buffer_bytes(&printable));
	printer_move_to(printer, end);
}

void printer_end_line(struct printer *printer)
{
	if (printer->out)
		fputc('\n', printer->out);
	printer->line++;
	printer->column = printer->owed_spaces = 0;
}

void printer_start_headline(struct printer *printer)
{
	print_text(printer, STYLE_BOLD, "longpole:");
	printer_move_to(printer, printer->column + 1);
}

void printer_start_section(struct printer *printer, const char *heading)
{
	printer_end_line(printer);
	print_left(printer, STYLE_BOLD, HEADING_WIDTH, bytes_of(heading));
}

int printed_width(struct bytes text)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };

	text_append_printable(&printable, text);
	return text_width(buffer_bytes(&printable));
}

/* Up to the next space, unless that is between a number and its unit. */
static size_t word_size(const char *text)
{
	size_t size = strcspn(text, " ");
	const char *next = text + size + (text[size] == ' ');
	struct bytes unit = { next, strcspn(next, " ,.;:)") };

	if (size && isdigit((unsigned char)text[size - 1]) &&
	    text_is_one_of(unit, "ns µs ms s KiB MiB GiB"))
		size += 1 + strcspn(next, " ");
	return size;
}

/* The start of `text` that goes on a line with so much room. */
static struct bytes first_line(const struct printer *printer, const char *text, int room)
{
	struct bytes line = { text, word_size(text) };

	if (printer->breaks_words && text_width(line) > room)
		return text_prefix(line, (int)max64(room, 2));
	while (text[line.size]) {
		struct bytes longer = { text, line.size + 1 + word_size(text + line.size + 1) };

		if (text_width(longer) > room)
			break;
		line = longer;
	}
	return line;
}

static void print_wrapped(struct printer *printer, enum style style, struct bytes text, int margin,
			  const char *figure)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };
	int indent = printer->column;

	text_append_printable(&printable, text);
	for (const char *rest = buffer_string(&printable); *rest;) {
		struct bytes line = first_line(printer, rest, STANDARD_WIDTH - margin - indent);

		printer_move_to(printer, indent);
		put_printable(printer, style, line);
		rest += line.size + (rest[line.size] == ' ');
		if (!*rest && figure) {
			printer_move_to(printer,
					(int)max64(STANDARD_WIDTH - text_width(bytes_of(figure)),
						   printer->column + 1));
			put_printable(printer, STYLE_BOLD, bytes_of(figure));
		}
		printer_end_line(printer);
	}
}

void print_paragraph(struct printer *printer, enum style style, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	print_wrapped(printer, style, buffer_bytes(&text), 0, NULL);
}

void print_beside_figure(struct printer *printer, const char *text, int width, const char *figure)
{
	print_wrapped(printer, STYLE_PLAIN, bytes_of(text), width, figure);
}

void print_more_rows(struct printer *printer, int indent, size_t count, size_t shown)
{
	if (count <= shown)
		return;
	printer_move_to(printer, indent);
	print_paragraph(printer, STYLE_FAINT, "%s more",
			format_count((int64_t)(count - shown)).text);
}

void print_more_of(struct printer *printer, size_t count, size_t shown, const char *noun)
{
	int64_t rest = (int64_t)count - (int64_t)shown;

	if (rest <= 0)
		return;
	printer_move_to(printer, INDENT);
	print_paragraph(printer, STYLE_FAINT, "%s more %s%s", format_count(rest).text, noun,
			plural(rest, "", "s"));
}

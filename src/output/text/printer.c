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
	fprintf(printer->out, "%*s", printer->owed_spaces, "");
	printer->owed_spaces = 0;
	if (is_styled)
		fprintf(printer->out, "\033[%sm", codes[style]);
	fwrite(text.data, 1, text.size, printer->out);
	if (is_styled)
		fputs("\033[0m", printer->out);
	printer->column += text_width(text);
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
	fputc('\n', printer->out);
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

void print_paragraph(struct printer *printer, enum style style, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer raw = { 0 };
	AUTO(buffer_deinit) struct buffer printable = { 0 };
	int indent = printer->column;
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&raw, format, arguments);
	va_end(arguments);
	text_append_printable(&printable, buffer_bytes(&raw));
	for (const char *rest = buffer_string(&printable); *rest;) {
		struct bytes line = { rest, word_size(rest) };

		while (rest[line.size]) {
			struct bytes longer = { rest,
						line.size + 1 + word_size(rest + line.size + 1) };

			if (indent + text_width(longer) > STANDARD_WIDTH)
				break;
			line = longer;
		}
		printer_move_to(printer, indent);
		put_printable(printer, style, line);
		printer_end_line(printer);
		rest += line.size + (rest[line.size] == ' ');
	}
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

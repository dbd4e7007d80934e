#include "output/text/printer.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

struct printer printer_for(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR") ?: "";
	const char *terminal = getenv("TERM") ?: "";

	return (struct printer){
		.out = out,
		.has_colour = isatty(fileno(out)) && !*no_colour && strcmp(terminal, "dumb") != 0,
	};
}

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

void print_left(struct printer *printer, enum style style, int width, struct bytes text)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };
	int end = printer->column + width;

	text_append_printable(&printable, text);
	if (text_width(buffer_bytes(&printable)) > width) {
		printable.size = text_prefix(buffer_bytes(&printable), width - 1).size;
		buffer_append_string(&printable, "…");
	}
	put_printable(printer, style, buffer_bytes(&printable));
	printer_move_to(printer, end);
}

void print_title(struct printer *printer, int width, struct bytes title, enum style suffix_style,
		 const char *suffix)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };
	int room = (int)max64(width - printed_width(bytes_of(suffix)), 1);

	text_append_printable(&printable, title);
	title = buffer_bytes(&printable);
	if (text_width(title) > room) {
		struct bytes head = text_prefix(title, room / 2);

		put_printable(printer, STYLE_PLAIN, head);
		put_printable(printer, STYLE_PLAIN, bytes_of("…"));
		room -= text_width(head) + 1;
		title = text_after(title, text_prefix(title, text_width(title) - room).size);
		/* A wide character may straddle the cut. */
		while (text_width(title) > room)
			text_take_character(&title);
	}
	put_printable(printer, STYLE_PLAIN, title);
	print_text(printer, suffix_style, suffix);
}

void print_row_title(struct printer *printer, int end, struct bytes title, enum style suffix_style,
		     const char *suffix)
{
	int start = printer->column;

	print_title(printer, STANDARD_WIDTH - start, title, suffix_style, suffix);
	if (printer->column <= end)
		return;
	printer_end_line(printer);
	printer_move_to(printer, start + 1);
}

void print_right(struct printer *printer, enum style style, int width, const char *text)
{
	printer_move_to(printer, printer->column + width - text_width(bytes_of(text)));
	print_text(printer, style, text);
}

void print_repeat(struct printer *printer, enum style style, int count, const char *text)
{
	AUTO(buffer_deinit) struct buffer run = { 0 };

	while (count-- > 0)
		buffer_append_string(&run, text);
	print_text(printer, style, buffer_string(&run));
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

#include "output/text/page.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

struct page page_for(FILE *out)
{
	const char *no_colour = getenv("NO_COLOR") ?: "";
	const char *terminal = getenv("TERM") ?: "";

	return (struct page){
		.out = out,
		.has_colour = isatty(fileno(out)) && !*no_colour && strcmp(terminal, "dumb") != 0,
	};
}

static void put_printable(struct page *page, enum ink ink, struct bytes text)
{
	static const char *const codes[] = {
		[INK_BOLD] = "1",    [INK_FAINT] = "2", [INK_GREEN] = "32",
		[INK_YELLOW] = "33", [INK_BLUE] = "34", [INK_RED] = "31",
	};
	bool is_inked = page->has_colour && ink != INK_PLAIN;

	if (!text.size)
		return;
	fprintf(page->out, "%*s", page->owed_spaces, "");
	page->owed_spaces = 0;
	if (is_inked)
		fprintf(page->out, "\033[%sm", codes[ink]);
	fwrite(text.data, 1, text.size, page->out);
	if (is_inked)
		fputs("\033[0m", page->out);
	page->column += text_width(text);
}

void page_put(struct page *page, enum ink ink, const char *text)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };

	text_append_printable(&printable, bytes_of(text));
	put_printable(page, ink, buffer_bytes(&printable));
}

void page_move_to(struct page *page, int column)
{
	if (column <= page->column)
		return;
	page->owed_spaces += column - page->column;
	page->column = column;
}

void page_left(struct page *page, enum ink ink, int width, struct bytes text)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };
	int end = page->column + width;

	text_append_printable(&printable, text);
	if (text_width(buffer_bytes(&printable)) > width) {
		printable.size = text_prefix(buffer_bytes(&printable), width - 1).size;
		buffer_append_string(&printable, "…");
	}
	put_printable(page, ink, buffer_bytes(&printable));
	page_move_to(page, end);
}

void page_title(struct page *page, int width, struct bytes title, enum ink suffix_ink,
		const char *suffix)
{
	AUTO(buffer_deinit) struct buffer printable = { 0 };
	int room = (int)max64(width - page_width_of(bytes_of(suffix)), 1);

	text_append_printable(&printable, title);
	title = buffer_bytes(&printable);
	if (text_width(title) > room) {
		struct bytes head = text_prefix(title, room / 2);

		put_printable(page, INK_PLAIN, head);
		put_printable(page, INK_PLAIN, bytes_of("…"));
		room -= text_width(head) + 1;
		title = text_after(title, text_prefix(title, text_width(title) - room).size);
		/* A wide character may straddle the cut. */
		while (text_width(title) > room)
			text_take_character(&title);
	}
	put_printable(page, INK_PLAIN, title);
	page_put(page, suffix_ink, suffix);
}

void page_row_title(struct page *page, int end, struct bytes title, enum ink suffix_ink,
		    const char *suffix)
{
	int start = page->column;

	page_title(page, PAGE_WIDTH - start, title, suffix_ink, suffix);
	if (page->column <= end)
		return;
	page_end_line(page);
	page_move_to(page, start + 1);
}

void page_right(struct page *page, enum ink ink, int width, const char *text)
{
	page_move_to(page, page->column + width - text_width(bytes_of(text)));
	page_put(page, ink, text);
}

void page_repeat(struct page *page, enum ink ink, int count, const char *text)
{
	AUTO(buffer_deinit) struct buffer run = { 0 };

	while (count-- > 0)
		buffer_append_string(&run, text);
	page_put(page, ink, buffer_string(&run));
}

void page_end_line(struct page *page)
{
	fputc('\n', page->out);
	page->column = page->owed_spaces = 0;
}

void page_start_headline(struct page *page)
{
	page_put(page, INK_BOLD, "longpole:");
	page_move_to(page, page->column + 1);
}

void page_start_section(struct page *page, const char *heading)
{
	page_end_line(page);
	page_left(page, INK_BOLD, HEADING_WIDTH, bytes_of(heading));
}

int page_width_of(struct bytes text)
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

void page_paragraph(struct page *page, enum ink ink, const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer raw = { 0 };
	AUTO(buffer_deinit) struct buffer printable = { 0 };
	int indent = page->column;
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

			if (indent + text_width(longer) > PAGE_WIDTH)
				break;
			line = longer;
		}
		page_move_to(page, indent);
		put_printable(page, ink, line);
		page_end_line(page);
		rest += line.size + (rest[line.size] == ' ');
	}
}

void page_more_rows(struct page *page, int indent, size_t count, size_t shown)
{
	if (count <= shown)
		return;
	page_move_to(page, indent);
	page_paragraph(page, INK_FAINT, "%s more", format_count((int64_t)(count - shown)).text);
}

void page_more_of(struct page *page, size_t count, size_t shown, const char *noun)
{
	int64_t rest = (int64_t)count - (int64_t)shown;

	if (rest <= 0)
		return;
	page_move_to(page, INDENT);
	page_paragraph(page, INK_FAINT, "%s more %s%s", format_count(rest).text, noun,
		       plural(rest, "", "s"));
}

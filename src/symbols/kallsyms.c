#include "symbols/kallsyms.h"

#include <errno.h>
#include <fcntl.h>

#include "base/io/file.h"
#include "base/io/input.h"
#include "base/text.h"

#define LONGEST_LINE 4096
#define MOST_LINES (4 << 20)

/* Text saved on another system may part its fields in any way. */
static struct bytes take_word(struct bytes *line)
{
	size_t start = 0, end;

	while (start < line->size && (uint8_t)line->data[start] <= ' ')
		start++;
	for (end = start; end < line->size && (uint8_t)line->data[end] > ' ';)
		end++;
	struct bytes word = { line->data + start, end - start };

	*line = text_after(*line, end);
	return word;
}

/* "ffffffff81000000 T _stext", perhaps with a module after it. False if it is anything else. */
static bool add_line(struct kallsyms *kallsyms, struct bytes line)
{
	uint64_t address;
	bool has_address = text_to_hex(take_word(&line), &address);
	struct bytes type = take_word(&line), name = take_word(&line);

	if (!has_address || type.size != 1 || !name.size)
		return false;
	bool is_code = text_is_one_of(type, "t T w W");

	if (kallsyms->reloc_symbol && text_equals(name, kallsyms->reloc_symbol))
		kallsyms->reloc_address = address;
	/* Each function may follow padding that has a symbol of its own. */
	if (!address || text_starts_with(name, "__pfx_") || text_is_one_of(type, "a A"))
		return true;
	symbol_table_add(&kallsyms->table, address, 0,
			 type.data[0] == 'T'   ? BINDING_GLOBAL
			 : type.data[0] == 't' ? BINDING_LOCAL
					       : BINDING_WEAK,
			 is_code ? name : bytes_of(""));
	return true;
}

/* It may end in LF, CRLF or CR. */
static struct bytes take_line(struct bytes *text)
{
	struct bytes line = { text->data, 0 };

	while (line.size < text->size && line.data[line.size] != '\n' &&
	       line.data[line.size] != '\r')
		line.size++;
	*text = text_after(*text, line.size);
	*text = text_after(*text, text_starts_with(*text, "\r\n") ? 2 : text->size > 0);
	return line;
}

static struct error *read_lines(struct input *input, struct kallsyms *kallsyms, int64_t *count)
{
	struct bytes unread;
	struct error *error;

	/* The longest line, its ending, and a byte to show that it is not the last. */
	for (int64_t number = 1;
	     !(error = input_peek(input, LONGEST_LINE + 3, &unread)) && unread.size; number++) {
		struct bytes rest = unread, line = text_without_bom(take_line(&rest));

		if (line.size > LONGEST_LINE)
			return error_create(ERROR_FORMAT,
					    "%s, line %lld: over the limit of %d bytes",
					    input_name(input), (long long)number, LONGEST_LINE);
		bool is_symbol = add_line(kallsyms, line);

		input_skip(input, unread.size - rest.size);
		/* A last line that is cut short does no harm. */
		if (!is_symbol && take_word(&line).size && (rest.size || !*count))
			return error_create(
				ERROR_FORMAT,
				"%s, line %lld: not an address, a type and a name, as in "
				"/proc/kallsyms",
				input_name(input), (long long)number);
		*count += is_symbol;
		if (number > MOST_LINES)
			return error_create(ERROR_UNSUPPORTED, "%s has over the limit of %d lines",
					    input_name(input), MOST_LINES);
	}
	return error;
}

struct error *kallsyms_read(const char *path, struct kallsyms *kallsyms)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct input *input = NULL;
	int64_t count = 0;

	if (fd < 0)
		return error_from_errno(errno, "cannot open %s", path);
	struct error *error = input_create(fd, path, &input) ?: read_lines(input, kallsyms, &count);

	input_destroy(input);
	symbol_table_sort(&kallsyms->table);
	if (error || kallsyms->table.symbols.count)
		return error;
	if (!count)
		return error_create(ERROR_FORMAT, "%s is empty", path);
	return error_advise(error_create(ERROR_FORMAT, "%s has its addresses hidden", path),
			    "Read it as root, with kernel.kptr_restrict below 2.");
}

struct build_id kernel_build_id(void)
{
	AUTO(buffer_deinit) struct buffer notes = { 0 };

	if (!file_read_at(AT_FDCWD, "/sys/kernel/notes", &notes))
		return (struct build_id){ "" };
	return build_id_in_notes(buffer_bytes(&notes));
}

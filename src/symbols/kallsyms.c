#include "symbols/kallsyms.h"

#include <errno.h>
#include <fcntl.h>

#include "base/encoding.h"
#include "base/io/file.h"
#include "base/io/input.h"

#define LONGEST_LINE 4096
#define MOST_LINES (4 << 20)

/* "ffffffff81000000 T _stext", perhaps with a module after it. False if it is anything else. */
static bool add_line(struct kallsyms *kallsyms, struct bytes line)
{
	uint64_t address;
	bool has_address = text_to_hex(text_take_word(&line), &address);
	struct bytes type = text_take_word(&line), name = text_take_word(&line);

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

static struct error *read_lines(struct input *input, struct kallsyms *kallsyms, int64_t *count)
{
	struct bytes unread;
	struct error *error;

	/* The longest line, its ending, and a byte to show that it is not the last. */
	for (int64_t number = 1;
	     !(error = input_peek(input, LONGEST_LINE + 3, &unread)) && unread.size; number++) {
		struct bytes rest = unread, line = text_without_bom(text_take_line(&rest));

		if (line.size > LONGEST_LINE)
			return error_create(ERROR_FORMAT,
					    "%s, line %lld: over the limit of %d bytes",
					    input_name(input), (long long)number, LONGEST_LINE);
		bool is_symbol = add_line(kallsyms, line);

		input_skip(input, unread.size - rest.size);
		/* A last line that is cut short does no harm. */
		if (!is_symbol && text_take_word(&line).size && (rest.size || !*count))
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
	struct error *error = input_create(fd, path, &input) ?: input_decode_text(input);

	error = error ?: read_lines(input, kallsyms, &count);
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

/* The names of the kernel's symbols, of a JIT compiler's, of events to count, and of commands. */
#include "fuzz.h"

#include "analysis/label/folders.h"
#include "analysis/label/label.h"
#include "base/bytes.h"
#include "base/io/file.h"
#include "counters/events/events.h"
#include "symbols/jit_map.h"
#include "symbols/kallsyms.h"

void fuzz_kallsyms(struct bytes input)
{
	struct kallsyms kallsyms = { .reloc_symbol = "_text" };
	struct error *error = kallsyms_read(scratch_with(input), &kallsyms);

	REQUIRE(error || kallsyms.table.symbols.count);
	vector_for_each(symbol, &kallsyms.table.symbols) {
		const char *name = symbol_table_find(&kallsyms.table, symbol->start);

		REQUIRE(!name || symbol_table_address_of(&kallsyms.table, bytes_of(name)));
	}
	error_destroy(error);
	symbol_table_deinit(&kallsyms.table);
}

/* A file that is read while it grows must give what it gives when it is read whole. */
void fuzz_jit_map(struct bytes input)
{
	AUTO(jit_map_deinit) struct jit_map grown = { 0 };
	AUTO(jit_map_deinit) struct jit_map whole = { 0 };
	size_t cut = input_choice(input.size + 1);
	const char *path;
	int fd = scratch_emptied(&path);

	/* A first line of NULs, which often puts the end of the reader's first block in the input.
	 */
	REQUIRE(lseek(fd, 65536 - (off_t)input_choice(2 * input.size + 1), SEEK_SET) > 0);
	REQUIRE(file_write_all(fd, bytes_of("\n")));
	REQUIRE(file_write_all(fd, (struct bytes){ input.data, cut }));
	jit_map_read_more(&grown, fd, true);
	REQUIRE(file_write_all(fd, text_after(input, cut)));
	jit_map_read_more(&grown, fd, false);
	jit_map_read_more(&whole, fd, false);
	REQUIRE(grown.entries.count == whole.entries.count);
	vector_for_each(entry, &whole.entries) {
		uint64_t last = entry->start + entry->size - 1;

		REQUIRE(!strcmp(jit_map_find(&grown, last) ?: "",
				jit_map_find(&whole, last) ?: ""));
	}
}

/* The input is an argv. Its arguments also serve as folders to tell apart. */
void fuzz_label(struct bytes input)
{
	AUTO(label_deinit) struct label label = { 0 };
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct buffer paths[4] = { 0 };
	struct folder folders[ARRAY_SIZE(paths)];
	size_t last_at = 0;

	label_make(&label, input);
	vector_for_each(mention, &label.mentions) {
		REQUIRE(last_at <= mention->at && mention->at <= label.text.size);
		REQUIRE(mention->folder_end <= label.folders.size);
		last_at = mention->at;
	}
	label_append_command_line(&text, input);
	struct bytes job = text_take_until(&input, '\0');

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		folder_append_from_job(&paths[i], job, job, text_take_until(&input, '\0'));
		folders[i] = (struct folder){ bytes_of(buffer_string(&paths[i])) };
	}
	folders_tell_apart(folders, ARRAY_SIZE(folders));
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		for (size_t j = 0; j < i; j++)
			REQUIRE(text_same(folders[i].path, folders[j].path) ==
				text_same(folders[i].tail, folders[j].tail));
	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		buffer_deinit(&paths[i]);
}

void fuzz_events(struct bytes input)
{
	AUTO_FREE char *text = xasprintf("%.*s", BYTES(input));
	AUTO(event_list_deinit) struct event_list list;
	struct longpole_error error = { "" };
	char name[EVENT_NAME_LIMIT];
	struct event_code code;

	if (event_list_init(&list, text, "devices", &error))
		REQUIRE(error.message[0]);
	for (size_t i = 0; i < list.count; i++)
		name_as_mesos(bytes_of(list.specs[i].text), name);
	/* As an importer does, with whatever a file calls an event. */
	name_as_mesos(input, name);
	if (name_event_to_code(input, &code))
		REQUIRE(name_of_code(code));
}

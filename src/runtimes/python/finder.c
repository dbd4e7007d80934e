#include "runtimes/python/finder.h"

#include <stdio.h>

#include "base/bytes.h"

struct maps_line {
	uint64_t start;
	bool is_executable;
	bool is_file_start;
	struct bytes file; /* device, inode and path */
};

/* What the files of one process come to. */
struct survey {
	bool has_program;
	bool is_incomplete;
	bool expects_python;
	bool is_called_python;
	uint64_t runtime, version;
	bool has_interpreter;
	struct bytes name; /* of the interpreter's file */
};

static struct maps_line parse_maps_line(struct bytes line)
{
	struct maps_line mapping = { 0 };
	uint64_t offset;

	text_to_hex(text_take_until(&line, '-'), &mapping.start);
	text_take_until(&line, ' ');
	struct bytes permissions = text_take_until(&line, ' ');

	mapping.is_executable = permissions.size > 2 && permissions.data[2] == 'x';
	mapping.is_file_start = text_to_hex(text_take_until(&line, ' '), &offset) && !offset &&
				memchr(line.data, '/', line.size);
	mapping.file = line;
	return mapping;
}

/* Inodes are reused, so the identity includes the file's head, with its segments and build id. */
static const struct python_elf *describe(struct python_finder *finder, struct python_memory *memory,
					 const struct maps_line *first)
{
	char data[1024];
	struct bytes head = { data, sizeof(data) };
	struct python_elf elf;

	if (!python_memory_read(memory, first->start, data, sizeof(data)))
		return NULL;
	uint64_t identity = python_hash(python_hash(1, first->file), head);
	struct python_known_file *known = &finder->files[identity % ARRAY_SIZE(finder->files)];

	if (known->identity != identity) {
		if (!python_elf_read(memory, first->start, head, &elf))
			return NULL;
		*known = (struct python_known_file){ identity, elf };
	}
	return &known->elf;
}

static void survey_file(struct survey *survey, struct python_finder *finder,
			struct python_memory *memory, const struct maps_line *first)
{
	struct bytes name = text_basename(first->file);

	if (text_contains(name, ".so") && !text_starts_with(name, "libpython"))
		return;
	const struct python_elf *elf = describe(finder, memory, first);

	survey->has_program = true;
	survey->is_called_python |=
		text_starts_with(name, "python2") || text_starts_with(name, "python3");
	survey->is_incomplete |= !elf;
	if (!elf)
		return;
	survey->expects_python |= elf->needs_libpython;
	/* A program that refers to a library's variable has the copy that is used. */
	if (elf->runtime && (!survey->runtime || !elf->is_interpreter))
		survey->runtime = first->start + elf->runtime;
	if (elf->is_interpreter && !survey->has_interpreter) {
		survey->version = elf->version ? first->start + elf->version : 0;
		survey->has_interpreter = true;
		survey->name = name;
	}
}

/* Before 3.11 only the file's name tells, as in libpython3.9.so.1.0. */
static void version_from_name(struct bytes name, struct python_version *version)
{
	char text[64];
	char major[3], minor[3];

	snprintf(text, sizeof(text), "%.*s", BYTES(name));
	if (sscanf(text, "%*[^0-9]%2[0-9].%2[0-9]", major, minor) == 2)
		snprintf(version->text, sizeof(version->text), "%s.%s", major, minor);
}

static enum python_search identify(const struct survey *survey, struct python_memory *memory,
				   struct python_runtime *runtime, struct python_version *version)
{
	char head[PYTHON_DEBUG_OFFSETS_SIZE];

	if (!survey->version || !survey->runtime) {
		version_from_name(survey->name, version);
		return PYTHON_UNKNOWN_VERSION;
	}
	uint64_t number = python_memory_word(memory, survey->version);
	unsigned int level = number >> 4 & 0xf;

	/* The loader may have yet to fill in a program's copy. */
	if (!number || !python_memory_read(memory, survey->runtime, head, sizeof(head)) ||
	    (number >= 0x030d0000 && !head[0]))
		return PYTHON_TOO_EARLY;
	snprintf(version->text, sizeof(version->text), "%u.%u%s", (uint8_t)(number >> 24),
		 (uint8_t)(number >> 16),
		 level == 0xa	? " alpha"
		 : level == 0xb ? " beta"
				: "");
	*runtime = (struct python_runtime){ .address = survey->runtime };
	return python_layout_init(&runtime->layout, number, (struct bytes){ head, sizeof(head) })
		       ? PYTHON_FOUND
		       : PYTHON_UNKNOWN_VERSION;
}

enum python_search python_find(struct python_finder *finder, struct python_memory *memory,
			       struct bytes maps, struct python_runtime *runtime,
			       struct python_version *version)
{
	struct survey survey = { 0 };
	struct maps_line first = { 0 };

	*version = (struct python_version){ 0 };
	while (maps.size && !survey.has_interpreter) {
		struct maps_line mapping = parse_maps_line(text_take_until(&maps, '\n'));

		if (mapping.is_file_start)
			first = mapping;
		/* Only files with code in them: reading any other might wake a device. */
		if (first.is_file_start && mapping.is_executable &&
		    text_same(first.file, mapping.file)) {
			survey_file(&survey, finder, memory, &first);
			first.is_file_start = false;
		}
	}
	if (survey.has_interpreter)
		return identify(&survey, memory, runtime, version);
	if (!survey.has_program || survey.is_incomplete || survey.expects_python)
		return PYTHON_TOO_EARLY;
	/* A 32-bit or wholly static interpreter has no symbols that we can read. */
	return survey.is_called_python ? PYTHON_UNKNOWN_VERSION : PYTHON_ABSENT;
}

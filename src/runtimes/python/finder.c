#include "runtimes/python/finder.h"

#include <stdio.h>

#include "base/bytes.h"
#include "runtimes/loaded_elf.h"

/* What the files of one process come to. */
struct file_summary {
	bool has_program;
	bool is_incomplete;
	bool expects_python;
	bool is_called_python;
	uint64_t runtime, version;
	struct bytes name; /* of the interpreter's file; empty until that is found */
};

static const struct python_file *
describe(struct python_finder *finder, struct remote_memory *memory, const struct maps_line *first)
{
	char data[1024];
	struct bytes head = { data, sizeof(data) };
	struct loaded_elf elf;

	if (!remote_memory_read(memory, first->start, data, sizeof(data)))
		return NULL;
	uint64_t identity = loaded_file_identity(first, head);
	struct python_file *known = &finder->files[identity % ARRAY_SIZE(finder->files)];

	if (known->identity == identity)
		return known;
	if (!loaded_elf_init(&elf, memory, first->start, head))
		return NULL;
	struct python_file file = {
		.identity = identity,
		.runtime = loaded_elf_symbol(&elf, "_PyRuntime"),
		.version = loaded_elf_symbol(&elf, "Py_Version"),
		.is_interpreter = loaded_elf_symbol(&elf, "Py_GetVersion"),
		.needs_libpython = loaded_elf_needs(&elf, "libpython"),
	};

	if (memory->is_gone || memory->is_refused)
		return NULL;
	*known = file;
	return known;
}

static void add_file(struct file_summary *files, struct python_finder *finder,
		     struct remote_memory *memory, const struct maps_line *first)
{
	struct bytes name = text_basename(first->path);

	if (text_contains(name, ".so") && !text_starts_with(name, "libpython"))
		return;
	const struct python_file *file = describe(finder, memory, first);

	files->has_program = true;
	files->is_called_python |=
		text_starts_with(name, "python2") || text_starts_with(name, "python3");
	files->is_incomplete |= !file;
	if (!file)
		return;
	files->expects_python |= file->needs_libpython;
	/* A program that refers to a library's variable has the copy that is used. */
	if (file->runtime && (!files->runtime || !file->is_interpreter))
		files->runtime = first->start + file->runtime;
	if (file->is_interpreter) {
		files->version = file->version ? first->start + file->version : 0;
		files->name = name;
	}
}

/* Before 3.11 only the file's name tells, as in libpython3.9.so.1.0. */
static void version_from_name(struct bytes name, struct runtime_version *version)
{
	static const char digits[] = "0123456789";
	char text[64];

	snprintf(text, sizeof(text), "%.*s", BYTES(name));
	const char *major = text + strcspn(text, digits), *dot = major + strspn(major, digits);
	int minor_size = *dot == '.' ? (int)min64((int64_t)strspn(dot + 1, digits), 2) : 0;

	if (major > text && dot - major <= 2 && minor_size)
		snprintf(version->text, sizeof(version->text), "%.*s",
			 (int)(dot - major) + 1 + minor_size, major);
}

static enum runtime_match identify(const struct file_summary *files, struct remote_memory *memory,
				   struct python_process *process, struct runtime_version *version)
{
	char head[PYTHON_DEBUG_OFFSETS_SIZE];

	if (!files->version || !files->runtime) {
		version_from_name(files->name, version);
		return RUNTIME_UNKNOWN_VERSION;
	}
	uint64_t number = remote_memory_word(memory, files->version);
	unsigned int level = number >> 4 & 0xf;

	/* The loader may have yet to fill in a program's copy. */
	if (!number || !remote_memory_read(memory, files->runtime, head, sizeof(head)) ||
	    (number >= 0x030d0000 && !head[0]))
		return RUNTIME_TOO_EARLY;
	snprintf(version->text, sizeof(version->text), "%u.%u%s", (uint8_t)(number >> 24),
		 (uint8_t)(number >> 16),
		 level == 0xa	? " alpha"
		 : level == 0xb ? " beta"
				: "");
	process->address = files->runtime;
	return python_layout_init(&process->layout, number, (struct bytes){ head, sizeof(head) })
		       ? RUNTIME_FOUND
		       : RUNTIME_UNKNOWN_VERSION;
}

enum runtime_match python_find(struct python_finder *finder, struct remote_memory *memory,
			       struct bytes maps, struct python_process *process,
			       struct runtime_version *version)
{
	struct file_summary files = { 0 };

	for (struct maps_line first; !files.name.size && loaded_file_take(&maps, &first);)
		add_file(&files, finder, memory, &first);
	if (files.name.size)
		return identify(&files, memory, process, version);
	if (!files.has_program || files.is_incomplete || files.expects_python)
		return RUNTIME_TOO_EARLY;
	/* A 32-bit or wholly static interpreter has no symbols that we can read. */
	return files.is_called_python ? RUNTIME_UNKNOWN_VERSION : RUNTIME_ABSENT;
}

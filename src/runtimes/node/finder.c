#include "runtimes/node/finder.h"

#include <stdio.h>

#include "base/bytes.h"

static bool find_text(struct bytes maps, uint64_t address, struct node_process *process)
{
	for (struct maps_line line; proc_maps_take(&maps, &line);) {
		if (line.is_executable && line.start <= address && address < line.end) {
			process->text_start = line.start;
			process->text_end = line.end;
			return true;
		}
	}
	return false;
}

static enum runtime_match identify(struct node_finder *finder, const struct loaded_elf *elf,
				   uint64_t identity, struct node_layout *layout,
				   struct runtime_version *shown)
{
	struct node_version version = {
		node_exported_number(elf, "_ZN2v88internal7Version6major_E"),
		node_exported_number(elf, "_ZN2v88internal7Version6minor_E"),
	};

	if (!loaded_elf_symbol(elf, "_ZN2v88internal7Version6major_E"))
		return RUNTIME_UNKNOWN_VERSION;
	/* Until the loader has mapped a library's data, another part of the file is there. */
	if (version.major < 3 || version.major > 99 || version.minor < 0 || version.minor > 99)
		return RUNTIME_TOO_EARLY;
	snprintf(shown->text, sizeof(shown->text), "V8 %d.%d", version.major, version.minor);
	if (finder->identity == identity) {
		*layout = finder->layout;
		return RUNTIME_FOUND;
	}
	if (cpu_family_own() != &cpu_x86_64 || !node_layout_init(layout, version) ||
	    !node_layout_complete(layout, elf))
		return RUNTIME_UNKNOWN_VERSION;
	*finder = (struct node_finder){ identity, *layout };
	return RUNTIME_FOUND;
}

enum runtime_match node_find(struct node_finder *finder, struct remote_memory *memory,
			     struct bytes maps, struct node_process *process,
			     struct runtime_version *version)
{
	bool has_program = false, is_incomplete = false, is_called_node = false;
	struct maps_line first;

	for (struct bytes rest = maps; loaded_file_take(&rest, &first);) {
		struct bytes name = text_basename(first.path);
		char data[1024];
		struct bytes head = { data, sizeof(data) };
		struct loaded_elf elf;

		if (text_contains(name, ".so") && !text_starts_with(name, "libnode"))
			continue;
		has_program = true;
		is_called_node |= text_is_one_of(name, "node nodejs electron");
		if (!remote_memory_read(memory, first.start, data, sizeof(data)) ||
		    !loaded_elf_init(&elf, memory, first.start, head)) {
			is_incomplete = true;
			continue;
		}
		uint64_t function = loaded_elf_symbol(&elf, NODE_FUNCTION);

		if (function && find_text(maps, first.start + function, process))
			return identify(finder, &elf, loaded_file_identity(&first, head),
					&process->layout, version);
		is_incomplete |= function || loaded_elf_needs(&elf, "libnode");
	}
	if (!has_program || is_incomplete)
		return RUNTIME_TOO_EARLY;
	/* A 32-bit or wholly static Node has no symbols that we can read. */
	return is_called_node ? RUNTIME_UNKNOWN_VERSION : RUNTIME_ABSENT;
}

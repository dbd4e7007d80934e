#include "import/perf_data/binaries.h"

#include "symbols/kallsyms.h"

/* Where x86-64 puts the kernel without KASLR, so that it tells nothing of the boot. */
#define FIXED_KERNEL_ADDRESS UINT64_C(0xffffffff81000000)

void perf_binaries_deinit(struct perf_binaries *binaries)
{
	strings_deinit(&binaries->keys);
	vector_for_each(binary, &binaries->all)
		binary_release(*binary);
	vector_deinit(&binaries->all);
	buffer_deinit(&binaries->key);
	free(binaries->reloc_symbol);
}

static struct binary *create(const struct perf_file *file, const struct perf_map *map,
			     uint32_t serial)
{
	struct binary *binary = map->is_kernel ? binary_create(BINARY_KERNEL, map->path, serial)
					       : binary_create_mapped(map->path, serial);
	string_id listed = strings_find(&file->paths, map->path);

	binary->build_id = map->build_id.text[0] || listed == NO_ID ? map->build_id
								    : file->build_ids.items[listed];
	binary->inode = map->inode;
	binary->generation = map->generation;
	return binary;
}

struct mapping perf_binaries_resolve(struct perf_binaries *binaries, const struct perf_file *file,
				     const struct perf_map *given)
{
	struct perf_map map = *given;
	/* As "[kernel.kallsyms]_text", with that symbol's address for an offset. */
	bool is_the_kernel = map.is_kernel && text_starts_with(map.path, KERNEL_NAME);

	if (is_the_kernel)
		map.path.size = strlen(KERNEL_NAME);
	binaries->key.size = 0;
	buffer_append_le(&binaries->key, map.inode ^ map.generation << 32, 8);
	buffer_append_byte(&binaries->key, map.is_kernel);
	buffer_append_string(&binaries->key, map.build_id.text);
	buffer_append(&binaries->key, map.path.data, map.path.size);
	uint32_t index = strings_intern(&binaries->keys, buffer_bytes(&binaries->key));

	if (index == binaries->all.count)
		vector_push(&binaries->all, create(file, &map, index + 1));
	if (is_the_kernel && !binaries->reloc_symbol) {
		binaries->reloc_symbol = perf_file_string(text_after(given->path, map.path.size));
		binaries->reloc_address = map.offset;
		binaries->kernel_id = binaries->all.items[index]->build_id;
	}
	return (struct mapping){ map.start,
				 map.size > ~map.start ? UINT64_MAX : map.start + map.size,
				 map.offset, binaries->all.items[index] };
}

/* With `must_be_same_boot`, there is nothing else to show that it is the right kernel. */
static struct error *try_table(struct perf_binaries *binaries, const char *path,
			       bool must_be_same_boot, struct profiler *profiler)
{
	struct kallsyms kallsyms = { .reloc_symbol = binaries->reloc_symbol };
	struct error *error = kallsyms_read(path, &kallsyms);
	bool has_both = kallsyms.reloc_address && binaries->reloc_address;
	uint64_t shift = has_both ? kallsyms.reloc_address - binaries->reloc_address : 0;

	if (!error && must_be_same_boot &&
	    (!has_both || shift || kallsyms.reloc_address == FIXED_KERNEL_ADDRESS))
		error = error_create(ERROR_FORMAT,
				     "the file does not show that it is of this kernel");
	if (error)
		symbol_table_deinit(&kallsyms.table);
	else
		profiler_set_kernel_symbols(profiler, kallsyms.table, shift);
	binaries->lacks_reloc_symbol = !error && binaries->reloc_symbol && !kallsyms.reloc_address;
	return error;
}

struct error *perf_binaries_read_kernel(struct perf_binaries *binaries, const char *path,
					struct profiler *profiler)
{
	const struct build_id *id = &binaries->kernel_id, running = kernel_build_id();
	AUTO_FREE char *cached =
		xasprintf("%s/.debug/" KERNEL_NAME "/%s/kallsyms", getenv("HOME") ?: "", id->text);

	if (path)
		return try_table(binaries, path, false, profiler);
	if (!id->text[0])
		return try_table(binaries, KALLSYMS_PATH, true, profiler);
	struct error *error = try_table(binaries, cached, false, profiler);

	if (!error)
		return NULL;
	error_destroy(error);
	return build_id_matches(id, &running)
		       ? try_table(binaries, KALLSYMS_PATH, false, profiler)
		       : error_create(ERROR_FORMAT, "the file is of another kernel");
}

#include "perf/frame_cache.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/units.h"
#include "runtimes/runtime.h"

#define CACHE_BITS 16
#define MOST_CACHED_FRAMES (4 << CACHE_BITS)
/* With so many frames in the recording, no more of them keep their pc. */
#define MOST_FRAMES_BY_PC 250000
/* A stripped binary with more code than this keeps none, unless it names a debug file. */
#define LARGEST_CODE_BY_PC (8 * MIB)
/* A deferred lookup waits for this much, since each attempt opens the file. */
#define CREDIT_TO_RESUME (500 * MICROSECOND)
/* Findings know their functions by name, and nobody edits their lines. */
#define BASIC_LIBRARIES                                                     \
	"libc libm libpthread libgcc_s libstdc++ ld-linux ld-linux-x86-64 " \
	"ld-linux-aarch64 [vdso]"
#define PROBE_LIBRARY "/liblongpole-probe"
#define THREAD_STARTS                                                          \
	"_start _dl_start_user __libc_start_main __libc_start_call_main main " \
	"start_thread clone clone3 __clone __clone3 runtime.goexit.abi0 "      \
	"runtime.goexit runtime.mstart runtime.mcall runtime.morestack"

void frame_cache_deinit(struct frame_cache *cache)
{
	symbol_table_deinit(&cache->kernel_symbols);
	free(cache->slots);
	vector_deinit(&cache->frames);
	symbolizer_deinit(&cache->symbolizer);
	map_deinit(&cache->unread_binaries);
	map_deinit(&cache->module_by_binary);
	map_deinit(&cache->runtime_by_binary);
}

static struct bytes shown_path(const struct frame_cache *cache, const struct binary *binary)
{
	return cache->hides_folders ? text_basename(bytes_of(binary->path))
				    : bytes_of(binary->path);
}

static void note_problems(struct frame_cache *cache, const struct binary *binary)
{
	struct bytes path = shown_path(cache, binary);
	struct event_queue *out = cache->stack_table->out;
	int64_t time = cache->stack_table->time;

	if (binary->state == BINARY_MISSING) {
		event_queue_add_gap_as(
			out, time, GAP_BINARY_MISSING, 1,
			"the functions of binaries that were gone, changed or unreadable, "
			"such as %.*s%s",
			BYTES(path),
			binary->build_id.text[0] ? ". Try `report --symbols DIR`." : "");
	} else if (is_known(binary->file.problems.damage_offset)) {
		event_queue_add_gap_as(
			out, time, GAP_BINARY_DAMAGED, 1,
			"some functions of binaries that are damaged or cut short, as "
			"%.*s is at byte %" PRId64,
			BYTES(path), binary->file.problems.damage_offset);
	} else if (binary->file.problems.is_too_large) {
		event_queue_add_gap_as(
			out, time, GAP_BINARY_TOO_LARGE, 1,
			"some functions of binaries whose tables are over the limit of %zu "
			"MiB, such as %.*s. Try `report --symbols DIR`.",
			cache->symbolizer.read_limit >> 20, BYTES(path));
	} else if (binary->code_table_format && !binary->code_table) {
		const struct frame_kind_info *kind =
			&frame_kinds[binary->code_table_format->frame_kind];

		event_queue_add_gap_as(out, time, kind->version_gap, 1,
				       "the %s frames of binaries whose tables are of a version "
				       "that we cannot read, such as %.*s",
				       kind->language, BYTES(path));
	}
}

static void note_unread(struct frame_cache *cache, const struct binary *binary)
{
	struct bytes path = shown_path(cache, binary);

	if (map_get(&cache->unread_binaries, binary->serial) != NO_ID)
		return;
	map_put(&cache->unread_binaries, binary->serial, true);
	event_queue_add_gap_as(
		cache->stack_table->out, cache->stack_table->time, GAP_DEBUG_INFO_UNREAD, 1,
		"some lines and inlined functions of binaries whose debug information was too "
		"costly to read, damaged or gone, such as %.*s%s",
		BYTES(path), binary->build_id.text[0] ? ". Try `report --symbols DIR`." : "");
}

static bool is_of_runtime(const struct binary *binary, const struct runtime *runtime)
{
	if (runtime->code_table)
		return binary->code_table_format == runtime->code_table;
	return runtime->own_function &&
	       symbol_table_address_of(&binary->symbols, bytes_of(runtime->own_function));
}

static uint32_t module_of(struct frame_cache *cache, struct binary *binary)
{
	uint32_t module = map_get(&cache->module_by_binary, binary->serial);

	if (module != NO_ID)
		return module;
	binary_read(binary, &cache->symbolizer.search, cache->symbolizer.read_limit,
		    runtime_code_table_in);
	note_problems(cache, binary);
	for (uint32_t i = 0; runtimes[i]; i++)
		if (is_of_runtime(binary, runtimes[i]))
			map_put(&cache->runtime_by_binary, binary->serial, i);
	module = stack_table_module(cache->stack_table, shown_path(cache, binary),
				    binary->build_id.text);
	map_put(&cache->module_by_binary, binary->serial, module);
	return module;
}

static struct native_frame classify(const struct frame_cache *cache, const struct binary *binary,
				    struct bytes symbol, struct bytes name)
{
	uint32_t index = map_get(&cache->runtime_by_binary, binary->serial);
	struct native_frame frame = { .starts_thread = text_is_one_of(symbol, THREAD_STARTS) };

	frame.is_in_probe = text_contains(bytes_of(binary->path), PROBE_LIBRARY);
	if (index == NO_ID)
		return frame;
	const struct runtime *runtime = runtimes[index];
	const struct runtime_service *service = runtime_service_of_function(runtime, name);

	frame.interpreter = (uint8_t)runtime->frame_kind;
	frame.is_interpreter_loop =
		runtime->interpreter_loop && text_starts_with(symbol, runtime->interpreter_loop);
	frame.is_telling_builtin = runtime_is_telling_builtin(runtime, symbol);
	frame.service = service ? (uint8_t)(1 + service - runtime->services) : 0;
	return frame;
}

static const char *kernel_symbol(const struct frame_cache *cache, const struct binary *binary,
				 uint64_t address)
{
	/* Another boot's table can be shifted to fit the kernel, but not its modules. */
	if (cache->kernel_shift && strcmp(binary->path, KERNEL_NAME) != 0)
		return NULL;
	return symbol_table_find(&cache->kernel_symbols, address + cache->kernel_shift);
}

/* An interpreter's frames make way for its language's. */
static bool wants_debug_info(const struct frame_cache *cache, const struct binary *binary)
{
	struct bytes path = bytes_of(binary->path), name = text_basename(path);

	return (binary->code_table_format ||
		map_get(&cache->runtime_by_binary, binary->serial) == NO_ID) &&
	       !text_is_one_of(text_take_until(&name, '.'), BASIC_LIBRARIES) &&
	       !text_contains(path, PROBE_LIBRARY);
}

static bool is_of_system(const struct binary *binary)
{
	struct bytes path = bytes_of(binary->path);

	return text_starts_with(path, "/lib") ||
	       (text_starts_with(path, "/usr/") && !text_starts_with(path, "/usr/local/"));
}

static bool is_large(const struct binary *binary)
{
	vector_for_each(segment, &binary->file.code)
		if (segment->size > LARGEST_CODE_BY_PC)
			return true;
	return false;
}

/*
 * Each pc makes stacks of its own, so it is kept only if debug information is likely to turn up.
 * Compilers are stripped, wherever they are installed, and would fill the recording of a build.
 */
static bool keeps_pc(const struct frame_cache *cache, const struct binary *binary,
		     enum source_lookup lookup)
{
	if (lookup == SOURCE_FOUND || !binary->build_id.text[0] ||
	    cache->stack_table->frames.ends.count > MOST_FRAMES_BY_PC)
		return false;
	if (lookup != SOURCE_ABSENT)
		return true;
	if (binary->debug_info || is_of_system(binary))
		return false;
	return binary->debug_link.name.size ||
	       (!cache->symbolizer.symbol.size && !is_large(binary));
}

/*
 * Leaves its frames in the symbolizer, and the addresses to store in `place`. The kernel's are
 * never stored: they would give away where it was put at random.
 */
static enum source_lookup describe(struct frame_cache *cache, struct binary *binary,
				   uint64_t offset, struct frame_description *place)
{
	struct symbolizer *symbolizer = &cache->symbolizer;
	uint64_t address;

	if (binary->kind == BINARY_KERNEL) {
		symbolize_symbol(symbolizer, FRAME_KERNEL, kernel_symbol(cache, binary, offset));
		return SOURCE_ABSENT;
	}
	if (!elf_file_address_at(&binary->file, offset, &address)) {
		symbolize_symbol(symbolizer, FRAME_NATIVE, NULL);
		place->address = (int64_t)(offset & INT64_MAX);
		place->is_offset = true;
		return SOURCE_ABSENT;
	}
	bool wants_lines = wants_debug_info(cache, binary);
	enum source_lookup lookup = symbolize_address(symbolizer, binary, address, wants_lines);

	if (!symbolizer->frames.items[symbolizer->frames.count - 1].function.size)
		place->address = (int64_t)(binary_function_start(binary, address) & INT64_MAX);
	if (wants_lines && keeps_pc(cache, binary, lookup))
		place->pc = (int64_t)(address & INT64_MAX);
	if (lookup == SOURCE_DEFERRED || lookup == SOURCE_UNREADABLE)
		note_unread(cache, binary);
	return lookup;
}

static void add_frame(struct frame_cache *cache, const struct binary *binary, size_t index,
		      const struct frame_description *place)
{
	struct frame_description frame = symbolizer_frame(&cache->symbolizer, index, place->module);
	struct native_frame added =
		classify(cache, binary, frame.is_inlined ? bytes_of("") : cache->symbolizer.symbol,
			 frame.function);

	if (!frame.is_inlined) {
		frame.address = place->address;
		frame.is_offset = place->is_offset;
		frame.pc = place->pc;
	}
	if (cache->hides_folders)
		frame.file.size = 0;
	added.id = stack_table_frame(cache->stack_table, frame);
	if (is_known(frame.line) || frame.pc) {
		frame.line = UNKNOWN;
		frame.pc = 0;
		added.function_id = stack_table_frame(cache->stack_table, frame);
	}
	vector_push(&cache->frames, added);
}

static struct cached_frame resolve(struct frame_cache *cache, struct binary *binary,
				   uint64_t offset)
{
	struct frame_description place = FRAME_OF(.module = module_of(cache, binary));
	enum source_lookup lookup = describe(cache, binary, offset, &place);
	struct cached_frame entry = { offset,
				      binary->serial,
				      (uint32_t)cache->frames.count,
				      (uint8_t)cache->symbolizer.frames.count,
				      cache->hides_folders,
				      lookup == SOURCE_DEFERRED };

	for (size_t i = 0; i < entry.count; i++)
		add_frame(cache, binary, i, &place);
	return entry;
}

const struct cached_frame *frame_cache_find(struct frame_cache *cache,
					    const struct mapping *mapping, uint64_t address,
					    const struct cpu_family *family)
{
	struct binary *binary = mapping->binary;
	uint64_t offset = binary->kind == BINARY_KERNEL
				  ? address
				  : address - mapping->start + mapping->offset;
	uint64_t owner = 2 * (uint64_t)binary->serial + cache->hides_folders;
	uint64_t hash = (offset + (owner << 40)) * UINT64_C(0x9e3779b97f4a7c15);

	if (cache->frames.count > MOST_CACHED_FRAMES) {
		memset(cache->slots, 0, sizeof(*cache->slots) << CACHE_BITS);
		cache->frames.count = 0;
	}
	if (!cache->slots)
		cache->slots = xcalloc(1 << CACHE_BITS, sizeof(*cache->slots));
	struct cached_frame *entry = &cache->slots[hash >> (64 - CACHE_BITS)];

	if (entry->binary != binary->serial || entry->offset != offset ||
	    entry->hides_folders != cache->hides_folders ||
	    (entry->is_deferred && cache->symbolizer.credit_ns >= CREDIT_TO_RESUME))
		*entry = resolve(cache, binary, offset);
	if (family && entry->rule.kind == RULE_UNSET)
		entry->rule = elf_file_address_at(&binary->file, offset, &address)
				      ? binary_rule_at(binary, family, address)
				      : (struct unwind_rule){ RULE_NONE };
	return entry;
}

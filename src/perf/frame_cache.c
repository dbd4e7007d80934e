#include "perf/frame_cache.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "runtimes/runtime.h"
#include "symbols/demangle.h"

#define CACHE_BITS 16
#define THREAD_STARTS                                                          \
	"_start _dl_start_user __libc_start_main __libc_start_call_main main " \
	"start_thread clone clone3 __clone __clone3 runtime.goexit.abi0"

void frame_cache_deinit(struct frame_cache *cache)
{
	symbol_table_deinit(&cache->kernel_symbols);
	free(cache->slots);
	buffer_deinit(&cache->name);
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
			cache->read_limit >> 20, BYTES(path));
	}
}

static uint32_t module_of(struct frame_cache *cache, struct binary *binary)
{
	uint32_t module = map_get(&cache->module_by_binary, binary->serial);

	if (module != NO_ID)
		return module;
	binary_read(binary, &cache->search, cache->read_limit);
	note_problems(cache, binary);
	for (uint32_t i = 0; runtimes[i]; i++)
		if (runtimes[i]->own_function &&
		    symbol_table_address_of(&binary->symbols, bytes_of(runtimes[i]->own_function)))
			map_put(&cache->runtime_by_binary, binary->serial, i);
	module = stack_table_module(cache->stack_table, shown_path(cache, binary),
				    binary->build_id.text);
	map_put(&cache->module_by_binary, binary->serial, module);
	return module;
}

static struct native_frame classify(const struct frame_cache *cache, const struct binary *binary,
				    uint32_t id, struct bytes symbol)
{
	uint32_t index = map_get(&cache->runtime_by_binary, binary->serial);
	struct native_frame frame = { id, text_is_one_of(symbol, THREAD_STARTS) };

	frame.is_in_probe = text_contains(bytes_of(binary->path), "/liblongpole-probe");
	if (index == NO_ID)
		return frame;
	const struct runtime *runtime = runtimes[index];
	const struct runtime_service *service =
		runtime_service_of_function(runtime, buffer_bytes(&cache->name));

	frame.interpreter = (uint8_t)runtime->frame_kind;
	frame.is_interpreter_loop =
		runtime->interpreter_loop && text_starts_with(symbol, runtime->interpreter_loop);
	frame.service = service ? (uint8_t)(1 + service - runtime->services) : 0;
	return frame;
}

/* The kernel's addresses are never stored: they would give away where it was put at random. */
static const char *describe(const struct frame_cache *cache, const struct binary *binary,
			    uint64_t offset, struct frame_description *frame)
{
	uint64_t address;

	if (binary->kind == BINARY_KERNEL) {
		frame->kind = FRAME_KERNEL;
		/* Another boot's table can be shifted to fit the kernel, but not its modules. */
		if (cache->kernel_shift && strcmp(binary->path, KERNEL_NAME) != 0)
			return NULL;
		return symbol_table_find(&cache->kernel_symbols, offset + cache->kernel_shift);
	}
	if (!elf_file_address_at(&binary->file, offset, &address)) {
		frame->address = (int64_t)(offset & INT64_MAX);
		frame->is_offset = true;
		return NULL;
	}
	const char *symbol = symbol_table_find(&binary->symbols, address);

	if (!symbol)
		frame->address = (int64_t)(binary_function_start(binary, address) & INT64_MAX);
	return symbol;
}

static struct cached_frame resolve(struct frame_cache *cache, struct binary *binary,
				   uint64_t offset)
{
	struct frame_description frame =
		FRAME_OF(.kind = FRAME_NATIVE, .module = module_of(cache, binary));
	const char *symbol = describe(cache, binary, offset, &frame);

	cache->name.size = 0;
	if (symbol)
		demangle_append(&cache->name, symbol);
	frame.function = buffer_bytes(&cache->name);
	uint32_t id = stack_table_frame(cache->stack_table, frame);

	return (struct cached_frame){ offset, binary->serial,
				      classify(cache, binary, id, bytes_of(symbol ?: "")) };
}

const struct cached_frame *frame_cache_find(struct frame_cache *cache,
					    const struct mapping *mapping, uint64_t address,
					    const struct cpu_family *family)
{
	struct binary *binary = mapping->binary;
	uint64_t offset = binary->kind == BINARY_KERNEL
				  ? address
				  : address - mapping->start + mapping->offset;
	uint64_t hash = (offset + ((uint64_t)binary->serial << 40)) * UINT64_C(0x9e3779b97f4a7c15);

	if (!cache->slots)
		cache->slots = xcalloc(1 << CACHE_BITS, sizeof(*cache->slots));
	struct cached_frame *entry = &cache->slots[hash >> (64 - CACHE_BITS)];

	if (entry->binary != binary->serial || entry->offset != offset)
		*entry = resolve(cache, binary, offset);
	if (family && entry->rule.kind == RULE_UNSET)
		entry->rule = elf_file_address_at(&binary->file, offset, &address)
				      ? binary_rule_at(binary, family, address)
				      : (struct unwind_rule){ RULE_NONE };
	return entry;
}

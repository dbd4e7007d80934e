#include "symbols/sites.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "symbols/demangle.h"

#define CACHE_BITS 16

void sites_deinit(struct sites *sites)
{
	free(sites->cache);
	buffer_deinit(&sites->name);
	map_deinit(&sites->module_by_binary);
}

static struct bytes shown_path(const struct sites *sites, const struct binary *binary)
{
	return sites->hides_folders ? text_basename(bytes_of(binary->path))
				    : bytes_of(binary->path);
}

static void note_gap(struct sites *sites, const char *kind, const char *message)
{
	event_queue_add_gap(sites->stack_table->out, sites->stack_table->time, kind, 1, message);
}

static void note_faults(struct sites *sites, const struct binary *binary)
{
	struct bytes path = shown_path(sites, binary);
	AUTO_FREE char *message = NULL;

	if (binary->state == BINARY_MISSING) {
		message = xasprintf(
			"the functions of binaries that were gone, changed or unreadable, "
			"such as %.*s%s",
			BYTES(path),
			binary->build_id.text[0] ? ". Try `report --symbols DIR`." : "");
		note_gap(sites, "binary_missing", message);
	} else if (is_known(binary->file.faults.damage_offset)) {
		message = xasprintf("some functions of binaries that are damaged or cut short, as "
				    "%.*s is at byte %" PRId64,
				    BYTES(path), binary->file.faults.damage_offset);
		note_gap(sites, "binary_damaged", message);
	} else if (binary->file.faults.is_too_large) {
		message = xasprintf(
			"some functions of binaries whose tables are over the limit of %zu "
			"MiB, such as %.*s. Try `report --symbols DIR`.",
			sites->read_limit >> 20, BYTES(path));
		note_gap(sites, "binary_too_large", message);
	}
}

static uint32_t module_of(struct sites *sites, struct binary *binary)
{
	uint32_t module = map_get(&sites->module_by_binary, binary->serial);

	if (module != NO_ID)
		return module;
	binary_read(binary, &sites->search, sites->read_limit);
	note_faults(sites, binary);
	module = stack_table_module(sites->stack_table, shown_path(sites, binary),
				    binary->build_id.text);
	map_put(&sites->module_by_binary, binary->serial, module);
	return module;
}

static uint32_t flags_of(const struct binary *binary, const char *symbol)
{
	struct bytes name = bytes_of(symbol ?: "");
	uint32_t flags = binary->is_python ? SITE_IN_PYTHON : 0;

	if (text_starts_with(name, "_PyEval_EvalFrameDefault"))
		flags |= SITE_RUNS_PYTHON;
	if (text_is_one_of(name,
			   "_start _dl_start_user __libc_start_main __libc_start_call_main main "
			   "start_thread clone clone3 __clone __clone3 runtime.goexit.abi0"))
		flags |= SITE_STARTS_THREAD;
	return flags;
}

/* The kernel's addresses are never stored: they would give away where it was put at random. */
static const char *describe(const struct sites *sites, const struct binary *binary, uint64_t offset,
			    struct frame_description *frame)
{
	uint64_t address;

	if (binary->kind == BINARY_KERNEL) {
		frame->kind = FRAME_KERNEL;
		/* Another boot's table can be shifted to fit the kernel, but not its modules. */
		return sites->kernel_symbols &&
				       (!sites->kernel_shift || !strcmp(binary->path, KERNEL_NAME))
			       ? symbol_table_find(sites->kernel_symbols,
						   offset + sites->kernel_shift)
			       : NULL;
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

static struct site work_out(struct sites *sites, struct binary *binary, uint64_t offset)
{
	struct frame_description frame =
		FRAME_OF(.kind = FRAME_NATIVE, .module = module_of(sites, binary));
	const char *symbol = describe(sites, binary, offset, &frame);

	sites->name.size = 0;
	if (symbol)
		demangle_append(&sites->name, symbol);
	frame.function = buffer_bytes(&sites->name);
	return (struct site){ offset, binary->serial, stack_table_frame(sites->stack_table, frame),
			      flags_of(binary, symbol) };
}

const struct site *sites_find(struct sites *sites, const struct mapping *mapping, uint64_t address,
			      const struct cpu_family *family)
{
	struct binary *binary = mapping->binary;
	uint64_t offset = binary->kind == BINARY_KERNEL
				  ? address
				  : address - mapping->start + mapping->offset;
	uint64_t hash = (offset + ((uint64_t)binary->serial << 40)) * UINT64_C(0x9e3779b97f4a7c15);

	if (!sites->cache)
		sites->cache = xcalloc(1 << CACHE_BITS, sizeof(*sites->cache));
	struct site *site = &sites->cache[hash >> (64 - CACHE_BITS)];

	if (site->binary != binary->serial || site->offset != offset)
		*site = work_out(sites, binary, offset);
	if (family && site->rule.kind == RULE_UNSET)
		site->rule = elf_file_address_at(&binary->file, offset, &address)
				     ? binary_rule_at(binary, family, address)
				     : (struct unwind_rule){ RULE_NONE };
	return site;
}

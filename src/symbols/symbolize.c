#include "symbols/symbolize.h"

#include "model/function_name.h"
#include "symbols/demangle.h"

struct lookup {
	struct binary *binary;
	const struct symbol_search *search;
};

void symbolizer_deinit(struct symbolizer *symbolizer)
{
	vector_deinit(&symbolizer->frames);
	buffer_deinit(&symbolizer->name);
}

/* The symbol names the outermost function, so that it has one name with or without its lines. */
static void name_outermost(struct symbolizer *symbolizer, const char *symbol)
{
	source_frame_list *frames = &symbolizer->frames;

	symbolizer->symbol = bytes_of(symbol ?: "");
	if (!frames->count)
		vector_push(frames, (struct source_frame){ symbolizer->symbol });
	if (!symbol)
		return;
	symbolizer->name.size = 0;
	demangle_append(&symbolizer->name, symbol);
	frames->items[frames->count - 1].function = buffer_bytes(&symbolizer->name);
}

void symbolize_symbol(struct symbolizer *symbolizer, enum frame_kind kind, const char *symbol)
{
	symbolizer->kind = kind;
	symbolizer->frames.count = 0;
	name_outermost(symbolizer, symbol);
}

static int open_debug_file(void *context)
{
	const struct lookup *lookup = context;

	return binary_open_debug_file(lookup->binary, lookup->search);
}

static enum source_lookup find_in_debug_info(struct symbolizer *symbolizer, struct binary *binary,
					     uint64_t address)
{
	struct lookup context = { binary, &symbolizer->search };
	struct debug_access access = { &symbolizer->credit_ns, open_debug_file, &context };

	binary_find_debug_file(binary, &symbolizer->search, symbolizer->read_limit);
	if (!binary->debug_info)
		return SOURCE_ABSENT;
	size_t bytes = debug_info_bytes(binary->debug_info);
	enum source_lookup lookup =
		debug_info_find(binary->debug_info, address, access, &symbolizer->frames);

	binary->bytes_in_memory += debug_info_bytes(binary->debug_info) - bytes;
	return lookup;
}

enum source_lookup symbolize_address(struct symbolizer *symbolizer, struct binary *binary,
				     uint64_t address, bool uses_debug_info)
{
	source_frame_list *frames = &symbolizer->frames;

	frames->count = 0;
	if (binary->code_table)
		binary->code_table_format->frames_at(binary->code_table, address, frames);
	if (frames->count) {
		symbolizer->kind = binary->code_table_format->frame_kind;
		symbolizer->symbol = frames->items[frames->count - 1].function;
		return SOURCE_FOUND;
	}
	enum source_lookup lookup =
		uses_debug_info ? find_in_debug_info(symbolizer, binary, address) : SOURCE_ABSENT;

	symbolizer->kind = FRAME_NATIVE;
	name_outermost(symbolizer, symbol_table_find(&binary->symbols, address));
	struct source_frame *outermost = &frames->items[frames->count - 1];

	/* So that it has the name of its inlined copies. */
	if (uses_debug_info && binary->debug_info)
		outermost->function = name_without_clone_suffix(outermost->function);
	return lookup;
}

struct frame_description symbolizer_frame(const struct symbolizer *symbolizer, size_t index,
					  uint32_t module)
{
	struct source_frame source = symbolizer->frames.items[index];
	struct frame_description frame =
		FRAME_OF(.kind = symbolizer->kind, .module = module, .function = source.function,
			 .file = source.file, .is_inlined = index + 1 < symbolizer->frames.count);

	if (source.line)
		frame.line = source.line;
	return frame;
}

#include "runtimes/node/code.h"

#include "base/cursor.h"
#include "runtimes/node/checks.h"

enum {
	PAGE = 256 * 1024, /* the size and the alignment of the pages of V8's heap */
	SEARCH_STEP = 4096,
	KIND_MASK = 15,
	MAX_TABLE = 1024 * 1024,
	MAX_INLINING = 64,
	MAX_SITES = 32768,
	INLINING_SHIFT = 31, /* in a position */
	INLINING_SIZE =
		16, /* the position of the call, and the callee's index among the literals */
};

void node_code_deinit(struct node_code *code)
{
	node_functions_deinit(&code->functions);
	keyed_vector_deinit(&code->sites);
	buffer_deinit(&code->frames);
	buffer_deinit(&code->table);
}

/* A page starts with its size or its flags, and soon has a pointer. Machine code does not. */
bool node_code_is_in_page(struct node_heap *heap, uint64_t pc)
{
	uint64_t page = pc - pc % PAGE, first = node_heap_word(heap, page);

	return first && first <= UINT32_MAX &&
	       (node_is_pointer(node_heap_word(heap, page + 8) + 1) ||
		node_is_pointer(node_heap_word(heap, page + 16) + 1));
}

static bool is_stream_map(struct node_heap *heap, uint64_t word)
{
	struct node_isolate *isolate = heap->isolate;

	if (!isolate->stream_map && node_heap_type(heap, word) == heap->layout->type.stream)
		isolate->stream_map = word;
	return word && word == isolate->stream_map;
}

/* V8's own index of code is private, so we look back for the header. 0 if there is none. */
static uint64_t find_stream(struct node_heap *heap, uint64_t pc)
{
	uint64_t words[SEARCH_STEP / 8];

	for (uint64_t end = pc - pc % 8; end > pc - pc % PAGE;) {
		uint64_t start = end - 1 - (end - 1) % SEARCH_STEP;

		if (!node_heap_copy(heap, start, words, end - start))
			return 0;
		for (size_t i = (end - start) / 8; i--;)
			if (is_stream_map(heap, words[i]))
				return start + 8 * i;
		end = start;
	}
	return 0;
}

static int64_t bytes_length(struct node_heap *heap, struct node_object array)
{
	const struct node_layout *layout = heap->layout;

	return array.type == layout->type.bytes || array.type == layout->type.trusted_bytes
		       ? node_smi(node_word_of(heap, array, ARRAY_LENGTH))
		       : -1;
}

static uint64_t element_of(struct node_heap *heap, struct node_object array, int64_t index)
{
	return index >= 0 && index < node_smi(node_word_of(heap, array, ARRAY_LENGTH))
		       ? node_word_of(heap, array, ARRAY_DATA + 8 * index)
		       : 0;
}

/* The source position of the last instruction before `offset`. 0 is one that is not inlined. */
static uint64_t position_at(struct node_code *code, struct node_heap *heap,
			    struct node_object table, uint64_t offset)
{
	int64_t size = bytes_length(heap, table);
	uint64_t position = 0, at = 0;

	if (size <= 0 || size > MAX_TABLE ||
	    !node_heap_copy(heap, table.address + ARRAY_DATA,
			    buffer_reserve(&code->table, (size_t)size), (size_t)size))
		return 0;
	/* Each entry has two changes. The low bits of the first are flags, or its sign is. */
	for (struct cursor entries = cursor_over((struct bytes){ code->table.data, (size_t)size });
	     entries.left;) {
		at += cursor_varint(&entries) >> (heap->layout->has_breakable_bit ? 2 : 1);
		if (at >= offset)
			break;
		position += (uint64_t)cursor_signed(&entries);
	}
	return position;
}

/* Negative in the outermost function. */
static int64_t inlining_of(uint64_t position)
{
	return (int64_t)(position >> INLINING_SHIFT & 0xffff) - 1;
}

/* A position in the innermost inlining that has the checks on both sides of `offset`. */
static uint64_t position_by_checks(struct node_heap *heap, struct node_object data, uint64_t stream,
				   struct node_checked_code code, uint64_t offset)
{
	struct node_object inlinings =
		node_heap_object(heap, element_of(heap, data, heap->layout->deopt.inlinings));
	int64_t count = bytes_length(heap, inlinings) / INLINING_SIZE;

	if (count <= 0)
		return 0;
	struct node_object relocations =
		node_heap_object(heap, node_heap_word(heap, stream + STREAM_RELOCATIONS));

	code.relocations = relocations.address + ARRAY_DATA;
	code.relocations_size = bytes_length(heap, relocations);
	struct node_neighbours near = node_checks_around(heap, code, (int64_t)offset);

	/* A caller is numbered before what it calls. */
	for (int step = 0; step < 2 * MAX_INLINING; step++) {
		int64_t *inner = near.before > near.after ? &near.before : &near.after;

		if (*inner >= count)
			break;
		if (near.before == near.after)
			return (uint64_t)(*inner + 1) << INLINING_SHIFT;
		*inner = inlining_of(
			node_word_of(heap, inlinings, ARRAY_DATA + *inner * INLINING_SIZE));
	}
	return 0;
}

static bool describe_optimised(struct node_code *code, struct node_heap *heap,
			       struct node_object data, uint64_t position, struct node_site *site)
{
	const struct node_layout *layout = heap->layout;
	struct node_object outermost =
		node_heap_object(heap, element_of(heap, data, layout->deopt.shared));

	if (outermost.type == layout->type.wrapper)
		outermost = node_field_of(heap, outermost, WRAPPER_SHARED);
	site->function_key = node_function_key(heap, outermost);
	site->frames.start = (uint32_t)code->frames.size;
	for (int depth = 0; inlining_of(position) >= 0; depth++) {
		struct node_object inlinings =
			node_heap_object(heap, element_of(heap, data, layout->deopt.inlinings));
		struct node_object literals =
			node_heap_object(heap, element_of(heap, data, layout->deopt.literals));
		int64_t at = inlining_of(position) * INLINING_SIZE;

		if (depth == MAX_INLINING || at + INLINING_SIZE > bytes_length(heap, inlinings))
			return false;
		int32_t index = (int32_t)node_word_of(heap, inlinings, ARRAY_DATA + at + 8);
		/* A function may be inlined into itself. */
		struct node_object callee =
			index == -1 ? outermost
				    : node_heap_object(heap, element_of(heap, literals, index));

		if (!node_function_append(&code->functions, heap, callee, &code->frames))
			return false;
		position = node_word_of(heap, inlinings, ARRAY_DATA + at);
	}
	if (!site->function_key ||
	    !node_function_append(&code->functions, heap, outermost, &code->frames))
		return false;
	site->frames.size = (uint32_t)code->frames.size - site->frames.start;
	return true;
}

static struct node_witness witness(struct node_heap *heap, uint64_t address)
{
	return (struct node_witness){ address, node_heap_word(heap, address) };
}

static bool describe(struct node_code *code, struct node_heap *heap, uint64_t pc,
		     struct node_site *site)
{
	const struct node_layout *layout = heap->layout;
	bool is_inline = layout->code.start < 0;
	uint64_t stream = node_code_is_in_page(heap, pc) ? find_stream(heap, pc) : 0;
	struct node_object object = node_heap_object(
		heap, is_inline ? stream + 1 : node_heap_word(heap, stream + STREAM_CODE));

	if (object.type != layout->type.code)
		return false;
	uint64_t offset = pc - (is_inline ? stream + (uint64_t)layout->code.inline_start
					  : node_word_of(heap, object, layout->code.start));
	uint32_t size = (uint32_t)node_heap_int(heap, object.address + (uint64_t)layout->code.size);
	int32_t kind =
		node_heap_int(heap, object.address + (uint64_t)layout->code.flags) & KIND_MASK;

	if (offset > size)
		return false;
	heap->isolate->some_code = pc;
	*site = (struct node_site){
		kind == layout->kind.regexp ? NODE_REGEXP : NODE_UNOPTIMISED,
		pc - offset,
		pc - offset + size,
		node_word_of(heap, object, layout->code.data),
		{ witness(heap, stream), witness(heap, stream + STREAM_CODE),
		  witness(heap, object.address + (uint64_t)layout->code.data) },
	};
	/* Maglev's kind and TurboFan's follow that of baseline code. */
	if (kind != layout->kind.baseline + 1 && kind != layout->kind.baseline + 2)
		return true;
	struct node_object data = node_field_of(heap, object, layout->code.data);
	struct node_object table = node_field_of(heap, object, layout->code.positions);
	/* A frame that is to be deoptimised returns to an exit, and those have no positions. */
	int64_t first_exit = node_smi(element_of(heap, data, layout->deopt.inlinings + 1));
	struct node_checked_code checked = { site->start, (uint64_t)first_exit };
	uint64_t position = 0;

	if (first_exit <= 0 || offset < (uint64_t)first_exit)
		position = first_exit > 0 && !is_inline && !bytes_length(heap, table)
				   ? position_by_checks(heap, data, stream, checked, offset)
				   : position_at(code, heap, table, offset);
	site->tier = NODE_OPTIMISED;
	/* No two compilations have the same id. */
	site->witnesses[3] =
		witness(heap, data.address + ARRAY_DATA + 8 * (uint64_t)layout->deopt.id);
	return describe_optimised(code, heap, data, position, site);
}

static bool is_current(struct node_heap *heap, const struct node_site *site)
{
	for (size_t i = 0; i < ARRAY_SIZE(site->witnesses); i++)
		if (node_heap_word(heap, site->witnesses[i].address) != site->witnesses[i].word)
			return false;
	return true;
}

bool node_code_prefetch(const struct node_code *code, struct node_heap *heap, uint64_t pc)
{
	if (node_is_own_code(heap->process, pc))
		return false;
	const struct node_site *site = keyed_vector_find(&code->sites, node_key(heap, pc, 0));

	if (!site)
		node_heap_prefetch(heap, pc - pc % PAGE);
	for (size_t i = 0; site && i < ARRAY_SIZE(site->witnesses); i++)
		node_heap_prefetch(heap, site->witnesses[i].address);
	return site && site->tier == NODE_OPTIMISED;
}

bool node_code_was_replaced(const struct node_code *code, struct node_heap *heap, uint64_t pc)
{
	const struct node_site *site = keyed_vector_find(&code->sites, node_key(heap, pc, 0));

	return site && !is_current(heap, site);
}

const struct node_site *node_code_find(struct node_code *code, struct node_heap *heap, uint64_t pc)
{
	if (node_is_own_code(heap->process, pc))
		return NULL;
	uint64_t key = node_key(heap, pc, 0);
	const struct node_site *known = keyed_vector_find(&code->sites, key);
	struct node_site site;

	if (known && is_current(heap, known))
		return known;
	keyed_vector_remove(&code->sites, key);
	if (code->sites.count == MAX_SITES || code->frames.size > NODE_MAX_CACHE_BYTES) {
		keyed_vector_deinit(&code->sites);
		code->frames.size = 0;
	}
	if (!describe(code, heap, pc, &site) || heap->budget < 0)
		return NULL;
	keyed_vector_add(&code->sites, key, site);
	return keyed_vector_find(&code->sites, key);
}

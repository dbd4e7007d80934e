#include "runtimes/node/heap.h"

#include "base/containers/map.h"
#include "base/units.h"

enum {
	LINE = 1024, /* words are read in aligned lines of this size */
	MAX_LINES = 2048,
	LEAST_CHARGE = 4096, /* what a read takes from the budget */
	WEAK_BIT = 2,
};

#define BUDGET (32 * MIB)

void node_heap_deinit(struct node_heap *heap)
{
	remote_batch_deinit(&heap->lines);
}

void node_heap_begin(struct node_heap *heap, struct remote_memory *memory,
		     const struct node_process *process, struct node_isolate *isolate)
{
	heap->memory = memory;
	heap->process = process;
	heap->layout = &process->layout;
	heap->isolate = isolate;
	heap->budget = BUDGET;
	remote_batch_clear(&heap->lines);
}

void node_heap_forget_maps(struct node_heap *heap)
{
	memset(heap->maps, 0, sizeof(heap->maps));
}

static bool charge(struct node_heap *heap, size_t size)
{
	heap->budget -= max64((int64_t)size, LEAST_CHARGE);
	return heap->budget >= 0;
}

/* The index of the line that has this address, which may be yet to be read; or NO_ID. */
static uint32_t find_line(struct node_heap *heap, uint64_t address)
{
	struct remote_batch *lines = &heap->lines;
	uint32_t *index = &heap->line_by_hash[address / LINE % ARRAY_SIZE(heap->line_by_hash)];

	address -= address % LINE;
	if (*index < lines->pieces.count && lines->pieces.items[*index].address == address)
		return *index;
	if (address <= UINT16_MAX - LINE || address >> 47 || !charge(heap, LINE))
		return NO_ID;
	if (lines->pieces.count == MAX_LINES)
		remote_batch_clear(lines);
	*index = remote_batch_add(lines, address, LINE);
	return *index;
}

void node_heap_prefetch(struct node_heap *heap, uint64_t address)
{
	find_line(heap, address);
}

/* Empty if it is unreadable. */
static struct bytes read_line(struct node_heap *heap, uint64_t address)
{
	uint32_t index = find_line(heap, address);

	if (index == NO_ID)
		return (struct bytes){ 0 };
	if (index >= heap->lines.done)
		remote_batch_read(&heap->lines, heap->memory);
	return remote_batch_get(&heap->lines, index);
}

static uint64_t read_number(struct node_heap *heap, uint64_t address, size_t width)
{
	return field_at(read_line(heap, address), address % LINE, width);
}

uint64_t node_heap_word(struct node_heap *heap, uint64_t address)
{
	return read_number(heap, address, 8);
}

int32_t node_heap_int(struct node_heap *heap, uint64_t address)
{
	return (int32_t)read_number(heap, address, 4);
}

bool node_heap_copy(struct node_heap *heap, uint64_t address, void *out, size_t size)
{
	if (address % LINE + size > LINE)
		return charge(heap, size) && remote_memory_read(heap->memory, address, out, size);
	struct bytes line = read_line(heap, address);

	if (line.size)
		memcpy(out, line.data + address % LINE, size);
	return line.size;
}

static int32_t instance_type(struct node_heap *heap, uint64_t map)
{
	return (int32_t)read_number(heap, map - 1 + MAP_INSTANCE_TYPE, 2);
}

int32_t node_heap_type(struct node_heap *heap, uint64_t map)
{
	struct node_known_map *known = &heap->maps[map % ARRAY_SIZE(heap->maps)];

	if (!node_is_pointer(map))
		return NO_TYPE;
	if (known->map == map && known->isolate == heap->isolate->serial)
		return known->type;
	uint64_t meta_map = node_heap_word(heap, map - 1);

	if (!node_is_pointer(meta_map) || instance_type(heap, meta_map) != heap->layout->type.map)
		return NO_TYPE;
	int32_t type = instance_type(heap, map);

	if (heap->budget < 0)
		return NO_TYPE;
	*known = (struct node_known_map){ heap->isolate->serial, map, type };
	return type;
}

struct node_object node_heap_object(struct node_heap *heap, uint64_t pointer)
{
	pointer &= ~(uint64_t)WEAK_BIT;
	/* The collector leaves the new address, untagged, in the place of the map. */
	for (int moves = 0; moves < 3 && node_is_pointer(pointer); moves++) {
		uint64_t map = node_heap_word(heap, pointer - 1);

		if (map & 1)
			return (struct node_object){ pointer - 1, node_heap_type(heap, map) };
		pointer = map + 1;
	}
	return (struct node_object){ 0, NO_TYPE };
}

/* No two words give the same result. */
static uint64_t mix(uint64_t word)
{
	word = (word ^ word >> 32) * UINT64_C(0x9e3779b97f4a7c15);
	word = (word ^ word >> 29) * UINT64_C(0x9e3779b97f4a7c15);
	return word ^ word >> 32;
}

uint64_t node_key(const struct node_heap *heap, uint64_t a, uint64_t b)
{
	return mix(mix(mix(heap->isolate->serial) ^ a) ^ b);
}

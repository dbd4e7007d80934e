/*
 * Neighbouring items are much alike, and fresh pages are what a large log costs most. So an item is
 * stored as the XOR of each of its words with that of the item before, less the high bytes that are
 * zero, and then the size of each. XOR undoes itself, so the log can be unpacked from its end.
 */
#include "base/containers/spill.h"

#include <assert.h>
#include <endian.h>

#include "base/units.h"

#define BYTES_PER_READ (128 * KIB)
#define ITEMS_PER_BATCH 64

#define WORD sizeof(uint64_t)
/* Four bits for each word. */
typedef uint32_t word_sizes;
#define LARGEST_PACKED (SPILL_MOST_WORDS * WORD + sizeof(word_sizes))
/* Whole words are loaded and stored, whatever part of them counts. */
#define SLACK WORD

void spill_init(struct spill *spill, size_t item_size)
{
	assert(item_size % WORD == 0 && item_size <= sizeof(spill->last));
	*spill = (struct spill){ .item_size = item_size, .packed = SCRATCH_LOG_EMPTY };
}

void spill_deinit(struct spill *spill)
{
	scratch_log_deinit(&spill->packed);
}

void spill_push(struct spill *spill, const void *item)
{
	scratch_log_make_room(&spill->packed, LARGEST_PACKED + SLACK);
	char *out = buffer_reserve(&spill->packed.newest, LARGEST_PACKED + SLACK);
	size_t word_count = spill->item_size / WORD;
	word_sizes sizes = 0;

	for (size_t i = 0; i < word_count; i++) {
		uint64_t word;

		memcpy(&word, (const char *)item + i * WORD, WORD);
		uint64_t change = word ^ spill->last[i];
		unsigned size = (unsigned)(63 - __builtin_clzll(change | 1)) / 8 + (change != 0);

		memcpy(out, &(uint64_t){ htole64(change) }, WORD);
		out += size;
		sizes = sizes << 4 | size;
		spill->last[i] = word;
	}
	memcpy(out, &sizes, sizeof(sizes));
	spill->packed.newest.size = (size_t)(out - spill->packed.newest.data) + sizeof(sizes);
}

struct spill_reader spill_read(const struct spill *spill)
{
	struct spill_reader reader = {
		.spill = spill,
		.block = spill->packed.newest.data,
		.block_left = spill->packed.newest.size,
		.disk_left = spill->packed.bytes_on_disk,
	};

	memcpy(reader.upcoming, spill->last, sizeof(spill->last));
	return reader;
}

void spill_reader_deinit(struct spill_reader *reader)
{
	buffer_deinit(&reader->loaded);
	buffer_deinit(&reader->batch);
}

/* A block from disk may start within an item, so what is left of one is read again. */
static bool needs_block(const struct spill_reader *reader)
{
	bool is_from_disk = reader->block == reader->loaded.data;

	return reader->disk_left && reader->block_left < (is_from_disk ? LARGEST_PACKED : 1);
}

static void load_block(struct spill_reader *reader)
{
	int64_t end = reader->disk_left + (int64_t)reader->block_left;
	int64_t size = min64(end, BYTES_PER_READ);
	char *block = buffer_reserve(&reader->loaded, (size_t)size + SLACK);

	reader->disk_left = end - size;
	scratch_log_read(&reader->spill->packed, reader->disk_left, size, block);
	reader->block = block;
	reader->block_left = (size_t)size;
}

/* Gives the upcoming item, and works out the one before it. */
static void unpack(struct spill_reader *reader, uint64_t *item)
{
	static const uint64_t masks[WORD + 1] = {
		0,	    0xff,	  0xffff,	  0xffffff,
		0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff,
		UINT64_MAX,
	};
	const char *at = reader->block + reader->block_left - sizeof(word_sizes);
	word_sizes sizes;

	memcpy(&sizes, at, sizeof(sizes));
	for (size_t i = reader->spill->item_size / WORD; i--; sizes >>= 4) {
		uint64_t change, word = reader->upcoming[i];

		at -= sizes & 0xf;
		memcpy(&change, at, WORD);
		item[i] = word;
		reader->upcoming[i] = word ^ (le64toh(change) & masks[sizes & 0xf]);
	}
	reader->block_left = (size_t)(at - reader->block);
}

static void unpack_batch(struct spill_reader *reader)
{
	struct buffer *batch = &reader->batch;
	size_t item_size = reader->spill->item_size;

	reader->batch_taken = batch->size = 0;
	buffer_reserve(batch, ITEMS_PER_BATCH * item_size);
	for (int i = 0; i < ITEMS_PER_BATCH && (reader->block_left || reader->disk_left); i++) {
		if (needs_block(reader))
			load_block(reader);
		unpack(reader, (void *)(batch->data + batch->size));
		batch->size += item_size;
	}
}

const void *spill_reader_next(struct spill_reader *reader)
{
	if (reader->batch_taken == reader->batch.size)
		unpack_batch(reader);
	if (!reader->batch.size)
		return NULL;
	const char *item = reader->batch.data + reader->batch_taken;

	reader->batch_taken += reader->spill->item_size;
	return item;
}

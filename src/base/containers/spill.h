/*
 * A log of fixed-size items that is written forward and read backward, any number of times. It
 * moves to a scratch file as it grows.
 */
#pragma once

#include "base/io/scratch_log.h"

#define SPILL_MOST_WORDS 8

struct spill {
	size_t item_size;
	uint64_t last[SPILL_MOST_WORDS];
	struct scratch_log packed;
};

/* An item is a whole number of 64-bit words, up to SPILL_MOST_WORDS. */
void spill_init(struct spill *spill, size_t item_size);
void spill_deinit(struct spill *spill);
void spill_push(struct spill *spill, const void *item);

/* Reads from the newest item to the oldest. The spill must not grow meanwhile. */
struct spill_reader {
	const struct spill *spill;
	const char *block;
	size_t block_left;
	int64_t disk_left;
	struct buffer loaded;
	uint64_t upcoming[SPILL_MOST_WORDS]; /* the item whose packed form ends the block */
	struct buffer batch;		     /* of unpacked items */
	size_t batch_taken;
};

struct spill_reader spill_read(const struct spill *spill);
void spill_reader_deinit(struct spill_reader *reader);
/* The next item, valid until the next call; NULL after the oldest. */
const void *spill_reader_next(struct spill_reader *reader);

/* From the newest item to the oldest. */
#define spill_for_each(type, item, from)                                                     \
	for (AUTO(spill_reader_deinit) struct spill_reader item##_reader = spill_read(from); \
	     item##_reader.spill; item##_reader.spill = NULL)                                \
		for (const type(*(item)); ((item) = spill_reader_next(&item##_reader));)

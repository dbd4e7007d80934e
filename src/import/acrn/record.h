/* The record that the ACRN hypervisor writes for acrntrace. A file is these and nothing else. */
#pragma once

#include "base/cursor.h"

#define ACRN_RECORD_SIZE 32
#define ACRN_CPU_LIMIT 256

/* From trace.h in the hypervisor's source. Users add ids of their own. */
enum acrn_id {
	ACRN_TIMER_ARMED = 0x1,
	ACRN_TIMER_FIRED = 0x2,
	ACRN_EXIT = 0x10,
	ACRN_ENTRY = 0x11,
	ACRN_SWITCH = 0x20,
	ACRN_DETAIL = 0x10000, /* the first of 256 that say more of an exit */
	ACRN_INTERRUPT = 0x10001,
	ACRN_UNHANDLED = 0x20000,
};

/* How many values the payload has. */
enum acrn_shape {
	ACRN_TWO_WORDS = 2,
	ACRN_FOUR_HALVES = 4,
	ACRN_BYTES = 8,
	ACRN_TEXT = 16,
};

struct acrn_record {
	int64_t tsc;
	uint64_t head;	  /* 48 bits of id, 8 of shape and 8 of CPU */
	uint64_t payload; /* its first half; nothing that we use is in the second */
};

static inline struct acrn_record acrn_take_record(struct cursor *cursor)
{
	struct acrn_record record;

	record.tsc = (int64_t)cursor_le(cursor, 8);
	record.head = cursor_le(cursor, 8);
	record.payload = cursor_le(cursor, 8);
	cursor_bytes(cursor, 8);
	return record;
}

static inline uint64_t acrn_head(uint64_t id, uint64_t shape, uint64_t cpu)
{
	return id | shape << 48 | cpu << 56;
}

static inline uint64_t acrn_id(struct acrn_record record)
{
	return record.head << 16 >> 16;
}

static inline uint8_t acrn_shape(struct acrn_record record)
{
	return (uint8_t)(record.head >> 48);
}

static inline uint8_t acrn_cpu(struct acrn_record record)
{
	return (uint8_t)(record.head >> 56);
}

/* The hypervisor's ids have 32 bits, so one run of random bytes in eight million passes. */
static inline bool acrn_record_is_sound(struct acrn_record record)
{
	const uint32_t shapes =
		1 << ACRN_TWO_WORDS | 1 << ACRN_FOUR_HALVES | 1 << ACRN_BYTES | 1 << ACRN_TEXT;

	return record.tsc > 0 && acrn_id(record) <= UINT32_MAX && acrn_shape(record) <= ACRN_TEXT &&
	       shapes >> acrn_shape(record) & 1;
}

static inline bool acrn_record_is_zero(struct acrn_record record)
{
	return !record.tsc && !record.head;
}

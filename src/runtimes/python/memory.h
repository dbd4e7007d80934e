/* The memory of a running process. It is untrusted, and changes between any two reads. */
#pragma once

#include <sys/types.h>

#include "base/containers/buffer.h"
#include "base/containers/vector.h"

struct python_memory {
	pid_t tid; /* of any live thread */
	int64_t pieces_read;
	/* These stay set. */
	bool is_refused;
	bool is_gone;
};

bool python_memory_read(struct python_memory *memory, uint64_t address, void *out, size_t size);
/* 0 if it cannot be read. */
uint64_t python_memory_word(struct python_memory *memory, uint64_t address);

/* A number of up to 8 bytes in a copy of a structure; 0 if it is not all there. */
static inline uint64_t python_field(struct bytes object, size_t offset, size_t width)
{
	uint64_t value = 0;

	if (offset + width <= object.size)
		memcpy(&value, object.data + offset, width);
	return value;
}

static inline uint64_t python_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t python_hash(uint64_t hash, struct bytes bytes);

struct python_piece {
	uint64_t address;
	size_t size;  /* 0 once it has proved unreadable */
	size_t at;    /* in `data` */
	uint32_t run; /* for gathering */
};

/* Pieces to be read together, in the order in which they were added. A zeroed batch is empty. */
struct python_batch {
	VECTOR(struct python_piece) pieces;
	size_t done; /* how many have been read */
	struct buffer data;
};

void python_batch_deinit(struct python_batch *batch);
void python_batch_clear(struct python_batch *batch);
/* Returns the piece's index. The caller limits `size`. */
uint32_t python_batch_add(struct python_batch *batch, uint64_t address, size_t size);
/* Reads those that have been added since the last time. */
void python_batch_read(struct python_batch *batch, struct python_memory *memory);

/* Empty if it was unreadable. Valid until a piece is added. */
static inline struct bytes python_batch_get(const struct python_batch *batch, uint32_t index)
{
	const struct python_piece *piece = &batch->pieces.items[index];

	return (struct bytes){ batch->data.data + piece->at, piece->size };
}

/*
 * Reads all of `batch`, in no set order. The kernel charges far more for a piece than for its
 * bytes, so those that start in one block are read as one, through `scratch`.
 */
void python_batch_gather(struct python_batch *batch, struct python_batch *scratch,
			 struct python_memory *memory);

/* The blocks that a walk needed, which the next walk of the same thread will probably need. */
struct python_trail {
	uint64_t blocks[32];
	size_t count;
};

/* Copies of whole blocks, so that following pointers seldom needs a system call. */
struct python_snapshot {
	struct python_memory *memory;
	struct python_trail *trail;
	struct python_batch blocks;
};

void python_snapshot_deinit(struct python_snapshot *snapshot);
/* Starts afresh, reading all of `trail` at once. What is then used replaces it. */
void python_snapshot_take(struct python_snapshot *snapshot, struct python_memory *memory,
			  struct python_trail *trail);
bool python_snapshot_read(struct python_snapshot *snapshot, uint64_t address, void *out,
			  size_t size);

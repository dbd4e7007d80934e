/* The memory of a running process. It is untrusted, and changes between any two reads. */
#pragma once

#include <sys/types.h>

#include "base/containers/buffer.h"
#include "base/containers/vector.h"

struct remote_memory {
	pid_t tid; /* of any live thread */
	int64_t pieces_read;
	/* These stay set. */
	bool is_refused;
	bool is_gone;
};

bool remote_memory_read(struct remote_memory *memory, uint64_t address, void *out, size_t size);
/* 0 if it cannot be read. */
uint64_t remote_memory_word(struct remote_memory *memory, uint64_t address);

/* A number of up to 8 bytes in a copy of a structure; 0 if it is not all there. */
static inline uint64_t field_at(struct bytes object, size_t offset, size_t width)
{
	uint64_t value = 0;

	if (offset + width <= object.size)
		memcpy(&value, object.data + offset, width);
	return value;
}

struct remote_piece {
	uint64_t address;
	size_t size;  /* 0 once it has proved unreadable */
	size_t at;    /* in `data` */
	uint32_t run; /* for gathering */
};

/* Pieces to be read together, in the order in which they were added. A zeroed batch is empty. */
struct remote_batch {
	VECTOR(struct remote_piece) pieces;
	size_t done; /* how many have been read */
	struct buffer data;
};

void remote_batch_deinit(struct remote_batch *batch);
void remote_batch_clear(struct remote_batch *batch);
/* Returns the piece's index. The caller limits `size`. */
uint32_t remote_batch_add(struct remote_batch *batch, uint64_t address, size_t size);
/* Reads those that have been added since the last time. */
void remote_batch_read(struct remote_batch *batch, struct remote_memory *memory);

/* Empty if it was unreadable. Valid until a piece is added. */
static inline struct bytes remote_batch_get(const struct remote_batch *batch, uint32_t index)
{
	const struct remote_piece *piece = &batch->pieces.items[index];

	return (struct bytes){ batch->data.data + piece->at, piece->size };
}

/*
 * Reads all of `batch`, in no set order. The kernel charges far more for a piece than for its
 * bytes, so those that start in one block are read as one, through `scratch`.
 */
void remote_batch_gather(struct remote_batch *batch, struct remote_batch *scratch,
			 struct remote_memory *memory);

/* The blocks that a walk of a stack needed, which the next one will probably need too. */
struct block_list {
	uint64_t blocks[32];
	size_t count;
};

/* Copies of whole blocks, so that following pointers seldom needs a system call. */
struct remote_snapshot {
	struct remote_memory *memory;
	struct block_list *prefetch;
	struct remote_batch blocks; /* all that it owns */
	bool has_small_blocks;	    /* for small objects that lie far apart */
};

/* Starts afresh, reading all of `prefetch` at once. What is then used replaces it. */
void remote_snapshot_take(struct remote_snapshot *snapshot, struct remote_memory *memory,
			  struct block_list *prefetch);
bool remote_snapshot_read(struct remote_snapshot *snapshot, uint64_t address, void *out,
			  size_t size);

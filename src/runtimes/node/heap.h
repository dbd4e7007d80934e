/*
 * V8's heap during the reading of one stack. Objects may move or die at any time, so nothing is
 * used before its type is checked. What cannot be read is 0, which is no object.
 */
#pragma once

#include "runtimes/node/finder.h"

#define NO_TYPE INT32_MIN

/* What is kept for a thread. Each runs an isolate of its own, with its own heap and ids. */
struct node_isolate {
	uint64_t serial;	/* stands for it in the keys of caches */
	uint64_t address;	/* 0 until a sample has shown it */
	int64_t highest_script; /* of the ids that were seen */
	uint64_t stream_map;	/* the word that machine code starts with */
	uint64_t some_code;	/* an address in the range that all its machine code is in */
	uint64_t exit_fp_at;	/* where it notes the frame by which JavaScript called C++ */
};

struct node_heap {
	struct remote_memory *memory;
	const struct node_process *process;
	const struct node_layout *layout;
	struct node_isolate *isolate;
	int64_t budget; /* in bytes; once it is spent, every read fails */

	struct remote_batch lines;
	uint32_t line_by_hash[4093]; /* hints */
	struct node_known_map {
		uint64_t isolate, map;
		int32_t type;
	} maps[251];
};

struct node_object {
	uint64_t address; /* untagged */
	int32_t type;
};

void node_heap_deinit(struct node_heap *heap);
/* Forgets all that was read, except the types of maps. */
void node_heap_begin(struct node_heap *heap, struct remote_memory *memory,
		     const struct node_process *process, struct node_isolate *isolate);
/* The maps of functions can move, unlike the others that we use. */
void node_heap_forget_maps(struct node_heap *heap);

/* Has that word read together with the next one that is missing, which saves a system call. */
void node_heap_prefetch(struct node_heap *heap, uint64_t address);
/* These need aligned addresses. */
uint64_t node_heap_word(struct node_heap *heap, uint64_t address);
int32_t node_heap_int(struct node_heap *heap, uint64_t address);
bool node_heap_copy(struct node_heap *heap, uint64_t address, void *out, size_t size);

static inline bool node_is_pointer(uint64_t word)
{
	return (word & 7) == 1 && word > UINT16_MAX && !(word >> 47);
}

/* Negative if it is not a Smi. */
static inline int64_t node_smi(uint64_t word)
{
	return (uint32_t)word ? -1 : (int32_t)(word >> 32);
}

/* The type of the objects that start with this word. */
int32_t node_heap_type(struct node_heap *heap, uint64_t map);
/* What a strong or weak pointer leads to, even if the collector has just moved it. */
struct node_object node_heap_object(struct node_heap *heap, uint64_t pointer);

static inline uint64_t node_word_of(struct node_heap *heap, struct node_object object,
				    int64_t offset)
{
	return object.type == NO_TYPE ? 0 : node_heap_word(heap, object.address + (uint64_t)offset);
}

static inline struct node_object node_field_of(struct node_heap *heap, struct node_object object,
					       int64_t offset)
{
	return node_heap_object(heap, node_word_of(heap, object, offset));
}

/* Combines what identifies an entry of a cache. */
uint64_t node_key(const struct node_heap *heap, uint64_t a, uint64_t b);

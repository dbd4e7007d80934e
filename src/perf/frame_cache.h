/*
 * Turns addresses in code into frames and unwind rules. Working one out takes microseconds, so the
 * answers are cached, and that is what makes it cheap to unwind while recording.
 */
#pragma once

#include "symbols/address_space.h"
#include "symbols/symbolize.h"

/* A frame, with what decides how a stack is put together around it. */
struct native_frame {
	uint32_t id;
	uint32_t function_id; /* the same frame with no line or pc; 0 if it has neither */
	bool starts_thread;   /* as main does, by its name */
	uint8_t interpreter;  /* the frame kind of the runtime whose binary it is in, or 0 */
	bool is_interpreter_loop;
	bool is_telling_builtin;
	bool is_in_probe;
	uint8_t service; /* of that runtime: 1 + its index, or 0 */
};

struct cached_frame {
	uint64_t offset;
	uint32_t binary; /* its serial; 0 in a slot that is empty */
	uint32_t first;	 /* of its frames, which start with the innermost */
	uint8_t count;
	bool hides_folders;
	bool is_deferred;	 /* it lacks debug information that there was no time to read */
	struct unwind_rule rule; /* RULE_UNSET until it is asked for */
};

/* The caller fills in the first group of fields, and the rest start zeroed. */
struct frame_cache {
	struct stack_table *stack_table;
	struct symbolizer symbolizer;
	bool hides_folders; /* of binaries that are met from now on, and all source files */
	struct symbol_table kernel_symbols; /* the cache owns it; it may be empty */
	uint64_t kernel_shift;		    /* from a sample's address to one in that table */

	struct cached_frame *slots;
	VECTOR(struct native_frame) frames;
	struct map unread_binaries; /* those that have been counted in a gap */
	struct map module_by_binary;
	struct map runtime_by_binary; /* an index of `runtimes` */
};

void frame_cache_deinit(struct frame_cache *cache);

/* For a file or the kernel. Valid until the next call. With a `family`, the rule is set. */
const struct cached_frame *frame_cache_find(struct frame_cache *cache,
					    const struct mapping *mapping, uint64_t address,
					    const struct cpu_family *family);

static inline const struct native_frame *frame_cache_frames(const struct frame_cache *cache,
							    const struct cached_frame *entry)
{
	return &cache->frames.items[entry->first];
}

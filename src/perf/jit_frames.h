/*
 * The frames of one process's JIT code. A compiler may write its map late, or only at its exit. So
 * an address with no name gets a provisional frame, which is defined again once the map has one.
 */
#pragma once

#include "base/containers/keyed_vector.h"
#include "model/stack_table.h"
#include "symbols/jit_file.h"
#include "symbols/jit_map.h"

/* The caller fills in the first group of fields, and the rest start zeroed. */
struct jit_frames {
	struct stack_table *stack_table;
	pid_t pid;
	bool is_live;
	int64_t start_ns; /* of the process, on the monotonic clock; 0 if that was not seen */

	struct jit_file file;
	struct jit_map map;
	int64_t due_ns; /* of the next look at the file */
	bool needs_map; /* nothing else would have named its frames */
	bool has_gap;
	KEYED_VECTOR(struct unnamed_address {
		uint64_t address;
		uint32_t frame;
	})
	unnamed;
};

void jit_frames_deinit(struct jit_frames *frames);

uint32_t jit_frames_find(struct jit_frames *frames, uint64_t address);
/* When the process or the recording has ended: takes a last look, or else writes a gap. */
void jit_frames_finish(struct jit_frames *frames, bool has_ended);

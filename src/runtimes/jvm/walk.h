/* Walks a thread's Java frames on x86-64, from a given frame to the root. */
#pragma once

#include "runtimes/jvm/reader.h"

/* The slots of an interpreted frame, in bytes from its frame pointer. */
enum {
	JVM_SLOT_RETURN = 8,
	JVM_SLOT_CALLER_SP = -8,
	JVM_SLOT_LAST_SP = -16, /* 0 unless it is calling a Java method */
	JVM_SLOT_METHOD = -24,
	JVM_SLOT_BYTECODE = -64,
};

struct jvm_frame {
	uint64_t pc, sp, fp;
};

struct jvm_walk {
	struct jvm_reader *reader;
	const struct unwinding *sample;
	struct buffer *frames;
	uint32_t depth;
	int steps_left; /* for all the tries at one sample */
	bool is_complete;
	bool is_perishable; /* as in runtime_target */
};

/* From the sample's copy of the stack or, beyond that, from the thread. 0 on failure. */
uint64_t jvm_stack_word(struct jvm_walk *walk, uint64_t address);

/* The frame that a callee returns to, if its return address is at `slot`, and its saved fp below.
 */
struct jvm_frame jvm_frame_above(struct jvm_walk *walk, uint64_t slot);
/* The frame that a JavaFrameAnchor names. Its sp is 0 if there is none. */
struct jvm_frame jvm_frame_of_anchor(struct jvm_walk *walk, uint64_t anchor);

/*
 * Adds the frames from `frame` outwards. `bytecode` may say more than an interpreted frame does of
 * where it is. If they make no sense, it adds none and returns false.
 */
bool jvm_walk_from(struct jvm_walk *walk, struct jvm_frame frame, uint64_t bytecode);

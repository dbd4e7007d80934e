/*
 * Numbers modules, frames and stacks for a source of samples, and queues the event that defines
 * each when it is first met. Numbers start at 1.
 */
#pragma once

#include "model/event_queue.h"
#include "model/strings.h"

struct frame_description {
	enum frame_kind kind;
	uint32_t module; /* 0 for none */
	struct bytes function;
	struct bytes file;
	int64_t line;
	int64_t address;
	bool is_offset;
	bool is_inlined;
	int64_t pc; /* 0 for none */
};

#define FRAME_OF(...) \
	((struct frame_description){ .line = UNKNOWN, .address = UNKNOWN, __VA_ARGS__ })

struct stack_level {
	uint32_t frame;
	uint32_t stack;
};

struct stack_table {
	struct event_queue *out;
	int64_t time; /* of the events; the caller advances it */
	struct strings modules;
	struct strings frames;
	struct map stacks; /* by caller and frame */
	uint32_t stack_count;
	uint32_t provisional_count;
	VECTOR(struct stack_level) previous; /* the last stack, from its root */
	struct buffer key;
};

void stack_table_deinit(struct stack_table *table);

uint32_t stack_table_module(struct stack_table *table, struct bytes path, const char *build_id);
uint32_t stack_table_frame(struct stack_table *table, struct frame_description frame);
/* One that equals no other, and so can be defined again. Returns 0 once there are too many. */
uint32_t stack_table_provisional_frame(struct stack_table *table, struct frame_description frame);
void stack_table_redefine_frame(struct stack_table *table, uint32_t provisional,
				struct frame_description frame);
/* The stack of `frame` when called from `caller`, which is 0 at the root. */
uint32_t stack_table_call(struct stack_table *table, uint32_t caller, uint32_t frame);
/* The innermost frame comes first. */
uint32_t stack_table_stack(struct stack_table *table, const uint32_t *frames, size_t count);

/*
 * The least of a Node that has a stack. C++ was called by "inlined", which is part of the optimised
 * code of "hot", which the interpreted "main" called. They start on lines 3, 2 and 1 of "a.js".
 */
#pragma once

#include "runtimes/node/heap.h"

extern const struct runtime node_runtime;

#define NODE_PAGE 0x40000

enum node_row {
	ROW_PAGE,
	ROW_STREAM, /* and its instructions */
	ROW_CODE,
	ROW_DEOPT,
	ROW_LITERALS,
	ROW_INLININGS,
	ROW_POSITIONS,
	ROW_BYTECODE,
	ROW_CLOSURE,
	ROW_SCRIPT,
	ROW_SOURCE,
	ROW_FILE, /* a cons of the next, and of a slice of the source */
	ROW_FILE_START,
	ROW_FILE_END,
	ROW_SHARED, /* each of these is three rows: main, hot and inlined */
	ROW_SCOPE = ROW_SHARED + 3,
	ROW_NAME = ROW_SCOPE + 3,
	ROW_ISOLATE = ROW_NAME + 3,
	NODE_ROW_COUNT,
};

enum {
	NODE_EXIT_FP = 4,
	NODE_HOT_FP = 10,
	NODE_MAIN_FP = 16,
	NODE_ENTRY_FP = 26
};

struct built_node {
	uint64_t rows[NODE_ROW_COUNT][16];
	uint64_t maps[16][2];
	uint64_t stack[32];
	uint64_t fp, pc, root; /* the registers */
};

/* Its pointers are those that it would have at `address`, which is the start of a NODE_PAGE. */
void node_build(struct built_node *node, uint64_t address, struct node_process *process);
struct unwinding node_sample_of(const struct built_node *node, uint64_t address);

struct runtime_target node_target_of(struct node_process *process, pid_t pid);
void node_target_deinit(struct runtime_target *target);

static inline uint64_t node_smi_of(int64_t number)
{
	return (uint64_t)number << 32;
}

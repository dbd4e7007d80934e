/*
 * What frames were found to be, by the words in the stack alone, so that most need no read at all.
 *
 * For an entry to mislead, another function would need both the closure's address and that of its
 * bytecode or code. That happens where a job makes and drops the same kind of script again and
 * again, so the entries of an isolate hold only until it makes its next script. It also happens
 * when a function is compiled again in the same place, which the caller looks out for.
 */
#pragma once

#include "runtimes/node/code.h"
#include "runtimes/node/walk.h"

struct node_memo_entry {
	uint64_t first_pc, last_pc;
	struct node_slice frames;
};

struct node_memo {
	KEYED_VECTOR(struct node_memo_entry) entries;
	struct buffer frames;
	uint64_t epoch; /* of the stack in hand; 0 if there is no telling */
};

void node_memo_deinit(struct node_memo *memo);
void node_memo_clear(struct node_memo *memo);

/* Call it for each stack, before anything is read that will be added. */
void node_memo_begin(struct node_memo *memo, struct node_heap *heap);
/* Empty if it is not known. Valid until the next addition. */
struct bytes node_memo_find(const struct node_memo *memo, const struct node_heap *heap,
			    const struct node_frame *frame);
/* `site` is NULL if the frame's code is a builtin, as the interpreter is. */
void node_memo_add(struct node_memo *memo, const struct node_heap *heap,
		   const struct node_frame *frame, const struct node_site *site, bool has_bytecode,
		   struct bytes frames);

/* What V8 compiled at an address: which tier, and which functions it inlined there. */
#pragma once

#include "runtimes/node/function.h"

enum node_tier {
	NODE_UNOPTIMISED, /* baseline code and stubs, whose frames say what they run */
	NODE_OPTIMISED,	  /* by Maglev or TurboFan */
	NODE_REGEXP,
};

struct node_site {
	enum node_tier tier;
	uint64_t start, end; /* of all that code */
	uint64_t data;	     /* for baseline code, its bytecode */
	/* Words that are as they were for as long as that code is there. */
	struct node_witness {
		uint64_t address, word;
	} witnesses[4];
	/* Only for optimised code. */
	uint64_t function_key; /* of the outermost */
	struct node_slice frames;
};

struct node_code {
	struct node_functions functions;
	KEYED_VECTOR(struct node_site) sites;
	struct buffer frames, table;
};

void node_code_deinit(struct node_code *code);

/* Whether it is on V8's heap. */
bool node_code_is_in_page(struct node_heap *heap, uint64_t pc);
/* Returns whether optimised code was last seen there. */
bool node_code_prefetch(const struct node_code *code, struct node_heap *heap, uint64_t pc);
/* Whether what was last seen there has gone. */
bool node_code_was_replaced(const struct node_code *code, struct node_heap *heap, uint64_t pc);
/*
 * The site just before `pc`, valid until the next call. NULL if that is not code on V8's heap, as
 * builtins and WebAssembly are not.
 */
const struct node_site *node_code_find(struct node_code *code, struct node_heap *heap, uint64_t pc);

static inline void node_site_append(const struct node_code *code, const struct node_site *site,
				    struct buffer *out)
{
	buffer_append(out, code->frames.data + site->frames.start, site->frames.size);
}

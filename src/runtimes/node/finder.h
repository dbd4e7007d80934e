/* Finds Node in a process, as the program itself or as libnode.so. */
#pragma once

#include "runtimes/node/layout.h"
#include "runtimes/runtime.h"

struct node_process {
	struct node_layout layout;
	uint64_t text_start, text_end; /* Node's own code, with V8's builtins */
};

static inline bool node_is_own_code(const struct node_process *process, uint64_t pc)
{
	return process->text_start <= pc && pc < process->text_end;
}

/* The last layout that was read, since a job tends to start one Node many times. */
struct node_finder {
	uint64_t identity;
	struct node_layout layout;
};

enum runtime_match node_find(struct node_finder *finder, struct remote_memory *memory,
			     struct bytes maps, struct node_process *process,
			     struct runtime_version *version);

/* Every Node exports it for its add-ons, and so does Electron. */
#define NODE_FUNCTION "node_module_register"

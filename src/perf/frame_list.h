/*
 * The frames of one sample, from the innermost, and the changes that are made to them once they
 * have been unwound. Where a function takes `first_user`, that is where the kernel's frames end.
 */
#pragma once

#include "perf/frame_cache.h"
#include "runtimes/runtime.h"

/* The caller fills in `stack_table`, and the rest start zeroed. */
struct frame_list {
	struct stack_table *stack_table;
	VECTOR(struct native_frame) frames;
	VECTOR(uint32_t) ids;
	VECTOR(bool) is_in_stack; /* by function_id; all false between samples */
};

void frame_list_deinit(struct frame_list *list);

void frame_list_push_named(struct frame_list *list, enum frame_kind kind, const char *name);

/* A wrapper of the probe's that only passed a call on would show that call twice. */
void frame_list_drop_wrappers(struct frame_list *list, size_t first_user);
/* A runtime whose frames are native ones has one frame for all that a service's function calls. */
void frame_list_fold_service(struct frame_list *list, const struct runtime *runtime);
/* Joins a runtime's frames to the native ones. Returns whether the result reaches its root. */
bool frame_list_merge_runtime(struct frame_list *list, struct runtime_stack stack,
			      const char *thread_name, bool hides_files, size_t first_user,
			      bool is_complete);

/*
 * The id of the stack. Only the innermost call of a function keeps its line. A recursion from two
 * lines would otherwise give nearly every sample a whole stack of its own.
 */
uint32_t frame_list_intern(struct frame_list *list);

/* Tells the user's own code from libraries and runtimes, and words a frame for a message. */
#pragma once

#include "analysis/profile/frame_search.h"

/* False for a thread's name, a bare address, and JIT code that no map names. */
bool function_has_name(const struct strings *strings, const struct function *function);
/* Its name as a programmer writes it: `close` for libc's `__GI___close`. */
struct bytes function_plain_name(const struct profile *profile, const struct strings *strings,
				 const struct function *function);
/* The path of its binary, or else of its source. It may be empty. */
struct bytes function_path(const struct profile *profile, const struct strings *strings,
			   const struct function *function);
/* The end of the path of its source, or else of its binary, which tells it from others. */
struct bytes function_file(const struct profile *profile, const struct strings *strings,
			   const struct function *function);

/* It has a name, and is of no standard library, installed package, runtime or probe. */
function_test function_is_own;

/* The part of `stack` that ends in its innermost such frame. NO_ID if there is none. */
stack_id own_code_nearest(const struct profile *profile, const struct strings *strings,
			  stack_id stack);

/* Where the innermost frame is, as "report.py:41" or "libz.so.1"; or "". The caller frees it. */
char *stack_describe_line(const struct profile *profile, const struct strings *strings,
			  stack_id stack);
/*
 * The innermost frame, as "`load_rows` (report.py:41)". One with no name goes by its binary, as
 * "`libz.so.1`". The caller frees it.
 */
char *stack_describe_frame(const struct profile *profile, const struct strings *strings,
			   stack_id stack);

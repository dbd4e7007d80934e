/* V8's strings, in any of their representations. */
#pragma once

#include "runtimes/node/heap.h"

#define NODE_LONGEST_TEXT 1024

/* In UTF-16 units. Negative if it is not a string. */
int64_t node_string_length(struct node_heap *heap, struct node_object string);
/* Appends it as UTF-8, with no NUL. False if it is unreadable, or has over `limit` units. */
bool node_string_append(struct node_heap *heap, struct node_object string, int64_t limit,
			struct buffer *out);

#define NODE_LINES_STEP 8192

/* How many lines end among at most NODE_LINES_STEP units. Negative if they are unreadable. */
int64_t node_string_count_lines(struct node_heap *heap, struct node_object string, int64_t from,
				int64_t count);

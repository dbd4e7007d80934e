/* Secrets that are known by how they look: rules/shapes.def, and the passwords in URLs. */
#pragma once

#include "privacy/marked_text.h"

/* The rules, by whether they may start inside a word, and by the first byte of their sign. */
struct shape_index {
	VECTOR(struct shape) by_start[2][128];
};

void shape_index_init(struct shape_index *index);
void shape_index_deinit(struct shape_index *index);

void mark_shapes(const struct shape_index *index, struct marked_text text);

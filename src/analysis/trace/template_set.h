/* Names the set that an instance of a C++ template belongs to. */
#pragma once

#include "base/containers/buffer.h"

/* Appends the name with each list of arguments folded, as in "std::vector<$>::push_back". */
void template_set_append(struct buffer *out, struct bytes name);

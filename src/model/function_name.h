/* The names of functions, as their sources have them. */
#pragma once

#include "base/core.h"

/* Without the suffix that a compiler gives to its own copies and pieces of a function. */
struct bytes name_without_clone_suffix(struct bytes function);

/* The part of a profile's definitions that its samples use. */
#pragma once

#include "analysis/profile/profile.h"

/* By stack: whether it or one that it calls has a sample. The caller frees it. */
bool *sampled_stacks_find(const struct profile *profile);
/* Leaves only the modules that those are in. */
void sampled_stacks_drop_other_modules(struct profile *profile);

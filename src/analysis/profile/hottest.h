/* The one place in the code that best stands for a set of samples. */
#pragma once

#include "analysis/profile/own_code.h"
#include "base/containers/tally.h"

/* Each stack ends in the frame that is meant, at its hottest line. */
struct hottest {
	stack_id function; /* NO_ID if the samples are spread so widely that no place stands out */
	stack_id caller;   /* the nearest in the user's own code, if `function` is not; or NO_ID */
	stack_id entry;	   /* the library's function that `caller` called, if another; or NO_ID */
	bool is_inclusive; /* the profile is flat, and most of it lies below `function` */
	int64_t weight;	   /* of that place */
	int64_t total;	   /* of all the samples */
};

#define NO_HOTTEST ((struct hottest){ NO_ID, NO_ID, NO_ID })

/* The items of `rows` are stacks, and their sums are weights. */
struct hottest hottest_find(const struct profile *profile, const struct strings *strings,
			    struct tally_view rows);

/*
 * "`strlen` (libc.so.6), under `sscanf` (libc.so.6), called from `load` (mesh)", or "`main`
 * (a.py:9) and what it calls".
 * NULL if there is no such place. The caller frees it.
 */
char *hottest_describe(const struct profile *profile, const struct strings *strings,
		       const struct hottest *hottest);

/* Parses the kernel's files of named numbers. Each function gives UNKNOWN for what is not there. */
#pragma once

#include "base/core.h"

/* From the line that reads "NAME 12", or "NAME: 12". */
int64_t fields_number(struct bytes text, const char *name);
/* The same for a line of several numbers, from column 0. */
int64_t fields_column(struct bytes text, const char *name, int column);
/* From the line "NAME: 12 kB". */
int64_t fields_bytes(struct bytes text, const char *name);
/* From a file of pressure: the time for which some thread was stalled. */
int64_t fields_stall_ns(struct bytes text);

/* `count` times `unit`, if it is known. */
static inline int64_t fields_scale(int64_t count, int64_t unit)
{
	return is_known(count) ? scale64(count, unit, 1) : UNKNOWN;
}

/* What a counter has gained, if both readings are known. */
static inline int64_t fields_gain(int64_t now, int64_t before)
{
	return is_known(now) && is_known(before) ? max64(now - before, 0) : UNKNOWN;
}

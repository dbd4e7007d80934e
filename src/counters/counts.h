/*
 * Builds the library's results. Everything in this folder is in the public library, so
 * it must not abort: of `base` it may use only the files that packaging/library.cmake lists,
 * and the inline functions of core.h and units.h.
 */
#pragma once

#include "base/bytes.h"
#include "counters/failure.h"

/* Not counted, and with nothing known. */
#define COUNT_UNKNOWN                                            \
	((struct longpole_count){ .state = LONGPOLE_NOT_COUNTED, \
				  .value = UNKNOWN,              \
				  .cpus = UNKNOWN,               \
				  .time_ns = UNKNOWN,            \
				  .duration_ns = UNKNOWN,        \
				  .running_ns = UNKNOWN,         \
				  .running_fraction = UNKNOWN,   \
				  .variance_percent = UNKNOWN })

/* NULL if memory has run out. Those that return int give 0 or ENOMEM. */
struct longpole_counts *counts_create(void);
void counts_set_start(struct longpole_counts *counts, int64_t unix_ns);
/* Copies the strings, and works out `name` from `event`. */
MUST_USE int counts_add(struct longpole_counts *counts, const struct longpole_count *count);
size_t counts_size(const struct longpole_counts *counts);
/* For numbers that are learnt later. Valid until the next is added. */
struct longpole_count *counts_edit(struct longpole_counts *counts, size_t index);
/* `kind` must be a constant. A second note of one kind only adds to the count of the first. */
MUST_USE int counts_note(struct longpole_counts *counts, const char *kind, const char *format, ...)
	PRINTF_LIKE(3, 4);
/* Does that if there is one of this kind, and says whether there was. */
bool counts_repeat_note(struct longpole_counts *counts, const char *kind);

/* Makes room for one more item in an array of `count`. False if memory has run out. */
MUST_USE bool array_grow(void *pointer_to_items, size_t count, size_t item_size);

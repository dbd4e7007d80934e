/* Reads the small text files of /proc, /sys and cgroups. */
#pragma once

#include "base/bytes.h"

struct kernel_file {
	char text[8192];
};

/* Gives the start of the file, without a last line feed. Its `data` is NULL if it cannot be read.
 */
struct bytes kernel_file_read(struct kernel_file *file, const char *path_format, ...)
	PRINTF_LIKE(2, 3);
/* The number on the line that starts with `key`, in a file of any length. UNKNOWN if there is none.
 */
int64_t kernel_file_value(const char *key, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* Takes "3" or "3-5" from a list such as "0,3-5". False at its end, or if it is malformed. */
bool take_range(struct bytes *list, int64_t *first, int64_t *last);

#define MOST_CPUS 8192

struct cpu_set {
	uint64_t words[MOST_CPUS / 64];
};

struct cpu_set cpu_set_from(struct bytes list);
/* The lowest in the set that is not below `cpu`, or -1. */
int cpu_set_next(const struct cpu_set *set, int cpu);

static inline bool cpu_set_has(const struct cpu_set *set, int cpu)
{
	return set->words[cpu / 64] >> cpu % 64 & 1;
}

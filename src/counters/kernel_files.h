/* Reads the small text files of /proc, /sys and cgroups. */
#pragma once

#include "base/bytes.h"

struct kernel_file {
	char text[8192];
};

/* Gives the start of the file, without a last line feed; `data` is NULL if it cannot be read. */
struct bytes kernel_file_read(struct kernel_file *file, const char *path_format, ...)
	PRINTF_LIKE(2, 3);
/* The number on the line that starts with `key`, in a file of any length; or UNKNOWN. */
int64_t kernel_file_value(const char *key, const char *path_format, ...) PRINTF_LIKE(2, 3);

/* Takes "3" or "3-5" from a list such as "0,3-5". False at its end, or if it is malformed. */
bool take_range(struct bytes *list, int64_t *first, int64_t *last);

/* Keeps a binary's tables in memory, in case the file is deleted. */
#pragma once

#include "symbols/code_table.h"

/*
 * A copy in memory of those parts of `file`, which is open as `fd`, that name and unwind its code.
 * They keep their offsets, with holes between. -1 if they take more than `*room`, which is reduced.
 * Small debug information is copied too, even if it overdraws that. `format` may be NULL.
 */
int elf_excerpt(const struct elf_file *file, int fd, const struct code_table_format *format,
		int64_t *room);

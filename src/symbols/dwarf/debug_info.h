/*
 * Finds the source frames of an address in DWARF. It reads only the units that are asked about, and
 * can stop at any point and go on later. docs/internals/stacks.md says why libdw will not do.
 */
#pragma once

#include "symbols/dwarf/sections.h"
#include "symbols/source_frame.h"

struct debug_info;

/* NULL if the file has none. It keeps neither `file` nor `fd`, and holds about `limit` bytes. */
struct debug_info *debug_info_create(const struct elf_file *file, int fd, size_t limit);
void debug_info_destroy(struct debug_info *info);

size_t debug_info_bytes(const struct debug_info *info);

/* Fills the empty `frames` if it is SOURCE_FOUND. They are valid until the next call. */
enum source_lookup debug_info_find(struct debug_info *info, uint64_t address,
				   struct debug_access access, source_frame_list *frames);

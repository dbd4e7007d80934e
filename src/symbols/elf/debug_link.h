/* A stripped binary may name the file that has its debug information, in .gnu_debuglink. */
#pragma once

#include "symbols/elf/file.h"

#define DEBUG_LINK_SECTION ".gnu_debuglink"

struct debug_link {
	struct bytes name; /* empty if there is no link; it lasts as long as the file does */
	uint32_t checksum;
};

struct debug_link debug_link_read(struct elf_file *file);

/* Looks where debuggers do, for the binary at `path`. A descriptor, or -1. */
int debug_link_open(struct debug_link link, const char *path, const struct build_id *id);
/* Opens a file of debug information that a binary has named, or gives -1. */
int debug_file_open(const char *path);

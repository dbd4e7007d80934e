/* The kernel's symbols, from /proc/kallsyms or a saved copy of it. */
#pragma once

#include "base/error.h"
#include "symbols/elf/file.h"

#define KALLSYMS_PATH "/proc/kallsyms"

/* Zeroed before reading, but for `reloc_symbol`. */
struct kallsyms {
	struct symbol_table table;
	const char *reloc_symbol; /* perf's ref_reloc_sym, such as _text; or NULL */
	uint64_t reloc_address;
};

/* It is an error if there are none, or if their addresses are hidden. It may be compressed. */
MUST_USE struct error *kallsyms_read(const char *path, struct kallsyms *kallsyms);

/* Of the running kernel. */
struct build_id kernel_build_id(void);

/*
 * A file, or other memory, that some process runs. It is read when a sample first falls in it.
 *
 * One thread creates it and may hold a reference, and another may do all the rest.
 */
#pragma once

#include <stdatomic.h>

#include "symbols/code_table.h"
#include "symbols/dwarf/debug_info.h"
#include "symbols/elf/debug_link.h"
#include "symbols/elf/search.h"
#include "symbols/unwind/call_frames.h"
#include "symbols/unwind/rule.h"

#define KERNEL_NAME "[kernel.kallsyms]"

enum binary_kind {
	BINARY_FILE,
	BINARY_KERNEL, /* or one of its modules */
	BINARY_JIT,    /* memory with no file */
};

enum binary_state {
	BINARY_UNREAD,
	BINARY_READ,
	BINARY_MISSING, /* gone, changed, or not ELF */
};

struct binary {
	atomic_int references;
	atomic_size_t bytes_in_memory;
	uint32_t serial; /* no two that are alive together have the same */
	enum binary_kind kind;
	char *path;
	struct build_id build_id;
	int fd;	   /* of a copy in memory, until it is read; or -1 */
	pid_t pid; /* of a process that mapped it, or 0 */
	/* With no descriptor and no build id, the file at `path` must have these. */
	uint64_t device;     /* as stat gives it; 0 unless we have seen the file */
	int64_t modified_ns; /* likewise */
	uint64_t inode;
	uint64_t generation;

	enum binary_state state;

	struct elf_file file;
	struct symbol_table symbols;
	Dwarf_CFI *cfi;
	address_list function_starts;
	const struct code_table_format *code_table_format; /* NULL if it has no such table */
	void *code_table;				   /* NULL if that cannot be read */

	struct debug_link debug_link;
	bool was_debug_file_sought;
	struct debug_info *debug_info;
	struct file_identity *debug_file; /* NULL if that is in the binary itself */
};

/* It has one reference. */
struct binary *binary_create(enum binary_kind kind, struct bytes path, uint32_t serial);
/* Likewise, of the kind that the kernel's name for a process's mapping shows. */
struct binary *binary_create_mapped(struct bytes path, uint32_t serial);
struct binary *binary_hold(struct binary *binary);
void binary_release(struct binary *binary);

/* A descriptor of a copy, or -1. */
int open_own_vdso(void);

/* Does nothing after the first time. No part is read if it is larger than `limit`. */
void binary_read(struct binary *binary, const struct symbol_search *search, size_t limit,
		 code_table_finder *find_code_table);
/* In place of that, for a binary of which only the build id is known. It unwinds nothing. */
void binary_read_symbols(struct binary *binary, const struct symbol_search *search, size_t limit);

/* Looks, once, for debug information in another file, if the binary has none of its own. */
void binary_find_debug_file(struct binary *binary, const struct symbol_search *search,
			    size_t limit);
/* Opens the file that has its `debug_info`. -1 if that has gone or changed. */
int binary_open_debug_file(const struct binary *binary, const struct symbol_search *search);

/* Where the function at an address starts, by the call frame information; else that address. */
uint64_t binary_function_start(const struct binary *binary, uint64_t address);
struct unwind_rule binary_rule_at(const struct binary *binary, const struct cpu_family *family,
				  uint64_t address);

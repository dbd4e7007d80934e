/*
 * A file, or other memory, that some process runs. It is read when a sample first falls in it.
 *
 * One thread creates it and may hold a reference, and another may do all the rest.
 */
#pragma once

#include <stdatomic.h>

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
void binary_read(struct binary *binary, const struct symbol_search *search, size_t limit);

/* Where the function at an address starts, by the call frame information; else that address. */
uint64_t binary_function_start(const struct binary *binary, uint64_t address);
struct unwind_rule binary_rule_at(const struct binary *binary, const struct cpu_family *family,
				  uint64_t address);

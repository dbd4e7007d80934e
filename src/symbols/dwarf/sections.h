/*
 * The DWARF sections of a file, which are copied into memory a block at a time as they are needed.
 * They may take gigabytes, of which a profile needs little.
 */
#pragma once

#include "base/cursor.h"
#include "symbols/elf/file.h"

enum debug_section {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_SECTION_COUNT
};

/* What a lookup is lent. */
struct debug_access {
	/*
	 * The CPU time that it may use. Work is charged at fixed prices and not by the clock, so
	 * that a busy machine reads as much as an idle one. The last step may overdraw it.
	 */
	int64_t *credit_ns;
	int (*open)(void *context); /* opens the file again, or gives -1 */
	void *context;
};

struct section_copy {
	uint64_t offset; /* in the file */
	size_t size;
	char *data;
	uint8_t *has_block; /* NULL if it has them all for good */
};

struct debug_sections {
	struct section_copy copies[DEBUG_SECTION_COUNT];
	unsigned int compressed; /* a bit for each that has yet to be inflated */
	struct inflation *inflation;
	bool is_64_bit;
	uint64_t code_start; /* a linker moves the code that it discards to below here */
	size_t limit;	     /* on memory */
	size_t fixed_bytes, block_bytes;
	struct debug_sections *skeleton; /* of a .dwo: the binary's, which have its addresses */

	/* Only during a lookup. */
	struct debug_access access;
	int fd;
	bool has_failed; /* to read something that the file should have */
};

/* Adds the sections if they are so small that debug_sections_init() reads them whole. */
void debug_sections_list_small(const struct elf_file *file, file_part_list *parts);

/*
 * False if the file has no debug information. Deinit is needed either way. With a `skeleton`, the
 * file is a .dwo.
 */
bool debug_sections_init(struct debug_sections *sections, const struct elf_file *file, int fd,
			 size_t limit, struct debug_sections *skeleton);
void debug_sections_deinit(struct debug_sections *sections);

/* All of the rest must come between these two. */
void debug_sections_begin(struct debug_sections *sections, struct debug_access access);
void debug_sections_end(struct debug_sections *sections);

/* Needed before any reading. False until it is done. */
bool debug_sections_inflate(struct debug_sections *sections);
/* Frees the blocks that can be read again. */
void debug_sections_forget(struct debug_sections *sections);

/* It stops at the section's end. The bytes are valid until they are forgotten. */
struct cursor debug_read(struct debug_sections *sections, enum debug_section section,
			 uint64_t offset, uint64_t size);
struct bytes debug_read_string(struct debug_sections *sections, enum debug_section section,
			       uint64_t offset);

static inline void debug_charge(struct debug_sections *sections, int64_t ns)
{
	*sections->access.credit_ns -= ns;
}

static inline bool debug_may_go_on(const struct debug_sections *sections)
{
	return *sections->access.credit_ns > 0 && !sections->has_failed;
}

/* All the units of a file, by address and by offset, with what has been read of each. */
#pragma once

#include "base/io/file_identity.h"
#include "symbols/dwarf/lines.h"
#include "symbols/dwarf/scopes.h"

struct unit_contents {
	struct unit unit; /* first, since it starts with its offset */
	struct scopes scopes;
	struct lines lines;
	struct split_file *split; /* of a skeleton, once it has been sought */
	size_t counted_bytes;
};

struct units {
	struct debug_sections sections;
	VECTOR(struct unit_contents) all;
	range_list ranges;
	uint64_t next_offset;
	bool is_whole;
	bool is_cut_short; /* so some units are missing */
	size_t content_bytes;
};

/* The .dwo that has the entries of a skeleton unit. */
struct split_file {
	struct units units;
	struct file_identity *identity; /* NULL if it cannot be read */
};

void split_file_deinit(struct split_file *split);

void units_deinit(struct units *units);
size_t units_bytes(const struct units *units);

/* Lists them, which is needed before all else. It goes on until it is SOURCE_FOUND. */
enum source_lookup units_read(struct units *units);
/* The unit that has an entry, or NULL. */
struct unit_contents *units_find(struct units *units, uint64_t entry);

/* Needed after reading more of a unit. */
void units_count_bytes(struct units *units, struct unit_contents *contents);
/* If they are over their limit, frees what can be read again. False if that was not enough. */
bool units_make_room(struct units *units, size_t other_bytes);

/* What is kept of one code object, and how it is read. */
#pragma once

#include "runtimes/python/finder.h"

/* The fields of a code object that never change. It has no padding. */
struct python_code_head {
	uint64_t type, name, file, lines;
	int64_t length; /* in instructions of two bytes */
	int64_t first_line;
};

/* A string as it was in the process, and where, so that it can be compared later. */
struct python_raw_string {
	uint64_t address;
	struct bytes bytes;
};

/* One allocation, to be freed with free(). */
struct python_code {
	struct python_code_head head;
	struct python_raw_string raw_name, raw_file;
	struct bytes name, file; /* in UTF-8 */
	struct bytes lines;
	size_t size;
	uint32_t digest; /* of the head, the name and the file */
	bool is_lasting; /* of a kind that usually lives as long as its process */
	/* For the cache. */
	uint64_t checked_in;
	int64_t last_index;
	uint32_t last_line;
	uint64_t last_copy;
};

/* False unless `object`, the start of one, is still referred to. */
bool python_code_parse_head(const struct python_layout *layout, struct bytes object,
			    struct python_code_head *head);

/*
 * NULL unless it looks like a code object. Its strings may have been freed and their memory reused
 * meanwhile, so it is not to be believed until the head and both raw strings have been seen again.
 * A line table that is longer than `max_lines_size` is cut short.
 */
struct python_code *python_code_load(struct python_process *process, struct remote_memory *memory,
				     uint64_t address, size_t max_lines_size);

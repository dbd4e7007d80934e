/* The entries of a .ninja_log. Each says when the command that made one output ran. */
#pragma once

#include "base/io/input.h"
#include "model/strings.h"

struct ninja_entry {
	int64_t start_ns; /* these two count from the start of its build */
	int64_t end_ns;
	int64_t date_ns; /* of its output, or of the command's start; or UNKNOWN */
	uint64_t command_hash;
	string_id output;
	uint32_t order; /* in the file */
};

/* A zeroed log is empty. */
struct ninja_log {
	struct strings outputs;
	VECTOR(struct ninja_entry) entries;
	int64_t bad_line_count;
	int64_t first_bad_line;
	bool is_cut_short;

	/* These are set by ninja_log_keep_last_build(). */
	int64_t earlier_count;
	int64_t start_unix_ns;
	bool was_rewritten;
};

void ninja_log_deinit(struct ninja_log *log);

bool ninja_log_may_start(struct bytes start);
MUST_USE struct error *ninja_log_read(struct ninja_log *log, struct input *input);
/* Drops the entries of all other builds. There must be some entry. */
void ninja_log_keep_last_build(struct ninja_log *log);

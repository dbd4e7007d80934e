/* What processes did with the files that the job changed. */
#pragma once

#include "analysis/process/tree.h"
#include "base/containers/id_map.h"

typedef uint32_t file_id;

struct file {
	string_id first_path; /* these are NO_ID where none was stored */
	string_id last_path;
};

struct file_access {
	int64_t time_ns;
	process_id process;
	file_id file;	/* NO_ID for the uses that have none */
	string_id path; /* as it was then; see file_log_path() */
	enum file_use use;
};

struct recipe_line {
	process_id process;
	process_id previous;
};

/* A zeroed log is empty. */
struct file_log {
	int sources; /* that reported uses: a set of enum capture_source */
	VECTOR(struct file) files;
	VECTOR(struct file_access) accesses; /* in time order */
	VECTOR(struct recipe_line) recipe_lines;
	struct id_map numbers;
};

void file_log_deinit(struct file_log *log);

/* Ignores events of other kinds. `thread` is what tree_add() returned. */
void file_log_add(struct file_log *log, struct tree *tree, const struct event *event,
		  thread_id thread);

/* A path may be stored only once the file has proved to matter. NO_ID if it never was. */
static inline string_id file_log_path(const struct file_log *log, const struct file_access *access)
{
	return access->path != NO_ID || access->file == NO_ID
		       ? access->path
		       : log->files.items[access->file].first_path;
}

static inline bool use_writes(enum file_use use)
{
	return use == USE_REPLACE || use == USE_MODIFY || use == USE_MOVE;
}

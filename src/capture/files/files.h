/*
 * Turns what the sources saw of files into EVENT_FILE and EVENT_FILE_USE. A source may report more
 * than is needed, and the same call as another source: only the uses of what the job changed are
 * kept, once each. The rules for storing paths are in docs/reference/privacy.md.
 */
#pragma once

#include "base/containers/buffer.h"
#include "base/units.h"
#include "capture/files/inputs.h"
#include "capture/files/table.h"
#include "model/file_use.h"

/* Files are stamped by a clock that is up to a tick behind. */
#define LONGEST_TICK (10 * MILLISECOND)

struct tracker;
struct tracked;

/*
 * One call that succeeded, on a regular file, a symbolic link or a folder. Start from
 * file_observation_of(), and fill in what is known.
 *
 * - USE_CHANGED_INPUT is never observed. It is worked out from the `modified_ns` of reads, of which
 *   a source need give only each process's newest from before the job.
 * - Whatever makes, moves or removes a name is also a USE_CHANGE_ENTRIES of the folder around it.
 * - A new folder is a USE_CHANGE_ENTRIES of itself, with `is_new`.
 * - A rename over a file is first a USE_REMOVE of that file.
 */
struct file_observation {
	enum file_use use;
	struct file_id id;
	struct bytes path; /* absolute, or empty; for USE_MOVE the new one */
	bool is_folder;
	bool is_new;	   /* the call certainly made it */
	bool is_inherited; /* a new program found it on a standard descriptor */
	int64_t size_bytes;
	int64_t link_count;  /* for USE_REMOVE, before the call */
	int64_t modified_ns; /* its mtime before the call, since 1970 */
};

static inline struct file_observation file_observation_of(enum file_use use)
{
	return (struct file_observation){ use,
					  { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN },
					  .size_bytes = UNKNOWN,
					  .link_count = UNKNOWN,
					  .modified_ns = UNKNOWN };
}

/* What is kept for each process. Zeroed at first. */
struct process_files {
	uint32_t fileless_uses; /* a set of those that were written */
	uint32_t added_count;	/* of entries in the table */
	uint32_t output_count;
	struct process_inputs inputs;
};

/* An output that will get its name, unless it is removed first. */
struct unnamed_output {
	struct file_id id;
	int64_t number;
	int64_t due_ns;
};

/* Zeroed at first. */
struct files {
	struct file_table table;
	int64_t last_number;
	int64_t began_unix_ns;
	struct file_id logs[2]; /* the standard output and error that the job was given */
	uint64_t *recent_uses;	/* hashes, each at its remainder */
	VECTOR(struct unnamed_output) outputs;
	struct input_history history;
	struct map changed_inputs; /* their numbers */
	struct buffer path;
};

void files_begin(struct files *files, int64_t unix_ns);
void files_deinit(struct files *files);

/* `process` is never a thread. */
void files_observe(struct tracker *tracker, struct tracked *process,
		   const struct file_observation *seen);
/* For USE_SOCKET, USE_LOCK and USE_UNSEEN. */
void files_note(struct tracker *tracker, struct tracked *process, enum file_use use);

/* The tracker calls these. */
void files_note_argv(struct tracked *process, struct bytes argv);
void files_note_exit(struct tracker *tracker, struct tracked *process);
void files_name_outputs(struct tracker *tracker, bool is_last);

/*
 * Finds the changed file that set a step off, as make would: the newest input from before the job,
 * if it is newer than an output that the step replaced. One process of a step often reads the input
 * and another replaces the output, so what each knows is passed on. Times are mtimes, and 0 stands
 * for none.
 */
#pragma once

#include "base/containers/map.h"
#include "model/event.h"

#define KEPT_INPUTS 1024

struct old_input {
	int64_t modified_ns;
	uint64_t identity; /* a hash of its device and inode */
	char *path;	   /* NULL if it is private or unknown */
};

/* Zeroed at first. */
struct process_inputs {
	struct old_input newest;
	int64_t fresh_file;  /* the number of the last that it read of the job's own, or 0 */
	int64_t replaced_ns; /* of its oldest output from before the job */
	bool is_shell;
};

/* What a process had read when it ended: cc1 reads the source, and `as` replaces the object. */
struct left_input {
	track_id track;
	track_id parent;
	struct old_input newest;
};

/* Many steps remove an output, and then make it again. */
struct removed_output {
	uint64_t key;
	int64_t modified_ns;
};

/* Zeroed at first. Each item is at the remainder of its track or key, until another comes. */
struct input_history {
	struct left_input left[KEPT_INPUTS];
	struct removed_output removed[KEPT_INPUTS];
};

void process_inputs_deinit(struct process_inputs *inputs);
void input_history_deinit(struct input_history *history);

void inputs_note_read(struct process_inputs *inputs, int64_t modified_ns, uint64_t identity,
		      struct bytes path);
void inputs_note_output(struct process_inputs *inputs, int64_t replaced_ns);
/* NULL if it has no changed input from before the job. */
const struct old_input *inputs_changed(const struct process_inputs *inputs);
/* A shell answers for its commands, as in `cat in | sort > out`. */
void inputs_merge(struct process_inputs *shell, const struct process_inputs *command);

/* These two are given the parent of the process, since only siblings share a removal. */
void history_note_removal(struct input_history *history, track_id parent, struct bytes path,
			  int64_t modified_ns);
int64_t history_removed_ns(const struct input_history *history, track_id parent, struct bytes path);

/* Takes the newest input from a process that has ended. */
void history_note_exit(struct input_history *history, track_id track, track_id parent,
		       struct process_inputs *inputs);
/* A child of `parent` read what `writer` wrote. */
void history_pass_on_read(const struct input_history *history, track_id writer, track_id parent,
			  struct process_inputs *reader);
/* To rename a file is to finish the work of its writer, and of the processes around that one. */
void history_pass_on_move(const struct input_history *history, track_id writer,
			  struct process_inputs *mover);

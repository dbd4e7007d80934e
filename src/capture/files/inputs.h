/*
 * Finds the changed file that set a step off, as make would: the newest input from before the job,
 * if it is newer than an output that the step replaced. Times are mtimes, and 0 stands for none.
 */
#pragma once

#include "model/event.h"

struct old_input {
	int64_t modified_ns;
	char *path; /* NULL if it is private or unknown */
};

/* Zeroed at first. */
struct process_inputs {
	struct old_input newest;
	int64_t replaced_ns; /* of its oldest such output */
	/* Many programs remove an output, and then make it again. */
	int64_t removed_ns;
	uint64_t removed_path_hash;
	/* From the last child that replaced nothing: cc1 reads the source, and `as` writes. */
	struct old_input left;
	track_id left_by;
};

void process_inputs_deinit(struct process_inputs *inputs);

void inputs_note_read(struct process_inputs *inputs, int64_t modified_ns, struct bytes path);
void inputs_note_removal(struct process_inputs *inputs, int64_t modified_ns, struct bytes path);
/* `replaced_ns` is that of what the file held. Gives that of the output that it stands for. */
int64_t inputs_note_output(struct process_inputs *inputs, int64_t replaced_ns, struct bytes path);
/* The process read what `writer` wrote. */
void inputs_note_edge(struct process_inputs *inputs, const struct process_inputs *parent,
		      track_id writer);
/* As the process ends: its changed input, or NULL. `parent` may be NULL. */
const struct old_input *inputs_finish(struct process_inputs *inputs, struct process_inputs *parent,
				      track_id track);

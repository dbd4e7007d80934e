/*
 * Labels all the programs of a job. That adds what one argv cannot say: the folders that tell files
 * of one name apart, the file that a compiler's helper works on, and a worker's number.
 */
#pragma once

#include "analysis/process/programs.h"

struct program_name {
	string_id label;
	string_id command;
};

/* Rewrites the argv, directory or name of a program. The result lasts until the next call. */
typedef struct bytes text_filter(void *context, program_id id, struct bytes text);

struct labelling {
	const struct tree *tree;
	struct strings *strings; /* for the results */
	text_filter *filter;	 /* may be NULL */
	void *context;
	/* If not NULL: by program, a hash of its label with its files' whole paths, or 0. */
	uint64_t *identities;
};

/* By program. The caller frees them. */
struct program_name *labelling_run(const struct labelling *labelling);

/* Takes " (in lib)" from the end of a label, and returns "lib"; or else nothing. */
struct bytes label_take_directory(struct bytes *label);
/* Appends a label without the folders that tell it from others. */
void label_append_plain(struct buffer *out, struct bytes label);

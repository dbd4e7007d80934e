/* The options and operands in which well-known programs take secrets: rules/programs.def. */
#pragma once

#include "base/containers/map.h"
#include "privacy/command.h"

struct program_index {
	struct map first_by_name; /* by hash */
	VECTOR(struct program_entry) entries;
};

void program_index_init(struct program_index *index);
void program_index_deinit(struct program_index *index);

/* The program that a word would run, with no folder or extension. Empty if it can run none. */
struct bytes program_named_by(struct bytes word);

/* Any word may name a program, since there is no end to wrappers such as sudo and docker exec. */
void mark_by_program(const struct program_index *index, struct command_line *command);

/* A short name for a command line, from those of its arguments that are known to be harmless. */
#pragma once

#include "analysis/label/tools.h"
#include "base/containers/buffer.h"
#include "base/containers/vector.h"

/* As in "make all (in lib)". */
#define LABEL_FOLDER_MARK " (in "

/* Where a label names a file, or could name its working directory. */
struct mention {
	uint32_t at; /* in the text: the file's name starts here, or the directory goes here */
	bool is_directory;
	uint32_t folder_start, folder_end; /* in `folders`: from the working directory to it */
};

/* A zeroed label is empty. One can be made again and again, and is faster then. */
struct label {
	struct buffer text; /* such as "cc1 parser.c" or "python3 a.py" */
	/* "cc1", but all of "python3 a.py", since an interpreter's script is the real program. */
	struct buffer command;
	const struct tool *tool; /* of the command */
	bool lacks_name;	 /* no argument gave the work a name that a person chose */
	VECTOR(struct mention) mentions;
	struct buffer folders;

	/* While it is made. */
	struct map memo;
	struct buffer directory; /* that shell code has changed to */
	int depth;
	bool seeks_compilation, found_compilation;
};

void label_deinit(struct label *label);
/* The command is empty if `argv` names no program. */
void label_make(struct label *label, struct bytes argv);

/* Appends all of its arguments, with "…" for each that is not known to be harmless. */
void label_append_command_line(struct buffer *out, struct bytes argv);
/* Whether the first operand of a command, such as "git" or "node npm", is a subcommand. */
bool label_takes_subcommand(struct bytes command);
/* Whether it is that of a shell, or of a script that one runs. */
bool label_is_of_shell(struct bytes argv);

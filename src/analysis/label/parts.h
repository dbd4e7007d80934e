/* What the files of this folder share as they put a label together. */
#pragma once

#include "analysis/label/arguments.h"
#include "analysis/label/label.h"

#define LONGEST_PART 80
#define OMITTED "…"

/* parts.c. Line breaks and runs of blanks become one space, and a long part is cut. */
void part_append(struct buffer *text, struct bytes part);
/* Appends `name`, which stands for the last part of `path`, and notes the folder. */
void part_append_file(struct label *label, struct bytes name, struct bytes path);
void part_mention_directory(struct label *label);
/* Takes back all that was appended since the text had this size. */
void part_take_back(struct label *label, size_t size);

/* label.c: of a command that the one being labelled runs. */
void label_append_inner(struct label *label, struct bytes argv);
/* shell.c: the label of each command, as far as there is room. */
void label_append_shell_code(struct label *label, struct bytes code);
/* picks.c: the arguments that name the work. False if none has a name that a person chose. */
bool label_append_work(struct label *label, struct bytes program, struct arguments arguments);

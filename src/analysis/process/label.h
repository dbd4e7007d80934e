/* Short names for a process, from those of its arguments that are known to be harmless. */
#pragma once

#include "base/containers/buffer.h"

/*
 * Appends a label, such as "cc1 parser.c" or "python3 a.py", and returns how much of it names the
 * command: "cc1", but all of "python3 a.py", since an interpreter's script is the real program.
 */
size_t label_append(struct buffer *out, struct bytes argv);
/* Appends all of its arguments, with "…" for each that is not known to be harmless. */
void label_append_command_line(struct buffer *out, struct bytes argv);
/* Whether the first operand of a command, such as "git" or "node npm", is a subcommand. */
bool label_takes_subcommand(struct bytes command);
/* Whether it is that of a shell, or of a script that one runs. */
bool label_is_of_shell(struct bytes argv);

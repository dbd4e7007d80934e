/* The name of a process outside the job, which is all that is stored of it. */
#pragma once

#include "base/containers/buffer.h"

/* Such a name says nothing of what the process runs. */
bool program_name_is_interpreter(struct bytes name);
/* Its script's or its main class's name, or else its program's: a part of `comm` or of `argv`, with
 * no folder. */
struct bytes program_name_in(struct bytes comm, struct bytes argv);
/* Appends nothing if the process has ended. */
void program_name_append(struct buffer *out, pid_t pid);

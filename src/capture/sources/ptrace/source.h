/* The ptrace source: the tracer's messages. It reports each fact after any source in the kernel. */
#pragma once

#include "capture/sources/sources.h"

/* Before anything that starts a thread. */
void ptrace_source_start(struct sources *sources, struct job *job);

/* The last process whose end the tracer had passed on to its parent by then, or NULL. */
const struct tracked *ptrace_source_collected_by(const struct sources *sources, int64_t time_ns);

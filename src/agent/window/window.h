/*
 * Records one window, in a process of its own. Whatever it leaks, and however it hangs or crashes
 * on some binary, ends with that process; and the next can be ready before this one is done.
 */
#pragma once

#include "agent/plan.h"
#include "agent/schedule.h"
#include "agent/window/roots.h"
#include "model/source.h"

struct window_request {
	const struct agent_plan *plan;
	const root_list *roots;
	struct symbol_table kernel_symbols; /* may be empty */
	struct slot slot;
	int file_fd;
};

/* Forks that process. SIGTERM ends it early and whole. It writes its outcome to `outcome_fd`. */
MUST_USE struct error *window_start(const struct window_request *request, pid_t *pid,
				    int *outcome_fd);

/* Reads a window's file from its start. `fd` stays the caller's. */
MUST_USE struct error *window_open(int fd, struct source **result);

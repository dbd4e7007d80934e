/*
 * Records one window, in a process of its own. Whatever it leaks, and however it hangs or crashes
 * on some binary, ends with that process; and the next can be ready before this one is done.
 */
#pragma once

#include "agent/plan.h"
#include "agent/schedule.h"
#include "agent/window/roots.h"
#include "base/cursor.h"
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

/* The outcome is a run of items on a pipe. */
enum window_item_kind {
	WINDOW_BEGUN,	/* its targets are being watched */
	WINDOW_MISSED,	/* it was not ready until its time had passed */
	WINDOW_SAVED,	/* its file is whole, and on disk */
	WINDOW_FAILURE, /* text: message and remedy, as a list */
	WINDOW_EVENT,	/* text: a count or a gap, as a record */
	WINDOW_SAMPLED, /* amount: for how many nanoseconds */
	WINDOW_SAMPLES,
	WINDOW_CGROUP_CPU, /* text: the cgroup */
	WINDOW_REQUEST,	   /* text: a body to push */
	WINDOW_PEAK_RSS,
	WINDOW_DONE, /* amount: the CPU that it all took */
};

struct outcome_item {
	enum window_item_kind kind;
	int64_t amount;
	struct bytes text;
};

/* False at the end, and for an item that is cut short. */
bool outcome_take(struct cursor *items, struct outcome_item *item);

/* Reads a window's file from its start. `fd` stays the caller's. */
MUST_USE struct error *window_open(int fd, struct source **result);

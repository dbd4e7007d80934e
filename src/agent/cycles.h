/* Starts each window when it is due, and adds its outcome to the metrics. */
#pragma once

#include <poll.h>

#include "agent/failure_log.h"
#include "agent/folder/folder.h"
#include "agent/metrics/metrics.h"
#include "agent/push/queue.h"
#include "agent/window/kernel_symbols.h"
#include "agent/window/window.h"

/* One that is ending, one that is recording, one that is getting ready, and some late ones. */
#define MOST_CYCLES 8

struct cycle {
	pid_t pid; /* 0 if this entry is free */
	int outcome_fd;
	struct buffer outcome;
	struct window_file file;
	struct error *folder_error; /* why the file is not in the folder, or NULL */
	int64_t deadline_ns;
};

/* Times are on the monotonic clock. */
struct cycles {
	const struct agent_plan *plan;
	struct metrics metrics;
	struct push_queue *pushes; /* may be NULL */
	root_list roots;
	struct folder folder;
	struct kernel_symbols kernel;
	struct schedule schedule;
	struct cycle all[MOST_CYCLES];

	bool has_begun; /* one has, or has failed to */
	bool is_failing;
	bool is_stopping;
	int64_t windows_cpu_ns;
	struct failure_log recording, pruning, kallsyms;
	struct strings logged_gaps;
};

/* Call cycles_deinit() either way. */
MUST_USE struct error *cycles_init(struct cycles *cycles, const struct agent_plan *plan);
void cycles_deinit(struct cycles *cycles);

/* Fills in MOST_CYCLES descriptors to wait on, and returns until when. */
int64_t cycles_watch(const struct cycles *cycles, struct pollfd *fds);
/* Does whatever is due, without waiting. True if a cycle has ended. */
bool cycles_poll(struct cycles *cycles);

/* Starts no more, and has those under way end. Any that takes until the deadline is killed. */
void cycles_stop(struct cycles *cycles, int64_t deadline_ns);
bool cycles_are_over(const struct cycles *cycles);

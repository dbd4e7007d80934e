/*
 * Chooses threads to sample where perf is refused. A process earns credit as it uses CPU, and
 * spends it on threads that are at work.
 */
#pragma once

#include "capture/sources/proc/procfs.h"

/* What all processes share. A zeroed one is ready. */
struct poller {
	int kept_files;
	int64_t reads; /* so far: of files, and of memory if the handler adds those */
	struct buffer text;
	pid_list tids;
};

void poller_deinit(struct poller *poller);

/* Starts zeroed but for `pid`. */
struct polled_process {
	pid_t pid;
	bool was_read;
	int64_t cpu_ns;
	int64_t credit_ns;
	int64_t idle_ns;
	VECTOR(struct polled_thread) threads;
	bool is_listed; /* `threads` is not known to be out of date */
	size_t next;	/* whose turn it is */
};

void poller_forget(struct poller *poller, struct polled_process *process);

enum poll_state {
	POLL_GONE,
	POLL_IDLE,
	POLL_SAVING, /* busy, but short of one interval of credit */
	POLL_DUE,
};

/* Adds the CPU that it has used since the last poll. */
enum poll_state poller_add_credit(struct polled_process *process, int64_t interval_ns);

/* The thread is owed `count` samples. */
typedef void polled_handler(void *context, pid_t tid, const char *name, int count);

void poller_spend_credit(struct poller *poller, struct polled_process *process, int64_t interval_ns,
			 polled_handler *handler, void *context);

/*
 * Spaces polls out while their samples are costly. It counts reads, of a file or of a piece of
 * memory: their time doubles on a busy host, which would thin the samples of the simplest script
 * too. Starts zeroed but for the intervals.
 */
struct poll_governor {
	int64_t shortest_ns;
	int64_t interval_ns; /* a multiple of that */
	int64_t reads, samples;
};

/* Takes note of what one poll cost, and may change the interval. */
void poll_governor_charge(struct poll_governor *governor, int64_t reads, int64_t samples);

/*
 * A read that has to wait for the job to leave the core sees only where the job leaves it.
 * From Linux 6.12, a thread that asks for short time slices gets a busy core sooner, though it
 * gets no more time there.
 */
void poller_ask_for_short_slices(void);

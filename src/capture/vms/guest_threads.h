/* Turns what /proc and perf say of guests' threads into events, in time order. */
#pragma once

#include "base/containers/map.h"
#include "capture/vms/guests.h"
#include "model/reorder.h"
#include "perf/record.h"
#include "store/writer.h"

struct guest_thread {
	const struct guest *guest;
	pid_t tid;
	char name[16];
	enum vm_role role;
	struct event reading; /* its last; of no kind before its first */
	int64_t first_run_ns;
	int64_t exit_ns;	    /* UNKNOWN unless perf has reported its exit */
	bool may_be_running_unseen; /* it has been followed from the start, and has not switched */
};

/* Times are those of the monotonic clock. */
struct guest_threads {
	const guest_list *guests;
	struct writer *writer;		 /* borrowed */
	VECTOR(struct guest_thread) all; /* a thread's number is its index plus 1 */
	struct map by_tid, guest_by_pid;
	struct reorder queue;
	int64_t origin_ns; /* both UNKNOWN until the first round */
	int64_t read_ns;   /* when the last round of readings began */
	struct buffer text;
};

/* Lists the threads that there are now. */
void guest_threads_init(struct guest_threads *threads, const guest_list *guests,
			struct writer *writer);
void guest_threads_deinit(struct guest_threads *threads);

/*
 * Reads the accounts of every CPU, and of every thread. Returns how many guests are alive. The
 * first round is the origin of time.
 */
size_t guest_threads_read(struct guest_threads *threads);
/* A perf_handler, which ignores all that is not a guest's. */
void guest_threads_add_record(void *threads, const struct perf_record *record, struct bytes bytes);
/*
 * Reports the threads that have had a CPU from the start, and so have no switch to show it. All
 * records from before the last reading must have been added.
 */
void guest_threads_add_running(struct guest_threads *threads);

/* Writes the events up to and including `until_ns`, with their times counted from the origin. */
void guest_threads_write(struct guest_threads *threads, int64_t until_ns);

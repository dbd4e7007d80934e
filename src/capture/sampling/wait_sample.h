/*
 * The stack of a blocked thread. It stands still, so it can be read late and from outside. This is
 * step 1 of sampling.h, in two parts, so that the caller can check that the thread has not moved.
 */
#pragma once

#include "base/units.h"
#include "capture/sampling/sampling.h"
#include "symbols/unwind/cpu_family.h"

#define LONG_WAIT (40 * MILLISECOND)

/* The pc, the stack pointer, and as many as are known of those that the unwinder tracks. */
struct wait_registers {
	uint64_t values[2 + TRACKED_REGISTERS];
	int count;
};

struct wait_sample {
	int64_t time_ns;
	struct raw_sample raw; /* borrowed until the next read */
	bool is_refused;       /* the job's user could not have read it */
};

struct wait_sample sampling_read_wait(struct sampling *sampling, pid_t pid, pid_t tid,
				      struct wait_registers registers);
void sampling_add_wait(struct sampling *sampling, const struct wait_sample *wait);
/* For a thread whose wait was added, and which has ended since. */
void sampling_forget_waiter(struct sampling *sampling, pid_t pid, pid_t tid);

/* The critical path goes on into a child, so nobody asks where its parent stood. */
static inline bool wait_is_worth_a_stack(enum wait_reason reason)
{
	return reason != WAIT_CHILD && reason != WAIT_SPAWN;
}

#include "model/event.h"

_Static_assert(sizeof(struct event) ==
		       offsetof(struct event, values) + sizeof(int64_t[EVENT_MAX_VALUES]),
	       "every kind's numbers must fit in `values`");

const char *capture_source_name(int index)
{
	static const char *const names[CAPTURE_SOURCE_COUNT] = { "probe", "proc", "perf", "bpf",
								 "ptrace" };

	return names[index];
}

const char *wait_reason_name(enum wait_reason reason)
{
	static const char *const names[WAIT_REASON_END] = {
		[WAIT_CHILD] = "child",	      [WAIT_SPAWN] = "child",
		[WAIT_TIMER] = "timer",	      [WAIT_PIPE_READ] = "pipe",
		[WAIT_PIPE_WRITE] = "pipe",   [WAIT_POLL] = "poll",
		[WAIT_LOCK] = "lock",	      [WAIT_SIGNAL] = "signal",
		[WAIT_DISK] = "disk",	      [WAIT_SOCKET] = "network",
		[WAIT_TERMINAL] = "terminal", [WAIT_STOPPED] = "stopped",
		[WAIT_OUTSIDER] = "outside",  [WAIT_KERNEL] = "kernel",
	};

	return names[reason];
}

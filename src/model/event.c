#include "model/event.h"

#include <signal.h>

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

static const struct {
	const char *name;
	enum wait_reason reason;
} calls[CALL_END] = {
#define CALL(constant, ...) [CALL_##constant] = { __VA_ARGS__ },
#include "model/calls.def"
#undef CALL
};

/* The reason is that of a wait to read one. */
static const struct {
	const char *name;
	enum wait_reason reason;
} object_kinds[OBJECT_KIND_END] = {
	[OBJECT_FILE] = { "file", WAIT_DISK },
	[OBJECT_FOLDER] = { "folder", WAIT_DISK },
	[OBJECT_DEVICE] = { "device", WAIT_POLL },
	[OBJECT_TERMINAL] = { "terminal", WAIT_TERMINAL },
	[OBJECT_PIPE] = { "pipe", WAIT_PIPE_READ },
	[OBJECT_FIFO] = { "fifo", WAIT_PIPE_READ },
	[OBJECT_JOB_SLOTS] = { "job_slots", WAIT_PIPE_READ },
	[OBJECT_UNIX] = { "unix", WAIT_SOCKET },
	[OBJECT_TCP] = { "tcp", WAIT_SOCKET },
	[OBJECT_UDP] = { "udp", WAIT_SOCKET },
	[OBJECT_HOST] = { "host", WAIT_SOCKET },
	[OBJECT_FUTEX] = { "futex", WAIT_LOCK },
	[OBJECT_GIL] = { "gil", WAIT_LOCK },
	[OBJECT_EVENTFD] = { "eventfd", WAIT_POLL },
	[OBJECT_TIMERFD] = { "timerfd", WAIT_TIMER },
	[OBJECT_PIDFD] = { "pidfd", WAIT_CHILD },
};

const char *call_name(enum call call)
{
	return calls[call].name;
}

const char *call_outcome_name(enum call_outcome outcome)
{
	static const char *const names[OUTCOME_END] = { "done",	  "timed_out",	 "interrupted",
							"failed", "end_of_file", "pending" };

	return names[outcome];
}

const char *object_kind_name(enum object_kind kind)
{
	return object_kinds[kind].name;
}

enum wait_reason call_reason(enum call call, enum call_outcome outcome, enum object_kind kind,
			     bool writes)
{
	bool is_only_a_clock =
		kind == OBJECT_UNKNOWN || kind == OBJECT_FUTEX || kind == OBJECT_EVENTFD;

	if (outcome == OUTCOME_TIMED_OUT && is_only_a_clock)
		return WAIT_TIMER;
	if (kind == OBJECT_UNKNOWN || calls[call].reason == WAIT_LOCK)
		return calls[call].reason;
	return writes && object_kinds[kind].reason == WAIT_PIPE_READ ? WAIT_PIPE_WRITE
								     : object_kinds[kind].reason;
}

bool signal_asks_to_end(int64_t signal)
{
	return !is_known(signal) || signal == SIGTERM || signal == SIGKILL || signal == SIGINT ||
	       signal == SIGQUIT;
}

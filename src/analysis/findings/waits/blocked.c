/* The path was blocked, and no rule knows a remedy. This states what is known, and no more. */
#include "analysis/findings/waits/cause.h"

/* A shorter wait of which nothing is known may have been queueing for a core. */
#define SHORTEST_UNKNOWN_WAIT (40 * MILLISECOND)
/* So many short waits for threads to end are the cost of starting them. */
#define FEWEST_JOINS 200

static const char *const awaited[WAIT_REASON_END] = {
	[WAIT_PIPE_READ] = "on a pipe",	       [WAIT_PIPE_WRITE] = "on a full pipe",
	[WAIT_POLL] = "on its descriptors",    [WAIT_LOCK] = "on a lock or a condition",
	[WAIT_SIGNAL] = "until a signal came", [WAIT_DISK] = "on the disk",
	[WAIT_SOCKET] = "on the network",      [WAIT_OUTSIDER] = "on a process outside the job",
	[WAIT_KERNEL] = "inside the kernel",
};

static bool is_surely_a_wait(const struct report *report, struct wait *wait)
{
	return wait->reason != WAIT_UNKNOWN || wait->waited_ns >= SHORTEST_UNKNOWN_WAIT;
}

static int64_t explain_blocked(const struct cause *cause, struct buffer *message)
{
	const struct wait *main = &cause->main;
	bool may_be_for_the_job = main->reason != WAIT_DISK && main->reason != WAIT_KERNEL &&
				  !wait_is_for_outsider(cause->report, main);

	/* The path should have crossed to that work, and the wait itself is nothing to mend. */
	if (may_be_for_the_job && cause_is_beside_work(cause))
		return 0;

	buffer_printf(message, "%s was blocked for %s", cause->who, cause->time);
	if (main->call != CALL_UNKNOWN)
		buffer_printf(message, " in `%s`", call_name(main->call));
	if (cause->what)
		buffer_printf(message, " on %s", cause->what);
	else if (awaited[main->reason])
		buffer_printf(message, " %s", awaited[main->reason]);
	/* Without a call, its pieces may be only the times between scans. */
	if (main->call != CALL_UNKNOWN || !main->is_scanned)
		cause_append_lengths(cause, "waits", message);
	buffer_append_string(message, ".");
	if (main->call == CALL_JOIN && cause->count >= FEWEST_JOINS &&
	    cause->each_ns < MILLISECOND) {
		buffer_append_string(message, " " THREAD_POOL_REMEDY);
		return UNKNOWN;
	}
	cause_append_context(cause, message);
	if (cause->count > 2 && cause->are_equal && !main->is_scanned &&
	    cause->each_ns >= SHORTEST_UNKNOWN_WAIT)
		buffer_append_string(message, " Equal lengths suggest a timer somewhere.");
	if (main->reason == WAIT_UNKNOWN)
		buffer_append_string(message, " What it waited for was not seen.");
	if (main->reason != WAIT_DISK && main->peer == NO_ID &&
	    !wait_is_remote(cause->report, main) && !(cause->report->job.sources & CAPTURE_BPF))
		buffer_append_string(message, " Recording as root would show what ended the wait.");
	return UNKNOWN;
}

/* A child that was not seen is `out_of_sight`. */
WAIT_FINDER(blocked, { FROM_PATH, ANY_REASON & ~(REASON(CHILD) | REASON(SPAWN) | REASON(TIMER)),
		       .knows = is_surely_a_wait, .explain = explain_blocked })

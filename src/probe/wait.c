/*
 * Reports waits for children. A child's own last report misses the cost of its
 * exit, and a killed child makes none, so the figures that count are those its parent reaps.
 */
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/calls/calls.h"

static atomic_uint reap_count;

void report_wait(enum wire_wait reason, int64_t length_ns)
{
	struct wire_message message;

	if (!channel_is_open())
		return;
	message_init(&message, WIRE_WAIT);
	message.wait.reason = reason;
	message.wait.length_ns = length_ns;
	message_send(&message, NULL, NULL);
}

static void wait_begin(int options)
{
	if (!(options & WNOHANG))
		report_wait(WIRE_WAIT_CHILD, -1);
}

static void wait_end_without_child(int options)
{
	if (!(options & WNOHANG))
		report_wait(WIRE_WAIT_OVER, -1);
}

static void report_reap(pid_t child, int status, struct wire_usage total, int64_t max_rss_bytes)
{
	struct wire_message message;

	atomic_fetch_add(&reap_count, 1);
	if (!channel_is_open())
		return;
	message_init(&message, WIRE_REAP);
	message.reap.child = child;
	message.reap.status = status;
	message.reap.total = total;
	message.reap.max_rss_bytes = max_rss_bytes;
	message_send(&message, NULL, NULL);
}

static bool has_ended(int status)
{
	return WIFEXITED(status) || WIFSIGNALED(status);
}

EXPORT pid_t wait4(pid_t which, int *status, int options, struct rusage *rusage)
{
	struct rusage own_rusage = { 0 };
	int own_status = 0;

	status = status ? status : &own_status;
	rusage = rusage ? rusage : &own_rusage;
	wait_begin(options);
	int64_t began_ns = options & WNOHANG ? timing_begin() : 0;
	pid_t child = NEXT(wait4)(which, status, options, rusage);

	/* Very many of these are a busy wait. */
	if (began_ns && !child)
		timing_end(&(struct timed_call){ CALL_CHILD, OUTCOME_FAILED,
						 .sending = SEND_ADDED_UP, .began_ns = began_ns });
	if (child > 0 && has_ended(*status))
		report_reap(child, *status, usage_from_rusage(rusage), rusage->ru_maxrss * 1024);
	else
		wait_end_without_child(options);
	return child;
}

EXPORT pid_t wait3(int *status, int options, struct rusage *rusage)
{
	return wait4(-1, status, options, rusage);
}

/* For calls that give no rusage, the child's is what the total for all children grew by. */
struct tally {
	struct wire_usage children;
	unsigned int reap_count;
};

static struct tally tally_begin(int options)
{
	struct tally tally = { { -1, -1, -1 }, atomic_load(&reap_count) };

	if (channel_is_open())
		tally.children = measure_rusage(RUSAGE_CHILDREN, NULL);
	wait_begin(options);
	return tally;
}

static void tally_end(struct tally before, pid_t child, int status)
{
	struct wire_usage total = { -1, -1, -1 };

	/* If another thread reaped a child meanwhile, the growth is not this child's alone. */
	if (channel_is_open() && before.children.cpu_ns >= 0 &&
	    atomic_load(&reap_count) == before.reap_count) {
		total = measure_rusage(RUSAGE_CHILDREN, NULL);
		total.cpu_ns -= before.children.cpu_ns;
		total.minor_faults -= before.children.minor_faults;
		total.major_faults -= before.children.major_faults;
	}
	report_reap(child, status, total, -1);
}

EXPORT pid_t waitpid(pid_t which, int *status, int options)
{
	int own_status = 0;

	/* That symbol came just after wait4() became a cancellation point, as waitpid() is. */
	if (&__libc_single_threaded && next_is_libc(NEXT_waitpid))
		return wait4(which, status, options, NULL);
	status = status ? status : &own_status;
	struct tally tally = tally_begin(options);
	pid_t child = NEXT(waitpid)(which, status, options);

	if (child > 0 && has_ended(*status))
		tally_end(tally, child, *status);
	else
		wait_end_without_child(options);
	return child;
}

EXPORT pid_t wait(int *status)
{
	return waitpid(-1, status, 0);
}

EXPORT int waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
	struct tally tally = tally_begin(options);
	int result = NEXT(waitid)(type, id, info, options);
	int how = !result && info && info->si_pid && !(options & WNOWAIT) ? info->si_code : 0;

	if (how == CLD_EXITED)
		tally_end(tally, info->si_pid, W_EXITCODE(info->si_status, 0));
	else if (how == CLD_KILLED || how == CLD_DUMPED)
		tally_end(tally, info->si_pid, W_EXITCODE(0, info->si_status));
	else
		wait_end_without_child(options);
	return result;
}

/* system() and pclose() reap through calls inside libc, and do not say whom. */
static int tally_end_unnamed(struct tally tally, int status)
{
	if (status == -1)
		wait_end_without_child(0);
	else
		tally_end(tally, -1, status);
	return status;
}

EXPORT int system(const char *command)
{
	prepare_for_shell();
	struct tally tally = tally_begin(0);
	int status = NEXT(system)(command);

	/* With no command the result is not a status, but whether there is a shell. */
	tally_end_unnamed(tally, command ? status : -1);
	return status;
}

EXPORT int pclose(FILE *stream)
{
	struct tally tally = tally_begin(0);

	return tally_end_unnamed(tally, NEXT(pclose)(stream));
}

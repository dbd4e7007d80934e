/* Times fork and vfork as their caller sees them. */
#include <errno.h>
#include <unistd.h>

#include "probe/probe.h"

/* The process whose faults before its first fork have been reported. */
static pid_t booted;

struct moment fork_begin(void)
{
	int64_t began_ns = measure_time();
	struct wire_message message;

	message_init(&message, WIRE_BOOTED);
	if (booted != message.pid) {
		struct wire_usage usage = measure_rusage(RUSAGE_SELF, NULL);

		booted = message.pid;
		message.booted.faults = usage.minor_faults + usage.major_faults;
		message.booted.is_first_fork = 1;
		message_send(&message, NULL, NULL);
	}
	return (struct moment){ began_ns, message.cpu_ns };
}

void fork_end(enum wire_call call, pid_t child, struct moment began,
	      enum wire_visibility visibility, char *const *argv)
{
	struct wire_message message;

	message_init(&message, WIRE_FORK);
	message.fork.call = call;
	message.fork.child = child;
	message.fork.began_ns = began.time_ns;
	message.fork.cpu_before_ns = began.cpu_ns;
	message.fork.visibility = visibility;
	message_send(&message, NULL, argv);
}

EXPORT pid_t fork(void)
{
	__typeof__(&fork) next = NEXT(fork);

	if (!channel_is_open())
		return next();
	struct moment began = fork_begin();
	pid_t child = next();

	if (child > 0)
		fork_end(WIRE_CALL_FORK, child, began, WIRE_VISIBLE, NULL);
	else if (!child)
		timing_forget();
	return child;
}

/*
 * This forks inside libc, and the parent ends there. So that the orphan is known as our child, it
 * reports in with a time from before the call.
 */
EXPORT int daemon(int keeps_directory, int keeps_descriptors)
{
	struct wire_message before, message;

	if (!channel_is_open())
		return NEXT(daemon)(keeps_directory, keeps_descriptors);
	message_init(&before, WIRE_WAIT);
	int result = NEXT(daemon)(keeps_directory, keeps_descriptors);

	message_init(&message, WIRE_WAIT);
	message.wait.reason = WIRE_WAIT_OVER;
	message.time_ns = before.time_ns;
	message.cpu_ns = 0;
	message.ppid = before.pid;
	if (message.pid != before.pid) {
		timing_forget();
		message_send(&message, NULL, NULL);
	}
	return result;
}

/*
 * vfork cannot be wrapped in C, since its child must not return from the function that called it.
 * The wrapper calls vfork_begin(), and either jumps to what that returns or makes the system call
 * itself and jumps to vfork_end().
 */
void *vfork_begin(struct moment *began);
pid_t vfork_end(long result, int64_t began_ns, int64_t cpu_before_ns);

__asm__(".text\n.globl wrapped_vfork\n.type wrapped_vfork, "
	"%function\nwrapped_vfork:\n" VFORK_WRAPPER ".size wrapped_vfork, . - wrapped_vfork\n");

void *vfork_begin(struct moment *began)
{
	/* Another wrapper, such as a sanitizer's, has work of its own to do around the call. */
	if (!next_is_libc(NEXT_vfork) || !channel_is_open())
		return next_definition(NEXT_vfork);
	*began = fork_begin();
	timing_set_paused(true);
	return NULL;
}

pid_t vfork_end(long result, int64_t began_ns, int64_t cpu_before_ns)
{
	timing_set_paused(!result);
	if (result < 0) {
		errno = (int)-result;
		return -1;
	}
	if (result > 0) {
		/* If the child entered a sandbox, it said so in memory that is also ours. */
		channel_set_muted(false);
		fork_end(WIRE_CALL_VFORK, (pid_t)result, (struct moment){ began_ns, cpu_before_ns },
			 WIRE_VISIBLE, NULL);
	}
	return (pid_t)result;
}

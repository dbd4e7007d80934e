/* Times fork and vfork as their caller sees them. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "probe/probe.h"

#define NULL_DEVICE 0x103 /* major 1, minor 3 */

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

static pid_t fork_and_report(void)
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

EXPORT pid_t fork(void)
{
	return fork_and_report();
}

/* As libc does, this refuses a /dev/null that is not the null device. */
static int discard_standard_streams(void)
{
	int fd = (int)syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDWR);
	struct stat status;

	if (fd < 0)
		return -1;
	if (syscall(SYS_fstat, fd, &status) || !S_ISCHR(status.st_mode) ||
	    status.st_rdev != NULL_DEVICE) {
		close(fd);
		errno = ENODEV;
		return -1;
	}
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (stream != fd)
			sys(dup3, fd, stream);
	if (fd > STDERR_FILENO)
		close(fd);
	return 0;
}

/*
 * libc's own forks where we cannot see, and the parent ends there, so a scan could find the orphan
 * before anyone had said whose it was. Here the parent reports the fork before it ends.
 */
EXPORT int daemon(int keeps_directory, int keeps_descriptors)
{
	if (!next_is_libc(NEXT_daemon) || !channel_is_open())
		return NEXT(daemon)(keeps_directory, keeps_descriptors);
	pid_t child = fork_and_report();

	if (child > 0)
		_exit(0);
	if (child < 0 || syscall(SYS_setsid) < 0)
		return -1;
	if (!keeps_directory)
		syscall(SYS_chdir, "/");
	return keeps_descriptors ? 0 : discard_standard_streams();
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

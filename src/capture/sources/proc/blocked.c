#include "capture/sources/proc/blocked.h"

#include <stdio.h>
#include <sys/syscall.h>

#include "base/bytes.h"
#include "capture/sources/proc/procfs.h"

/* Calls whose first argument is a descriptor are listed as waits on a pipe, and then checked. */
static const struct {
	long number;
	enum wait_reason reason;
} calls[] = {
	{ SYS_wait4, WAIT_CHILD },
	{ SYS_waitid, WAIT_CHILD },
	{ SYS_clone, WAIT_SPAWN },
	{ SYS_clone3, WAIT_SPAWN },
	{ SYS_nanosleep, WAIT_TIMER },
	{ SYS_clock_nanosleep, WAIT_TIMER },
	{ SYS_read, WAIT_PIPE_READ },
	{ SYS_readv, WAIT_PIPE_READ },
	{ SYS_write, WAIT_PIPE_WRITE },
	{ SYS_writev, WAIT_PIPE_WRITE },
	{ SYS_ppoll, WAIT_POLL },
	{ SYS_pselect6, WAIT_POLL },
	{ SYS_epoll_pwait, WAIT_POLL },
	{ SYS_futex, WAIT_LOCK },
	{ SYS_flock, WAIT_LOCK },
	{ SYS_fcntl, WAIT_LOCK },
	{ SYS_rt_sigsuspend, WAIT_SIGNAL },
	{ SYS_rt_sigtimedwait, WAIT_SIGNAL },
	{ SYS_accept, WAIT_SOCKET },
	{ SYS_accept4, WAIT_SOCKET },
	{ SYS_connect, WAIT_SOCKET },
	{ SYS_recvfrom, WAIT_SOCKET },
	{ SYS_recvmsg, WAIT_SOCKET },
	{ SYS_sendto, WAIT_SOCKET },
	{ SYS_sendmsg, WAIT_SOCKET },
	{ SYS_recvmmsg, WAIT_SOCKET },
	{ SYS_semop, WAIT_LOCK },
	{ SYS_semtimedop, WAIT_LOCK },
	{ SYS_fsync, WAIT_DISK },
	{ SYS_fdatasync, WAIT_DISK },
	{ SYS_sync, WAIT_DISK },
	{ SYS_syncfs, WAIT_DISK },
	{ SYS_pread64, WAIT_DISK },
	{ SYS_pwrite64, WAIT_DISK },
#ifdef SYS_poll /* newer architectures never had these */
	{ SYS_vfork, WAIT_SPAWN },
	{ SYS_poll, WAIT_POLL },
	{ SYS_select, WAIT_POLL },
	{ SYS_epoll_wait, WAIT_POLL },
	{ SYS_pause, WAIT_SIGNAL },
#endif
};

/* A poll or select with no descriptors is an old way to sleep. */
static bool polls_nothing(long number, const uint64_t *arguments)
{
#ifdef SYS_poll
	if (number == SYS_poll || number == SYS_select)
		number = number == SYS_poll ? SYS_ppoll : SYS_pselect6;
#endif
	return (number == SYS_ppoll && !arguments[1]) || (number == SYS_pselect6 && !arguments[0]);
}

enum wait_reason blocked_reason_of_call(long number, const uint64_t arguments[2])
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i].number == number)
			return polls_nothing(number, arguments) ? WAIT_TIMER : calls[i].reason;
	return WAIT_UNKNOWN;
}

/* By the link's text: following it could hang us on a dead network file system. */
static struct blocked inspect_descriptor(pid_t pid, int fd, enum wait_reason pipe_reason)
{
	char path[64], target[64] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%d", pid, fd);
	struct bytes link = { target,
			      (size_t)max64(readlink(path, target, sizeof(target) - 1), 0) };

	if (text_starts_with(link, "pipe:["))
		return (struct blocked){ pipe_reason, strtoll(target + sizeof("pipe:"), NULL, 10) };
	if (text_starts_with(link, "socket:["))
		return (struct blocked){ WAIT_SOCKET, UNKNOWN };
	if (text_starts_with(link, "/dev/pts/") || text_starts_with(link, "/dev/tty"))
		return (struct blocked){ WAIT_TERMINAL, UNKNOWN };
	return (struct blocked){ WAIT_UNKNOWN, UNKNOWN };
}

static struct blocked inspect_call(pid_t pid, pid_t tid)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct blocked blocked = { WAIT_UNKNOWN, UNKNOWN };
	uint64_t arguments[2];
	char *at;

	if (!procfs_read(pid, tid, "syscall", &text))
		return blocked;
	long number = strtol(text.data, &at, 10);

	if (at == text.data) /* "running" */
		return blocked;
	for (size_t i = 0; i < ARRAY_SIZE(arguments); i++)
		arguments[i] = strtoull(at, &at, 16);
	blocked.reason = blocked_reason_of_call(number, arguments);
	if (blocked.reason == WAIT_PIPE_READ || blocked.reason == WAIT_PIPE_WRITE)
		return inspect_descriptor(pid, (int)arguments[0], blocked.reason);
	return blocked;
}

struct blocked blocked_inspect(pid_t pid, pid_t tid, char state)
{
	/* One that its tracer holds is in no call that says what it will wait for. */
	if (state == 'R' || state == 'T' || state == 't')
		return (struct blocked){ state == 'T' ? WAIT_STOPPED : WAIT_UNKNOWN, UNKNOWN };
	struct blocked blocked = inspect_call(pid, tid);

	if (blocked.reason == WAIT_UNKNOWN && state == 'D')
		blocked.reason = WAIT_DISK;
	return blocked;
}

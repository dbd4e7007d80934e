#include "capture/sources/proc/syscalls.h"

#include <sys/syscall.h>

#include "base/bytes.h"

/* These have one number on every architecture, and older headers lack them. */
#define NUMBER_EPOLL_PWAIT2 441
#define NUMBER_FUTEX_WAITV 449

static const struct syscall_info calls[] = {
	{ SYS_wait4, CALL_CHILD, WAIT_CHILD },
	{ SYS_waitid, CALL_CHILD, WAIT_CHILD },
	{ SYS_clone, CALL_UNKNOWN, WAIT_SPAWN },
	{ SYS_clone3, CALL_UNKNOWN, WAIT_SPAWN },
	{ SYS_nanosleep, CALL_SLEEP, WAIT_TIMER, OPERAND_NONE, TIMEOUT_TIMESPEC, 0 },
	{ SYS_clock_nanosleep, CALL_SLEEP, WAIT_TIMER, OPERAND_NONE, TIMEOUT_OF_CLOCK_SLEEP, 2 },
	{ SYS_read, CALL_READ, WAIT_PIPE_READ, OPERAND_FD },
	{ SYS_readv, CALL_READ, WAIT_PIPE_READ, OPERAND_FD },
	{ SYS_preadv2, CALL_READ, WAIT_PIPE_READ, OPERAND_FD },
	{ SYS_write, CALL_WRITE, WAIT_PIPE_WRITE, OPERAND_FD },
	{ SYS_writev, CALL_WRITE, WAIT_PIPE_WRITE, OPERAND_FD },
	{ SYS_pwritev2, CALL_WRITE, WAIT_PIPE_WRITE, OPERAND_FD },
	{ SYS_sendfile, CALL_WRITE, WAIT_PIPE_WRITE, OPERAND_FD },
	{ SYS_ppoll, CALL_POLL, WAIT_POLL, OPERAND_POLLFDS, TIMEOUT_TIMESPEC, 2 },
	{ SYS_pselect6, CALL_SELECT, WAIT_POLL, OPERAND_FD_SETS, TIMEOUT_TIMESPEC, 4 },
	{ SYS_epoll_pwait, CALL_EPOLL, WAIT_POLL, OPERAND_EPOLL, TIMEOUT_MILLISECONDS, 3 },
	{ NUMBER_EPOLL_PWAIT2, CALL_EPOLL, WAIT_POLL, OPERAND_EPOLL, TIMEOUT_TIMESPEC, 3 },
	{ SYS_io_uring_enter, CALL_POLL, WAIT_POLL, OPERAND_NONE, TIMEOUT_OF_IO_URING, 4 },
	{ SYS_futex, CALL_FUTEX, WAIT_LOCK, OPERAND_FUTEX, TIMEOUT_OF_FUTEX, 3 },
	{ NUMBER_FUTEX_WAITV, CALL_FUTEX, WAIT_LOCK, OPERAND_NONE, TIMEOUT_OF_FUTEX_VECTOR, 3 },
	{ SYS_flock, CALL_FLOCK, WAIT_LOCK, OPERAND_FD },
	{ SYS_fcntl, CALL_FCNTL, WAIT_LOCK, OPERAND_FD },
	{ SYS_semop, CALL_SEMAPHORE, WAIT_LOCK },
	{ SYS_semtimedop, CALL_SEMAPHORE, WAIT_LOCK, OPERAND_NONE, TIMEOUT_TIMESPEC, 3 },
	{ SYS_rt_sigsuspend, CALL_SIGNAL, WAIT_SIGNAL },
	{ SYS_rt_sigtimedwait, CALL_SIGNAL, WAIT_SIGNAL, OPERAND_NONE, TIMEOUT_TIMESPEC, 2 },
	{ SYS_accept, CALL_ACCEPT, WAIT_SOCKET, OPERAND_FD },
	{ SYS_accept4, CALL_ACCEPT, WAIT_SOCKET, OPERAND_FD },
	{ SYS_connect, CALL_CONNECT, WAIT_SOCKET, OPERAND_FD },
	{ SYS_recvfrom, CALL_READ, WAIT_SOCKET, OPERAND_FD },
	{ SYS_recvmsg, CALL_READ, WAIT_SOCKET, OPERAND_FD },
	{ SYS_recvmmsg, CALL_READ, WAIT_SOCKET, OPERAND_FD },
	{ SYS_sendto, CALL_WRITE, WAIT_SOCKET, OPERAND_FD },
	{ SYS_sendmsg, CALL_WRITE, WAIT_SOCKET, OPERAND_FD },
	{ SYS_sendmmsg, CALL_WRITE, WAIT_SOCKET, OPERAND_FD },
	{ SYS_fsync, CALL_SYNC, WAIT_DISK, OPERAND_FD },
	{ SYS_fdatasync, CALL_SYNC, WAIT_DISK, OPERAND_FD },
	{ SYS_sync_file_range, CALL_SYNC, WAIT_DISK, OPERAND_FD },
	{ SYS_syncfs, CALL_SYNC, WAIT_DISK, OPERAND_FD },
	{ SYS_sync, CALL_SYNC, WAIT_DISK },
	{ SYS_msync, CALL_SYNC, WAIT_DISK },
	{ SYS_pread64, CALL_READ, WAIT_DISK, OPERAND_FD },
	{ SYS_preadv, CALL_READ, WAIT_DISK, OPERAND_FD },
	{ SYS_copy_file_range, CALL_READ, WAIT_DISK, OPERAND_FD },
	{ SYS_pwrite64, CALL_WRITE, WAIT_DISK, OPERAND_FD },
	{ SYS_pwritev, CALL_WRITE, WAIT_DISK, OPERAND_FD },
	/* Only the thread's state can tell why one of these sleeps. */
	{ SYS_getdents64, CALL_READDIR, WAIT_UNKNOWN, OPERAND_FD },
	{ SYS_openat, CALL_OPEN, WAIT_UNKNOWN, OPERAND_PATH_AT },
	{ SYS_openat2, CALL_OPEN, WAIT_UNKNOWN, OPERAND_PATH_AT },
	{ SYS_newfstatat, CALL_STAT, WAIT_UNKNOWN, OPERAND_PATH_AT },
	{ SYS_statx, CALL_STAT, WAIT_UNKNOWN, OPERAND_PATH_AT },
	{ SYS_unlinkat, CALL_UNLINK, WAIT_UNKNOWN, OPERAND_PATH_AT },
	{ SYS_renameat, CALL_RENAME, WAIT_UNKNOWN, OPERAND_PATH_AT },
	{ SYS_renameat2, CALL_RENAME, WAIT_UNKNOWN, OPERAND_PATH_AT },
	{ SYS_mkdirat, CALL_MKDIR, WAIT_UNKNOWN, OPERAND_PATH_AT },
#ifdef SYS_poll /* newer architectures never had these */
	{ SYS_vfork, CALL_UNKNOWN, WAIT_SPAWN },
	{ SYS_poll, CALL_POLL, WAIT_POLL, OPERAND_POLLFDS, TIMEOUT_MILLISECONDS, 2 },
	{ SYS_select, CALL_SELECT, WAIT_POLL, OPERAND_FD_SETS, TIMEOUT_TIMEVAL, 4 },
	{ SYS_epoll_wait, CALL_EPOLL, WAIT_POLL, OPERAND_EPOLL, TIMEOUT_MILLISECONDS, 3 },
	{ SYS_pause, CALL_SIGNAL, WAIT_SIGNAL },
	{ SYS_open, CALL_OPEN, WAIT_UNKNOWN, OPERAND_PATH },
	{ SYS_stat, CALL_STAT, WAIT_UNKNOWN, OPERAND_PATH },
	{ SYS_lstat, CALL_STAT, WAIT_UNKNOWN, OPERAND_PATH },
	{ SYS_unlink, CALL_UNLINK, WAIT_UNKNOWN, OPERAND_PATH },
	{ SYS_rename, CALL_RENAME, WAIT_UNKNOWN, OPERAND_PATH },
	{ SYS_mkdir, CALL_MKDIR, WAIT_UNKNOWN, OPERAND_PATH },
#endif
};

/* A poll or select with no descriptors is an old way to sleep. */
static struct syscall_info refine(struct syscall_info info, const uint64_t arguments[2])
{
	if ((info.operand == OPERAND_POLLFDS && !arguments[1]) ||
	    (info.operand == OPERAND_FD_SETS && !arguments[0])) {
		info.call = CALL_SLEEP;
		info.reason = WAIT_TIMER;
		info.operand = OPERAND_NONE;
	}
	return info;
}

struct syscall_info syscall_info_of(long number, const uint64_t arguments[2])
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i].number == number)
			return refine(calls[i], arguments);
	return (struct syscall_info){ number };
}

/* The registers still hold the first call's arguments, but the kernel keeps the time that is left.
 */
struct syscall_info syscall_info_of_restart(struct bytes wchan, const uint64_t arguments[2])
{
	/* Only these three restart so. The functions of a sleep are the scheduler's, which wchan
	 * skips. */
	long number = text_contains(wchan, "poll")    ? SYS_ppoll
		      : text_contains(wchan, "futex") ? SYS_futex
						      : SYS_nanosleep;
	bool is_named = wchan.size && !text_equals(wchan, "0");
	struct syscall_info info =
		syscall_info_of(is_named ? number : SYS_restart_syscall, arguments);

	info.timeout = TIMEOUT_NONE;
	return info;
}

static bool take_hex(struct bytes *text, uint64_t *value)
{
	struct bytes word = text_take_word(text);

	return text_starts_with(word, "0x") && text_to_hex(text_after(word, 2), value);
}

bool syscall_line_parse(struct bytes text, struct syscall_line *line)
{
	struct bytes number = text_take_word(&text);

	*line = (struct syscall_line){ text_to_number(number) };
	if (line->number < 0 && !text_starts_with(number, "-"))
		return false;
	for (int i = 0; i < SYSCALL_ARGUMENTS && line->number >= 0; i++)
		if (!take_hex(&text, &line->arguments[i]))
			return false;
	return take_hex(&text, &line->sp) && take_hex(&text, &line->pc);
}

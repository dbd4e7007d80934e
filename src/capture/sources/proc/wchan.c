#include "capture/sources/proc/wchan.h"

#include <fcntl.h>
#include <poll.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "capture/machine/fields.h"
#include "capture/sources/peers/file_locks.h"

#define MOST_DESCRIPTORS 256

/* Names vary with the version and with what was inlined, so the first part that fits counts. */
static const struct {
	const char *part;
	enum call call;
	enum wait_reason reason;
} functions[] = {
	{ "futex", CALL_FUTEX, WAIT_LOCK },
	{ "do_wait", CALL_CHILD, WAIT_CHILD },
	{ "nanosleep", CALL_SLEEP, WAIT_TIMER },
	{ "pipe_read", CALL_READ, WAIT_PIPE_READ },
	{ "pipe_write", CALL_WRITE, WAIT_PIPE_WRITE },
	{ "wait_for_partner", CALL_OPEN, WAIT_PIPE_READ },
	{ "lock_inode_wait", CALL_FLOCK, WAIT_LOCK },
	{ "fcntl_setlk", CALL_FCNTL, WAIT_LOCK },
	{ "lock_file_wait", CALL_FCNTL, WAIT_LOCK },
	{ "select", CALL_SELECT, WAIT_POLL },
	{ "ep_poll", CALL_EPOLL, WAIT_POLL },
	{ "epoll", CALL_EPOLL, WAIT_POLL },
	{ "poll", CALL_POLL, WAIT_POLL },
	{ "sigsuspend", CALL_SIGNAL, WAIT_SIGNAL },
	{ "sigtimedwait", CALL_SIGNAL, WAIT_SIGNAL },
	{ "pause", CALL_SIGNAL, WAIT_SIGNAL },
	{ "accept", CALL_ACCEPT, WAIT_SOCKET },
	{ "unix_stream", CALL_READ, WAIT_SOCKET },
	{ "sk_wait_data", CALL_READ, WAIT_SOCKET },
	{ "wait_for_more_packets", CALL_READ, WAIT_SOCKET },
	/* Both TCP and terminals sleep here. */
	{ "wait_woken", CALL_UNKNOWN, WAIT_POLL },
};

/* The inode of the lock that a process is listed as waiting for, or UNKNOWN. */
static int64_t wanted_inode(pid_t pid)
{
	AUTO(buffer_deinit) struct buffer locks = { 0 };
	struct file_lock lock;

	file_read_at(AT_FDCWD, "/proc/locks", &locks);
	for (struct bytes rest = buffer_bytes(&locks); file_lock_take(&rest, &lock);)
		if (lock.is_wanted && lock.pid == pid)
			return lock.inode;
	return UNKNOWN;
}

static int64_t find_locked_file(pid_t pid)
{
	AUTO(fd_table_deinit) struct fd_table table = { 0 };
	AUTO(buffer_deinit) struct buffer info = { 0 };
	int64_t inode = wanted_inode(pid);

	if (!is_known(inode))
		return UNKNOWN;
	fd_table_init(&table, NULL, pid);
	for (int count = 0; count < MOST_DESCRIPTORS && fd_table_next(&table); count++)
		if (text_starts_with(table.link, "/") && fdinfo_read(pid, table.fd, &info) &&
		    fields_number(buffer_bytes(&info), "ino") == inode)
			return table.fd;
	return UNKNOWN;
}

/* UNKNOWN if it has several open in that direction. */
static int64_t find_only_pipe(pid_t pid, bool writes)
{
	AUTO(fd_table_deinit) struct fd_table table = { 0 };
	int64_t fd = UNKNOWN, inode = UNKNOWN;

	fd_table_init(&table, NULL, pid);
	for (int count = 0; fd_table_next(&table); count++) {
		int64_t other = fd_link_inode(table.link, "pipe:[");

		if (count == MOST_DESCRIPTORS)
			return UNKNOWN;
		if (!is_known(other) || other == inode || !fd_is_open_for(pid, table.fd, writes))
			continue;
		if (is_known(fd))
			return UNKNOWN;
		fd = table.fd;
		inode = other;
	}
	return fd;
}

void wchan_inspect(struct fd_inspector *inspector, pid_t pid, struct bytes wchan,
		   struct blocked *blocked, struct buffer *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(functions) && blocked->reason == WAIT_UNKNOWN; i++) {
		if (text_contains(wchan, functions[i].part)) {
			blocked->call = functions[i].call;
			blocked->reason = functions[i].reason;
		}
	}
	bool writes = blocked->reason == WAIT_PIPE_WRITE;
	bool is_lock = blocked->call == CALL_FLOCK || blocked->call == CALL_FCNTL;

	if ((!is_lock && !text_contains(wchan, "pipe_")) || text_contains(wchan, "fifo_") ||
	    budget_left_ns(&inspector->budget) <= 0)
		return;
	BUDGET_CHARGE(&inspector->budget);
	int64_t fd = is_lock ? find_locked_file(pid) : find_only_pipe(pid, writes);

	if (is_known(fd))
		blocked->object = fd_inspect(inspector, pid,
					     (struct watch){ fd, writes ? POLLOUT : POLLIN }, name);
}

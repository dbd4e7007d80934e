#include "capture/sources/fds/inspector.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/bytes.h"
#include "base/clock.h"
#include "base/system/seccomp.h"
#include "capture/machine/fields.h"
#include "capture/sources/fds/job_slots.h"
#include "capture/sources/fds/unix_sockets.h"
#include "capture/tracker/objects.h"

/* A table of sockets is good enough for all the threads of one scan. */
#define TABLE_LIFETIME (10 * MILLISECOND)

struct kind_by_prefix {
	const char *prefix;
	enum object_kind kind;
};

/* The first that fits counts. A pty's master end waits for a program, and not for a person. */
static const struct kind_by_prefix links[] = {
	{ "pipe:", OBJECT_PIPE },
	{ "anon_inode:[eventfd]", OBJECT_EVENTFD },
	{ "anon_inode:[timerfd]", OBJECT_TIMERFD },
	{ "anon_inode:[pidfd]", OBJECT_PIDFD },
	{ "pidfd:", OBJECT_PIDFD },
	{ "/dev/ptmx", OBJECT_DEVICE },
	{ "/dev/pts/ptmx", OBJECT_DEVICE },
	{ "/dev/pts/", OBJECT_TERMINAL },
	{ "/dev/tty", OBJECT_TERMINAL },
	{ "/dev/console", OBJECT_TERMINAL },
	{ "/", OBJECT_FILE },
	{ "", OBJECT_UNKNOWN },
};

static const struct kind_by_prefix protocols[] = {
	{ "UNIX", OBJECT_UNIX }, { "TCP", OBJECT_TCP },	 { "MPTCP", OBJECT_TCP },
	{ "UDP", OBJECT_UDP },	 { "", OBJECT_UNKNOWN },
};

static enum object_kind kind_of(struct bytes text, const struct kind_by_prefix *row)
{
	while (*row->prefix && !text_starts_with(text, row->prefix))
		row++;
	return row->kind;
}

void fd_inspector_init(struct fd_inspector *inspector, const struct user *user)
{
	*inspector = (struct fd_inspector){ user, .tcp = { IPPROTO_TCP }, .udp = { IPPROTO_UDP } };
}

void fd_inspector_deinit(struct fd_inspector *inspector)
{
	mounts_deinit(&inspector->mounts);
	inet_sockets_deinit(&inspector->tcp);
	inet_sockets_deinit(&inspector->udp);
	map_deinit(&inspector->job_slots);
}

static struct inet_sockets *table_of(struct fd_inspector *inspector, int kind)
{
	return kind == OBJECT_TCP ? &inspector->tcp : &inspector->udp;
}

static bool refresh(struct fd_inspector *inspector, struct inet_sockets *table, pid_t pid)
{
	if (clock_ns(CLOCK_MONOTONIC) < table->read_ns + TABLE_LIFETIME ||
	    budget_left_ns(&inspector->budget) <= 0)
		return false;
	BUDGET_CHARGE(&inspector->budget);

	inet_sockets_read(table, pid);
	return true;
}

static bool describe_socket(struct fd_inspector *inspector, pid_t pid, struct object_ref ref,
			    struct connection *connection, struct buffer *name)
{
	struct inet_sockets *table = table_of(inspector, ref.kind);

	if (ref.kind == OBJECT_UNIX)
		return unix_sockets_describe(ref.inode, connection, name);
	return inet_sockets_describe(table, ref.inode, connection, name) ||
	       (refresh(inspector, table, pid) &&
		inet_sockets_describe(table, ref.inode, connection, name));
}

struct connection fd_inspect_connection(struct fd_inspector *inspector, pid_t pid,
					struct object_ref ref, struct bytes name)
{
	AUTO(buffer_deinit) struct buffer unused = { 0 };
	struct inet_sockets *table = table_of(inspector, ref.kind);
	struct connection connection = { 0 };
	bool is_open = describe_socket(inspector, pid, ref, &connection, &unused);

	if (ref.kind == OBJECT_UNIX) {
		if (!connection.peer_inode && !connection.listener_inode &&
		    !connection.is_listening)
			return unix_sockets_find_listener(name);
		return connection;
	}
	/* The server may have accepted it since the table was read. */
	if (is_open && !connection.peer_inode && connection.listener_inode &&
	    ref.kind == OBJECT_TCP && refresh(inspector, table, pid))
		is_open = inet_sockets_describe(table, ref.inode, &connection, &unused);
	return is_open ? connection : inet_sockets_find_listener(table, name);
}

static void add_status(struct object_ref *ref, const char *path)
{
	struct stat status;

	if (stat(path, &status))
		return;
	ref->device = (int64_t)status.st_dev;
	ref->inode = (int64_t)status.st_ino;
	if (ref->kind != OBJECT_FILE)
		return;
	if (S_ISREG(status.st_mode))
		ref->size_bytes = status.st_size;
	else if (S_ISFIFO(status.st_mode))
		ref->kind = OBJECT_FIFO;
	else
		ref->kind = S_ISDIR(status.st_mode) ? OBJECT_FOLDER : OBJECT_DEVICE;
}

/* This follows the link only to what the kernel can describe without asking a server. */
static struct object_ref identify(struct fd_inspector *inspector, pid_t pid, int64_t fd,
				  struct bytes link)
{
	AUTO(buffer_deinit) struct buffer info = { 0 };
	struct object_ref ref = NO_DESCRIPTOR.ref;
	char path[64], protocol[32] = "";

	snprintf(path, sizeof(path), "/proc/%d/fd/%" PRId64, pid, fd);
	ref.kind = kind_of(link, links);
	ref.inode = fd_link_inode(link, ref.kind == OBJECT_PIPE ? "pipe:" : "socket:");
	if (text_starts_with(link, "socket:") &&
	    seccomp_guard(SYS_getxattr, getxattr(path, "system.sockprotoname", protocol,
						 sizeof(protocol) - 1)) > 0) {
		ref.kind = kind_of(bytes_of(protocol), protocols);
	} else if (ref.kind == OBJECT_PIDFD) {
		add_status(&ref, path);
	} else if (ref.kind == OBJECT_FILE && fdinfo_read(pid, fd, &info)) {
		ref.inode = fields_number(buffer_bytes(&info), "ino");
		if (mounts_is_local(&inspector->mounts, pid,
				    fields_number(buffer_bytes(&info), "mnt_id")))
			add_status(&ref, path);
	}
	return ref;
}

struct descriptor fd_inspect(struct fd_inspector *inspector, pid_t pid, struct watch watch,
			     struct buffer *name)
{
	char storage[PATH_MAX];
	struct bytes link = fd_link(pid, watch.fd, storage);
	struct descriptor found = { watch.fd, identify(inspector, pid, watch.fd, link) };
	int kind = found.ref.kind;
	bool is_socket = object_is_socket(kind);

	name->size = 0;
	if (is_socket)
		describe_socket(inspector, pid, found.ref, &found.connection, name);
	else if (text_starts_with(link, "/"))
		buffer_append(name, link.data, text_without_suffix(link, " (deleted)").size);
	/* An event loop may ask for both on every descriptor, and then waits for input. */
	found.ref.writes = (is_socket || kind == OBJECT_PIPE || kind == OBJECT_FIFO) &&
			   (watch.events & (POLLIN | POLLOUT)) == POLLOUT;
	return found;
}

/* A loop's own pipe or socket pair, by which it wakes itself. The ends are made side by side. */
static bool is_self_pipe(pid_t pid, const struct descriptor *found)
{
	bool is_pipe = found->ref.kind == OBJECT_PIPE;
	char link[PATH_MAX];

	for (int64_t fd = max64(found->fd - 1, 0); fd <= found->fd + 1; fd++) {
		if (fd != found->fd &&
		    fd_link_inode(fd_link(pid, fd, link), is_pipe ? "pipe:" : "socket:") ==
			    (is_pipe ? found->ref.inode : found->connection.peer_inode) &&
		    fd_is_open_for(pid, fd, !found->ref.writes))
			return true;
	}
	return false;
}

static bool is_pipe_or_pair(const struct descriptor *found, struct bytes name)
{
	return (found->ref.kind == OBJECT_PIPE || found->ref.kind == OBJECT_UNIX) && !name.size;
}

enum rank {
	RANK_NONE,
	RANK_IDLE, /* it says only that there was nothing to do */
	RANK_TELLING,
};

static enum rank rank_of(struct fd_inspector *inspector, pid_t pid, const struct descriptor *found,
			 struct bytes name)
{
	int kind = found->ref.kind;

	if (kind == OBJECT_UNKNOWN || kind == OBJECT_EVENTFD)
		return RANK_NONE;
	if (kind == OBJECT_TIMERFD || found->connection.is_listening)
		return RANK_IDLE;
	if (is_pipe_or_pair(found, name) && is_self_pipe(pid, found) &&
	    !job_slots_recognise(&inspector->job_slots, pid, found->ref, name))
		return RANK_NONE;
	return RANK_TELLING;
}

struct descriptor fd_inspect_set(struct fd_inspector *inspector, pid_t pid,
				 const struct watch *watches, size_t count, struct buffer *name,
				 struct candidates *candidates)
{
	AUTO(buffer_deinit) struct buffer other = { 0 };
	struct descriptor best = NO_DESCRIPTOR;
	enum rank best_rank = RANK_NONE;
	struct candidates telling = { 0 };
	bool are_all_candidates = true;

	name->size = 0;
	for (size_t i = 0; i < count; i++) {
		struct descriptor found = fd_inspect(inspector, pid, watches[i], &other);
		enum rank rank = rank_of(inspector, pid, &found, buffer_bytes(&other));

		if (rank == RANK_NONE || rank < best_rank)
			continue;
		name->size = 0;
		if (rank == RANK_TELLING) {
			are_all_candidates &= is_pipe_or_pair(&found, buffer_bytes(&other)) &&
					      telling.count < MOST_CANDIDATES;
			if (telling.count && !are_all_candidates)
				return NO_DESCRIPTOR;
			telling.items[telling.count++] = found;
		}
		best = rank > best_rank ? found : NO_DESCRIPTOR;
		if (rank > best_rank)
			buffer_append(name, other.data, other.size);
		best_rank = rank;
	}
	if (telling.count > 1)
		*candidates = telling;
	return best;
}

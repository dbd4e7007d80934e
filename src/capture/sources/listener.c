#include "capture/sources/listener.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/epoll.h>

#include "base/io/file.h"
#include "base/system/seccomp.h"
#include "base/units.h"
#include "capture/sources/spans/line.h"
#include "probe/wire.h"

#define MAX_CONNECTIONS 256
/* Any local user can connect, so one drain does a bounded amount of work. */
#define ACCEPTS_PER_DRAIN 4096
#define BYTES_PER_DRAIN (8 * MIB)
#define READ_SIZE 16384

struct connection {
	int fd;
	int passed_fd; /* the last that came with its data, until a handler takes it; or -1 */
	struct sender sender;
	struct buffer unread;
	bool is_skipping; /* the rest of a line that is too long */
	bool is_doubtful; /* another user's, from a process that ended before it could be traced */
};

struct listener {
	enum protocol protocol;
	int fd;
	int epoll_fd;
	const struct descendants *descendants;
	VECTOR(struct connection) connections;
	pid_list ancestors;
	struct map known_descendants;
	struct buffer message;
	int64_t malformed;
	int64_t refused;
	int64_t backlog;	   /* connections that the kernel lets wait */
	int64_t accepted_in_a_row; /* since none was last waiting */

	int64_t byte_budget;
	listener_handler *handler;
	void *context;
	struct connection *served;
};

socklen_t listener_address(enum protocol protocol, pid_t recorder, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	int length =
		snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, "%s%" PRIu64 "/%d",
			 protocol == PROTOCOL_WIRE ? WIRE_SOCKET_PREFIX : SPAN_SOCKET_PREFIX,
			 procfs_pid_namespace(), recorder);

	return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

/* Edge-triggered, so that what a drain leaves over waits for the next instead of spinning us. */
static void watch(const struct listener *listener, int fd)
{
	epoll_ctl(listener->epoll_fd, EPOLL_CTL_ADD, fd,
		  &(struct epoll_event){ .events = EPOLLIN | EPOLLET });
}

struct error *listener_create(enum protocol protocol, const struct descendants *descendants,
			      int epoll_fd, struct listener **result)
{
	struct listener *listener = xcalloc(1, sizeof(*listener));
	struct sockaddr_un address;
	socklen_t length = listener_address(protocol, descendants->recorder, &address);

	listener->protocol = protocol;
	listener->descendants = descendants;
	listener->epoll_fd = epoll_fd;
	listener->fd = (int)seccomp_guard(
		SYS_socket, socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
	if (listener->fd < 0 || bind(listener->fd, (struct sockaddr *)&address, length) ||
	    listen(listener->fd, SOMAXCONN)) {
		struct error *error =
			error_from_errno(errno, "cannot listen on @%s", address.sun_path + 1);

		listener_destroy(listener);
		return error;
	}
	listener->backlog =
		min64(file_read_number("/proc/sys/net/core/somaxconn", SOMAXCONN), SOMAXCONN);
	watch(listener, listener->fd);
	*result = listener;
	return NULL;
}

static void hang_up(struct connection *connection)
{
	close(connection->fd);
	close_at(&connection->passed_fd);
	buffer_deinit(&connection->unread);
}

void listener_destroy(struct listener *listener)
{
	if (!listener)
		return;
	vector_for_each(connection, &listener->connections)
		hang_up(connection);
	vector_deinit(&listener->connections);
	vector_deinit(&listener->ancestors);
	map_deinit(&listener->known_descendants);
	buffer_deinit(&listener->message);
	close_at(&listener->fd);
	free(listener);
}

/* False if the stream cannot be followed any further. */
static bool deliver_whole_messages(struct listener *listener, struct connection *connection)
{
	struct buffer *unread = &connection->unread;
	struct wire_message header;
	size_t at = 0;

	for (; unread->size - at >= sizeof(header); at += header.size) {
		memcpy(&header, unread->data + at, sizeof(header));
		if (header.size < sizeof(header) || header.size > WIRE_SOCKET_MESSAGE_LIMIT)
			return false;
		if (header.size > unread->size - at)
			break;
		listener->message.size = 0;
		buffer_append(&listener->message, unread->data + at, header.size);
		listener->handler(listener->context, connection->sender, listener->message.data,
				  header.size);
	}
	buffer_consume(unread, at);
	return true;
}

static void deliver_whole_lines(struct listener *listener, struct connection *connection)
{
	struct buffer *unread = &connection->unread;
	size_t at = 0;

	for (char *end; (end = memchr(unread->data + at, '\n', unread->size - at));) {
		char *line = unread->data + at;
		size_t size = (size_t)(end - line);

		if (!connection->is_skipping && size > SPAN_LINE_LIMIT)
			listener->malformed++;
		else if (!connection->is_skipping)
			listener->handler(listener->context, connection->sender, line, size);
		connection->is_skipping = false;
		at += size + 1;
	}
	if (!connection->is_skipping && unread->size - at > SPAN_LINE_LIMIT) {
		listener->malformed++;
		connection->is_skipping = true;
	}
	buffer_consume(unread, connection->is_skipping ? unread->size : at);
}

/* As read(). The kernel closes all descriptors but the first, for which alone there is room. */
static ssize_t receive(struct connection *connection, char *room)
{
	union {
		struct cmsghdr header;
		char space[CMSG_SPACE(sizeof(int))];
	} control;
	struct msghdr message = { .msg_iov = &(struct iovec){ room, READ_SIZE },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t size = recvmsg(connection->fd, &message, MSG_CMSG_CLOEXEC);

	if (size > 0 && message.msg_controllen >= CMSG_LEN(sizeof(int)) &&
	    control.header.cmsg_type == SCM_RIGHTS) {
		close_at(&connection->passed_fd);
		memcpy(&connection->passed_fd, CMSG_DATA(&control.header), sizeof(int));
	}
	return size;
}

int listener_take_descriptor(struct listener *listener)
{
	int fd = listener->served->passed_fd;

	listener->served->passed_fd = -1;
	return fd;
}

/* Reads what has arrived. False if the connection is over, and has been hung up. */
static bool serve(struct listener *listener, struct connection *connection)
{
	struct buffer *unread = &connection->unread;

	listener->served = connection;
	while (listener->byte_budget > 0) {
		ssize_t size = receive(connection, buffer_reserve(unread, READ_SIZE));

		if (size < 0 && errno == EAGAIN)
			break;
		unread->size += (size_t)max64(size, 0);
		listener->byte_budget -= size;
		if (size > 0 && listener->protocol == PROTOCOL_SPANS) {
			deliver_whole_lines(listener, connection);
		} else if (size <= 0 || !deliver_whole_messages(listener, connection)) {
			listener->malformed += unread->size > 0;
			hang_up(connection);
			return false;
		}
	}
	return true;
}

static bool identify(struct listener *listener, struct connection *connection)
{
	struct sender *sender = &connection->sender;
	struct ucred peer;
	socklen_t size = sizeof(peer);

	if (getsockopt(connection->fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) || !peer.pid)
		return false;
	pid_list *ancestors = &listener->ancestors;
	enum ancestry ancestry = descendants_check_cached(
		listener->descendants, &listener->known_descendants, peer.pid, ancestors);

	*sender = (struct sender){ .pid = peer.pid };
	if (ancestry == ANCESTRY_DESCENDANT)
		sender->ppid = ancestors->count > 1 ? ancestors->items[1]
						    : listener->descendants->recorder;
	connection->is_doubtful = ancestry == ANCESTRY_VANISHED && peer.uid != geteuid();
	return ancestry != ANCESTRY_OUTSIDER;
}

/* accept() builds a socket before it looks, which costs several times as much as this. */
static bool has_pending_connection(const struct listener *listener)
{
	return poll(&(struct pollfd){ .fd = listener->fd, .events = POLLIN }, 1, 0) != 0;
}

static bool accept_one(struct listener *listener)
{
	struct connection connection = {
		.fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC),
		.passed_fd = -1,
	};

	if (connection.fd < 0)
		return false;
	/* One that was turned away may never send again, and so could not tell us. */
	if (++listener->accepted_in_a_row == listener->backlog &&
	    listener->protocol == PROTOCOL_SPANS)
		listener->malformed++;
	bool is_descendant = identify(listener, &connection);

	if (is_descendant && !serve(listener, &connection))
		return true;
	/* Anyone could connect, fork and exit, and so hold every place until the job ends. */
	if (!is_descendant || connection.is_doubtful) {
		listener->refused++;
		hang_up(&connection);
		return true;
	}
	watch(listener, connection.fd);
	vector_push(&listener->connections, connection);
	return true;
}

bool listener_drain(struct listener *listener, listener_handler *handler, void *context)
{
	size_t kept = 0;

	listener->handler = handler;
	listener->context = context;
	listener->byte_budget = BYTES_PER_DRAIN;
	vector_for_each(connection, &listener->connections)
		if (serve(listener, connection))
			listener->connections.items[kept++] = *connection;
	listener->connections.count = kept;

	for (int i = 0; has_pending_connection(listener); i++)
		if (i == ACCEPTS_PER_DRAIN || listener->byte_budget <= 0 ||
		    listener->connections.count == MAX_CONNECTIONS || !accept_one(listener))
			return false;
	listener->accepted_in_a_row = 0;
	return listener->byte_budget > 0;
}

int64_t listener_malformed(const struct listener *listener)
{
	return listener ? listener->malformed : 0;
}

int64_t listener_refused(const struct listener *listener)
{
	return listener ? listener->refused : 0;
}

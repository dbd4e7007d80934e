#include "capture/sources/fds/unix_sockets.h"

#include <linux/unix_diag.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include "base/bytes.h"
#include "base/cursor.h"
#include "capture/sources/fds/sock_diag.h"
#include "capture/sources/fds/socket_name.h"

bool unix_socket_take(struct bytes *replies, struct unix_socket *socket)
{
	struct bytes payload, value;

	if (!sock_diag_take_reply(replies, &payload) || payload.size < sizeof(struct unix_diag_msg))
		return false;
	struct cursor head = cursor_over(payload);
	struct bytes attributes = text_after(payload, sizeof(struct unix_diag_msg));

	cursor_bytes(&head, offsetof(struct unix_diag_msg, udiag_state));
	*socket = (struct unix_socket){ .is_listening = cursor_le(&head, 1) == TCP_LISTEN };
	cursor_bytes(&head, 1);
	socket->inode = (int64_t)cursor_le(&head, 4);
	for (uint64_t type; sock_diag_take_attribute(&attributes, &type, &value);) {
		struct cursor number = cursor_over(value);

		if (type == UNIX_DIAG_NAME)
			socket->address = value;
		else if (type == UNIX_DIAG_PEER)
			socket->peer_inode = (int64_t)cursor_le(&number, 4);
		else if (type == UNIX_DIAG_ICONS)
			socket->pending = value;
	}
	return true;
}

/* About one socket, or about all that listen if `inode` is 0. */
static struct bytes ask(int64_t inode, struct buffer *replies)
{
	struct unix_diag_req request = {
		.sdiag_family = AF_UNIX,
		.udiag_states = 1 << TCP_LISTEN,
		.udiag_ino = (uint32_t)inode,
		.udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER | UDIAG_SHOW_ICONS,
		.udiag_cookie = { ~0U, ~0U }, /* any */
	};

	if (!sock_diag_ask((struct bytes){ (const char *)&request, sizeof(request) }, !inode,
			   replies))
		replies->size = 0;
	return buffer_bytes(replies);
}

static bool find(int64_t inode, struct buffer *replies, struct unix_socket *socket)
{
	struct bytes rest = ask(inode, replies);

	return unix_socket_take(&rest, socket);
}

/* The server's end of a connection has no inode while it is in the listener's backlog. */
static void find_in_backlogs(int64_t inode, struct connection *connection, struct buffer *name)
{
	AUTO(buffer_deinit) struct buffer replies = { 0 };
	struct unix_socket listener;

	for (struct bytes rest = ask(0, &replies); unix_socket_take(&rest, &listener);) {
		for (struct cursor pending = cursor_over(listener.pending); pending.left;) {
			if ((int64_t)cursor_le(&pending, 4) != inode)
				continue;
			connection->listener_inode = listener.inode;
			socket_name_append_unix(name, listener.address);
			return;
		}
	}
}

/* An accepted socket has its listener's name, and a client seldom has one at all. */
bool unix_sockets_describe(int64_t inode, struct connection *connection, struct buffer *name)
{
	AUTO(buffer_deinit) struct buffer replies = { 0 };
	struct unix_socket socket;

	if (inode <= 0 || !find(inode, &replies, &socket))
		return false;
	*connection = (struct connection){ socket.is_listening, .peer_inode = socket.peer_inode };
	if (socket.address.size ||
	    (socket.peer_inode && find(socket.peer_inode, &replies, &socket)))
		socket_name_append_unix(name, socket.address);
	else
		find_in_backlogs(inode, connection, name);
	return true;
}

struct connection unix_sockets_find_listener(struct bytes name)
{
	AUTO(buffer_deinit) struct buffer replies = { 0 };
	AUTO(buffer_deinit) struct buffer bound = { 0 };
	struct connection connection = { 0 };
	struct unix_socket listener;

	for (struct bytes rest = ask(0, &replies); unix_socket_take(&rest, &listener);) {
		bound.size = 0;
		socket_name_append_unix(&bound, listener.address);
		if (!name.size || !text_same(buffer_bytes(&bound), name))
			continue;
		/* A relative path may have been bound in several folders. */
		if (connection.listener_inode)
			return (struct connection){ 0 };
		connection.listener_inode = listener.inode;
	}
	return connection;
}

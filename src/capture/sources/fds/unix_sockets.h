/* Unix sockets, from sock_diag. */
#pragma once

#include "base/containers/buffer.h"
#include "capture/sources/fds/connection.h"

struct unix_socket {
	int64_t inode;
	int64_t peer_inode;
	bool is_listening;
	struct bytes address; /* as it was bound */
	struct bytes pending; /* the inodes of the clients that it has yet to accept */
};

/* Takes the next of sock_diag's replies, and borrows from it. */
bool unix_socket_take(struct bytes *replies, struct unix_socket *socket);

/* Appends the name of the end that listened, if it has one. False if the socket is not found. */
bool unix_sockets_describe(int64_t inode, struct connection *connection, struct buffer *name);
/* For a socket that has closed since it was connected to `name`. */
struct connection unix_sockets_find_listener(struct bytes name);

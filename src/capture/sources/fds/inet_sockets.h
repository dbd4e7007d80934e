/* TCP and UDP sockets. The kernel cannot find one by its inode, so this keeps a table of all. */
#pragma once

#include "base/containers/vector.h"
#include "capture/sources/fds/connection.h"
#include "capture/sources/fds/socket_name.h"

struct inet_socket {
	struct endpoint local;
	struct endpoint remote; /* its port is 0 if the socket listens, or is not connected */
	int64_t inode;
};

/* These take the next socket: from sock_diag's replies, and from a file such as /proc/net/tcp. */
bool inet_socket_take_reply(struct bytes *replies, struct inet_socket *socket);
bool inet_socket_take_line(struct bytes *text, struct inet_socket *socket);

/* Those of one protocol. */
struct inet_sockets {
	int protocol;
	VECTOR(struct inet_socket) all;
	int64_t read_ns;
};

void inet_sockets_deinit(struct inet_sockets *sockets);
/* Replaces the table with that of the network namespace that `pid` is in. */
void inet_sockets_read(struct inet_sockets *sockets, pid_t pid);

/* Appends the name of the end that listened. False if the socket is not in the table. */
bool inet_sockets_describe(const struct inet_sockets *sockets, int64_t inode,
			   struct connection *connection, struct buffer *name);
/* For a socket that has closed since it was connected to `name`. */
struct connection inet_sockets_find_listener(const struct inet_sockets *sockets, struct bytes name);

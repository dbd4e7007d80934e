/* A socket for a job's messages to its recorder. It hangs up on anyone known to be an outsider. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"
#include "capture/sources/descendants.h"

struct listener;

enum protocol {
	PROTOCOL_WIRE,	/* the messages of probe/wire.h */
	PROTOCOL_SPANS, /* the lines of capture/sources/spans/line.h */
};

/* The address on which the recorder with this pid listens. Returns its length. */
socklen_t listener_address(enum protocol protocol, pid_t recorder, struct sockaddr_un *address);

/* Makes `epoll_fd` wake when there is something to drain. `descendants` must outlive it. */
MUST_USE struct error *listener_create(enum protocol protocol,
				       const struct descendants *descendants, int epoll_fd,
				       struct listener **result);
void listener_destroy(struct listener *listener);

/* Who sent a message, according to the kernel. */
struct sender {
	pid_t pid;
	pid_t ppid; /* 0 if it ended before its descent could be checked */
};

/* `message` may be changed. It is a line without its line feed, or an aligned wire_message. */
typedef void listener_handler(void *context, struct sender sender, char *message, size_t size);

/* For a handler: the descriptor that came with its message, which it then owns; or -1. */
int listener_take_descriptor(struct listener *listener);

/* False if it had to leave something for the next drain. */
bool listener_drain(struct listener *listener, listener_handler *handler, void *context);

/* These two give 0 for NULL. */

/* Messages that were cut short or of an impossible size. A full backlog of spans counts as one. */
int64_t listener_malformed(const struct listener *listener);
/* Connections from outside the job. */
int64_t listener_refused(const struct listener *listener);

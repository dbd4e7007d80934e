/* Finds out which object a process's descriptor stands for, and names it as the probe does. */
#pragma once

#include "capture/launch/user.h"
#include "capture/sources/fds/budget.h"
#include "capture/sources/fds/fd_table.h"
#include "capture/sources/fds/inet_sockets.h"
#include "capture/sources/fds/mounts.h"
#include "model/call.h"

struct fd_inspector {
	const struct user *user; /* the recording will be theirs, so look only where they could */
	struct budget budget;
	struct mounts mounts;
	struct inet_sockets tcp;
	struct inet_sockets udp;
	struct map job_slots;
};

void fd_inspector_init(struct fd_inspector *inspector, const struct user *user);
void fd_inspector_deinit(struct fd_inspector *inspector);

struct descriptor {
	int64_t fd;
	struct object_ref ref;
	struct connection connection; /* of a socket */
};
#define NO_DESCRIPTOR \
	((struct descriptor){ UNKNOWN, { OBJECT_UNKNOWN, 0, UNKNOWN, UNKNOWN, UNKNOWN } })

#define MOST_CANDIDATES 3

/* Pipes and socket pairs, such as a child's stdout and stderr, any of which a wait may be for. */
struct candidates {
	struct descriptor items[MOST_CANDIDATES];
	size_t count;
};

/* Both replace `name` with the object's, which may be empty. `pid` may be a thread's id. */
struct descriptor fd_inspect(struct fd_inspector *inspector, pid_t pid, struct watch watch,
			     struct buffer *name);
/* The one of `watches` that tells what a wait is for. If a few do, they are `candidates`. */
struct descriptor fd_inspect_set(struct fd_inspector *inspector, pid_t pid,
				 const struct watch *watches, size_t count, struct buffer *name,
				 struct candidates *candidates);

/* The present far end of a socket, or else whatever listens at its `name`. */
struct connection fd_inspect_connection(struct fd_inspector *inspector, pid_t pid,
					struct object_ref ref, struct bytes name);

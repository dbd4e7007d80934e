/*
 * A process's descriptors, as /proc/PID/fd and /proc/PID/fdinfo show them. Nothing here follows a
 * link, which could hang on a dead network file system. A thread's id serves as well as a pid.
 */
#pragma once

#include <dirent.h>
#include <limits.h>

#include "base/containers/buffer.h"
#include "capture/launch/user.h"

/* The text of a descriptor's link, in `storage`. It is empty on failure. */
struct bytes fd_link(pid_t pid, int64_t fd, char storage[PATH_MAX]);
/* The number in a link such as "pipe:[7]", if it starts with `prefix`; or UNKNOWN. */
int64_t fd_link_inode(struct bytes link, const char *prefix);
/* Whether it is open for writing, or else for reading. */
bool fd_is_open_for(pid_t pid, int64_t fd, bool writing);

struct fd_table {
	DIR *directory;
	bool is_denied; /* some or all of it */
	int fd;
	struct bytes link;
	char storage[PATH_MAX];
};

/* The table of a process that has ended is empty. So is one that `user` could not read. */
void fd_table_init(struct fd_table *table, const struct user *user, pid_t pid);
void fd_table_deinit(struct fd_table *table);
/* Moves `fd` and `link` on to the next descriptor. */
bool fd_table_next(struct fd_table *table);

bool fdinfo_read(pid_t pid, int64_t fd, struct buffer *out);

/* A descriptor that poll, select or epoll watches. */
struct watch {
	int64_t fd;
	uint64_t events; /* POLLIN and the like, which epoll numbers in the same way */
};

/* Takes the next of those in an epoll instance's fdinfo. */
bool fdinfo_take_watch(struct bytes *text, struct watch *watch);

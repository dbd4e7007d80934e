/*
 * Finds the processes that hold a lock, or the far end of a pipe or socket. It looks in the job
 * first, and then among the other processes that we may see.
 */
#pragma once

#include "capture/sources/fds/inspector.h"
#include "capture/sources/peers/open_files.h"

struct peer_query {
	pid_t pid; /* the waiter */
	enum call call;
	int64_t fd; /* or UNKNOWN */
	struct object_ref ref;
	struct bytes name;
	pid_t credentials_pid; /* from SO_PEERCRED, or 0 */
};

/* What a peer has open. */
struct far_end {
	uint64_t key; /* of the link */
	enum {
		END_ANY,
		END_READING,
		END_WRITING,
		END_LOCKED,
		END_LOCKED_EXCLUSIVELY,
	} mode;
};

struct holder {
	pid_t pid;
	int fd; /* -1 if it was not found by a descriptor */
	bool is_outside;
};

#define MOST_HOLDERS 32

struct peer_answer {
	struct far_end end;
	struct holder holders[MOST_HOLDERS];
	size_t count;
	bool has_own; /* the waiter or longpole has that end, and is not listed */
	enum {
		OUTSIDE_UNKNOWN,
		OUTSIDE_IF_HELD, /* nobody in the job has it, so whoever does is outside */
		OUTSIDE_SURELY,
	} outside;	     /* if there are no holders */
	bool is_provisional; /* a later search may do better */
};

struct peer_search {
	const struct descendants *descendants;
	struct fd_inspector inspector;
	struct open_files job;
	struct open_files host;
	bool was_host_left_early; /* at a find, and not for lack of budget */
	struct buffer locks;	  /* the text of /proc/locks */
	int64_t locks_read_ns;
};

void peer_search_init(struct peer_search *search, const struct descendants *descendants,
		      const struct user *user);
void peer_search_deinit(struct peer_search *search);

bool peer_query_is_for_lock(const struct peer_query *query);
/* Whether there is anyone to look for. */
bool peer_query_has_far_end(const struct peer_query *query);

/* The object has been waited on since `since_ns`, so no older index can say that it has no peer. */
struct peer_answer peer_search_run(struct peer_search *search, const struct peer_query *query,
				   int64_t since_ns);
/* Whether it has holders, and all of them still are. This is far cheaper than a search. */
bool peer_answer_stands(const struct peer_answer *answer, const struct peer_query *query);

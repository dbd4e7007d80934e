/*
 * What the job asked of the daemons that --also joined. Nothing records for whom a daemon works, so
 * its work is put down to the processes that were waiting for it at the time.
 */
#pragma once

#include "analysis/waits/calls.h"

/* Calls in a row, in which a process of the job waited for a daemon. */
struct daemon_request {
	int64_t start_ns;
	int64_t end_ns;
	int64_t horizon_ns; /* the latest end of this and all that started before it */
	process_id client;
	process_id daemon;
};

/* A zeroed set is empty. */
struct requests {
	VECTOR(struct daemon_request) all; /* in order of their starts */
	process_id *clients;		   /* by process; NULL if there is no request */
};

/* After calls_finish(). */
void requests_init(struct requests *requests, const struct tree *tree, const struct calls *calls);
void requests_deinit(struct requests *requests);

/* The client for which a daemon ran a process, or an ancestor of it; or NO_ID. It is earlier. */
static inline process_id requests_client_of(const struct requests *requests, process_id id)
{
	return requests->clients ? requests->clients[id] : NO_ID;
}

/* Whether it is a daemon's, and was not run for any one client. */
static inline bool requests_share(const struct requests *requests, const struct tree *tree,
				  process_id id)
{
	return process_is_of_daemon(&tree->processes.items[id]) &&
	       requests_client_of(requests, id) == NO_ID;
}

/* Its parent; or the client, if a daemon started it for one. */
process_id requests_caller_of(const struct requests *requests, const struct tree *tree,
			      process_id id);

struct request_cursor {
	const struct requests *requests;
	int64_t start_ns;
	size_t next;
	size_t last;
};

struct request_cursor requests_seek(const struct requests *requests, int64_t start_ns,
				    int64_t end_ns);
const struct daemon_request *request_cursor_next(struct request_cursor *cursor);

/* Those that overlap a stretch of time, the latest first. Of very many, it gives only some. */
#define requests_for_each_in(item, requests, from_ns, until_ns)                            \
	for (struct request_cursor item##_at = requests_seek(requests, from_ns, until_ns); \
	     item##_at.next > item##_at.last; item##_at.next = 0)                          \
		for (const struct daemon_request *(item);                                  \
		     ((item) = request_cursor_next(&item##_at));)

static inline int64_t request_overlap_ns(const struct daemon_request *request, int64_t start_ns,
					 int64_t end_ns)
{
	return max64(min64(request->end_ns, end_ns) - max64(request->start_ns, start_ns), 0);
}

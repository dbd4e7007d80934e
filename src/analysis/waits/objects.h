/* What threads waited on, and who was at the far end of it or held it. */
#pragma once

#include "analysis/process/tree.h"
#include "base/containers/id_map.h"

typedef uint32_t object_id;

struct object {
	enum object_kind kind : 8;
	bool writes;
	bool is_withheld; /* then its name is only a number, such as "#7" */
	string_id name;	  /* a path or an address, or NO_ID */
	int64_t inode;	  /* of a pipe */
	int64_t size_bytes;
};

/* As seen from one waiter, at one time. */
struct peer {
	int64_t time_ns;
	object_id object;
	process_id waiter;
	process_id process; /* NO_ID for one outside the job */
	string_id outsider; /* its name, or NO_ID */
	bool can_be_joined; /* by --also */
	int32_t pid;	    /* of such a one, if it has no name that would do; or 0 */
};

struct objects {
	VECTOR(struct object) all;
	VECTOR(struct peer) peers; /* after objects_finish(), by object, waiter and time */
	struct id_map numbers;
};

void objects_deinit(struct objects *objects);

/* Ignores events of other kinds. `thread` is what tree_add() returned. */
void objects_add(struct objects *objects, struct tree *tree, const struct event *event,
		 thread_id thread);
void objects_finish(struct objects *objects);

/* For NO_ID, one of which nothing is known. */
const struct object *objects_get(const struct objects *objects, object_id id);

struct peer_list {
	const struct peer *items;
	size_t count;
};

/*
 * The peers that were last found by `time_ns`, or else those found first after it. If none was ever
 * found for this waiter, another waiter's stand in.
 */
struct peer_list objects_peers_at(const struct objects *objects, object_id object,
				  process_id waiter, int64_t time_ns);

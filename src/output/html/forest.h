/*
 * Thins a forest of processes, spans or calls to a size that a page can hold. The heaviest nodes
 * are kept, with all that is above them. The rest are merged into bundles: one for each kept
 * ancestor, lane and stretch of time.
 */
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"

struct forest_node {
	uint32_t parent; /* an earlier node, or NO_ID */
	uint32_t lane;
	int64_t start_ns;
	int64_t end_ns;
	int64_t weight;
};

struct bundle {
	uint32_t parent;   /* a kept node, or NO_ID */
	uint32_t heaviest; /* of its members */
	int64_t count;
	int64_t start_ns;
	int64_t end_ns;
};

/* A zeroed forest is empty. */
struct forest {
	VECTOR(struct forest_node) nodes;

	/* After forest_thin(). The ids of bundles follow those of nodes. */
	VECTOR(struct bundle) bundles;
	uint32_t *stand_ins; /* by node: its own id if it is kept, or else its bundle's */
	int64_t merged_count;
};

void forest_deinit(struct forest *forest);

/* Keeps `most` nodes, which must be under 65,535, and makes at most one more bundle than that. */
void forest_thin(struct forest *forest, size_t most);

static inline bool forest_keeps(const struct forest *forest, size_t id)
{
	return id < forest->nodes.count && forest->stand_ins[id] == id;
}

/* `id` may be NO_ID. */
static inline uint32_t forest_stand_in(const struct forest *forest, uint32_t id)
{
	return id == NO_ID ? NO_ID : forest->stand_ins[id];
}

static inline size_t forest_id_count(const struct forest *forest)
{
	return forest->nodes.count + forest->bundles.count;
}

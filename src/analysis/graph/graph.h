/*
 * The activity graph: lanes of activities, and the edges between them. Each source of knowledge is
 * a provider of edges. docs/internals/critical-path.md explains the whole.
 */
#pragma once

#include "analysis/graph/edge.h"
#include "analysis/path/segment.h"

struct graph;
struct query;

struct lifetime {
	int64_t start_ns;
	int64_t end_ns;
};

enum lanes_kind {
	LANES_OF_THREADS, /* graph/thread_lanes.h */
	LANES_OF_SLICES,  /* graph/slice_lanes.h */
};

/* What a graph is made of. The times that it is asked about never rise. */
struct lanes {
	enum lanes_kind kind;
	size_t count;
	int64_t wall_ns;
	struct lifetime (*life_of)(const struct lanes *lanes, lane_id lane);
	/* The one with start < time <= end. */
	struct activity (*activity_at)(struct lanes *lanes, lane_id lane, int64_t time_ns);
	/* Whether two lanes act as one, as the threads of a process or of a daemon do. */
	bool (*are_one)(const struct lanes *lanes, lane_id a, lane_id b);
	/*
	 * Names the thread and span of a segment on `lane`, which may be NO_ID, and raises its
	 * start to where those change. Returns whether an earlier segment may extend it.
	 */
	bool (*attribute)(struct lanes *lanes, lane_id lane, struct segment *segment);
	/* Unless NULL: told of an edge that leads out of the activity that was last asked for. */
	void (*note_edge)(struct lanes *lanes, struct edge edge);
};

/* A provider has any of these. It sees the best edge so far, and knows of no other provider. */
struct edge_provider {
	/* Stores edges for the whole job, with graph_add_edge(). */
	void (*add_edges)(struct graph *graph);
	/* These offer edges that depend on the time, or cost too much to find for every wait. */
	void (*explain_start)(struct query *query);
	void (*explain_activity)(struct query *query);
};

/*
 * Every provider, in the order that they are asked. providers/NAME.c defines NAME_provider. Records
 * come first, since they spare the guesses; and then schedulers, which may overrule either.
 */
/* clang-format off */
#define EDGE_PROVIDERS(each) \
	each(signals, LANES_OF_THREADS) \
	each(wakers, LANES_OF_THREADS) \
	each(idle_wakers, LANES_OF_THREADS) \
	each(peers, LANES_OF_THREADS) \
	each(spawns, LANES_OF_THREADS) \
	each(reaps, LANES_OF_THREADS) \
	each(pipes, LANES_OF_THREADS) \
	each(relatives, LANES_OF_THREADS) \
	each(wrappers, LANES_OF_THREADS) \
	each(idle_threads, LANES_OF_THREADS) \
	each(ansible, LANES_OF_THREADS) \
	each(test_workers, LANES_OF_THREADS) \
	each(remote_calls, LANES_OF_THREADS) \
	each(daemons, LANES_OF_THREADS) \
	each(narrowed, LANES_OF_THREADS) \
	each(flows, LANES_OF_SLICES) \
	each(slices, LANES_OF_SLICES)
/* clang-format on */

#define DECLARE_PROVIDER(name, kind) extern const struct edge_provider name##_provider;
EDGE_PROVIDERS(DECLARE_PROVIDER)

struct graph {
	const struct tree *tree;
	struct lanes *lanes;
	VECTOR(struct edge_provider) providers;
	VECTOR(struct edge) edges[EDGE_KIND_COUNT]; /* each by `to`, and then by `to_ns` */
	struct edge end;			    /* into the end of the job */
	/* Sets of the kinds that have an edge to explain a start, or an activity. */
	uint32_t start_kinds;
	uint32_t activity_kinds;
};

void graph_init(struct graph *graph, const struct tree *tree, struct lanes *lanes);
void graph_deinit(struct graph *graph);

void graph_add_edge(struct graph *graph, struct edge edge);
/* The first stored edge into `lane` at or after `time_ns`, or NULL. */
const struct edge *graph_next_edge(const struct graph *graph, enum edge_kind kind, lane_id lane,
				   int64_t time_ns);
/* The last at or before it, or NULL. */
const struct edge *graph_last_edge(const struct graph *graph, enum edge_kind kind, lane_id lane,
				   int64_t time_ns);

/*
 * The job as work to be done, and what must come before what. Each process's life is cut wherever
 * it started, awaited or released another, and each piece is a node with its own CPU time and its
 * own blocked time. The time that it spent waiting for the rest of the job, or for a core, is left
 * out: the replay finds that anew. docs/internals/replay.md explains the whole.
 */
#pragma once

#include "analysis/steps/steps.h"
#include "analysis/waits/requests.h"

/* This stands for any number of cores or slots. */
#define MOST_CORES 1000000

typedef uint32_t node_id;

enum node_role {
	NODE_PLAIN,
	NODE_LAUNCH,   /* a runner's work to start the `other`, a step, for which it takes a slot */
	NODE_LAST,     /* the `other`, a step, ends with it */
	NODE_START_UP, /* a worker's, before it takes tests of the `other`, a group */
	NODE_DELEGATED, /* a runner's, whose work was moved to the `other`, a launch */
} __attribute__((packed));

struct node {
	int64_t start_ns; /* these two are as recorded */
	int64_t end_ns;
	int64_t cpu_ns;
	int64_t blocked_ns;
	float threads;	/* that wanted a core at once; at least 1 */
	float crowding; /* see crowding_at() */
	uint32_t other; /* as its role says */
	enum node_role role;
	bool is_threaded; /* its process had several */
	bool is_waiting;  /* what it did not fill was a wait for another node */
	bool is_remote;	  /* so its CPU time needs none of our cores */
};

enum link_kind {
	LINK_FIRM,
	LINK_ORDER,    /* see DEPENDENCY_ORDER */
	LINK_UNSEEN,   /* see `unseen_barrier_ns` */
	LINK_SCRIPT,   /* a script's next line */
	LINK_POSSIBLE, /* nothing shows that it is needed, or that it is not */
	LINK_SLOT,     /* who gave a step its slot, which only slack takes as given */
};

struct link {
	node_id to : 29;
	enum link_kind kind : 3;
};

struct replay_graph {
	const struct steps *steps;
	const struct tree *tree;
	const struct requests *requests;
	VECTOR(struct node) nodes; /* those of processes in order, and then the launches */
	node_id *first_nodes;	   /* by process, with one more for the end */
	struct link *links;	   /* in the order of the nodes that they leave */
	uint32_t *first_links;	   /* by node, with one more for the end */
	node_id last; /* with which the job ends; NO_ID if there is nothing to replay */

	int64_t cores;	   /* that the job could use */
	double efficiency; /* the share of those that it got when it wanted them all */
	double polling; /* the share of a core that goes to polling, however long the job takes */
	int64_t recorded_ns;
	int64_t replayed_ns; /* with no change */
};

/* It needs the report's steps, path, calls and utilisation, and its timeline. */
void replay_graph_init(struct replay_graph *graph, const struct report *report);
void replay_graph_deinit(struct replay_graph *graph);

/* The first node of a process that had not ended by a time, or else its last. */
node_id replay_graph_node_at(const struct replay_graph *graph, process_id process, int64_t time_ns);

/* work.c: fills in what each node of a process did itself, and the graph's cores. */
void replay_graph_measure(struct replay_graph *graph, const struct report *report);

/* Busy cores slow each other, through shared caches and clocks. From 0 for one, towards 1. */
static inline double crowding_at(double busy_cores)
{
	return busy_cores > 1 ? 1 - 1 / busy_cores : 0;
}

#define replay_graph_for_each_link(item, graph, node)                                 \
	for (const struct link *(item) = (graph)->links + (graph)->first_links[node]; \
	     (item) < (graph)->links + (graph)->first_links[(node) + 1]; (item)++)

/* The nodes of a process that overlap a stretch of time. */
#define replay_graph_for_each_node_in(id, graph, process, from_ns, until_ns) \
	for (node_id id = replay_graph_node_at(graph, process, from_ns);     \
	     (id) < (graph)->first_nodes[(process) + 1] &&                   \
	     (graph)->nodes.items[id].start_ns < (until_ns);                 \
	     (id)++)

static inline int64_t node_overlap_ns(const struct node *node, int64_t start_ns, int64_t end_ns)
{
	return max64(min64(node->end_ns, end_ns) - max64(node->start_ns, start_ns), 0);
}

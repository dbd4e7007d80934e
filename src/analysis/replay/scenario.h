/* What is different when a job is replayed. */
#pragma once

#include "analysis/replay/graph.h"

/* What is left of a node's own time. */
struct factors {
	float cpu;
	float blocked;
};

/* A zeroed one changes nothing. */
struct scenario {
	int64_t cores;
	int64_t jobs; /* the slots of the main pools, but for Ansible's */
	int64_t forks;
	int64_t least_jobs;	 /* the same as `jobs`, but it takes no slots away */
	const struct pool *pool; /* if set, `jobs` is for this one alone */

	const struct step_group
		*unordered; /* a script starts each step once those that it may need have ended */
	const struct step *first; /* goes ahead of all others that are ready */
	const bool *is_freed;	  /* by step, or NULL: it waits only for those that it reads from */
	bool owns_cores;	  /* no quota and no other work takes a share of them */

	struct factors *factors; /* by node, or NULL */
};

void scenario_deinit(struct scenario *scenario);

/* The node that has another's work, which is mostly that one itself. */
static inline node_id scenario_doer_of(const struct replay_graph *graph, node_id id)
{
	return graph->nodes.items[id].role == NODE_DELEGATED ? graph->nodes.items[id].other : id;
}

/* By node. They are all 1 at first. */
struct factors *scenario_factors(struct scenario *scenario, const struct replay_graph *graph);
/* Multiplies what a process did itself in a stretch of the recording. */
void scenario_scale(struct scenario *scenario, const struct replay_graph *graph, process_id process,
		    int64_t start_ns, int64_t end_ns, struct factors factors);
/* Multiplies all the time of some processes. It marks their descendants too. */
void scenario_scale_trees(struct scenario *scenario, const struct replay_graph *graph,
			  const struct tree *tree, bool *is_chosen, float factor);
/* The same for all that is in one step. */
void scenario_scale_step(struct scenario *scenario, const struct replay_graph *graph,
			 const struct tree *tree, const struct step *step, float factor);

/* How many slots a pool has after the change. */
int64_t scenario_slots(const struct scenario *scenario, const struct steps *steps,
		       const struct pool *pool);

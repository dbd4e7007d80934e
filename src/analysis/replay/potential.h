/* What every report says of how much faster its job could be. */
#pragma once

#include "analysis/replay/graph.h"

/* Gives each step its slack and its potential. */
void potential_find(struct steps *steps, const struct replay_graph *graph, const struct tree *tree);

/* The wall time with more cores, and as many job slots. Each is UNKNOWN if the replay is not
 * usable. */
struct bounds {
	int64_t more_cores; /* twice those that it had */
	int64_t with_more_ns;
	int64_t least_ns; /* with any number */
};

struct bounds bounds_find(const struct replay_graph *graph);
/* One such prediction. */
int64_t bounds_wall_on(const struct replay_graph *graph, int64_t cores);

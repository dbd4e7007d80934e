/* Guesses edges from the far ends of the waiter's pipes. */
#include "analysis/graph/providers/guess.h"

static void guess_far_ends(struct query *query, bool as_writer)
{
	const struct tree *tree = query->graph->tree;

	tree_for_each_pipe(end, tree, tree->threads.items[query->lane].process)
		if (end->writes == as_writer)
			guess_group(query, EDGE_PIPE, as_writer ? GROUP_READERS : GROUP_WRITERS,
				    (uint64_t)end->inode);
}

static void explain_activity(struct query *query)
{
	if (!guess_is_wanted(query))
		return;
	if (guess_may_wait_for(query, WAIT_PIPE_READ))
		guess_far_ends(query, false);
	if (guess_may_wait_for(query, WAIT_PIPE_WRITE))
		guess_far_ends(query, true);
}

const struct edge_provider pipes_provider = { .explain_activity = explain_activity };

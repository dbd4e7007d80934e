/*
 * A worker of pytest-xdist has its next test at hand before it ends one. Between the two it talks
 * to the controller, but a brief wait there is not for whatever the other workers were doing.
 */
#include "analysis/graph/thread_lanes.h"
#include "analysis/tests/tests.h"

#define LONGEST_EXCHANGE (20 * MILLISECOND)

static void explain_activity(struct query *query)
{
	const struct thread_lanes *threads = thread_lanes_of(query->graph);
	const struct tree *tree = threads->tree;
	process_id id = tree->threads.items[query->lane].process;
	const struct process *worker = &tree->processes.items[id];

	if (worker->latest_membership == NO_ID || query->best.from == query->lane ||
	    query->best.from == NO_ID || query->lane != worker->first_thread ||
	    query->time_ns - query->activity.start_ns > LONGEST_EXCHANGE)
		return;
	process_id awaited = tree->threads.items[query->best.from].process;
	struct membership now = spans_membership_at(threads->spans, tree, threads->memberships, id,
						    query->time_ns - 1);
	const struct span *span = spans_at(threads->spans, now.span);
	bool is_after_last =
		now.from_ns == threads->spans->memberships.items[worker->latest_membership].from_ns;

	if (!now.from_ns || is_after_last || (span && span->kind == SPAN_TEST && span->owner == id))
		return;
	if ((awaited == id || awaited == worker->parent) && test_controller_of(tree, id) != id)
		query_offer_own(query, EVIDENCE_OVERRIDE, 0);
}

const struct edge_provider test_workers_provider = { .explain_activity = explain_activity };

/* Edges from whoever held the lock that a thread waited for, or the far end of its pipe or socket.
 */
#include "analysis/graph/providers/guess.h"

static void guess_process(struct query *query, process_id id)
{
	const struct process *process = &query->graph->tree->processes.items[id];

	guess_thread(query, EDGE_PEER, process->first_thread, true);
	guess_group(query, EDGE_PEER, GROUP_THREADS, id);
}

/* Returns whether the wait is known to have been for something outside the job. */
static bool guess_peers(struct query *query, const struct call_record *call)
{
	const struct objects *objects = &thread_lanes_of(query->graph)->calls->objects;
	const struct object *object = objects_get(objects, call->object);
	struct peer_list peers = thread_peers(thread_lanes_of(query->graph), call, query->time_ns);
	bool is_outside = peers.count;

	for (const struct peer *peer = peers.items; peer && peer < peers.items + peers.count;
	     peer++) {
		is_outside &= peer->process == NO_ID;
		if (peer->process != NO_ID)
			guess_process(query, peer->process);
	}
	if (object->kind == OBJECT_PIPE && is_known(object->inode))
		guess_group(query, EDGE_PEER, object->writes ? GROUP_READERS : GROUP_WRITERS,
			    (uint64_t)object->inode);
	return is_outside || object->kind == OBJECT_HOST;
}

/* Each of two can seem to wait for the other, while one of them is on its way to a core. */
static bool has_come_from_peer(const struct query *query)
{
	return query->last_edge.kind == EDGE_PEER && query->last_edge.from == query->lane &&
	       query->last_edge.from_ns == query->time_ns;
}

static void explain_activity(struct query *query)
{
	const struct call_record *call = thread_call(query);
	const struct activity *wait = &query->activity;

	if (!call || call->object == NO_ID || query->best.evidence >= EVIDENCE_AWAITED)
		return;
	/* A call that was on the CPU throughout waited for nobody. */
	if (wait->state == STATE_MIXED && wait->cpu_ns >= wait->end_ns - wait->start_ns)
		return;
	bool is_outside = guess_peers(query, call);
	struct edge edge = query->best;

	if (edge.from == query->lane) {
		if (is_outside)
			query_offer_own(query, EVIDENCE_AWAITED, 0);
		else if (has_come_from_peer(query))
			guess_again_soon(query, EVIDENCE_AWAITED);
		return;
	}
	/* Only amounts are known here, so the waiter keeps its share of each turn. */
	if (wait->state == STATE_MIXED && call->count > 1 && edge.from_ns == query->time_ns)
		edge.from_ns -=
			scale64(TURN, known_or(wait->cpu_ns, 0), wait->end_ns - wait->start_ns);
	edge.evidence = EVIDENCE_AWAITED;
	query_insist(query, edge);
}

const struct edge_provider peers_provider = { .explain_activity = explain_activity };

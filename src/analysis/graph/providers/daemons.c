/*
 * Edges into the daemons that --also joined, among their processes, and back out. A daemon idles,
 * and may serve others too, so the path stays in one only for as long as its client waited.
 */
#include "analysis/graph/providers/guess.h"

static const struct requests *requests_of(const struct graph *graph)
{
	return thread_lanes_of(graph)->requests;
}

static process_id process_of(const struct query *query, thread_id thread)
{
	return query->graph->tree->threads.items[thread].process;
}

static bool is_of_daemon(const struct query *query, thread_id thread)
{
	return thread != NO_ID && process_is_of_daemon(tree_process_of(query->graph->tree, thread));
}

/* From the end of each process that a daemon started for a client. */
static void add_edges(struct graph *graph)
{
	const struct process *processes = graph->tree->processes.items;

	for (process_id id = 0; id < graph->tree->processes.count; id++) {
		process_id caller = requests_caller_of(requests_of(graph), graph->tree, id);

		if (caller != processes[id].parent)
			graph_add_edge(graph, (struct edge){ .kind = EDGE_REQUEST,
							     .from = processes[id].first_thread,
							     .from_ns = processes[id].end_ns,
							     .to = processes[caller].first_thread,
							     .to_ns = processes[id].end_ns });
	}
}

static void offer(struct query *query, thread_id thread, double weight)
{
	if (query_can_reach(query, thread, query->time_ns))
		query_offer(query,
			    (struct edge){ .kind = EDGE_REQUEST,
					   .from = thread,
					   .from_ns = query->time_ns,
					   .evidence = EVIDENCE_OVERRIDE,
					   .is_inferred = true },
			    weight);
}

static void offer_busy_threads(struct query *query, process_id daemon, process_id client)
{
	struct thread_group group = thread_group(query, GROUP_DAEMON, daemon);

	for (size_t i = 0; i < group.count; i++) {
		thread_id thread = group.members[i].thread;
		process_id served =
			requests_client_of(requests_of(query->graph), process_of(query, thread));

		if ((served == NO_ID || served == client) && guess_is_busy(query, thread)) {
			struct activity activity = thread_activity(query, thread);

			offer(query, thread, guess_busy_share(query, &activity));
		}
	}
}

static void keep_own(struct query *query)
{
	query->best = (struct edge){ .from = query->lane, .to = query->lane };
}

/* The lane is idle. What the daemon ran for the client comes first, and then any of its work. */
static void seek_work(struct query *query, process_id daemon, process_id client)
{
	const struct graph *graph = query->graph;
	thread_id caller = graph->tree->processes.items[client].first_thread;
	const struct edge *next = graph_next_edge(graph, EDGE_REQUEST, caller, query->time_ns);
	const struct edge *last = graph_last_edge(graph, EDGE_REQUEST, caller, query->time_ns);
	struct edge before = query->best;

	keep_own(query);
	if (!last || last->to_ns == query->time_ns ||
	    query->time_ns - last->to_ns > PROMPT_REACTION) {
		if (next)
			offer(query, next->from, 2);
		offer_busy_threads(query, daemon, client);
	}
	if (query->best.from != query->lane)
		return;
	if (before.from != query->lane && before.from_ns == query->time_ns) {
		query->best = before;
		return;
	}
	guess_again_soon(query, EVIDENCE_OVERRIDE);
	if (last && last->to_ns < query->time_ns)
		query->best.from_ns = max64(query->best.from_ns, last->to_ns);
}

/* Whether it was waiting, and nothing on record says for whom. */
static bool is_idle(const struct query *query)
{
	const struct activity *wait = &query->activity;

	return wait->state != STATE_UNKNOWN && wait->state != STATE_RUNNABLE &&
	       wait->waking != WAKING_BY_THREAD && wait->reason != WAIT_DISK &&
	       wait->reason != WAIT_STOPPED && query->best.evidence != EVIDENCE_SIGNAL &&
	       query->best.evidence != EVIDENCE_EXIT &&
	       (wait->state == STATE_BLOCKED || guess_busy_share(query, wait) <= 0.25);
}

static void explain_in_daemon(struct query *query)
{
	const struct graph *graph = query->graph;
	process_id id = process_of(query, query->lane);
	bool is_exact = query->activity.waking == WAKING_OWN && !query->last_edge.is_inferred;

	if (query->crossing.from == NO_ID || !is_of_daemon(query, query->crossing.via))
		return;
	/* It has a connection to each of its clients, and is not waiting for an idle one. */
	if (query->best.is_inferred && !is_of_daemon(query, query->best.from) &&
	    !guess_is_busy(query, query->best.from))
		keep_own(query);
	if (requests_share(requests_of(graph), graph->tree, id) && is_idle(query) && !is_exact)
		seek_work(query, graph->tree->processes.items[id].daemon,
			  process_of(query, query->crossing.from));
	if (query->best.from != query->lane && query->best.from_ns < query->crossing.from_ns)
		keep_own(query);
}

/* One thread of a client may read the socket, while the rest wait for it and wake now and then. */
static void explain_by_request(struct query *query)
{
	const struct call_record *call = thread_call(query);
	process_id client = process_of(query, query->lane);
	enum wait_reason reason = query->activity.reason;

	if (!is_idle(query) || reason == WAIT_CHILD || reason == WAIT_SPAWN ||
	    (call ? call->call == CALL_SLEEP : reason == WAIT_TIMER) ||
	    (query->best.from != query->lane && query->best.evidence > EVIDENCE_ALIVE))
		return;
	requests_for_each_in(request, requests_of(query->graph), query->time_ns - 1,
			     query->time_ns) {
		if (request->client == client) {
			seek_work(query, request->daemon, client);
			return;
		}
	}
}

static int64_t start_of_wait(const struct query *query)
{
	const struct call_record *call = thread_call(query);
	const struct activity *wait = &query->activity;

	if (wait->state != STATE_MIXED || !call)
		return wait->start_ns;
	return call->count > 1 ? max64(wait->start_ns, query->best.from_ns - TURN)
			       : min64(wait->start_ns, call->start_ns);
}

static void explain_activity(struct query *query)
{
	if (is_of_daemon(query, query->lane)) {
		explain_in_daemon(query);
		return;
	}
	if (requests_of(query->graph)->all.count)
		explain_by_request(query);
	if (is_of_daemon(query, query->best.from))
		query_offer(query,
			    (struct edge){ .kind = EDGE_REQUEST,
					   .from = query->lane,
					   .from_ns = start_of_wait(query),
					   .via = query->best.from,
					   .is_indirect = true,
					   .is_inferred = query->best.is_inferred },
			    0);
}

const struct edge_provider daemons_provider = { add_edges, .explain_activity = explain_activity };

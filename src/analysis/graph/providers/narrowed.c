/*
 * Edges to the processes that a narrowed report keeps only as ancestors. Nothing is known of what
 * those waited for, so the path leaves them for whichever selected process lasted longest.
 */
#include "analysis/graph/thread_lanes.h"
#include "base/containers/sorted.h"

static void add_stay(struct thread_lanes *threads, span_id span, struct stay stay)
{
	if (!spans_leave_out(threads->spans, span) && stay.start_ns < stay.end_ns)
		vector_push(&threads->stays, stay);
}

static void add_stays_of(struct thread_lanes *threads, const struct process *process)
{
	const struct thread *thread = &threads->tree->threads.items[process->first_thread];
	struct stay stay = { thread->end_ns, .thread = process->first_thread };

	for (uint32_t at = process->latest_membership; at != NO_ID;) {
		const struct membership *membership = &threads->spans->memberships.items[at];

		stay.end_ns = stay.start_ns;
		stay.start_ns = clamp64(membership->from_ns, thread->start_ns, stay.end_ns);
		add_stay(threads, membership->span, stay);
		at = membership->earlier;
	}
	add_stay(threads, process->birth_span,
		 (struct stay){ thread->start_ns, stay.start_ns, stay.thread });
}

static void add_edges(struct graph *graph)
{
	struct thread_lanes *threads = thread_lanes_of(graph);
	const struct process *processes = graph->tree->processes.items;

	if (!threads->spans->is_narrowed)
		return;
	vector_for_each(process, &graph->tree->processes)
		if (process->parent == NO_ID ||
		    spans_leave_out(threads->spans, processes[process->parent].birth_span))
			add_stays_of(threads, process);
	vector_sort(&threads->stays, compare64_at);
	/* One that is over before an earlier one is would never be chosen. */
	size_t kept = 0;

	vector_for_each(stay, &threads->stays)
		if (!kept || stay->end_ns > threads->stays.items[kept - 1].end_ns)
			threads->stays.items[kept++] = *stay;
	threads->stays.count = kept;
}

static bool is_left_out(const struct query *query, thread_id thread)
{
	const struct thread_lanes *threads = thread_lanes_of(query->graph);
	process_id process = threads->tree->threads.items[thread].process;

	return spans_leave_out(threads->spans, spans_membership_at(threads->spans, threads->tree,
								   threads->memberships, process,
								   query->time_ns - 1)
						       .span);
}

static void offer_last_stay(struct query *query)
{
	const struct thread_lanes *threads = thread_lanes_of(query->graph);
	size_t count = sorted_lower_bound(&threads->stays, &query->time_ns, compare64_at);
	const struct stay *stay = count ? &threads->stays.items[count - 1] : NULL;

	if (stay && (stay->end_ns < query->time_ns || !query->is_asked[stay->thread]))
		query_offer(query,
			    (struct edge){ .kind = EDGE_SCHEDULE,
					   .from = stay->thread,
					   .from_ns = min64(stay->end_ns, query->time_ns),
					   .via = query->lane,
					   .is_indirect = true,
					   .is_inferred = true },
			    0);
}

static void explain_activity(struct query *query)
{
	if (!thread_lanes_of(query->graph)->spans->is_narrowed)
		return;
	bool is_outside = is_left_out(query, query->lane);

	if (is_outside || (query->best.from != NO_ID && is_left_out(query, query->best.from)))
		query->best = (struct edge){ .from = query->lane, .to = query->lane };
	/* Ansible's own order is a better guide, where there is one. */
	if (is_outside && (query->crossing.from == NO_ID || !query_is_via(query)))
		offer_last_stay(query);
}

const struct edge_provider narrowed_provider = { add_edges, .explain_activity = explain_activity };

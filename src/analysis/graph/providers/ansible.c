/*
 * Edges from each task to the task that had been waiting for it, through Ansible's controller. The
 * controller polls, so its spans tell more than any wake-up does, and more than a guess can.
 */
#include "analysis/graph/thread_lanes.h"

/* A task whose worker is unknown has nothing to follow, so its time stays with the controller. */
static struct edge edge_from_task(const struct graph *graph, process_id controller, span_id id,
				  int64_t ready_ns, int64_t now_ns)
{
	const struct spans *spans = thread_lanes_of(graph)->spans;
	const struct process *processes = graph->tree->processes.items;
	struct edge edge = { .kind = EDGE_SCHEDULE,
			     .from = NO_ID,
			     .via = processes[controller].first_thread,
			     .is_indirect = true,
			     .is_inferred = true };

	for (const struct span *task; (task = spans_at(spans, id)); id = task->predecessor) {
		if (task->worker != NO_ID && task->worker > task->owner &&
		    processes[task->worker].start_ns < min64(ready_ns, now_ns)) {
			edge.from = processes[task->worker].first_thread;
			edge.from_ns = ready_ns;
			break;
		}
		ready_ns = task->ready_ns;
	}
	return edge;
}

static const struct span *task_of(const struct graph *graph, thread_id thread)
{
	return spans_task_of(thread_lanes_of(graph)->spans,
			     tree_process_of(graph->tree, thread)->span);
}

static void add_edges(struct graph *graph)
{
	for (thread_id id = 0; id < graph->tree->threads.count; id++) {
		const struct thread *thread = &graph->tree->threads.items[id];
		const struct span *task = task_of(graph, id);

		if (!task || task->worker != thread->process || task->play == NO_ID)
			continue;
		struct edge edge = edge_from_task(graph, task->owner, task->predecessor,
						  task->ready_ns, thread->start_ns);

		edge.to = id;
		edge.to_ns = thread->start_ns;
		graph_add_edge(graph, edge);
	}
}

static bool is_in_controller(const struct query *query)
{
	return query->crossing.kind == EDGE_SCHEDULE && query_is_via(query);
}

/* Once a controller's last task has ended, all that it still does has waited for that. */
static void offer_last_task(struct query *query, process_id process)
{
	const struct spans *spans = thread_lanes_of(query->graph)->spans;
	span_id last = map_get(&spans->last_task_by_owner, process);
	int64_t end_ns = last == NO_ID ? INT64_MAX : spans_at(spans, last)->end_ns;

	if (end_ns <= query->time_ns && !is_in_controller(query))
		query_offer(query, edge_from_task(query->graph, process, last, end_ns, end_ns), 0);
}

/* The controller of a playbook that a task runs is in no task, but serves only that one. */
static bool is_in_playbook_of(const struct graph *graph, const struct process *process,
			      const struct span *task)
{
	const struct spans *spans = thread_lanes_of(graph)->spans;
	const struct span *own = spans_at(spans, process->span);
	const struct span *playbook = own ? spans_at(spans, own->playbook) : NULL;

	return spans_task_of(spans, process->birth_span) == task ||
	       (playbook && spans_task_of(spans, playbook->parent) == task);
}

/* Such as ssh's master connection. Its time would count for no task, though this one waited. */
static bool is_shared_by_tasks(const struct query *query, const struct span *task, thread_id from)
{
	const struct tree *tree = query->graph->tree;
	const struct process *process = tree_process_of(tree, from);
	/* A daemon's parent may be gone before the recorder hears of the daemon. */
	bool is_orphan =
		process->parent == NO_ID && tree->threads.items[from].process != tree->root;

	return (process->birth_span != NO_ID || is_orphan) && !task_of(query->graph, from) &&
	       !is_in_playbook_of(query->graph, process, task);
}

/* A worker never waits for its controller, which waits only for helpers that it has just made. */
static bool is_believable(const struct query *query, process_id waiter, thread_id from)
{
	const struct tree *tree = query->graph->tree;
	const struct span *task = task_of(query->graph, query->lane);
	process_id other = tree->threads.items[from].process;

	if (!is_in_controller(query))
		return !task || other == waiter ||
		       (task->owner != other && !is_shared_by_tasks(query, task, from));
	return other != waiter &&
	       tree->processes.items[other].start_ns >= query->crossing.from_ns &&
	       !task_of(query->graph, from);
}

static void explain_activity(struct query *query)
{
	process_id process = query->graph->tree->threads.items[query->lane].process;

	offer_last_task(query, process);
	if (query->best.from != query->lane && !is_believable(query, process, query->best.from))
		query_offer_own(query, EVIDENCE_OVERRIDE, 0);
	if (query->best.from == query->lane && query->activity.reason == WAIT_TIMER &&
	    is_in_controller(query) && query->crossing.from != NO_ID)
		query->activity.reason = WAIT_POLL;
}

const struct edge_provider ansible_provider = { add_edges, .explain_activity = explain_activity };

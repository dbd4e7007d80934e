/* Divides the time of each node into what it did itself, and what it waited for. */
#include "analysis/replay/graph.h"
#include "analysis/report.h"

struct measurement {
	struct replay_graph *graph;
	const struct tree *tree;
	int64_t *queued_ns; /* these three are by node */
	int64_t *called_ns; /* in the calls of is_telling() */
	int64_t *path_ns;   /* blocked on the critical path, and so for nothing in the job */
};

/* Fewer cores than the machine has may be allowed, and other work takes a share of those. */
static void measure_cores(struct replay_graph *graph, const struct report *report)
{
	const struct job_report *job = report->of_job;
	int64_t cpu_ns = 0, length_ns = 0;

	utilisation_for_each_in(interval, &job->utilisation, 0, report->job.wall_ns) {
		if (interval->runnable_ns >= (interval->end_ns - interval->start_ns) / 2) {
			cpu_ns = add_known(cpu_ns, interval->cpu_ns);
			length_ns += interval->end_ns - interval->start_ns;
		}
	}
	graph->cores = min64(report->job.cores, MOST_CORES);
	graph->efficiency = 1;
	if (length_ns < report->job.wall_ns / 10 || !cpu_ns)
		return;
	double got = ratio(cpu_ns, length_ns);
	double offered = got + ratio(known_or(job->machine.other_cpu_ns, 0), report->job.wall_ns);

	if (offered < (double)graph->cores)
		graph->cores = (int64_t)(offered + 0.9) ?: 1;
	if (got < (double)graph->cores)
		graph->efficiency = got / (double)graph->cores;
}

static void spread(const struct measurement *measurement, thread_id thread, int64_t start_ns,
		   int64_t end_ns, int64_t amount_ns, int64_t *sums)
{
	const struct replay_graph *graph = measurement->graph;

	if (amount_ns <= 0)
		return;
	replay_graph_for_each_node_in(id, graph, measurement->tree->threads.items[thread].process,
				      start_ns, end_ns) {
		struct node *node = &graph->nodes.items[id];
		int64_t *sum = sums ? &sums[id] : &node->cpu_ns;

		*sum = add_known(*sum, scale64(amount_ns, node_overlap_ns(node, start_ns, end_ns),
					       end_ns - start_ns));
	}
}

static void add_activity(const struct measurement *measurement, const struct activity *activity)
{
	int64_t start_ns = known_or(activity_woken_ns(activity), activity->start_ns);

	spread(measurement, activity->thread, start_ns, activity->end_ns,
	       activity_cpu_ns(activity, measurement->tree), NULL);
	spread(measurement, activity->thread, start_ns, activity->end_ns,
	       activity_split(activity, measurement->tree).ns[STATE_RUNNABLE],
	       measurement->queued_ns);
}

/*
 * Whether a call goes against the rule for its node: a sleep in one that waits for others, or a
 * wait for others in one that does not. One thread of several says little of its process.
 */
static bool is_telling(const struct call_record *call, const struct node *node, bool is_alone)
{
	if (node->is_waiting)
		return is_alone && call->call == CALL_SLEEP &&
		       call->total_ns / max64(call->count, 1) > LONGEST_POLLING_SLEEP;
	return call->reason == WAIT_PIPE_WRITE ||
	       (is_alone && (call->reason == WAIT_PIPE_READ || call->reason == WAIT_LOCK));
}

static void add_calls(const struct measurement *measurement, const struct calls *calls)
{
	const struct replay_graph *graph = measurement->graph;
	const struct tree *tree = measurement->tree;
	AUTO_FREE uint32_t *thread_counts = xcalloc(tree->processes.count, sizeof(*thread_counts));

	vector_for_each(thread, &tree->threads)
		thread_counts[thread->process]++;
	spill_for_each(struct call_record, call, &calls->log) {
		process_id process = tree->threads.items[call->thread].process;

		replay_graph_for_each_node_in(id, graph, process, call->start_ns, call->end_ns) {
			const struct node *node = &graph->nodes.items[id];

			if (is_telling(call, node, thread_counts[process] == 1))
				measurement->called_ns[id] = add_known(
					measurement->called_ns[id],
					scale64(call->total_ns,
						node_overlap_ns(node, call->start_ns, call->end_ns),
						call->end_ns - call->start_ns));
		}
	}
}

static double busy_cores_in(const struct utilisation *utilisation, const struct node *node)
{
	double cpu_ns = 0, length_ns = 0;

	utilisation_for_each_in(interval, utilisation, node->start_ns, node->end_ns) {
		double overlap_ns =
			(double)interval_overlap_ns(interval, node->start_ns, node->end_ns);

		cpu_ns +=
			overlap_ns * ratio(interval->cpu_ns, interval->end_ns - interval->start_ns);
		length_ns += overlap_ns;
	}
	return length_ns > 0 ? cpu_ns / length_ns : 0;
}

/* In percent. Queueing while cores were to spare is the cost of a wake-up, and stays as it was. */
static int64_t share_of_queue_from_crowding(const struct replay_graph *graph, double busy_cores)
{
	double load = busy_cores / ((double)graph->cores * graph->efficiency);

	return load >= 0.9 ? 100 : load <= 0.7 ? 0 : (int64_t)((load - 0.7) * 500);
}

static void settle(const struct measurement *measurement, node_id id, double busy_cores)
{
	struct node *node = &measurement->graph->nodes.items[id];
	int64_t length_ns = node->end_ns - node->start_ns;
	int64_t demand_ns = add_known(
		node->cpu_ns,
		scale64(measurement->queued_ns[id],
			share_of_queue_from_crowding(measurement->graph, busy_cores), 100));
	int64_t idle_ns = max64(length_ns - demand_ns, 0);
	int64_t called_ns = min64(measurement->called_ns[id], idle_ns);

	node->crowding = (float)crowding_at(busy_cores);
	node->threads = demand_ns > length_ns && length_ns ? (float)ratio(demand_ns, length_ns) : 1;
	node->blocked_ns = max64(node->is_waiting ? called_ns : idle_ns - called_ns,
				 min64(measurement->path_ns[id], idle_ns));
}

void replay_graph_measure(struct replay_graph *graph, const struct report *report)
{
	const struct job_report *job = report->of_job;
	AUTO_FREE int64_t *queued_ns = xcalloc(graph->nodes.count, sizeof(int64_t));
	AUTO_FREE int64_t *called_ns = xcalloc(graph->nodes.count, sizeof(int64_t));
	AUTO_FREE int64_t *path_ns = xcalloc(graph->nodes.count, sizeof(int64_t));
	const struct measurement measurement = { graph, report->tree, queued_ns, called_ns,
						 path_ns };

	measure_cores(graph, report);
	timeline_for_each_activity(activity, &job->timeline)
		add_activity(&measurement, activity);
	vector_for_each(process, &report->tree->processes)
		spread(&measurement, process->first_thread, process->start_ns,
		       known_or(process->end_ns, report->job.wall_ns), process->unattributed_cpu_ns,
		       NULL);
	add_calls(&measurement, &job->calls);
	report_for_each_segment(segment, report)
		if (segment->thread != NO_ID && !segment_is_busy(segment))
			spread(&measurement, segment->thread, segment->start_ns, segment->end_ns,
			       segment->end_ns - segment->start_ns, path_ns);
	for (node_id id = 0; id < graph->nodes.count; id++)
		settle(&measurement, id, busy_cores_in(&job->utilisation, &graph->nodes.items[id]));
}

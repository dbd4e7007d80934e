/* Divides the time of each node into what it did itself, and what it waited for. */
#include <math.h>

#include "analysis/replay/graph.h"
#include "analysis/report.h"

/* The most cores that the job kept busy for long, and whether it ever queued for long. */
static double peak_use(const struct utilisation *utilisation, bool *has_queued)
{
	enum {
		INTERVALS_AT_ONCE = UTILISATION_INTERVALS / 8
	};
	double peak = 0;

	for (int first = 0; first < utilisation->count; first += INTERVALS_AT_ONCE) {
		const struct interval *intervals = &utilisation->intervals[first];
		struct interval sum = { intervals->start_ns,
					intervals[INTERVALS_AT_ONCE - 1].end_ns };

		for (int i = 0; i < INTERVALS_AT_ONCE; i++) {
			sum.cpu_ns = add_known(sum.cpu_ns, intervals[i].cpu_ns);
			sum.runnable_ns = add_known(sum.runnable_ns, intervals[i].runnable_ns);
		}
		*has_queued |= sum.runnable_ns >= (sum.end_ns - sum.start_ns) / 3;
		peak = fmax(peak, ratio(sum.cpu_ns, sum.end_ns - sum.start_ns));
	}
	return peak;
}

/* A job may narrow its own mask, as with `taskset`. This is the mean over its CPU time. */
static double allowed_cores(const struct report *report)
{
	double sum = 0, cpu_ns = 0;

	vector_for_each(entry, &report->of_job->resources.all) {
		double own_ns = (double)report->tree->processes.items[entry->process].own.cpu_ns;

		if (own_ns > 0 && entry->figures.allowed_cpus > 0) {
			sum += own_ns * (double)entry->figures.allowed_cpus;
			cpu_ns += own_ns;
		}
	}
	return cpu_ns > 0 ? sum / cpu_ns : (double)report->job.cores;
}

/*
 * If the job queued while it and others filled the cores, then its peak is all that it could get.
 * Any other queueing, as of a job that mostly sleeps, shows no limit and stays as it was.
 */
static void measure_cores(struct replay_graph *graph, const struct report *report)
{
	bool has_queued = false;
	double got = peak_use(&report->of_job->utilisation, &has_queued);
	double others =
		ratio(known_or(report->of_job->machine.other_cpu_ns, 0), report->job.wall_ns);
	double cores = fmin(fmax(round(allowed_cores(report)), ceil(got - 0.15)),
			    (double)min64(report->job.cores, MOST_CORES));

	graph->cores = (int64_t)cores;
	graph->efficiency =
		has_queued && got >= 0.6 && got + others >= 0.85 * cores ? fmin(got / cores, 1) : 1;
}

/* Adds to the nodes of a process their shares of an amount: to `sums`, or else to their CPU. */
static void spread(const struct replay_graph *graph, process_id process, struct interval stretch,
		   int64_t amount_ns, int64_t *sums)
{
	if (amount_ns <= 0)
		return;
	replay_graph_for_each_node_in(id, graph, process, stretch.start_ns, stretch.end_ns) {
		struct node *node = &graph->nodes.items[id];
		int64_t *sum = sums ? &sums[id] : &node->cpu_ns;

		*sum = add_known(*sum,
				 scale64(amount_ns,
					 node_overlap_ns(node, stretch.start_ns, stretch.end_ns),
					 stretch.end_ns - stretch.start_ns));
	}
}

/* The same; but a daemon's amount is divided among the clients that were waiting for it. */
static void charge(const struct replay_graph *graph, const struct tree *tree, process_id process,
		   struct interval stretch, int64_t amount_ns, int64_t *sums)
{
	process_id daemon = tree->processes.items[process].daemon;
	int64_t waited_ns = 0, left_ns = amount_ns;

	if (amount_ns > 0 && requests_share(graph->requests, tree, process)) {
		requests_for_each_in(request, graph->requests, stretch.start_ns, stretch.end_ns)
			if (request->daemon == daemon)
				waited_ns = add_known(waited_ns,
						      request_overlap_ns(request, stretch.start_ns,
									 stretch.end_ns));
	}
	if (!waited_ns) {
		spread(graph, process, stretch, amount_ns, sums);
		return;
	}
	requests_for_each_in(request, graph->requests, stretch.start_ns, stretch.end_ns) {
		struct interval part = { max64(request->start_ns, stretch.start_ns),
					 min64(request->end_ns, stretch.end_ns) };
		int64_t share_ns = scale64(amount_ns, part.end_ns - part.start_ns,
					   max64(waited_ns, stretch.end_ns - stretch.start_ns));

		if (request->daemon != daemon)
			continue;
		spread(graph, request->client, part, share_ns, sums);
		left_ns -= share_ns;
	}
	spread(graph, process, stretch, left_ns, sums);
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

/* For now, all the time in which it did not want a core counts as blocked. */
static void measure_demand(struct replay_graph *graph, const struct report *report,
			   int64_t *queued_ns)
{
	const struct tree *tree = report->tree;

	timeline_for_each_activity(activity, &report->of_job->timeline) {
		process_id process = tree->threads.items[activity->thread].process;
		struct interval stretch = {
			known_or(activity_woken_ns(activity), activity->start_ns), activity->end_ns
		};

		charge(graph, tree, process, stretch, activity_cpu_ns(activity, tree), NULL);
		charge(graph, tree, process, stretch,
		       activity_split(activity, tree).ns[STATE_RUNNABLE], queued_ns);
	}
	for (process_id id = 0; id < tree->processes.count; id++)
		charge(graph, tree, id,
		       (struct interval){ tree->processes.items[id].start_ns,
					  process_end_ns(report, id) },
		       tree->processes.items[id].unattributed_cpu_ns, NULL);
	for (node_id id = 0; id < graph->nodes.count; id++) {
		struct node *node = &graph->nodes.items[id];
		double busy_cores = !node->is_remote && (node->cpu_ns || queued_ns[id])
					    ? busy_cores_in(&report->of_job->utilisation, node)
					    : 0;
		int64_t length_ns = node->end_ns - node->start_ns;
		int64_t demand_ns =
			add_known(node->cpu_ns,
				  scale64(queued_ns[id],
					  share_of_queue_from_crowding(graph, busy_cores), 100));

		node->crowding = (float)crowding_at(busy_cores);
		node->threads = (float)fmax(ratio(demand_ns, length_ns), 1);
		node->blocked_ns = max64(length_ns - demand_ns, 0);
	}
}

static void mark_remote(struct replay_graph *graph, const struct tree *tree)
{
	for (process_id id = 0; id < tree->processes.count; id++)
		for (node_id at = graph->first_nodes[id]; at < graph->first_nodes[id + 1]; at++)
			graph->nodes.items[at].is_remote =
				process_is_remote(&tree->processes.items[id]);
}

static void mark_threaded(struct replay_graph *graph, const struct tree *tree)
{
	for (thread_id id = 0; id < tree->threads.count; id++) {
		process_id process = tree->threads.items[id].process;
		node_id first = graph->first_nodes[process];

		if (tree->processes.items[process].first_thread == id ||
		    graph->nodes.items[first].is_threaded)
			continue;
		while (first < graph->first_nodes[process + 1])
			graph->nodes.items[first++].is_threaded = true;
	}
}

/*
 * Whether a call goes against the rule for its node: a sleep in one that waits for others, or a
 * wait for others in one that does not. One thread of several says little of its process.
 */
static bool is_telling(const struct call_record *call, const struct node *node)
{
	if (node->is_waiting)
		return !node->is_threaded && call->call == CALL_SLEEP &&
		       call->total_ns / max64(call->count, 1) > LONGEST_POLLING_SLEEP;
	return call->reason == WAIT_PIPE_WRITE ||
	       (!node->is_threaded &&
		(call->reason == WAIT_PIPE_READ || call->reason == WAIT_LOCK));
}

static void sum_telling_calls(const struct replay_graph *graph, const struct report *report,
			      int64_t *sums)
{
	const struct tree *tree = report->tree;

	spill_for_each(struct call_record, call, &report->of_job->calls.log) {
		process_id process = tree->threads.items[call->thread].process;

		replay_graph_for_each_node_in(id, graph, process, call->start_ns, call->end_ns) {
			const struct node *node = &graph->nodes.items[id];

			if (is_telling(call, node))
				sums[id] = add_known(
					sums[id],
					scale64(call->total_ns,
						node_overlap_ns(node, call->start_ns, call->end_ns),
						call->end_ns - call->start_ns));
		}
	}
}

/* Ansible's controller polls its workers, so what it uses while it waits follows the wall time. */
static void separate_polling(struct replay_graph *graph)
{
	int64_t cpu_ns = 0;

	vector_for_each(group, &graph->steps->groups) {
		if (!group->is_playbook)
			continue;
		replay_graph_for_each_node_in(id, graph, group->program.process,
					      group->first_start_ns, INT64_MAX) {
			struct node *node = &graph->nodes.items[id];

			if (node->is_waiting) {
				cpu_ns = add_known(cpu_ns, node->cpu_ns);
				node->cpu_ns = 0;
			}
		}
	}
	graph->polling = fmin(ratio(cpu_ns, graph->recorded_ns), 0.5);
}

void replay_graph_measure(struct replay_graph *graph, const struct report *report)
{
	AUTO_FREE int64_t *called_ns = xcalloc(graph->nodes.count, sizeof(int64_t));
	AUTO_FREE int64_t *sums = xcalloc(graph->nodes.count, sizeof(int64_t));

	measure_cores(graph, report);
	mark_remote(graph, report->tree);
	measure_demand(graph, report, sums);
	separate_polling(graph);
	mark_threaded(graph, report->tree);
	sum_telling_calls(graph, report, called_ns);
	/* What the critical path spent blocked was a wait for nothing in the job. */
	memset(sums, 0, graph->nodes.count * sizeof(*sums));
	report_for_each_segment(segment, report)
		if (segment->thread != NO_ID && !segment_is_busy(segment))
			charge(graph, report->tree, segment_process(report->tree, segment),
			       (struct interval){ segment->start_ns, segment->end_ns },
			       segment->end_ns - segment->start_ns, sums);
	for (node_id id = 0; id < graph->nodes.count; id++) {
		struct node *node = &graph->nodes.items[id];
		int64_t own_ns =
			node->is_waiting ? called_ns[id] : node->blocked_ns - called_ns[id];

		node->blocked_ns = min64(max64(own_ns, sums[id]), node->blocked_ns);
	}
}

/* Divides the time of each node into what it did itself, and what it waited for. */
#include <math.h>

#include "analysis/replay/graph.h"
#include "analysis/report.h"

/*
 * Fewer cores than the machine has may be allowed, and other work or a quota takes a share of
 * those. If the job ever queued for long, then the most that it got for long is all that it could
 * get.
 */
static void measure_cores(struct replay_graph *graph, const struct report *report)
{
	enum {
		INTERVALS_AT_ONCE = UTILISATION_INTERVALS / 8
	};
	const struct job_report *job = report->of_job;
	bool has_queued = false;
	double got = 0;

	for (int first = 0; first < job->utilisation.count; first += INTERVALS_AT_ONCE) {
		const struct interval *intervals = &job->utilisation.intervals[first];
		struct interval sum = { intervals->start_ns,
					intervals[INTERVALS_AT_ONCE - 1].end_ns };

		for (int i = 0; i < INTERVALS_AT_ONCE; i++) {
			sum.cpu_ns = add_known(sum.cpu_ns, intervals[i].cpu_ns);
			sum.runnable_ns = add_known(sum.runnable_ns, intervals[i].runnable_ns);
		}
		has_queued |= sum.runnable_ns >= (sum.end_ns - sum.start_ns) / 3;
		got = fmax(got, ratio(sum.cpu_ns, sum.end_ns - sum.start_ns));
	}
	graph->cores = min64(report->job.cores, MOST_CORES);
	graph->efficiency = 1;
	/* A job that mostly sleeps shows no limit, and its queueing stays as it was. */
	if (!has_queued || got < 0.6)
		return;
	double offered = got + ratio(known_or(job->machine.other_cpu_ns, 0), report->job.wall_ns);

	if (offered < (double)graph->cores)
		graph->cores = (int64_t)(offered + 0.85) ?: 1;
	graph->efficiency = fmin(got / (double)graph->cores, 1);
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

		spread(graph, process, stretch, activity_cpu_ns(activity, tree), NULL);
		spread(graph, process, stretch, activity_split(activity, tree).ns[STATE_RUNNABLE],
		       queued_ns);
	}
	for (process_id id = 0; id < tree->processes.count; id++)
		spread(graph, id,
		       (struct interval){ tree->processes.items[id].start_ns,
					  process_end_ns(report, id) },
		       tree->processes.items[id].unattributed_cpu_ns, NULL);
	for (node_id id = 0; id < graph->nodes.count; id++) {
		struct node *node = &graph->nodes.items[id];
		double busy_cores = node->cpu_ns || queued_ns[id]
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

static void sum_telling_calls(const struct replay_graph *graph, const struct report *report,
			      int64_t *sums)
{
	const struct tree *tree = report->tree;
	AUTO_FREE uint32_t *thread_counts = xcalloc(tree->processes.count, sizeof(*thread_counts));

	vector_for_each(thread, &tree->threads)
		thread_counts[thread->process]++;
	spill_for_each(struct call_record, call, &report->of_job->calls.log) {
		process_id process = tree->threads.items[call->thread].process;

		replay_graph_for_each_node_in(id, graph, process, call->start_ns, call->end_ns) {
			const struct node *node = &graph->nodes.items[id];

			if (is_telling(call, node, thread_counts[process] == 1))
				sums[id] = add_known(
					sums[id],
					scale64(call->total_ns,
						node_overlap_ns(node, call->start_ns, call->end_ns),
						call->end_ns - call->start_ns));
		}
	}
}

void replay_graph_measure(struct replay_graph *graph, const struct report *report)
{
	AUTO_FREE int64_t *called_ns = xcalloc(graph->nodes.count, sizeof(int64_t));
	AUTO_FREE int64_t *sums = xcalloc(graph->nodes.count, sizeof(int64_t));

	measure_cores(graph, report);
	measure_demand(graph, report, sums);
	sum_telling_calls(graph, report, called_ns);
	/* What the critical path spent blocked was a wait for nothing in the job. */
	memset(sums, 0, graph->nodes.count * sizeof(*sums));
	report_for_each_segment(segment, report)
		if (segment->thread != NO_ID && !segment_is_busy(segment))
			spread(graph, segment_process(report->tree, segment),
			       (struct interval){ segment->start_ns, segment->end_ns },
			       segment->end_ns - segment->start_ns, sums);
	for (node_id id = 0; id < graph->nodes.count; id++) {
		struct node *node = &graph->nodes.items[id];
		int64_t own_ns =
			node->is_waiting ? called_ns[id] : node->blocked_ns - called_ns[id];

		node->blocked_ns = min64(max64(own_ns, sums[id]), node->blocked_ns);
	}
}

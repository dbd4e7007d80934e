/* The constraints are read twice: to cut the processes into nodes, and then to link those. */
#include "analysis/replay/graph.h"

#include <math.h>

#include "analysis/replay/constraints.h"
#include "analysis/replay/replay.h"
#include "analysis/report.h"

/* A long process is cut into so many phases, since its work need not be even. */
#define PHASES 8
#define SHORTEST_PHASE (10 * MILLISECOND)
#define MOST_PHASE_CUTS 100000
#define NEARBY 16
/* The replay doubles the time and memory of a report, which a summary of a huge job is not worth.
 */
#define MOST_PROCESSES_UNASKED 250000
#define MOST_PROCESSES 20000000 /* a link has 29 bits for its node */

struct new_link {
	node_id from;
	struct link link;
} __attribute__((aligned(8)));

struct builder {
	struct constraint_sink sink;
	struct replay_graph *graph;
	const struct report *report;
	VECTOR(struct moment) cuts;
	uint8_t *start_kinds;	/* by node: the enum moment_kind of the cut before it */
	node_id *launches;	/* by process */
	node_id *test_launches; /* by step */
	bool *is_interrupted;	/* by node: it does not wait for the one before it */
	struct spill links;	/* of struct new_link */
	node_id last_found;
};

static int by_place(const void *left, const void *right)
{
	const struct moment *a = left, *b = right;

	return compare64(a->process, b->process) ?: compare64(a->time_ns, b->time_ns) ?: compare64(a->kind, b->kind);
}

static void cut(struct builder *builder, struct moment moment)
{
	int64_t start_ns = builder->report->tree->processes.items[moment.process].start_ns;
	int64_t end_ns = start_ns + process_life_ns(builder->report, moment.process);

	if (moment.kind > MOMENT_REACH ||
	    moment.time_ns < start_ns + (moment.kind == MOMENT_WAKE) ||
	    moment.time_ns > end_ns - (moment.kind != MOMENT_WAKE))
		return;
	/* A step gives the same cut several times over. */
	for (size_t i = builder->cuts.count; i && i + 3 > builder->cuts.count; i--)
		if (!by_place(&builder->cuts.items[i - 1], &moment))
			return;
	vector_push(&builder->cuts, moment);
}

static struct moment spawn_of(const struct builder *builder, process_id id)
{
	const struct process *process = &builder->report->tree->processes.items[id];

	return (struct moment){ process->start_ns, process->parent, MOMENT_REACH };
}

static void cut_for(struct constraint_sink *sink, struct moment from, struct moment to,
		    enum link_kind kind)
{
	struct builder *builder = CONTAINER_OF(sink, struct builder, sink);

	cut(builder, from);
	cut(builder, to);
	if (from.kind == MOMENT_LAUNCH)
		cut(builder, spawn_of(builder, from.process));
}

static void cut_for_kill(struct constraint_sink *sink, struct moment from, struct moment to)
{
	cut_for(sink, from, to, LINK_FIRM);
}

static void cut_for_test(struct constraint_sink *sink, struct moment from, const struct step *test)
{
	cut(CONTAINER_OF(sink, struct builder, sink), test_start_moment(test));
}

/* But for runners, whose work before each step must stay in one node. */
static void cut_phases(struct builder *builder)
{
	const struct tree *tree = builder->report->tree;
	AUTO_FREE bool *is_runner = xcalloc(tree->processes.count, sizeof(bool));
	int64_t shortest_ns = max64(PHASES * SHORTEST_PHASE, builder->report->job.wall_ns / 64);
	size_t most_cuts = builder->cuts.count + MOST_PHASE_CUTS;

	vector_for_each(group, &builder->graph->steps->groups)
		is_runner[group->program.process] = true;
	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];
		int64_t life_ns = process_life_ns(builder->report, id);

		if (!is_runner[id] && life_ns >= shortest_ns && process->own.cpu_ns >= life_ns / 16)
			for (int i = 1; i < PHASES && builder->cuts.count < most_cuts; i++)
				cut(builder,
				    (struct moment){ process->start_ns + life_ns / PHASES * i, id,
						     MOMENT_PHASE });
	}
}

static void add_node(struct builder *builder, struct moment start)
{
	struct replay_graph *graph = builder->graph;

	builder->start_kinds[graph->nodes.count] = (uint8_t)start.kind;
	vector_push(&graph->nodes, (struct node){ start.time_ns, .threads = 1 });
}

/* Each ends where the next starts, and a wait goes on across the cuts between phases. */
static void close_nodes(struct builder *builder, node_id first, int64_t end_ns)
{
	bool is_waiting = false;

	for (node_id id = (node_id)builder->graph->nodes.count; id-- > first;) {
		struct node *node = &builder->graph->nodes.items[id];

		node->end_ns = end_ns;
		node->is_waiting = is_waiting;
		end_ns = node->start_ns;
		if (builder->start_kinds[id] != MOMENT_PHASE)
			is_waiting = builder->start_kinds[id] == MOMENT_WAKE;
	}
}

static void make_nodes(struct builder *builder)
{
	struct replay_graph *graph = builder->graph;
	const struct tree *tree = builder->report->tree;
	const struct moment *cuts = builder->cuts.items;
	size_t at = 0;

	vector_sort(&builder->cuts, by_place);
	builder->start_kinds = xcalloc(tree->processes.count + builder->cuts.count, 1);
	graph->first_nodes = xcalloc(tree->processes.count + 1, sizeof(node_id));
	for (process_id id = 0; id < tree->processes.count; id++) {
		int64_t start_ns = tree->processes.items[id].start_ns;

		add_node(builder, (struct moment){ start_ns, id, MOMENT_WAKE });
		for (; at < builder->cuts.count && cuts[at].process == id; at++)
			if (!at || by_place(&cuts[at - 1], &cuts[at]))
				add_node(builder, cuts[at]);
		close_nodes(builder, graph->first_nodes[id],
			    start_ns + process_life_ns(builder->report, id));
		graph->first_nodes[id + 1] = (node_id)graph->nodes.count;
	}
	vector_deinit(&builder->cuts);
}

/* The last node of its process that starts before a moment, or at it if `inclusive`; or the first.
 */
static node_id find_node(struct builder *builder, struct moment moment, bool inclusive)
{
	const struct replay_graph *graph = builder->graph;
	node_id low = graph->first_nodes[moment.process],
		high = graph->first_nodes[moment.process + 1];
	bool is_long = high - low > 2 * NEARBY;
	/* A runner may have millions of nodes, and is asked about them roughly in order. */
	node_id guesses[] = { low + 2, builder->last_found - NEARBY, builder->last_found + NEARBY };

	for (size_t i = is_long ? 0 : ARRAY_SIZE(guesses); high - low > 1; i++) {
		node_id middle = i < ARRAY_SIZE(guesses) && guesses[i] > low && guesses[i] < high
					 ? guesses[i]
					 : low + (high - low) / 2;
		int order = compare64(graph->nodes.items[middle].start_ns, moment.time_ns)
				    ?: compare64(builder->start_kinds[middle], moment.kind);

		*(order < inclusive ? &low : &high) = middle;
	}
	if (is_long && low > guesses[0])
		builder->last_found = low;
	return low;
}

static node_id node_until(struct builder *builder, struct moment moment)
{
	if (moment.kind == MOMENT_LAUNCH)
		return builder->launches[moment.process];
	if (moment.kind == MOMENT_WOKEN)
		moment.kind = MOMENT_PHASE;
	return find_node(builder, moment, false);
}

static node_id node_from(struct builder *builder, struct moment moment)
{
	return moment.kind == MOMENT_LAUNCH ? builder->launches[moment.process]
					    : find_node(builder, moment, true);
}

/* It takes over what the runner did just before. */
static node_id add_launch(struct builder *builder, const struct step *step, process_id id)
{
	struct replay_graph *graph = builder->graph;
	struct node *before = &graph->nodes.items[node_until(builder, spawn_of(builder, id))];
	struct node launch = *before;

	if (before->role == NODE_PLAIN)
		*before = (struct node){ before->start_ns, before->end_ns, .threads = 1,
					 .other = (node_id)graph->nodes.count,
					 .role = NODE_DELEGATED };
	launch.role = id == step->process ? NODE_LAUNCH : NODE_PLAIN;
	launch.other = steps_id(graph->steps, step);
	/* While others run, a scheduler that is idle is waiting for a slot or for one of them. */
	if (!step->started_alone && group_is_scheduled(step_group_of(graph->steps, step)))
		launch.blocked_ns = min64(launch.blocked_ns, MILLISECOND);
	return (node_id)vector_push(&graph->nodes, launch);
}

/*
 * Ansible's controller prepares a task before it waits for a fork, where that work looks like
 * polling. The launches of the same round that did not wait show how much it is.
 */
static void restore_preparation(struct replay_graph *graph, node_id first_launch)
{
	int64_t sum_ns = 0, count = 0, moved_ns = 0, round_ns = UNKNOWN;

	for (node_id id = first_launch; id < graph->nodes.count; id++) {
		struct node *launch = &graph->nodes.items[id];
		const struct step *step = steps_at(graph->steps, launch->other);

		if (!step_group_of(graph->steps, step)->is_playbook)
			continue;
		if (step->barrier_ns != round_ns) {
			round_ns = step->barrier_ns;
			sum_ns = count = 0;
		} else if (step->waited_for != STEP_WAIT_SLOT) {
			sum_ns = add_known(sum_ns, launch->cpu_ns);
			count++;
		} else if (count && sum_ns / count > launch->cpu_ns) {
			moved_ns = add_known(moved_ns, sum_ns / count - launch->cpu_ns);
			launch->cpu_ns = sum_ns / count;
		}
	}
	graph->polling = fmax(graph->polling - ratio(moved_ns, graph->recorded_ns), 0);
}

/* A worker has nothing to do in order to start a test. */
static node_id add_test_launch(struct builder *builder, const struct step *test)
{
	struct replay_graph *graph = builder->graph;

	if (test->trigger == NO_ID) {
		node_id last = node_until(builder, test_start_moment(test));

		for (node_id id = graph->first_nodes[test->process]; id <= last; id++) {
			graph->nodes.items[id].role = NODE_START_UP;
			graph->nodes.items[id].other = test->group;
		}
	}
	return (node_id)vector_push(&graph->nodes,
				    (struct node){ test->taken_ns, test->taken_ns, .threads = 1,
						   .other = steps_id(graph->steps, test),
						   .role = NODE_LAUNCH });
}

static void add_launches(struct builder *builder)
{
	struct replay_graph *graph = builder->graph;
	const struct tree *tree = builder->report->tree;

	builder->launches = ids_create(tree->processes.count);
	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct step *step = steps_started_as(graph->steps, tree, id);

		if (step)
			builder->launches[id] = add_launch(builder, step, id);
	}
	restore_preparation(graph, graph->first_nodes[tree->processes.count]);
	builder->test_launches = ids_create(graph->steps->all.count);
	for (step_id id = 0; id < graph->steps->all.count; id++) {
		const struct step *step = steps_at(graph->steps, id);
		node_id last = node_until(builder, step_end_moment(step));

		if (step_is_in_suite(graph->steps, step))
			builder->test_launches[id] = add_test_launch(builder, step);
		if (step->group != NO_ID) {
			graph->nodes.items[last].role = NODE_LAST;
			graph->nodes.items[last].other = id;
		}
	}
}

static void add_link(struct builder *builder, node_id from, struct link link)
{
	builder->graph->first_links[from]++;
	spill_push(&builder->links, &(struct new_link){ from, link });
}

static void link_for(struct constraint_sink *sink, struct moment from, struct moment to,
		     enum link_kind kind)
{
	struct builder *builder = CONTAINER_OF(sink, struct builder, sink);

	add_link(builder, node_until(builder, from), (struct link){ node_from(builder, to), kind });
}

static void link_for_kill(struct constraint_sink *sink, struct moment from, struct moment to)
{
	struct builder *builder = CONTAINER_OF(sink, struct builder, sink);

	link_for(sink, from, to, LINK_FIRM);
	builder->is_interrupted[node_from(builder, to)] = true;
}

static void link_for_test(struct constraint_sink *sink, struct moment from, const struct step *test)
{
	struct builder *builder = CONTAINER_OF(sink, struct builder, sink);
	node_id launch = builder->test_launches[steps_id(builder->graph->steps, test)];
	node_id first = node_from(builder, test_start_moment(test));

	add_link(builder, node_until(builder, from), (struct link){ launch, LINK_FIRM });
	add_link(builder, launch, (struct link){ first, LINK_FIRM });
	if (test->trigger != NO_ID)
		add_link(builder, node_until(builder, test_start_moment(test)),
			 (struct link){ launch, LINK_SLOT });
	builder->is_interrupted[first] = true;
}

static void make_links(struct builder *builder)
{
	struct replay_graph *graph = builder->graph;
	AUTO_FREE bool *is_interrupted = xcalloc(graph->nodes.count, sizeof(bool));

	graph->first_links = xcalloc(graph->nodes.count + 1, sizeof(*graph->first_links));
	builder->is_interrupted = is_interrupted;
	builder->sink = (struct constraint_sink){ link_for, link_for_kill, link_for_test };
	spill_init(&builder->links, sizeof(struct new_link));
	constraints_list(builder->report, &builder->sink);
	for (process_id process = 0; process < builder->report->tree->processes.count; process++)
		for (node_id id = graph->first_nodes[process] + 1;
		     id < graph->first_nodes[process + 1]; id++)
			if (!is_interrupted[id])
				add_link(builder, id - 1, (struct link){ id, LINK_FIRM });

	/* Each count becomes the end of that node's links, and then falls to their start. */
	for (size_t i = 0; i < graph->nodes.count; i++)
		graph->first_links[i + 1] += graph->first_links[i];
	graph->links = xcalloc(graph->first_links[graph->nodes.count], sizeof(*graph->links));
	spill_for_each(struct new_link, new, &builder->links)
		graph->links[--graph->first_links[new->from]] = new->link;
	spill_deinit(&builder->links);
}

void replay_graph_init(struct replay_graph *graph, const struct report *report)
{
	struct builder builder = { { cut_for, cut_for_kill, cut_for_test }, graph, report };

	*graph = (struct replay_graph){ &report->of_job->steps,
					report->tree,
					&report->of_job->requests,
					.last = NO_ID,
					.recorded_ns = report->job.wall_ns,
					.replayed_ns = UNKNOWN };
	if (report->tree->root == NO_ID || report->job.cores < 1 ||
	    report->tree->processes.count >
		    (report->wants_only_replay ? MOST_PROCESSES : MOST_PROCESSES_UNASKED))
		return;
	constraints_list(report, &builder.sink);
	cut_phases(&builder);
	make_nodes(&builder);
	replay_graph_measure(graph, report);
	add_launches(&builder);
	make_links(&builder);
	free(builder.start_kinds);
	free(builder.launches);
	free(builder.test_launches);
	graph->last = graph->first_nodes[report->tree->root + 1] - 1;
	graph->replayed_ns = replay_run(graph, &(struct scenario){ 0 }, OUTLOOK_LIKELY);
}

void replay_graph_deinit(struct replay_graph *graph)
{
	vector_deinit(&graph->nodes);
	free(graph->first_nodes);
	free(graph->links);
	free(graph->first_links);
}

node_id replay_graph_node_at(const struct replay_graph *graph, process_id process, int64_t time_ns)
{
	node_id low = graph->first_nodes[process], high = graph->first_nodes[process + 1] - 1;

	while (low < high) {
		node_id middle = low + (high - low) / 2;

		if (graph->nodes.items[middle].end_ns <= time_ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

#include "analysis/replay/replay.h"

#include <math.h>

#include "base/containers/heap.h"
#include "base/units.h"

#define WORST_ERROR 0.3
/* What pytest-xdist's controller costs, which a run with no workers cannot show. */
#define CONTROLLER_START (300 * MILLISECOND)
#define CONTROLLER_PER_TEST (700 * MICROSECOND)

#define KIND(kind) (1U << (kind))
#define USUAL_LINKS (KIND(LINK_FIRM) | KIND(LINK_ORDER) | KIND(LINK_SCRIPT))

static const struct assumptions {
	unsigned links;
	double contention; /* how much longer work takes among many busy cores than alone */
	bool threads_follow_cores;
} outlooks[OUTLOOK_COUNT] = {
	[OUTLOOK_LIKELY] = { USUAL_LINKS | KIND(LINK_UNSEEN), 0.04 },
	[OUTLOOK_HOPEFUL] = { USUAL_LINKS, 0, true },
	[OUTLOOK_CAUTIOUS] = { USUAL_LINKS | KIND(LINK_UNSEEN) | KIND(LINK_POSSIBLE), 0.3 },
};

struct group_state {
	heap ready;    /* of launches, by their recorded start */
	double cursor; /* see move_cursor() */
	int64_t running;
	bool is_launching; /* a runner starts one step at a time */
	bool wants_slot;   /* it is in its pool's queue */
};

struct pool_state {
	int64_t free;
	heap groups;
};

enum phase {
	PHASE_HELD,
	PHASE_FIRST,
	PHASE_SECOND,
	PHASE_DONE
};

/*
 * Threads share the cores equally, so one clock serves them all: `progress` is the CPU time that a
 * thread would have had by now if it had always been runnable.
 */
struct run {
	const struct replay_graph *graph;
	const struct scenario *scenario;
	const struct assumptions *assumptions;
	double cores;
	double now;
	double progress;
	double threads; /* that are runnable */
	heap running;	/* by the progress at which each is done */
	heap blocked;	/* by the time */
	VECTOR(node_id) due;
	VECTOR(uint32_t) stirred; /* groups that may now be able to launch */
	uint32_t *awaited;	  /* by node: the count of its links that are not yet done */
	uint8_t *phases;
	VECTOR(uint32_t) starved; /* these two are for break_deadlock() */
	node_id first_held;
	struct group_state *groups;
	struct pool_state *pools;
};

static const struct step *step_of(const struct run *run, const struct node *node)
{
	return steps_at(run->graph->steps, node->other);
}

static int64_t slots_of(const struct run *run, const struct step_group *group)
{
	const struct steps *steps = run->graph->steps;

	return scenario_slots(run->scenario, steps, &steps->pools.items[group->pool]);
}

/* Whether a launch is of a test that stays behind the one that its worker ran before it. */
static bool keeps_worker(const struct run *run, const struct node *launch)
{
	const struct steps *steps = run->graph->steps;
	const struct step *step = step_of(run, launch);
	const struct step_group *group = step_group_of(steps, step);

	return group->is_uneven && !run->scenario->first &&
	       slots_of(run, group) == step_pool_of(steps, step)->slots;
}

static bool holds(const struct run *run, const struct link *link)
{
	const struct scenario *scenario = run->scenario;

	if (link->kind == LINK_SLOT)
		return keeps_worker(run, &run->graph->nodes.items[link->to]);
	if (scenario->is_freed && link->kind != LINK_FIRM &&
	    scenario->is_freed[run->graph->nodes.items[link->to].other])
		return false;
	if (scenario->unordered && (link->kind == LINK_SCRIPT || link->kind == LINK_POSSIBLE) &&
	    &run->graph->steps->groups
			    .items[step_of(run, &run->graph->nodes.items[link->to])->group] ==
		    scenario->unordered)
		return link->kind == LINK_POSSIBLE;
	return run->assumptions->links & KIND(link->kind);
}

static double threads_of(const struct run *run, const struct node *node)
{
	double cores = (double)run->graph->cores;
	bool fills_cores = node->is_threaded && node->threads >= 0.85 * cores;

	return run->assumptions->threads_follow_cores && fills_cores &&
			       run->scenario->cores > run->graph->cores
		       ? node->threads * (double)run->scenario->cores / cores
		       : node->threads;
}

/* Half of the nodes block first, so that a batch of like steps does not work and rest in unison. */
static bool is_cpu_phase(const struct run *run, node_id id)
{
	return (run->phases[id] == PHASE_FIRST) == (id * 2654435761U >> 31);
}

/* Whether it ran its tests itself, and now has workers for that. */
static bool gains_workers(const struct run *run, const struct step_group *group, process_id worker)
{
	return group_is_suite(group) && group->program.process == worker &&
	       slots_of(run, group) > 1;
}

/* Every worker of a suite starts up, so the recorded ones stand for as many as there are now. */
static double start_up_work(const struct run *run, node_id id)
{
	const struct replay_graph *graph = run->graph;
	const struct node *node = &graph->nodes.items[id];
	const struct step_group *group = &graph->steps->groups.items[node->other];
	process_id runner = group->program.process;
	double work = (double)node->cpu_ns * fmax((double)slots_of(run, group) / run->cores, 1) /
		      fmax((double)graph->steps->pools.items[group->pool].slots / run->cores, 1);
	bool is_runners = id >= graph->first_nodes[runner] && id < graph->first_nodes[runner + 1];

	if (is_runners && gains_workers(run, group, runner))
		work += (double)min64(
			node->cpu_ns,
			scale64(CONTROLLER_START, node->end_ns - node->start_ns,
				group->first_start_ns -
					graph->nodes.items[graph->first_nodes[runner]].start_ns));
	return work;
}

static double work_of(const struct run *run, node_id id)
{
	const struct node *node = &run->graph->nodes.items[id];

	if (node->role == NODE_START_UP)
		return start_up_work(run, id);
	if (node->role == NODE_LAUNCH &&
	    gains_workers(run, step_group_of(run->graph->steps, step_of(run, node)),
			  step_of(run, node)->process))
		return CONTROLLER_PER_TEST;
	return (double)node->cpu_ns;
}

/* Returns whether it has anything to do in its present phase. */
static bool begin_phase(struct run *run, node_id id)
{
	const struct node *node = &run->graph->nodes.items[id];
	struct factors factors =
		run->scenario->factors ? run->scenario->factors[id] : (struct factors){ 1, 1 };

	if (!is_cpu_phase(run, id)) {
		double blocked = (double)node->blocked_ns * factors.blocked;

		if (blocked > 0)
			heap_push(&run->blocked, run->now + blocked, id);
		return blocked > 0;
	}
	double work = work_of(run, id) * factors.cpu /
		      (1 + run->assumptions->contention * node->crowding);

	if (work > 0 && node->is_remote) {
		heap_push(&run->blocked, run->now + work / node->threads, id);
	} else if (work > 0) {
		heap_push(&run->running, run->progress + work / threads_of(run, node), id);
		run->threads += threads_of(run, node);
	}
	return work > 0;
}

static double pass_length(const struct run *run)
{
	return (double)run->graph->recorded_ns + 1;
}

static double pass_start(const struct run *run, const struct group_state *group)
{
	return floor(group->cursor / pass_length(run)) * pass_length(run);
}

static double place_in_queue(const struct run *run, const struct step *step)
{
	const struct group_state *group = &run->groups[step->group];
	double place = pass_start(run, group) + (double)(step->start_ns - step->head_start_ns);

	if (step == run->scenario->first)
		return -1;
	return place < group->cursor ? place + pass_length(run) : place;
}

/*
 * make goes through its targets in passes. It chooses the next before it waits for a slot, so one
 * that becomes ready behind that is left for the next pass. Only a run with one slot shows their
 * order.
 */
static void move_cursor(struct run *run, uint32_t id)
{
	const struct steps *steps = run->graph->steps;
	const struct step_group *kind = &steps->groups.items[id];
	struct group_state *group = &run->groups[id];
	double next_pass = pass_start(run, group) + pass_length(run);

	if (kind->runner->has_jobserver && steps->pools.items[kind->pool].slots == 1)
		group->cursor =
			group->ready.count
				? fmin(fmax(group->ready.items->key, group->cursor), next_pass)
				: next_pass;
}

static void release(struct run *run, node_id id)
{
	const struct node *node = &run->graph->nodes.items[id];

	if (node->role != NODE_LAUNCH) {
		vector_push(&run->due, id);
		return;
	}
	const struct step *step = step_of(run, node);

	heap_push(&run->groups[step->group].ready, place_in_queue(run, step), id);
	vector_push(&run->stirred, step->group);
}

static struct pool_state *pool_of(const struct run *run, uint32_t group)
{
	return &run->pools[run->graph->steps->groups.items[group].pool];
}

static void try_launch(struct run *run, uint32_t id)
{
	struct group_state *group = &run->groups[id];
	struct pool_state *pool = pool_of(run, id);

	if (group->is_launching)
		return;
	move_cursor(run, id);
	if (!group->ready.count)
		return;
	if (group->running > 0 && pool->free <= 0) {
		if (!group->wants_slot) {
			heap_push(&pool->groups, group->ready.items->key, id);
			vector_push(&run->starved, id);
		}
		group->wants_slot = true;
		return;
	}
	pool->free -= group->running++ > 0;
	group->is_launching = true;
	move_cursor(run, id);
	vector_push(&run->due, heap_pop(&group->ready));
}

static void end_step(struct run *run, uint32_t group)
{
	pool_of(run, group)->free += --run->groups[group].running > 0;
	vector_push(&run->stirred, group);
}

/* A slot that has come free goes first to the groups that were waiting for one. */
static void serve(struct run *run, uint32_t group)
{
	struct pool_state *pool = pool_of(run, group);

	while (pool->free > 0 && pool->groups.count) {
		uint32_t waiter = heap_pop(&pool->groups);

		run->groups[waiter].wants_slot = false;
		try_launch(run, waiter);
	}
	try_launch(run, group);
}

static void finish(struct run *run, node_id id)
{
	const struct node *node = &run->graph->nodes.items[id];

	if (node->role == NODE_LAST) {
		end_step(run, step_of(run, node)->group);
	} else if (node->role == NODE_LAUNCH) {
		run->groups[step_of(run, node)->group].is_launching = false;
		vector_push(&run->stirred, step_of(run, node)->group);
	}
	replay_graph_for_each_link(link, run->graph, id)
		if (holds(run, link) && run->awaited[link->to] && !--run->awaited[link->to])
			release(run, link->to);
}

static void go_on(struct run *run, node_id id)
{
	while (++run->phases[id] < PHASE_DONE)
		if (begin_phase(run, id))
			return;
	finish(run, id);
}

static void pass_time(struct run *run)
{
	double busy = run->threads < run->cores ? run->threads : run->cores;
	double speed = run->running.count
			       ? busy / run->threads /
					 (1 + run->assumptions->contention * crowding_at(busy))
			       : 0;
	double until_done =
		run->running.count ? (run->running.items->key - run->progress) / speed : 0;

	if (run->blocked.count &&
	    (!run->running.count || run->blocked.items->key <= run->now + until_done)) {
		run->progress += (run->blocked.items->key - run->now) * speed;
		run->now = run->blocked.items->key;
		go_on(run, heap_pop(&run->blocked));
		return;
	}
	run->progress = run->running.items->key;
	run->now += until_done;

	node_id id = heap_pop(&run->running);

	run->threads -= threads_of(run, &run->graph->nodes.items[id]);
	/* Rounding must not add up. */
	if (run->threads < (double)run->running.count || !run->running.count)
		run->threads = (double)run->running.count;
	go_on(run, id);
}

/*
 * Steps can hold all the slots while they wait for others, and a damaged recording can have a
 * cycle. This gives a waiting group one more slot, or else frees a node of its links.
 */
static void break_deadlock(struct run *run)
{
	if (run->starved.count) {
		uint32_t group = run->starved.items[--run->starved.count];

		pool_of(run, group)->free += run->groups[group].wants_slot;
		serve(run, group);
		return;
	}
	while (!run->awaited[run->first_held])
		run->first_held++;
	run->awaited[run->first_held] = 0;
	release(run, run->first_held);
}

static void start_run(struct run *run)
{
	const struct replay_graph *graph = run->graph;

	for (size_t i = 0; i < graph->steps->pools.count; i++)
		run->pools[i].free = min64(scenario_slots(run->scenario, graph->steps,
							  &graph->steps->pools.items[i]),
					   INT32_MAX) -
				     1;
	for (node_id id = 0; id < graph->nodes.count; id++)
		replay_graph_for_each_link(link, graph, id)
			run->awaited[link->to] += holds(run, link);
	for (node_id id = 0; id < graph->nodes.count; id++)
		if (!run->awaited[id])
			release(run, id);
}

static void run_deinit(struct run *run)
{
	for (size_t i = 0; i < run->graph->steps->groups.count; i++)
		vector_deinit(&run->groups[i].ready);
	for (size_t i = 0; i < run->graph->steps->pools.count; i++)
		vector_deinit(&run->pools[i].groups);
	vector_deinit(&run->running);
	vector_deinit(&run->blocked);
	vector_deinit(&run->due);
	vector_deinit(&run->stirred);
	vector_deinit(&run->starved);
	free(run->awaited);
	free(run->phases);
	free(run->groups);
	free(run->pools);
}

int64_t replay_run(const struct replay_graph *graph, const struct scenario *scenario,
		   enum outlook outlook)
{
	double cores = (double)(scenario->cores ?: graph->cores) *
		       (scenario->owns_cores ? 1 : graph->efficiency);
	AUTO(run_deinit)
	struct run run = {
		graph,
		scenario,
		&outlooks[outlook],
		.cores = fmax(cores - graph->polling, cores / 2),
		.awaited = xcalloc(graph->nodes.count, sizeof(*run.awaited)),
		.phases = xcalloc(graph->nodes.count, sizeof(*run.phases)),
		.groups = xcalloc(graph->steps->groups.count, sizeof(*run.groups)),
		.pools = xcalloc(graph->steps->pools.count, sizeof(*run.pools)),
	};

	start_run(&run);
	/* A runner chooses only once all that is ready at this instant has reached it. */
	while (run.phases[graph->last] != PHASE_DONE) {
		if (run.due.count)
			go_on(&run, run.due.items[--run.due.count]);
		else if (run.stirred.count)
			serve(&run, run.stirred.items[--run.stirred.count]);
		else if (run.running.count || run.blocked.count)
			pass_time(&run);
		else
			break_deadlock(&run);
	}
	return run.now < 0x1p62 ? (int64_t)(run.now + 0.5) : INT64_C(1) << 62;
}

bool replay_is_usable(const struct replay_graph *graph)
{
	return graph->replayed_ns > 0 && replay_error(graph) <= WORST_ERROR;
}

int64_t replay_predict(const struct replay_graph *graph, const struct scenario *scenario)
{
	return replay_is_usable(graph) ? scale64(replay_run(graph, scenario, OUTLOOK_LIKELY),
						 graph->recorded_ns, graph->replayed_ns)
				       : UNKNOWN;
}

int64_t replay_saving_ns(const struct replay_graph *graph, const struct scenario *scenario)
{
	return replay_is_usable(graph)
		       ? max64(graph->recorded_ns - replay_predict(graph, scenario), 0)
		       : UNKNOWN;
}

/* Decides which processes are steps, and which of their runners share job slots. */
#include "analysis/label/label.h"
#include "analysis/steps/passes.h"

/* Runners below this are plain processes, so that every walk up the steps is short. */
#define DEEPEST 32

/* What a process hands down to its children. */
struct lineage {
	uint32_t child_count;
	process_id previous_line;
	uint32_t group;	       /* that its latest child went to, or NO_ID */
	uint32_t pool;	       /* of the nearest scheduler, which may be itself; or NO_ID */
	uint32_t jobserver;    /* likewise, of the nearest make */
	program_id pool_owner; /* its own program that those two are for, or NO_ID */
	bool is_top;	       /* nothing but wrappers is above it */
	bool is_scheduled;     /* it is in a scheduler's step */
	bool is_controller;
};

struct division {
	struct steps *steps;
	const struct report *report;
	struct lineage *lineages; /* by process */
	struct runner_cache *runners;
	const bool *has_suite; /* by process: its steps are tests, and not its children */
};

static uint32_t add_pool(struct steps *steps, int64_t slots, uint32_t outer)
{
	return (uint32_t)vector_push(&steps->pools, (struct pool){ slots, outer, NO_ID });
}

static int64_t default_slots(const struct runner *runner, int64_t cores)
{
	cores = max64(cores, 1);
	if (!runner->is_parallel_by_default)
		return 1;
	return add_known(cores, min64(runner->spare_slots, max64(cores - 1, 1)));
}

/* Even a make with one child needs a pool, since the makes below it share that. */
static void open_pool(struct division *division, struct lineage *lineage, struct program program)
{
	const struct runner *runner = runner_cache_get(division->runners, program);
	int64_t jobs = runner_jobs(division->report, program);

	if (runner->has_jobserver && lineage->jobserver != NO_ID && !is_known(jobs))
		lineage->pool = lineage->jobserver;
	else
		lineage->pool =
			add_pool(division->steps,
				 known_or(jobs, default_slots(runner, division->report->job.cores)),
				 lineage->pool);
	if (runner->has_jobserver)
		lineage->jobserver = lineage->pool;
}

static bool runs_steps(struct division *division, const struct lineage *lineage,
		       struct program program)
{
	const struct step *outer =
		steps_at(division->steps, division->steps->by_process[program.process]);

	if ((outer && outer->depth == DEEPEST) || division->has_suite[program.process])
		return false;
	if (lineage->is_controller || lineage->child_count < 2)
		return lineage->is_controller;
	return runner_cache_get(division->runners, program)->is_scheduler || lineage->is_top ||
	       (!lineage->is_scheduled &&
		label_is_of_shell(strings_get(&division->report->strings, program.argv)));
}

static void find_pipe_writers(struct map *writers, const struct report *report)
{
	for (process_id id = 0; id < report->tree->processes.count; id++) {
		tree_for_each_pipe(end, report->tree, id) {
			process_id other = map_get(writers, (uint64_t)end->inode);

			if (end->writes && (other == NO_ID || process_end_ns(report, other) <
								      process_end_ns(report, id)))
				map_put(writers, (uint64_t)end->inode, id);
		}
	}
}

static process_id feeder_of(const struct division *division, process_id reader)
{
	tree_for_each_pipe(end, division->report->tree, reader) {
		process_id writer = map_get(&division->steps->pipe_writers, (uint64_t)end->inode);

		if (!end->writes && writer != NO_ID && writer != reader &&
		    division->report->tree->processes.items[writer].parent != reader)
			return writer;
	}
	return NO_ID;
}

static uint32_t add_group(struct division *division, struct lineage *lineage,
			  struct program program)
{
	struct steps *steps = division->steps;
	struct step_group group = { program,
				    runner_cache_get(division->runners, program),
				    lineage->pool,
				    INT64_MAX,
				    lineage->is_controller,
				    NO_ID };
	uint32_t id = (uint32_t)steps->groups.count;

	if (group.runner->has_independent_steps)
		group.feeder = feeder_of(division, program.process);
	if (!group.runner->is_scheduler)
		group.pool = add_pool(steps, group.is_playbook ? 1 : INT64_MAX, lineage->pool);
	if (steps->pools.items[group.pool].first_group == NO_ID)
		steps->pools.items[group.pool].first_group = id;
	vector_push(&steps->groups, group);
	return id;
}

/* A process starts afresh with each program, as a shell does that ends by executing make. */
static void follow_starter(struct division *division, struct lineage *lineage, program_id starter)
{
	if (lineage->pool_owner == starter)
		return;
	struct program program = programs_get(division->report->tree, starter);

	lineage->pool_owner = starter;
	if (runner_cache_get(division->runners, program)->is_scheduler)
		open_pool(division, lineage, program);
	lineage->group = runs_steps(division, lineage, program)
				 ? add_group(division, lineage, program)
				 : NO_ID;
}

static step_id add_step(struct division *division, process_id id, uint32_t group)
{
	struct steps *steps = division->steps;
	const struct process *process = &division->report->tree->processes.items[id];
	struct step *outer =
		group == NO_ID ? NULL : steps_at(steps, steps->by_process[process->parent]);
	const struct step step = {
		.process = id,
		.last_process = id,
		.busiest = id,
		.parent = outer ? steps_id(steps, outer) : NO_ID,
		.group = group,
		.span = process->span,
		.output = NO_ID,
		.start_ns = process->start_ns,
		.end_ns = process->start_ns + process_life_ns(division->report, id),
		.fed_ns = UNKNOWN,
		.cpu_ns = UNKNOWN,
		.slack_ns = UNKNOWN,
		.potential_ns = UNKNOWN,
		.barrier_ns = UNKNOWN,
		.unseen_barrier_ns = UNKNOWN,
		.conflict_ns = UNKNOWN,
		.trigger = NO_ID,
		.trigger_path = NO_ID,
		.depth = outer ? outer->depth + 1 : 0,
		.is_piped = process_output_is_piped(division->report, id),
	};

	if (outer)
		outer->has_steps = true;
	if (group != NO_ID)
		steps->groups.items[group].first_start_ns =
			min64(steps->groups.items[group].first_start_ns, step.start_ns);
	return (step_id)vector_push(&steps->all, step);
}

static step_id add_line(struct division *division, process_id id, uint32_t group)
{
	process_id previous = division->lineages[id].previous_line;
	struct step *recipe = previous == NO_ID ? NULL
						: steps_at(division->steps,
							   division->steps->by_process[previous]);
	int64_t start_ns = division->report->tree->processes.items[id].start_ns;

	if (!recipe || recipe->group != group || recipe->last_process != previous ||
	    recipe->end_ns > start_ns)
		return add_step(division, id, group);
	recipe->last_process = id;
	recipe->end_ns = start_ns + process_life_ns(division->report, id);
	return steps_id(division->steps, recipe);
}

static void place(struct division *division, process_id id)
{
	struct steps *steps = division->steps;
	const struct tree *tree = division->report->tree;
	process_id parent = tree->processes.items[id].parent;
	struct lineage *own = &division->lineages[id];

	own->is_top = id == tree->root;
	if (parent == NO_ID)
		return;
	struct lineage *above = &division->lineages[parent];

	/* The job slots of a host or a daemon are unknown, so all that it runs is its caller's. */
	if (process_is_remote(&tree->processes.items[id]) ||
	    process_is_of_daemon(&tree->processes.items[id])) {
		steps->by_process[id] = steps->by_process[process_caller(division->report, id)];
		return;
	}
	follow_starter(division, above, process_starter_id(division->report, id));
	own->pool = above->pool;
	own->jobserver = above->jobserver;
	own->is_scheduled =
		above->is_scheduled ||
		(above->group != NO_ID && group_is_scheduled(&steps->groups.items[above->group]));
	own->is_top = above->is_top && above->child_count == 1 && own->pool == NO_ID &&
		      !own->is_scheduled;
	steps->by_process[id] = above->group == NO_ID ? steps->by_process[parent]
						      : add_line(division, id, above->group);
}

static struct lineage *trace_lineages(const struct steps *steps, const struct report *report)
{
	const struct tree *tree = report->tree;
	struct lineage *lineages = xcalloc(tree->processes.count, sizeof(*lineages));

	for (process_id id = 0; id < tree->processes.count; id++) {
		lineages[id] = (struct lineage){ 0, NO_ID, NO_ID, NO_ID, NO_ID, NO_ID };
		if (tree->processes.items[id].parent != NO_ID)
			lineages[tree->processes.items[id].parent].child_count++;
	}
	vector_for_each(line, &steps->files.recipe_lines)
		lineages[line->process].previous_line = line->previous;
	vector_for_each(span, &report->spans->all)
		if (span->kind == SPAN_TASK && span->worker != NO_ID &&
		    tree->processes.items[span->worker].parent == span->owner)
			lineages[span->owner].is_controller = true;
	return lineages;
}

static void weigh(struct steps *steps, const struct tree *tree)
{
	const struct process *processes = tree->processes.items;

	for (process_id id = 0; id < tree->processes.count; id++) {
		for (struct step *step = steps_at(steps, steps->by_process[id]); step;
		     step = steps_at(steps, step->parent))
			step->cpu_ns = add_known(step->cpu_ns, processes[id].own.cpu_ns);
	}
}

void steps_divide(struct steps *steps, const struct report *report, const bool *has_suite)
{
	const struct tree *tree = report->tree;
	AUTO_FREE struct lineage *lineages = trace_lineages(steps, report);
	AUTO(runner_cache_deinit) struct runner_cache runners = runner_cache_create(report);
	struct division division = { steps, report, lineages, &runners, has_suite };

	steps->by_process = ids_create(tree->processes.count);
	if (tree->root == NO_ID)
		return;
	find_pipe_writers(&steps->pipe_writers, report);
	for (process_id id = 0; id < tree->processes.count; id++)
		place(&division, id);
	if (!steps->all.count) {
		add_step(&division, tree->root, NO_ID);
		memset(steps->by_process, 0, tree->processes.count * sizeof(step_id));
	}
	weigh(steps, tree);
}

/*
 * Makes steps of the tests that run inside a process, one after another, as pytest's do. The tests
 * of one runner are a group, whose slots are its workers.
 */
#include "analysis/steps/passes.h"

/* Of the wall time: a scheduler around a suite this long is only its wrapper. */
#define LEAST_MAIN_SHARE 0.7
/* Of a suite's time: workers that finish closer together than this shared their tests well. */
#define MOST_IDLE_SHARE 0.1

/* What is known of a process that runs tests. */
struct worker {
	step_id latest;
};

struct suites {
	struct steps *steps;
	const struct report *report;
	KEYED_VECTOR(struct worker) workers; /* by process */
	struct map group_by_runner;
};

/* By span. A test that only a file of results tells of may have no known place in a process. */
static bool *find_tests_in_workers(const struct report *report)
{
	bool *was_run = xcalloc(report->spans->all.count, sizeof(bool));

	vector_for_each(membership, &report->spans->memberships)
		if (membership->span != NO_ID)
			was_run[membership->span] = test_is_in_worker(report, membership->span);
	return was_run;
}

bool *steps_find_suites(const struct report *report)
{
	bool *has_suite = xcalloc(report->tree->processes.count, sizeof(bool));
	AUTO_FREE bool *was_run = find_tests_in_workers(report);
	AUTO(runner_cache_deinit) struct runner_cache runners = runner_cache_create(report);

	for (span_id id = 0; id < report->spans->all.count; id++) {
		process_id worker = spans_at(report->spans, id)->owner;

		if (was_run[id] && !has_suite[worker] &&
		    !runner_cache_get(&runners, programs_main_of(report->tree, worker))
			     ->is_scheduler)
			has_suite[worker] = has_suite[test_controller_of(report->tree, worker)] =
				true;
	}
	return has_suite;
}

static uint32_t group_for(struct suites *suites, process_id worker)
{
	struct steps *steps = suites->steps;
	process_id runner = test_controller_of(suites->report->tree, worker);
	uint32_t id = map_get(&suites->group_by_runner, runner);

	if (id != NO_ID)
		return id;
	id = (uint32_t)steps->groups.count;
	vector_push(&steps->groups,
		    (struct step_group){ programs_main_of(suites->report->tree, runner),
					 &runner_of_suite, (uint32_t)steps->pools.count, INT64_MAX,
					 .feeder = NO_ID });
	vector_push(&steps->pools, (struct pool){ 0, NO_ID, id });
	map_put(&suites->group_by_runner, runner, id);
	return id;
}

/* The phase that a test began with, or NULL. */
static const struct span *setup_of(const struct spans *spans, span_id test)
{
	int64_t latest_ns = spans_at(spans, test)->start_ns + MILLISECOND;

	for (span_id id = test + 1;
	     id < spans->all.count && spans_at(spans, id)->start_ns < latest_ns; id++)
		if (spans_at(spans, id)->parent == test && spans_at(spans, id)->kind == SPAN_PHASE)
			return spans_at(spans, id);
	return NULL;
}

static struct step step_for(struct suites *suites, span_id id)
{
	const struct span *test = spans_at(suites->report->spans, id);
	uint32_t group = group_for(suites, test->owner);
	step_id parent = suites->steps->by_process[test->owner];

	return (struct step){
		.process = test->owner,
		.last_process = test->owner,
		.busiest = test->owner,
		.parent = parent,
		.group = group,
		.span = id,
		.output = NO_ID,
		.label = test->label,
		.start_ns = test->start_ns,
		.fed_ns = UNKNOWN,
		.cpu_ns = UNKNOWN,
		.slack_ns = UNKNOWN,
		.potential_ns = UNKNOWN,
		.barrier_ns = UNKNOWN,
		.unseen_barrier_ns = UNKNOWN,
		.conflict_ns = UNKNOWN,
		.trigger = NO_ID,
		.trigger_path = NO_ID,
		.depth = parent == NO_ID ? 0 : steps_at(suites->steps, parent)->depth + 1,
	};
}

/* One that overlaps the last of its process ran on another thread, and is left out. */
static void add_test(struct suites *suites, span_id id)
{
	struct steps *steps = suites->steps;
	const struct report *report = suites->report;
	const struct span *test = spans_at(report->spans, id);
	struct worker *worker = keyed_vector_find(&suites->workers, test->owner);
	int64_t free_ns = worker ? steps_at(steps, worker->latest)->end_ns
				 : report->tree->processes.items[test->owner].start_ns + 1;
	/* The worker's own end must stay apart from it. */
	int64_t end_ns = min64(test->end_ns, process_end_ns(report, test->owner) - 2);

	if (test->start_ns < free_ns - !worker || end_ns <= max64(test->start_ns, free_ns))
		return;
	struct step step = step_for(suites, id);
	struct step_group *group = step_group_of(steps, &step);
	step_id added = (step_id)steps->all.count;

	step.end_ns = end_ns;
	step.ready_ns = group->first_start_ns = min64(group->first_start_ns, step.start_ns);
	if (worker) {
		step.trigger = worker->latest;
		step.waited_for = STEP_WAIT_SLOT;
		step.taken_ns = free_ns;
		worker->latest = added;
	} else {
		const struct span *setup = setup_of(report->spans, id);

		/* Every worker would repeat what its first test set up, so that is start-up. */
		step.taken_ns = clamp64(setup ? setup->end_ns : step.start_ns, free_ns, end_ns - 1);
		/* It is known what more workers do for jest, and for pytest, which has phases. */
		step_pool_of(steps, &step)->is_main |= setup || test_is_of(test, "jest");
		keyed_vector_add(&suites->workers, test->owner, (struct worker){ added });
	}
	group->last_end_ns = max64(group->last_end_ns, end_ns);
	if (step.parent != NO_ID)
		steps_at(steps, step.parent)->has_steps = true;
	vector_push(&steps->all, step);
}

static void count_workers(struct suites *suites)
{
	struct steps *steps = suites->steps;

	vector_for_each(worker, &suites->workers) {
		const struct step *last = steps_at(steps, worker->latest);
		struct step_group *group = step_group_of(steps, last);
		struct pool *pool = step_pool_of(steps, last);
		const struct span *test = spans_at(suites->report->spans, last->span);

		/* One that died in a test had another take its place. */
		if (test->is_unfinished && last->end_ns < group->last_end_ns - SCHEDULING_LAG) {
			group->is_uneven = true;
			continue;
		}
		pool->slots++;
		group->is_uneven |=
			test->is_inferred ||
			ratio(group->last_end_ns - last->end_ns,
			      group->last_end_ns - group->first_start_ns) > MOST_IDLE_SHARE;
	}
}

static bool is_in_scheduler(const struct steps *steps, process_id id)
{
	for (const struct step *step = steps_at(steps, steps->by_process[id]); step;
	     step = steps_at(steps, step->parent))
		if (group_is_scheduled(step_group_of(steps, step)))
			return true;
	return false;
}

/* What a test starts is its own business, and so is a short suite in a step of a build. */
static void choose_pools(struct steps *steps, const struct report *report)
{
	vector_for_each(group, &steps->groups) {
		process_id runner = group->program.process;
		struct pool *pool = &steps->pools.items[group->pool];
		span_id test = test_around(report->spans,
					   report->tree->processes.items[runner].birth_span);

		pool->slots = max64(pool->slots, 1);
		if (test != NO_ID && test_is_in_worker(report, test))
			pool->is_main = false;
		else if (group_is_suite(group) && is_in_scheduler(steps, runner))
			pool->is_main &= ratio(process_life_ns(report, runner),
					       report->job.wall_ns) >= LEAST_MAIN_SHARE;
	}
}

void steps_add_suites(struct steps *steps, const struct report *report, const bool *has_suite)
{
	struct suites suites = { steps, report };
	bool is_one_step = steps->all.count && !steps->groups.count;
	const struct step whole = is_one_step ? steps->all.items[0] : (struct step){ 0 };
	size_t process_count = report->tree->processes.count;

	if (!steps->all.count || !memchr(has_suite, true, process_count))
		return;
	if (is_one_step) {
		steps->all.count = 0;
		memset(steps->by_process, 0xff, process_count * sizeof(step_id));
	}
	AUTO_FREE bool *was_run = find_tests_in_workers(report);

	for (span_id id = 0; id < report->spans->all.count; id++)
		if (was_run[id] && has_suite[spans_at(report->spans, id)->owner])
			add_test(&suites, id);
	count_workers(&suites);
	choose_pools(steps, report);
	if (!steps->all.count) {
		vector_push(&steps->all, whole);
		memset(steps->by_process, 0, process_count * sizeof(step_id));
	}
	keyed_vector_deinit(&suites.workers);
	map_deinit(&suites.group_by_runner);
}

void steps_weigh_tests(struct steps *steps, const struct spans *spans)
{
	vector_for_each(step, &steps->all)
		if (step_is_in_suite(steps, step))
			step->cpu_ns = spans_at(spans, step->span)->load.cpu_ns;
}

/*
 * A program may keep a pool of its own, with worker threads or with `wait -n`. Its steps then start
 * when a slot is free, and not in a written order, so it is a scheduler like any other.
 */
#include "analysis/steps/passes.h"
#include "base/containers/heap.h"

/* The share of its slots' time that a pool fills, until it has started its last step. */
#define LEAST_LOAD 0.85

struct occupancy {
	heap running; /* by their ends */
	const struct step *latest;
	int64_t slots; /* the most that ran at once */
	int64_t full_since_ns;
	double busy_ns;	   /* from then until the latest start */
	bool has_refilled; /* these two are since then too */
	bool has_refilled_midway;
	bool has_threads; /* that start steps */
};

static thread_id starter_of(const struct tree *tree, const struct step *step)
{
	return tree->threads.items[tree->processes.items[step->process].first_thread].creator;
}

/* A script never does: it goes on from a step either at once or when that has ended. */
static bool starts_midway(const struct step *previous, const struct step *step)
{
	return step->start_ns - previous->start_ns > SCHEDULING_LAG &&
	       previous->end_ns - step->start_ns > SCHEDULING_LAG;
}

static void add_start(struct occupancy *seen, const struct tree *tree, const struct step *step)
{
	double from_ns = seen->latest ? (double)seen->latest->start_ns : 0;

	for (; seen->running.count && seen->running.items->key <= (double)step->start_ns;
	     heap_pop(&seen->running))
		seen->busy_ns += seen->running.items->key - from_ns;
	seen->busy_ns += (double)seen->running.count * ((double)step->start_ns - from_ns);
	heap_push(&seen->running, (double)step->end_ns, 0);
	seen->has_threads |=
		seen->latest && starter_of(tree, seen->latest) != starter_of(tree, step);
	if ((int64_t)seen->running.count > seen->slots) {
		*seen = (struct occupancy){ seen->running, .slots = (int64_t)seen->running.count,
					    .full_since_ns = step->start_ns,
					    .has_threads = seen->has_threads };
	} else if (seen->latest) {
		seen->has_refilled = true;
		seen->has_refilled_midway |= starts_midway(seen->latest, step);
	}
	seen->latest = step;
}

static bool is_pool(const struct occupancy *seen)
{
	return seen->slots > 1 &&
	       (seen->has_threads ? seen->has_refilled : seen->has_refilled_midway) &&
	       seen->busy_ns >= LEAST_LOAD * (double)seen->slots *
					(double)(seen->latest->start_ns - seen->full_since_ns);
}

void steps_find_own_pools(struct steps *steps, const struct tree *tree)
{
	/* The job's slots are those of a scheduler that is known, if it has one. */
	vector_for_each(group, &steps->groups)
		if (group_is_scheduled(group))
			return;
	AUTO_FREE struct occupancy *all = xcalloc(steps->groups.count, sizeof(*all));

	vector_for_each(step, &steps->all)
		if (step->group != NO_ID)
			add_start(&all[step->group], tree, step);
	vector_for_each(group, &steps->groups) {
		struct occupancy *seen = &all[group - steps->groups.items];

		if (is_pool(seen)) {
			group->runner = &runner_with_own_pool;
			steps->pools.items[group->pool].slots = seen->slots;
		}
		vector_deinit(&seen->running);
	}
}

/*
 * Works out why each step started when it did, from the ends of the others and the slots that were
 * free. A scheduler that left a slot idle had nothing ready, so whatever it started later was
 * waiting for a step that ended after that.
 */
#include "analysis/steps/passes.h"

struct boundary {
	int64_t time_ns;
	step_id step;
	bool is_end;
};

struct group_state {
	int64_t running;
	step_id last_ended;
	step_id last_release; /* the last to end while a slot stood idle */
	step_id last_unseen;
	step_id last_built; /* the last to end that is no test of a Go package */
	bool has_tested;    /* such a test has ended */
	step_id last_query; /* the last `$(shell …)` */
	int64_t last_start_ns;
	int64_t fed_ns;
	int64_t opaque_end_ns; /* of the last that may have touched anything */
};

struct pool_state {
	int64_t used; /* slots, beyond the one that each group has */
	int64_t free_since_ns;
	step_id freer;
	int64_t changed_ns;
	VECTOR(int64_t) time_by_use;
};

struct sweep {
	struct steps *steps;
	struct group_state *groups;
	struct pool_state *pools;
	step_id *next_to_end; /* by step: of its siblings, or NO_ID */
	const struct report *report;
};

static int by_time(const void *left, const void *right)
{
	const struct boundary *a = left, *b = right;

	return compare64(a->time_ns, b->time_ns) ?: compare64(a->step, b->step) ?: a->is_end - b->is_end;
}

static struct pool_state *pool_of(const struct sweep *sweep, const struct step *step)
{
	return &sweep->pools[step_group_of(sweep->steps, step)->pool];
}

static bool has_free_slot(const struct sweep *sweep, const struct step *step)
{
	const struct pool_state *pool = pool_of(sweep, step);

	return pool->used < sweep->steps->pools.items[pool - sweep->pools].slots - 1;
}

static void count_boundary(struct sweep *sweep, const struct boundary *boundary)
{
	const struct step *step = steps_at(sweep->steps, boundary->step);
	struct pool_state *pool = pool_of(sweep, step);
	int64_t *running = &sweep->groups[step->group].running;

	if (boundary->is_end)
		pool->used -= --*running > 0;
	else
		pool->used += (*running)++ > 0;
}

/* Slots can come from the environment or a file. Ends are estimates, so a brief overlap is none. */
static void count_slots(struct sweep *sweep, const struct boundary *boundaries, size_t count,
			int64_t wall_ns)
{
	for (const struct boundary *boundary = boundaries; boundary < boundaries + count;
	     boundary++) {
		struct pool_state *pool = pool_of(sweep, steps_at(sweep->steps, boundary->step));

		if ((size_t)pool->used == pool->time_by_use.count)
			vector_push(&pool->time_by_use, 0);
		pool->time_by_use.items[pool->used] += boundary->time_ns - pool->changed_ns;
		pool->changed_ns = boundary->time_ns;
		count_boundary(sweep, boundary);
	}
	vector_for_each(pool, &sweep->steps->pools) {
		struct pool_state *state = &sweep->pools[pool - sweep->steps->pools.items];
		int64_t used = (int64_t)state->time_by_use.count, held_ns = 0;

		while (used && held_ns < max64(SCHEDULING_LAG / 2, wall_ns / 200))
			held_ns += state->time_by_use.items[--used];
		pool->slots = max64(pool->slots, used + 1);
		vector_deinit(&state->time_by_use);
		*state = (struct pool_state){ .freer = NO_ID };
	}
}

static void note_end(struct sweep *sweep, const struct boundary *boundary)
{
	const struct step *step = steps_at(sweep->steps, boundary->step);
	const struct step_group *kind = step_group_of(sweep->steps, step);
	struct group_state *group = &sweep->groups[step->group];
	struct pool_state *pool = pool_of(sweep, step);
	bool was_free = has_free_slot(sweep, step);

	if (was_free &&
	    boundary->time_ns - max64(pool->free_since_ns, kind->first_start_ns) >= SCHEDULING_LAG)
		group->last_release = boundary->step;
	count_boundary(sweep, boundary);
	if (!was_free && has_free_slot(sweep, step)) {
		pool->free_since_ns = boundary->time_ns;
		pool->freer = boundary->step;
	}
	if (group->last_ended != NO_ID)
		sweep->next_to_end[group->last_ended] = boundary->step;
	group->last_ended = boundary->step;
	if (step->is_unseen)
		group->last_unseen = boundary->step;
	if (test_is_of(spans_at(sweep->report->spans, step->span), "go"))
		group->has_tested = true;
	else
		group->last_built = boundary->step;
	if (step->is_piped && kind->runner->has_jobserver)
		group->last_query = boundary->step;
}

static void wait_for(struct step *step, step_id trigger, enum step_wait what)
{
	step->trigger = trigger;
	step->trigger_path = NO_ID;
	step->waited_for = what;
}

/* Unless the files that it read explain that already. */
static void order_after(struct steps *steps, struct step *step, step_id earlier,
			enum dependency_kind kind, int64_t lag_ns)
{
	if (earlier == NO_ID ||
	    (step->trigger != NO_ID && steps_at(steps, earlier)->end_ns - lag_ns <= step->ready_ns))
		return;
	steps_add_dependency(steps, earlier, steps_id(steps, step), kind);
	wait_for(step, earlier, STEP_WAIT_ORDER);
}

/* make does nothing else until it has the answer. */
static void await_query(const struct steps *steps, struct step *step, step_id query)
{
	int64_t answered_ns = query == NO_ID ? UNKNOWN : steps_at(steps, query)->end_ns;

	step->barrier_ns = max64(step->barrier_ns, answered_ns);
	if (answered_ns <= step->ready_ns)
		return;
	wait_for(step, query, STEP_WAIT_DEPENDENCY);
	step->ready_ns = answered_ns;
}

static void keep_hidden_order(struct steps *steps, const struct group_state *group,
			      struct step *step)
{
	step_id earlier = step->is_unseen ? group->last_ended : group->last_unseen;

	steps->unseen_count += step->is_unseen;
	/* Nothing needs the tests of a package. */
	if (group->has_tested) {
		order_after(steps, step, group->last_built, DEPENDENCY_ORDER, 0);
		return;
	}
	await_query(steps, step, group->last_query);
	order_after(steps, step, group->last_release, DEPENDENCY_ORDER, SCHEDULING_LAG);
	if (earlier == NO_ID)
		return;
	step->unseen_barrier_ns = steps_at(steps, earlier)->end_ns;
	if (step->trigger == NO_ID ||
	    steps_at(steps, step->trigger)->end_ns < step->unseen_barrier_ns)
		order_after(steps, step, earlier, DEPENDENCY_UNSEEN, 0);
}

/* The step whose end gave this one its slot, or NO_ID if there had always been one. */
static step_id slot_giver(const struct sweep *sweep, const struct step *step)
{
	const struct group_state *group = &sweep->groups[step->group];
	const struct pool_state *pool = pool_of(sweep, step);

	if (group->running || group->last_ended == NO_ID)
		return group->running ? pool->freer : NO_ID;
	return has_free_slot(sweep, step) &&
			       pool->free_since_ns <
				       steps_at(sweep->steps, group->last_ended)->end_ns
		       ? pool->freer
		       : group->last_ended;
}

/* Slots are taken in the order in which they came free, so that each end lets one step start. */
static step_id take_slot(struct sweep *sweep, const struct step *step)
{
	struct pool_state *pool = pool_of(sweep, step);
	step_id giver = slot_giver(sweep, step);

	if (giver != NO_ID && giver == pool->freer && sweep->next_to_end[giver] != NO_ID)
		pool->freer = sweep->next_to_end[giver];
	return giver;
}

/* If xargs left a slot idle while its input was still being written, it had no arguments. */
static void await_input(struct sweep *sweep, struct step *step, process_id feeder,
			const struct step *giver)
{
	struct group_state *group = &sweep->groups[step->group];
	int64_t idle_since_ns = max64(group->last_start_ns, giver ? giver->end_ns : 0);

	if (min64(step->start_ns, process_end_ns(sweep->report, feeder)) - idle_since_ns >
	    SCHEDULING_LAG)
		group->fed_ns = step->start_ns;
	group->last_start_ns = step->start_ns;
	step->fed_ns = group->fed_ns;
	if (step->fed_ns <= step->ready_ns)
		return;
	wait_for(step, NO_ID, STEP_WAIT_NONE);
	step->ready_ns = step->fed_ns;
}

static void explain_start(struct sweep *sweep, struct step *step)
{
	struct steps *steps = sweep->steps;
	const struct step_group *kind = step_group_of(steps, step);
	const struct group_state *group = &sweep->groups[step->group];

	step->started_alone = !group->running;
	if (!group_is_scheduled(kind)) {
		order_after(steps, step, group->last_ended, DEPENDENCY_ORDER, 0);
		return;
	}
	if (group_hides_prerequisites(kind))
		keep_hidden_order(steps, group, step);
	const struct step *giver = steps_at(steps, take_slot(sweep, step));

	if (kind->feeder != NO_ID)
		await_input(sweep, step, kind->feeder, giver);
	int64_t free_ns = step->waited_for == STEP_WAIT_ORDER
				  ? steps_at(steps, step->trigger)->end_ns
				  : step->ready_ns;

	if (giver && giver->end_ns > free_ns) {
		step->ready_ns = free_ns;
		wait_for(step, steps_id(steps, giver), STEP_WAIT_SLOT);
	}
}

/* What a script reads from a pipe may go into any later step. */
static void note_opacity(struct sweep *sweep, struct step *step, bool is_end)
{
	struct group_state *group = &sweep->groups[step->group];
	bool is_opaque = step->is_unseen || step->has_side_channel ||
			 (step->is_piped && !group_is_scheduled(step_group_of(sweep->steps, step)));

	if (!is_end)
		step->conflict_ns =
			is_opaque ? step->start_ns : max64(step->conflict_ns, group->opaque_end_ns);
	else if (is_opaque)
		group->opaque_end_ns = step->end_ns;
}

static void meet_dependencies(struct steps *steps)
{
	vector_for_each(step, &steps->all)
		step->ready_ns =
			step->group == NO_ID
				? step->start_ns
				: max64(step->ready_ns, step_group_of(steps, step)->first_start_ns);
	vector_for_each(dependency, &steps->dependencies) {
		struct step *step = steps_at(steps, dependency->outer_to);

		if (dependency->met_ns <= step->ready_ns)
			continue;
		wait_for(step, dependency->outer_from, STEP_WAIT_DEPENDENCY);
		step->trigger_path = dependency->path;
		step->ready_ns = dependency->met_ns;
	}
}

void steps_explain_starts(struct steps *steps, const struct report *report)
{
	size_t count = steps->groups.count ? 2 * steps->all.count : 0;
	AUTO_FREE struct boundary *boundaries = xcalloc(count, sizeof(*boundaries));
	AUTO_FREE struct group_state *groups = xcalloc(steps->groups.count, sizeof(*groups));
	AUTO_FREE struct pool_state *pools = xcalloc(steps->pools.count, sizeof(*pools));
	AUTO_FREE step_id *next_to_end = ids_create(steps->all.count);
	struct sweep sweep = { steps, groups, pools, next_to_end, report };

	for (size_t i = 0; i < count; i++) {
		const struct step *step = &steps->all.items[i / 2];

		boundaries[i] = (struct boundary){ i % 2 ? step->end_ns : step->start_ns,
						   (step_id)(i / 2), i % 2 };
	}
	qsort(boundaries, count, sizeof(*boundaries), by_time);
	count_slots(&sweep, boundaries, count, report->job.wall_ns);
	for (size_t i = 0; i < steps->groups.count; i++)
		groups[i] = (struct group_state){
			.last_ended = NO_ID,
			.last_release = NO_ID,
			.last_unseen = NO_ID,
			.last_built = NO_ID,
			.last_query = NO_ID,
			.last_start_ns = steps->groups.items[i].first_start_ns,
			.fed_ns = UNKNOWN,
			.opaque_end_ns = UNKNOWN,
		};
	meet_dependencies(steps);
	for (const struct boundary *boundary = boundaries; boundary < boundaries + count;
	     boundary++) {
		struct step *step = steps_at(steps, boundary->step);

		note_opacity(&sweep, step, boundary->is_end);
		if (boundary->is_end) {
			note_end(&sweep, boundary);
		} else {
			explain_start(&sweep, step);
			count_boundary(&sweep, boundary);
		}
	}
}

/* A job's slots are those of its outermost scheduler, unless that is only a wrapper of another. */
#include "analysis/steps/passes.h"

struct extent {
	int64_t start_ns;
	int64_t end_ns;
	int64_t step_count;
	bool is_wrapper;
	bool is_in_main;
};

void steps_choose_pools(struct steps *steps)
{
	AUTO_FREE struct extent *extents = xcalloc(steps->pools.count, sizeof(*extents));

	vector_for_each(step, &steps->all) {
		if (step->group == NO_ID)
			continue;
		struct extent *extent = &extents[step_group_of(steps, step)->pool];

		extent->start_ns = extent->step_count++ ? extent->start_ns : step->start_ns;
		extent->end_ns = max64(extent->end_ns, step->end_ns);
	}
	vector_for_each(pool, &steps->pools) {
		const struct extent *own = &extents[pool - steps->pools.items];

		if (pool->outer == NO_ID || !own->step_count ||
		    !pool_first_group(steps, pool)->runner->is_scheduler)
			continue;
		struct extent *outer = &extents[pool->outer];

		outer->is_wrapper |=
			own->step_count >= outer->step_count &&
			ratio(own->end_ns - own->start_ns, outer->end_ns - outer->start_ns) >= 0.7;
	}
	vector_for_each(pool, &steps->pools) {
		struct extent *own = &extents[pool - steps->pools.items];
		const struct step_group *group = pool_first_group(steps, pool);
		bool is_below_main = pool->outer != NO_ID && extents[pool->outer].is_in_main;

		pool->is_main =
			group && (group->is_playbook || (group->runner->is_scheduler &&
							 !own->is_wrapper && !is_below_main));
		own->is_in_main = pool->is_main || is_below_main;
	}
}

const struct pool *pool_for_option(const struct steps *steps, bool is_forks)
{
	AUTO_FREE int64_t *busy_ns = xcalloc(steps->pools.count, sizeof(*busy_ns));
	uint32_t best = NO_ID;

	vector_for_each(step, &steps->all) {
		const struct step_group *group =
			step->group == NO_ID ? NULL : step_group_of(steps, step);

		if (!group || !steps->pools.items[group->pool].is_main ||
		    group->is_playbook != is_forks)
			continue;
		busy_ns[group->pool] = add_known(busy_ns[group->pool], step_length_ns(step));
		if (best == NO_ID || busy_ns[group->pool] > busy_ns[best])
			best = group->pool;
	}
	return best == NO_ID ? NULL : &steps->pools.items[best];
}

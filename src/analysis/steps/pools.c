/* A job's slots are those of its outermost scheduler, unless that is only a wrapper of another. */
#include "analysis/steps/passes.h"

struct extent {
	int64_t start_ns;
	int64_t end_ns;
	int64_t step_count;
	bool is_wrapper;
	bool is_in_main;
};

static const struct step_group *group_of(const struct steps *steps, const struct pool *pool)
{
	return pool->first_group == NO_ID ? NULL : &steps->groups.items[pool->first_group];
}

void steps_choose_pools(struct steps *steps)
{
	AUTO_FREE struct extent *extents = xcalloc(steps->pools.count, sizeof(*extents));

	vector_for_each(step, &steps->all) {
		if (step->group == NO_ID)
			continue;
		struct extent *extent = &extents[steps->groups.items[step->group].pool];

		extent->start_ns = extent->step_count++ ? extent->start_ns : step->start_ns;
		extent->end_ns = max64(extent->end_ns, step->end_ns);
	}
	vector_for_each(pool, &steps->pools) {
		const struct extent *own = &extents[pool - steps->pools.items];

		if (pool->outer == NO_ID || !own->step_count ||
		    !group_of(steps, pool)->runner->is_scheduler)
			continue;
		struct extent *outer = &extents[pool->outer];

		outer->is_wrapper |=
			own->step_count >= outer->step_count &&
			ratio(own->end_ns - own->start_ns, outer->end_ns - outer->start_ns) >= 0.7;
	}
	vector_for_each(pool, &steps->pools) {
		struct extent *own = &extents[pool - steps->pools.items];
		const struct step_group *group = group_of(steps, pool);
		bool is_below_main = pool->outer != NO_ID && extents[pool->outer].is_in_main;

		pool->is_main =
			group && (group->is_playbook || (group->runner->is_scheduler &&
							 !own->is_wrapper && !is_below_main));
		own->is_in_main = pool->is_main || is_below_main;
	}
}

#include "analysis/profile/sampled_stacks.h"

bool *sampled_stacks_find(const struct profile *profile)
{
	bool *is_sampled = xcalloc(profile->stacks.count, sizeof(bool));

	spill_for_each(struct sample, sample, &profile->samples)
		is_sampled[sample->stack] = true;
	for (stack_id id = (stack_id)profile->stacks.count; id--;)
		if (is_sampled[id] && profile->stacks.items[id].caller != NO_ID)
			is_sampled[profile->stacks.items[id].caller] = true;
	return is_sampled;
}

void sampled_stacks_drop_other_modules(struct profile *profile)
{
	AUTO_FREE bool *is_sampled = sampled_stacks_find(profile);
	AUTO_FREE uint32_t *new_ids = ids_create(profile->modules.count);
	uint32_t kept = 0;

	for (stack_id id = 0; id < profile->stacks.count; id++)
		if (is_sampled[id] && profile_function_at(profile, id)->module != NO_ID)
			new_ids[profile_function_at(profile, id)->module] = 0;
	for (uint32_t id = 0; id < profile->modules.count; id++) {
		if (new_ids[id] == NO_ID)
			continue;
		new_ids[id] = kept;
		profile->modules.items[kept++] = profile->modules.items[id];
	}
	profile->modules.count = kept;
	vector_for_each(function, &profile->functions)
		if (function->module != NO_ID)
			function->module = new_ids[function->module];
}

#include "analysis/profile/cgroup_use.h"

#include "analysis/process/programs.h"

void cgroup_use_init(struct cgroup_use *use, const struct profile *profile, const struct tree *tree)
{
	uint32_t cpu_sampled = profile_cpu_sampled(profile);

	*use = (struct cgroup_use){ 0 };
	spill_for_each(struct sample, sample, &profile->samples) {
		if (sample->sampled != cpu_sampled || sample->thread == NO_ID)
			continue;
		const struct process *process = tree_process_of(tree, sample->thread);
		int64_t cpu_ns = profile_cpu_of(profile, sample);

		tally_add(&use->cgroups, 0, process->cgroup, cpu_ns);
		tally_add(&use->commands, process->cgroup,
			  programs_at(tree, sample->thread, sample->time_ns).command, cpu_ns);
	}
	tally_sort(&use->cgroups);
	tally_sort(&use->commands);
}

void cgroup_use_deinit(struct cgroup_use *use)
{
	tally_deinit(&use->cgroups);
	tally_deinit(&use->commands);
}

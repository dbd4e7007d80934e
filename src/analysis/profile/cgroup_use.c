#include "analysis/profile/cgroup_use.h"

#include "analysis/report.h"

void cgroup_use_derive(struct report *report)
{
	const struct profile *profile = &report->profile;
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&profile->samples);
	struct cgroup_use *use = &report->cgroup_use;
	uint32_t cpu_sampled = profile_cpu_sampled(profile);

	for (const struct sample *sample; (sample = spill_reader_next(&reader));) {
		if (sample->sampled != cpu_sampled || sample->thread == NO_ID)
			continue;
		const struct process *process = tree_process_of(&report->tree, sample->thread);
		int64_t cpu_ns = profile_cpu_of(profile, sample);

		tally_add(&use->cgroups, 0, process->cgroup, cpu_ns);
		tally_add(&use->commands, process->cgroup,
			  programs_at(&report->tree, sample->thread, sample->time_ns).command,
			  cpu_ns);
	}
	tally_sort(&use->cgroups);
	tally_sort(&use->commands);
}

void cgroup_use_deinit(struct cgroup_use *use)
{
	tally_deinit(&use->cgroups);
	tally_deinit(&use->commands);
}

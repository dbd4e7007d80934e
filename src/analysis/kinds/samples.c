#include "analysis/kinds/samples.h"

#include "analysis/report.h"

void samples_report_init(struct samples_report *samples, struct report *report)
{
	*samples = (struct samples_report){ 0 };
	tree_init(&samples->tree, &report->strings);
	profile_init(&samples->profile);

	report->kind = REPORT_SAMPLES;
	report->of_samples = samples;
	report->tree = &samples->tree;
	report->ranking = &samples->ranking;
	report->profile = &samples->profile;
	report->hotspots = &samples->hotspots;
}

void samples_report_deinit(struct samples_report *samples)
{
	tree_deinit(&samples->tree);
	ranking_deinit(&samples->ranking);
	profile_deinit(&samples->profile);
	hotspots_deinit(&samples->hotspots);
	tally_deinit(&samples->cgroup_use.cgroups);
	tally_deinit(&samples->cgroup_use.commands);
	windows_deinit(&samples->windows);
}

void samples_report_add(struct samples_report *samples, const counter_list *counters,
			const struct event *event)
{
	struct strings *strings = samples->tree.strings;

	if (event->kind == EVENT_WINDOW)
		windows_add(&samples->windows, strings, event, samples->profile.sample_count,
			    counters->count);
	profile_add(&samples->profile, strings, event, tree_add(&samples->tree, event));
}

static void sum_cgroups(struct cgroup_use *use, const struct profile *profile,
			const struct tree *tree)
{
	uint32_t cpu_sampled = profile_cpu_sampled(profile);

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

void samples_report_finish(struct samples_report *samples, struct report *report, int64_t last_ns)
{
	struct tree *tree = &samples->tree;

	report->job.wall_ns = last_ns;
	vector_for_each(process, &tree->processes) {
		process->own = USAGE_UNKNOWN;
		process->end_ns = process->exit_ns;
	}
	programs_finish(tree);
	ranking_init(&samples->ranking, tree);
	vector_for_each(command, &samples->ranking.commands)
		command->critical_ns = UNKNOWN;
	hotspots_init(&samples->hotspots, &samples->profile,
		      (struct sample_context){ tree, .has_cgroups = true }, UNKNOWN);
	sum_cgroups(&samples->cgroup_use, &samples->profile, tree);
	windows_finish(&samples->windows, &samples->profile, tree, &samples->ranking,
		       &report->counters);
	gaps_note_incomplete(report);
}

/* Commands were started, or forked, so often that starting them is what costs. */
#include "analysis/findings/finder.h"
#include "analysis/process/label.h"
#include "base/text.h"

#define LEAST_STARTS 100

/* The runs of a command, or its forks that made no exec if those are more. */
struct starts {
	bool are_copies;
	bool are_ansibles;
	int64_t count;
	int64_t cpu_ns;
	int64_t wall_ns;
	program_id example;
};

static struct starts *sum_starts(const struct report *report)
{
	const struct tree *tree = report->tree;
	struct starts *all = xcalloc(report->ranking->commands.count, sizeof(*all));

	programs_for_each(id, tree) {
		struct program program = programs_get(tree, id);
		const struct command *command = &report->ranking->commands.items[program.command];
		struct starts *starts = &all[program.command];

		starts->are_copies = command->copy_count > command->count;
		starts->count = max64(command->copy_count, command->count);
		if (program_is_last(&program) && finding_is_of_ansible(report, program.process))
			starts->are_ansibles = true;
		if (starts->count < LEAST_STARTS ||
		    (starts->are_copies && !(program.is_copy && program_is_last(&program))))
			continue;
		starts->example = id;
		starts->cpu_ns = add_known(starts->cpu_ns, program.cpu_ns);
		starts->wall_ns =
			add_known(starts->wall_ns,
				  utilisation_wall_share(&report->of_job->utilisation,
							 &tree->processes.items[program.process],
							 program.cpu_ns));
	}
	return all;
}

/* The CPU of a cheap one, which is an upper bound on what it costs to start. */
static int64_t cheap_start_ns(const struct tree *tree, uint32_t command, bool of_copies)
{
	VECTOR(int64_t) costs = { 0 };

	programs_for_each(id, tree) {
		struct program program = programs_get(tree, id);

		if (program.command == command && is_known(program.cpu_ns) &&
		    (of_copies ? program.is_copy && program_is_last(&program) : !program.is_copy))
			vector_push(&costs, program.cpu_ns);
	}
	vector_sort(&costs, compare64_at);
	int64_t cheap_ns = costs.count ? costs.items[costs.count / 10] : 0;

	vector_deinit(&costs);
	return cheap_ns;
}

static const char *remedy_for(const struct report *report, const struct starts *starts)
{
	struct program example = programs_get(report->tree, starts->example);
	struct bytes argv = strings_get(&report->strings, example.argv);

	if (!starts->are_copies)
		return "Give each run more of the work, or keep one running.";
	if (!label_is_of_shell(argv))
		return "Reuse a few workers, or give each more to do.";
	if (!finding_is_run_of(report, example.label, "configure"))
		return "A shell forks for each `$(…)`, `(…)` and part of a pipeline: use fewer of "
		       "them in loops.";
	if (text_equals(text_basename(text_take_until(&argv, '\0')), "dash"))
		return "They are its subshells; `configure -C` saves some of them in later runs.";
	return "They are its subshells, which cost less with `CONFIG_SHELL=/bin/dash`.";
}

void find_many_starts(const struct report *report, struct findings *findings)
{
	AUTO_FREE struct starts *all = sum_starts(report);
	int64_t whole_ns = max64(report->of_job->totals.cpu_ns, report->job.wall_ns);

	for (uint32_t i = 0; i < report->ranking->commands.count; i++) {
		const struct starts *starts = &all[i];
		int64_t each_ns = scale64(starts->cpu_ns, 1, starts->count);

		/* Long runs, or runs whose cost varies with their input, are just a big job. */
		if (starts->are_ansibles || starts->count < LEAST_STARTS ||
		    each_ns > 250 * MILLISECOND ||
		    !cost_is_notable(starts->cpu_ns, whole_ns, 0.15) ||
		    (each_ns > 10 * MILLISECOND &&
		     cheap_start_ns(report->tree, i, starts->are_copies) < each_ns / 2))
			continue;
		AUTO_FREE char *name =
			finding_quote(report, report->ranking->commands.items[i].name);

		struct finding *finding = finding_add(
			findings, starts->wall_ns, "%s %s of %s took %s of CPU (%s), %s each. %s",
			format_count(starts->count).text,
			starts->are_copies ? "forked copies" : "starts", name,
			format_duration(starts->cpu_ns).text,
			format_share(starts->cpu_ns, report->of_job->totals.cpu_ns).text,
			format_duration(each_ns).text, remedy_for(report, starts));

		finding->cost_ns = starts->cpu_ns;
	}
}

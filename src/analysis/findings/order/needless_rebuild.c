/* A step wrote a generated file again for no reason that shows, and so set off those that read it.
 */
#include "analysis/findings/price.h"
#include "analysis/steps/triggers.h"

static bool is_set_off(const struct report *report, process_id id, const bool *by_step)
{
	step_id step = id == NO_ID ? NO_ID : report->of_job->steps.by_process[id];

	return step != NO_ID && by_step[step];
}

static bool is_of_rebuild(const struct report *report, const struct segment *segment,
			  const void *by_step)
{
	return is_set_off(report, segment_process(report->tree, segment), by_step);
}

static double without_rebuild(const struct report *report, const struct process *process,
			      const void *by_step)
{
	return !is_set_off(report, (process_id)(process - report->tree->processes.items), by_step);
}

void find_needless_rebuild(const struct report *report, struct findings *findings)
{
	const struct steps *steps = &report->of_job->steps;
	AUTO_FREE bool *by_step = xcalloc(steps->all.count, sizeof(bool));
	struct trigger rewrite = triggers_worst_rewrite(report, by_step);
	const struct step *writer = steps_at(steps, rewrite.writer);

	/* Only a build tool would skip the steps, and an unseen writer may have had its reasons. */
	if (!writer || writer->is_unseen || !step_group_of(steps, writer)->runner->is_build_tool)
		return;
	int64_t wall_ns = finding_open_ns(report, findings, is_of_rebuild, by_step);

	if (!finding_is_worthwhile(report, wall_ns))
		return;
	AUTO_FREE char *file =
		rewrite.path == NO_ID
			? xstrdup("a file")
			: xasprintf("`%.*s`", BYTES(steps_short_path(report, rewrite.path)));
	AUTO_FREE char *name =
		finding_quote(report, report->tree->processes.items[writer->busiest].label);

	finding_add(
		findings, wall_ns,
		"%s wrote %s anew, though it read nothing that had changed. That set off a rebuild "
		"of %s steps, which took %s. If the contents stay the same, replace the file only "
		"when they differ, as with `cmp -s`, and Ninja's `restat`.",
		name, file, format_count(trigger_step_count(&rewrite)).text,
		finding_time(report, wall_ns).text)
		->subject = finding_subject(report, writer->label);
	finding_set_price(
		findings,
		min64(price_of_processes(report, without_rebuild, by_step, wall_ns), wall_ns));
	finding_claim(report, findings, is_of_rebuild, by_step);
}

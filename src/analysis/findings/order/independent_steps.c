/* A script, or a scheduler with one slot, ran steps in turn that were seen to share nothing. */
#include "analysis/findings/order/order.h"

#define MOST_NAMED 3

/* A script's `sleep` is a wait for something, which no other order would shorten. */
static bool is_pause(const struct report *report, const struct step *step)
{
	return !group_is_scheduled(step_group_of(&report->of_job->steps, step)) &&
	       command_matches(report, report->tree->processes.items[step->process].command,
			       "sleep");
}

static bool runs_in_turn(const struct steps *steps, const struct step_group *group)
{
	return group->runner->side_by_side &&
	       (!group_is_scheduled(group) || steps->pools.items[group->pool].slots == 1);
}

/* The group with the most time in steps that could have started earlier; or NULL. */
static const struct step_group *loosest_group(const struct report *report)
{
	const struct steps *steps = &report->of_job->steps;
	AUTO_FREE int64_t *loose_ns = xcalloc(steps->groups.count, sizeof(*loose_ns));
	uint32_t top = 0;

	vector_for_each(step, &steps->all) {
		const struct step_group *group = step_group_of(steps, step);

		if (!step->started_alone || !runs_in_turn(steps, group) || is_pause(report, step))
			continue;
		loose_ns[step->group] = add_known(
			loose_ns[step->group],
			clamp64(step->start_ns - max64(step->conflict_ns, group->first_start_ns), 0,
				step_length_ns(step)));
		if (loose_ns[step->group] > loose_ns[top])
			top = step->group;
	}
	return finding_is_worthwhile(report, loose_ns[top]) ? &steps->groups.items[top] : NULL;
}

struct survey {
	struct shortlist longest;
	int64_t end_ns;
	int64_t paused_ns;
};

static struct survey survey_of(const struct report *report, const struct step_group *group)
{
	const struct steps *steps = &report->of_job->steps;
	struct survey survey = { 0 };

	vector_for_each(step, &steps->all) {
		if (step_group_of(steps, step) != group)
			continue;
		survey.end_ns = max64(survey.end_ns, step->end_ns);
		if (is_pause(report, step))
			survey.paused_ns = add_known(survey.paused_ns, step_length_ns(step));
		else if (step_length_ns(step) >= report->job.wall_ns / 100)
			shortlist_offer(&survey.longest, step, step_length_ns(step));
	}
	return survey;
}

/* One step, and the longest others that are independent of it and of each other. */
static struct shortlist gather_around(const struct shortlist *longest, const struct step *first)
{
	struct shortlist apart = { 0 };

	shortlist_offer(&apart, first, -first->start_ns);
	for (size_t i = 0; i < longest->count && apart.count < MOST_NAMED; i++) {
		const struct step *step = longest->items[i].step;
		bool is_apart = true;

		for (size_t j = 0; j < apart.count; j++)
			is_apart &= step_is_independent_of(step, apart.items[j].step) ||
				    step_is_independent_of(apart.items[j].step, step);
		if (is_apart)
			shortlist_offer(&apart, step, -step->start_ns);
	}
	return apart;
}

/* "`a`, `b` and `c`"; or NULL if no two are independent. */
static char *list_independent(const struct report *report, const struct shortlist *longest)
{
	struct shortlist apart = { 0 };
	struct buffer list = { 0 };

	for (size_t i = 0; i < longest->count && apart.count < 2; i++)
		apart = gather_around(longest, longest->items[i].step);
	if (apart.count < 2)
		return NULL;
	for (size_t i = 0; i < apart.count; i++) {
		AUTO_FREE char *name = finding_quote_step(report, apart.items[i].step);

		buffer_printf(&list, "%s%s", !i ? "" : i + 1 < apart.count ? ", " : " and ", name);
	}
	return buffer_detach(&list);
}

void find_independent_steps(const struct report *report, struct findings *findings)
{
	const struct steps *steps = &report->of_job->steps;
	const struct step_group *group = order_can_change(report) ? loosest_group(report) : NULL;

	if (!group || finding_was_made(findings, "in_turn") ||
	    finding_was_made(findings, "sub_make"))
		return;
	struct survey survey = survey_of(report, group);
	AUTO_FREE char *names = list_independent(report, &survey.longest);

	if (!names || !order_may_explain(report, findings, group->first_start_ns, survey.end_ns))
		return;
	AUTO_FREE char *runner = finding_quote(report, group->program.label);
	struct scenario scenario = { .unordered = group };

	if (group_is_scheduled(group))
		scenario = (struct scenario){ .jobs = max64(report->job.cores, 1),
					      .pool = &steps->pools.items[group->pool] };
	/* It claims nothing, since each step may also be slow for a reason of its own. */
	order_add_finding(
		report, findings, group, group->program.label, group->first_start_ns, survey.end_ns,
		price_of(report, &scenario, 0) - survey.paused_ns,
		"%s ran its steps one after another for %s, but %s look independent: none used a "
		"file that another wrote. If they need nothing else of each other, %s.",
		runner, finding_time(report, survey.end_ns - group->first_start_ns).text, names,
		group->runner->side_by_side);
}

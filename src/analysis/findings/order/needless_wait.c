/* A step waited for another while a job slot was free, and used nothing that the other made. */
#include "analysis/findings/order/order.h"

#define MOST_REPLAYS 3

static bool is_needless(const struct steps *steps, const struct dependency *dependency)
{
	const struct step *waiter = steps_at(steps, dependency->to);

	return dependency->kind == DEPENDENCY_ORDER &&
	       group_hides_prerequisites(step_group_of(steps, waiter)) &&
	       step_is_independent_of(waiter, steps_at(steps, dependency->from));
}

/* When its wait stopped being one for something that it may have needed. */
static int64_t free_since_ns(const struct steps *steps, const struct step *waiter)
{
	return max64(max64(waiter->conflict_ns, waiter->barrier_ns),
		     step_group_of(steps, waiter)->first_start_ns);
}

static void examine(const struct report *report, struct findings *findings,
		    const struct step *awaited)
{
	const struct steps *steps = &report->of_job->steps;
	AUTO_FREE bool *is_freed = xcalloc(steps->all.count, sizeof(bool));
	const struct step *longest = NULL;
	int64_t count = 0;

	vector_for_each(dependency, &steps->dependencies) {
		const struct step *waiter = steps_at(steps, dependency->to);

		if (steps_at(steps, dependency->from) != awaited || !is_needless(steps, dependency))
			continue;
		is_freed[dependency->to] = true;
		count++;
		if (!longest || step_length_ns(waiter) > step_length_ns(longest))
			longest = waiter;
	}
	if (!longest ||
	    !order_may_explain(report, findings, free_since_ns(steps, longest), awaited->end_ns))
		return;
	AUTO_FREE char *name = finding_quote_step(report, longest);
	AUTO_FREE char *other = finding_quote_step(report, awaited);
	AUTO_FREE char *label = finding_quote(report, awaited->label);
	AUTO_FREE char *rest =
		count == 1 ? xstrdup("")
			   : xasprintf(" So did %s more %s.", format_count(count - 1).text,
				       plural(count - 1, "step", "steps"));

	/* It claims nothing, since the awaited step may also be slow for a reason of its own. */
	order_add_finding(
		report, findings, step_group_of(steps, longest), longest->label,
		free_since_ns(steps, longest), awaited->end_ns,
		price_of(report, &(struct scenario){ .is_freed = is_freed }, UNKNOWN),
		"%s waited %s for %s, but reads nothing that it wrote.%s If it does not "
		"need %s, drop that prerequisite.",
		name, finding_time(report, awaited->end_ns - free_since_ns(steps, longest)).text,
		other, rest, label);
}

void find_needless_wait(const struct report *report, struct findings *findings)
{
	const struct steps *steps = &report->of_job->steps;
	struct shortlist awaited = { 0 };

	/* There, it is the lack of slots that keeps the steps in order. */
	if (!order_can_change(report) || finding_was_made(findings, "sub_make"))
		return;
	vector_for_each(dependency, &steps->dependencies) {
		const struct step *from = steps_at(steps, dependency->from);
		const struct step *to = steps_at(steps, dependency->to);

		if (!is_needless(steps, dependency))
			continue;
		/* It cannot gain more than it waited, nor more than was left of the job. */
		int64_t most_ns = min64(from->end_ns - free_since_ns(steps, to),
					report->job.wall_ns - from->end_ns);

		if (finding_is_worthwhile(report, most_ns))
			shortlist_offer(&awaited, from, most_ns);
	}
	for (size_t i = 0; i < awaited.count && i < MOST_REPLAYS && !findings->list.count; i++)
		examine(report, findings, awaited.items[i].step);
}

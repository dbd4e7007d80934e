/* A long step was ready early, waited for a job slot, and then ran on after the others. */
#include "analysis/findings/order/order.h"

/* Since the last of the siblings that were at work before its end. */
static int64_t time_alone_ns(const struct steps *steps, const struct step *step)
{
	int64_t since_ns = step->start_ns;

	vector_for_each(other, &steps->all)
		if (other != step && other->group == step->group && other->start_ns < step->end_ns)
			since_ns = max64(since_ns, other->end_ns);
	return max64(step->end_ns - since_ns, 0);
}

static void examine(const struct report *report, struct findings *findings, const struct step *step)
{
	const struct steps *steps = &report->of_job->steps;
	int64_t alone_ns = time_alone_ns(steps, step), alone_since_ns = step->end_ns - alone_ns;

	if (!finding_is_worthwhile(report, alone_ns) ||
	    !order_may_explain(report, findings, alone_since_ns, step->end_ns))
		return;
	AUTO_FREE char *name = finding_quote_step(report, step);

	if (order_add_finding(
		    report, findings, step_group_of(steps, step), step->label, alone_since_ns,
		    step->end_ns, price_of(report, &(struct scenario){ .first = step }, UNKNOWN),
		    "%s started late: it was ready at %s, but waited until %s for a job slot, and "
		    "then ran alone for %s. If it needs nothing of the steps that went ahead, "
		    "start it "
		    "first%s.",
		    name, format_duration(step->ready_ns).text,
		    format_duration(step->start_ns).text, finding_time(report, alone_ns).text,
		    command_matches(report, step_group_of(steps, step)->program.command, MAKES)
			    ? ", by listing it first among the prerequisites"
			    : ""))
		claims_add(&findings->claims, alone_since_ns, step->end_ns);
}

void find_late_start(const struct report *report, struct findings *findings)
{
	const struct steps *steps = &report->of_job->steps;
	struct shortlist late = { 0 };

	if (!order_can_change(report))
		return;
	vector_for_each(step, &steps->all) {
		/* It cannot gain more than it waited, nor more than it lasted. */
		int64_t most_ns = min64(step->start_ns - step->ready_ns, step_length_ns(step));

		if (step->waited_for == STEP_WAIT_SLOT && finding_is_worthwhile(report, most_ns) &&
		    step_pool_of(steps, step)->slots > 1)
			shortlist_offer(&late, step, most_ns);
	}
	for (size_t i = 0; i < late.count && !findings->list.count; i++)
		examine(report, findings, late.items[i].step);
}

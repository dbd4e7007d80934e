/* Several steps waited for one, which ran while the job's other slots and cores were idle. */
#include "analysis/findings/order/order.h"
#include "analysis/findings/parallelism/load.h"
#include "analysis/findings/parallelism/serial.h"

#define FEWEST_WAITERS 2
#define LEAST_SHARE 0.25

/* The step with most to gain of those that kept several waiting, or NULL. */
static const struct step *find_gate(const struct steps *steps, int64_t *waiter_count)
{
	AUTO_FREE int64_t *counts = xcalloc(steps->all.count, sizeof(*counts));
	const struct step *gate = NULL;

	vector_for_each(dependency, &steps->dependencies) {
		const struct step *step = steps_at(steps, dependency->from);

		if (!is_known(dependency->met_ns) || dependency->kind == DEPENDENCY_UNSEEN ||
		    step->has_steps || !group_hides_prerequisites(step_group_of(steps, step)) ||
		    step_pool_of(steps, step)->slots == 1 ||
		    steps_at(steps, dependency->outer_to)->ready_ns > step->end_ns)
			continue;
		if (++counts[dependency->from] >= FEWEST_WAITERS &&
		    (!gate || step->potential_ns > gate->potential_ns))
			gate = step;
	}
	*waiter_count = gate ? counts[steps_id(steps, gate)] : 0;
	return gate;
}

void find_gating_step(const struct report *report, struct findings *findings)
{
	int64_t count;
	const struct step *gate =
		order_can_change(report) ? find_gate(&report->of_job->steps, &count) : NULL;

	if (!gate || !cost_is_notable(gate->potential_ns, report->job.wall_ns, LEAST_SHARE) ||
	    load_between(report, gate->start_ns, gate->end_ns) >
		    0.75 * (double)max64(report->job.cores, 2) ||
	    finding_was_made(findings, "needless_wait") ||
	    !order_may_explain(report, findings, gate->start_ns, gate->end_ns))
		return;
	const struct process *busiest = &report->tree->processes.items[gate->busiest];

	/* One option that uses every core is a better remedy. */
	if (serial_command_with_switch(report, findings) == busiest->command)
		return;
	AUTO_FREE char *name = finding_quote_step(report, gate);
	AUTO_FREE char *hot_spot = describe_hot_spot(report, ", mostly in", busiest->label);
	AUTO(scenario_deinit) struct scenario halved = { 0 };

	scenario_scale_step(&halved, &report->of_job->replay, report->tree, gate, 0.5F);
	if (order_add_finding(
		    report, findings, step_group_of(&report->of_job->steps, gate), gate->label,
		    gate->start_ns, gate->end_ns, price_of(report, &halved, UNKNOWN),
		    "%s held up %s other steps, which waited for it while cores were idle. It "
		    "took %s%s. Make it faster, or split it so that each waits only for the "
		    "part that it needs.",
		    name, format_count(count).text, finding_time(report, step_length_ns(gate)).text,
		    hot_spot))
		claims_add(&findings->claims, gate->start_ns, gate->end_ns);
}

/* Gathering facts took much of a playbook. */
#include "analysis/findings/price.h"
#include "base/text.h"

#define GATHERERS "gather_facts setup"

static double without_facts(const struct report *report, const struct process *process,
			    const void *context)
{
	const struct span *task = spans_task_of(report->spans, process->span);

	return !task ||
	       !text_is_one_of(strings_get(&report->strings, task->texts[TEXT_MODULE]), GATHERERS);
}

void find_fact_gathering(const struct report *report, struct findings *findings)
{
	int64_t cost_ns = 0, count = 0;

	vector_for_each(module, &report->groups->by[BY_MODULE]) {
		if (text_is_one_of(strings_get(&report->strings, module->name), GATHERERS)) {
			cost_ns = add_known(cost_ns, module->load.critical_ns);
			count += module->count;
		}
	}
	if (!cost_is_notable(cost_ns, report->job.wall_ns, 0.1))
		return;
	finding_add(findings, cost_ns,
		    "Gathering facts %s %s took %s. Set `gather_facts: false` where "
		    "none are used, narrow `gather_subset`, or cache facts.",
		    format_count(count).text, plural(count, "time", "times"),
		    finding_time(report, cost_ns).text);
	finding_set_price(findings, price_of_processes(report, without_facts, NULL, cost_ns));
}

/* A later play gathered the facts that an earlier one had. */
#include "analysis/findings/ansible/option.h"
#include "analysis/findings/ansible/tasks.h"
#include "base/text.h"

#define FACT_CHANGERS "reboot hostname"

/* Each controller has facts of its own. */
static uint64_t host_key(const struct span *task)
{
	return (uint64_t)task->owner << 32 | task->texts[TEXT_HOST];
}

/* Root sees more facts, and has another home and environment. */
static bool would_serve(const struct report *report, const struct span *first,
			const struct span *later)
{
	return setting_toggle(report->spans, first, SETTING_GATHER_SUBSET) == TOGGLE_OFF &&
	       setting_toggle(report->spans, first, SETTING_BECOME) ==
		       setting_toggle(report->spans, later, SETTING_BECOME);
}

/* Returns one of them. NULL if there is none, or if any is needed, as the setting skips them all.
 */
static const struct span *cut_repeats(const struct report *report, struct cuts *cuts,
				      int64_t *count)
{
	AUTO(map_deinit) struct map firsts = { 0 }, changed = { 0 };
	const struct span *example = NULL;

	report_for_each_task(task, report) {
		const struct span *first =
			spans_at(report->spans, map_get(&firsts, host_key(task)));

		if (first && task_uses(report, task, FACT_CHANGERS) && task_succeeded(report, task))
			map_put(&changed, host_key(task), 0);
		/* With a lasting cache, the setting would also skip the first of the next run. */
		if (!task_is_implicit_gathering(report, task) || !task_succeeded(report, task) ||
		    !task_is_set_to(report, task, SETTING_GATHERING, "implicit") ||
		    !task_is_set_to(report, task, SETTING_FACT_CACHE, "memory"))
			continue;
		if (!first) {
			map_put(&firsts, host_key(task), task->task);
			continue;
		}
		if (!would_serve(report, first, task) || map_get(&changed, host_key(task)) != NO_ID)
			return NULL;
		task_cut_whole(report, task, cuts);
		example = task;
		++*count;
	}
	return example;
}

void find_facts_gathered_again(const struct report *report, struct findings *findings)
{
	AUTO(cuts_deinit) struct cuts cuts = { 0 };
	int64_t count = 0;
	const struct span *example = cut_repeats(report, &cuts, &count);
	int64_t cost_ns = example ? cuts_cost_ns(&cuts, report, findings) : 0;

	if (!cost_ns || task_facts_go_unread(report, example))
		return;
	AUTO_FREE char *line = option_line(report, example, &option_gathering, "smart");

	finding_add(findings, cost_ns,
		    "Later plays gathered facts again %s %s, which took %s. Set %s. A play that "
		    "needs fresh facts can then run `setup`.",
		    format_count(count).text, plural(count, "time", "times"),
		    finding_time(report, cost_ns).text, line);
	cuts_conclude(&cuts, report, findings);
}

/* A later play gathered the facts that an earlier one had. */
#include "analysis/findings/ansible/facts/gathering.h"
#include "analysis/findings/ansible/option.h"

void find_facts_gathered_again(const struct report *report, struct findings *findings)
{
	AUTO(cuts_deinit) struct cuts cuts = { 0 };
	AUTO(repeats_deinit) struct repeats repeats = repeats_find(report);
	int64_t count = (int64_t)repeats.tasks.count;

	if (!count || repeats.is_any_needed)
		return;
	const struct span *example = spans_at(report->spans, repeats.tasks.items[0]);

	/* With a lasting cache, the setting would also skip the first of the next run. */
	if (!task_is_set_to(report, example, SETTING_GATHERING, "implicit") ||
	    !task_is_set_to(report, example, SETTING_FACT_CACHE, "memory") ||
	    gathering_is_unused(report, example))
		return;
	vector_for_each(id, &repeats.tasks)
		gathering_cut(report, spans_at(report->spans, *id), &cuts);
	int64_t cost_ns = cuts_cost_ns(&cuts, report, findings);

	if (!cost_ns)
		return;
	AUTO_FREE char *line = option_line(report, example, &option_gathering, "smart");

	finding_add(findings, cost_ns,
		    "Later plays gathered facts again %s %s, which took %s. Set %s. A play that "
		    "needs fresh facts can then run `setup`.",
		    format_count(count).text, plural(count, "time", "times"),
		    finding_time(report, cost_ns).text, line);
	cuts_conclude(&cuts, report, findings);
}

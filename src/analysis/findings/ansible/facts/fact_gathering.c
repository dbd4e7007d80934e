/* Gathering facts took much of a playbook. */
#include "analysis/findings/ansible/facts/gathering.h"
#include "analysis/findings/ansible/option.h"

#define SHORTEST_SLOW_GATHERING (500 * MILLISECOND)

struct gathering {
	struct cuts cuts;
	int64_t count;
	int64_t sum_ns;
	const struct span *example;
};

static struct gathering gathering_of(const struct report *report, bool is_implicit)
{
	struct gathering found = { 0 };

	report_for_each_task(task, report) {
		if (!task_uses(report, task, "gather_facts setup") ||
		    gathering_is_implicit(report, task) != is_implicit ||
		    !task_succeeded(report, task))
			continue;
		gathering_cut(report, task, &found.cuts);
		found.count++;
		found.example = task;
	}
	vector_for_each(cut, &found.cuts.all)
		found.sum_ns = add_known(found.sum_ns, cut_length_ns(cut));
	return found;
}

/* A remedy for facts that are used. NULL if the settings allow none with a known saving. */
static char *caching_advice(const struct report *report, const struct span *task)
{
	AUTO(repeats_deinit) struct repeats repeats = repeats_find(report);

	if (!gathering_is_implicit(report, task) || repeats.is_any_needed ||
	    task_is_set_to(report, task, SETTING_GATHERING, "explicit"))
		return NULL;
	bool is_smart = task_is_set_to(report, task, SETTING_GATHERING, "smart");
	AUTO_FREE char *smart = option_line(report, task, &option_gathering, "smart");

	if (!task_is_set_to(report, task, SETTING_FACT_CACHE, "memory"))
		return is_smart
			       ? NULL
			       : xasprintf("The fact cache is written but never read. If its facts "
					   "are fresh enough, set %s.",
					   smart);
	/* Whoever put these in the environment chose to have no cache. */
	if (setting_origin(report->spans, task, "fact_cache") == ORIGIN_ENVIRONMENT ||
	    (!is_smart && setting_origin(report->spans, task, "gathering") == ORIGIN_ENVIRONMENT))
		return NULL;
	return xasprintf(
		"If facts up to a day old will do, later runs can skip it: set %s"
		"`fact_caching = jsonfile` and `fact_caching_connection = ~/.ansible/facts` "
		"under `[defaults]` in ansible.cfg.",
		is_smart ? "" : "`gathering = smart`, ");
}

/* NULL if there is none. */
static char *advice_for(const struct report *report, const struct gathering *gathering,
			bool *is_priced)
{
	const struct span *task = gathering->example;

	if (!setting_text(report->spans, task, SETTING_GATHERING).data)
		return xstrdup(
			"That may include a login to each host. Set `gather_facts: false` in "
			"plays that use no facts.");
	if (gathering_is_unused(report, task)) {
		*is_priced = true;
		return xasprintf("No task or template reads them: %s.",
				 gathering_is_implicit(report, task)
					 ? "set `gather_facts: false` in each play"
					 : "remove the task");
	}
	if (gathering->sum_ns / gathering->count < SHORTEST_SLOW_GATHERING)
		return NULL;
	char *caching = caching_advice(report, task);

	*is_priced = caching;
	if (caching || setting_toggle(report->spans, task, SETTING_GATHER_SUBSET) != TOGGLE_OFF)
		return caching;
	return xstrdup("Narrow `gather_subset` to those that are used: `hardware` is the slowest.");
}

static void judge(const struct report *report, struct findings *findings, bool is_implicit)
{
	struct gathering gathering = gathering_of(report, is_implicit);
	AUTO(cuts_deinit) struct cuts cuts = gathering.cuts;
	int64_t cost_ns = cuts_cost_ns(&cuts, report, findings);
	bool is_priced = false;
	AUTO_FREE char *advice =
		cost_ns && gathering.count ? advice_for(report, &gathering, &is_priced) : NULL;

	if (!advice)
		return;
	finding_add(findings, cost_ns, "Gathering facts %s %s%s took %s. %s",
		    format_count(gathering.count).text, plural(gathering.count, "time", "times"),
		    is_implicit ? "" : " in tasks of their own", finding_time(report, cost_ns).text,
		    advice);
	if (is_priced)
		cuts_conclude(&cuts, report, findings);
	else
		cuts_claim(&cuts, report, findings);
}

/* A play's keywords and `gathering` have no effect on a task that the playbook spells out. */
void find_fact_gathering(const struct report *report, struct findings *findings)
{
	/* Any remedy for the rest would save those same gatherings again. */
	if (!finding_was_made(findings, "facts_gathered_again"))
		judge(report, findings, true);
	judge(report, findings, false);
}

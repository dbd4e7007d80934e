/* A task waited for a fixed time. How much of that was needed, nothing shows. */
#include "analysis/findings/ansible/tasks.h"

static bool is_pause(const struct report *report, const struct span *task)
{
	return task_uses(report, task, "pause") || task_is_set_to(report, task, SETTING_SLEEP, "0");
}

/* The `delay` of `wait_for`, if the first check after it succeeded; or else 0. */
static int64_t overlong_delay_ns(const struct report *report, const struct span *task)
{
	int64_t delay_ns = task_setting_ns(report, task, SETTING_FIRST_SLEEP);
	int64_t sleep_ns = task_setting_ns(report, task, SETTING_SLEEP);

	return delay_ns > 0 && sleep_ns > 0 && task_succeeded(report, task) &&
			       span_length_ns(task) < delay_ns + sleep_ns
		       ? delay_ns
		       : 0;
}

static void judge(const struct report *report, struct findings *findings, const struct group *group)
{
	AUTO(cuts_deinit) struct cuts cuts = { 0 };
	bool is_delay = false;

	report_for_each_task(task, report) {
		if (task_group(report, task) != group)
			continue;
		int64_t delay_ns = overlong_delay_ns(report, task);

		is_delay |= delay_ns > 0;
		if (delay_ns || is_pause(report, task))
			cuts_add_calls(&cuts, report, task, task->start_ns, task->end_ns);
	}
	int64_t cost_ns = cuts_cost_ns(&cuts, report, findings);

	if (!cost_ns)
		return;
	AUTO_FREE char *name = finding_quote(report, group->label);

	finding_add(
		findings, cost_ns, "%s paused for %s%s", name, finding_time(report, cost_ns).text,
		is_delay ? ", and its first check then succeeded. Unless something must have "
			   "time to go down first, set `delay: 0`."
			 : ". If it waits for something that a task can check, `until` or a "
			   "`wait_for` on a port or a path would go on as soon as that is ready.")
		->subject = finding_subject(report, group->label);
	cuts_claim(&cuts, report, findings);
}

void find_pause(const struct report *report, struct findings *findings)
{
	vector_for_each(group, &report->groups->by[BY_TASK])
		if (finding_is_worthwhile(report, group->load.critical_ns))
			judge(report, findings, group);
}

/* A host was idle for longer than ControlPersist, so its next task had to log in again. */
#include <stdio.h>

#include "analysis/findings/ansible/ssh/master.h"

#define MINUTE (60 * SECOND)

/* Such a connection would have been lost however long its master persisted. */
static bool may_lose_connection(const struct report *report, const struct ssh_stretch *stretch)
{
	return stretch->is_cut_short || task_uses(report, spans_at(report->spans, stretch->task),
						  "reboot wait_for_connection");
}

/* How long the host had been idle, if that is why it needed this login; or else 0. */
static int64_t fatal_idleness_ns(const struct report *report, const struct ssh_stretch *login,
				 const struct ssh_stretch *last_call)
{
	const struct span *task = spans_at(report->spans, login->task);
	int64_t persist_ns = task_setting_ns(report, task, SETTING_CONTROL_PERSIST);
	/* The master starts to count when a call ends, a little before the worker says so. */
	int64_t idle_ns = login->start_ns - last_call->end_ns;

	return task_is_set_to(report, task, SETTING_MULTIPLEXING, "1") && is_known(persist_ns) &&
			       idle_ns >= persist_ns - persist_ns / 20 &&
			       !may_lose_connection(report, last_call) &&
			       !may_lose_connection(report, login)
		       ? idle_ns
		       : 0;
}

void find_expired_master(const struct report *report, struct findings *findings)
{
	const struct ssh_stretch *all = report->of_job->phases.stretches.items;
	AUTO(cuts_deinit) struct cuts cuts = { 0 };
	AUTO(map_deinit) struct map last_calls = { 0 }; /* by host */
	const struct span *example = NULL;
	int64_t longest_ns = 0, count = 0;

	for (uint32_t i = 0; i < report->of_job->phases.stretches.count; i++) {
		uint32_t last = map_get(&last_calls, all[i].host);
		int64_t idle_ns = last != NO_ID && login_made_connection(&all[i])
					  ? fatal_idleness_ns(report, &all[i], &all[last])
					  : 0;

		if (idle_ns > 0) {
			example = spans_at(report->spans, all[i].task);
			cuts_add(&cuts, example, all[i].start_ns, all[i].end_ns);
			longest_ns = max64(longest_ns, idle_ns);
			count++;
		}
		if (ssh_stretch_is_call(&all[i]) &&
		    (last == NO_ID || all[i].end_ns > all[last].end_ns))
			map_put(&last_calls, all[i].host, i);
	}
	int64_t cost_ns = cuts_open_ns(&cuts, report, findings);

	/* The idleness itself is most of such a job, so less than the usual share will do. */
	if (!cost_is_notable(cost_ns, report->job.wall_ns, 0.03))
		return;
	struct figure time;

	snprintf(time.text, sizeof(time.text), "%lldm",
		 (long long)max64(longest_ns / (MINUTE / 2) + 1, 5));
	AUTO_FREE char *advice = master_advice(report, example, time.text);

	finding_add(
		findings, cost_ns,
		"SSH connections expired %s %s, since hosts were idle for up to %s and "
		"`ControlPersist` is %s s. Logging in again took %s. %s",
		format_count(count).text, plural(count, "time", "times"),
		format_duration(longest_ns).text,
		format_count(setting_number(report->spans, example, SETTING_CONTROL_PERSIST)).text,
		finding_time(report, cost_ns).text, advice);
	cuts_conclude(&cuts, report, findings);
}

/* Each call to a host logged in anew. */
#include "analysis/findings/ansible/ssh/master.h"

void find_no_multiplexing(const struct report *report, struct findings *findings)
{
	AUTO(cuts_deinit) struct cuts cuts = { 0 };
	AUTO(map_deinit) struct map hosts = { 0 };
	const struct span *example = NULL;
	int64_t count = 0, sum_ns = 0;

	vector_for_each(login, &report->of_job->phases.stretches) {
		const struct span *task = spans_at(report->spans, login->task);

		if (!login_made_connection(login) ||
		    !task_is_set_to(report, task, SETTING_MULTIPLEXING, "0"))
			continue;
		if (map_get(&hosts, login->host) != NO_ID)
			cuts_add(&cuts, task, login->start_ns, login->end_ns);
		map_put(&hosts, login->host, 0);
		example = task;
		count++;
		sum_ns = add_known(sum_ns, ssh_stretch_ns(login));
	}
	int64_t cost_ns = cuts_open_ns(&cuts, report, findings);

	/* Half the usual share, or slow_login would add the first logins and take the blame. */
	if (!cost_is_notable(cost_ns, report->job.wall_ns, 0.05))
		return;
	AUTO_FREE char *advice = master_advice(report, example, "60s");

	finding_add(findings, cost_ns,
		    "SSH multiplexing is off, so Ansible logged in %s times to %s %s, at %s each. "
		    "Logging in again took %s. %s",
		    format_count(count).text, format_count((int64_t)hosts.count).text,
		    plural((int64_t)hosts.count, "host", "hosts"),
		    format_duration(sum_ns / max64(count, 1)).text,
		    finding_time(report, cost_ns).text, advice);
	cuts_conclude(&cuts, report, findings);
}

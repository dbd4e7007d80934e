/* Logging in to a host was slow. It is part of whichever task came first, which is not to blame. */
#include "analysis/findings/ansible/ssh/master.h"

#define USUAL_LOGIN (150 * MILLISECOND)
#define SHORTEST_SLOW_LOGIN (500 * MILLISECOND)
#define LONG_PERSISTENCE (1800 * SECOND)

/* Its wait for a core on the controller is no fault of the login's. */
static int64_t own_length_ns(const struct report *report, const struct ssh_stretch *login)
{
	int64_t queued_ns = login->process == NO_ID
				    ? 0
				    : report->tree->processes.items[login->process].runqueue_ns;

	return ssh_stretch_ns(login) - clamp64(queued_ns, 0, ssh_stretch_ns(login));
}

static char *advice_for_later_runs(const struct report *report, const struct span *task)
{
	int64_t persist_ns = task_setting_ns(report, task, SETTING_CONTROL_PERSIST);

	if (!task_is_set_to(report, task, SETTING_MULTIPLEXING, "1") || !is_known(persist_ns) ||
	    persist_ns >= LONG_PERSISTENCE)
		return xstrdup("");
	AUTO_FREE char *advice = master_advice(report, task, "30m");

	return xasprintf(" A longer `ControlPersist` spares later runs the login. %s", advice);
}

void find_slow_login(const struct report *report, struct findings *findings)
{
	AUTO(cuts_deinit) struct cuts logins = { 0 }, excess = { 0 };
	AUTO(map_deinit) struct map hosts = { 0 };
	const struct ssh_stretch *worst = NULL;

	vector_for_each(login, &report->of_job->phases.stretches) {
		const struct span *task = spans_at(report->spans, login->task);

		if (login->activity != SSH_LOGIN || login->is_cut_short || login->is_guess ||
		    own_length_ns(report, login) < SHORTEST_SLOW_LOGIN)
			continue;
		cuts_add(&logins, task, login->start_ns, login->end_ns);
		cuts_add(&excess, task, login->start_ns,
			 login->start_ns + own_length_ns(report, login) - USUAL_LOGIN);
		map_put(&hosts, login->host, 0);
		if (!worst || ssh_stretch_ns(login) > ssh_stretch_ns(worst))
			worst = login;
	}
	int64_t cost_ns = cuts_cost_ns(&logins, report, findings);
	int64_t other_count = (int64_t)hosts.count - 1;

	if (!cost_ns || !worst)
		return;
	AUTO_FREE char *host = finding_quote(report, worst->host);
	AUTO_FREE char *others =
		other_count
			? xasprintf(", and %s other %s slow too", format_count(other_count).text,
				    plural(other_count, "host was", "hosts were"))
			: xstrdup("");
	AUTO_FREE char *later = advice_for_later_runs(report, spans_at(report->spans, worst->task));

	finding_add(findings, cost_ns,
		    "SSH logins took %s: one to %s %s %s%s. `ssh -v` shows where it stalls: look "
		    "at `UseDNS`, GSSAPI, PAM's scripts, the keys that it tries, and any jump "
		    "host.%s",
		    finding_time(report, cost_ns).text, host,
		    worst->is_inferred ? "took about" : "took",
		    format_duration(ssh_stretch_ns(worst)).text, others, later)
		->subject = finding_subject(report, worst->host);
	cuts_conclude(&excess, report, findings);
	cuts_claim(&logins, report, findings);
}

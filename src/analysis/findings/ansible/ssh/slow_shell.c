/*
 * A host's shell is slow to start, and sshd starts one for every call. That shows as calls that do
 * next to nothing, and yet take about as long as a login, which crosses the network more often.
 */
#include "analysis/findings/ansible/ssh/master.h"

#define BRIEF_MODULES "ping stat file lineinfile slurp"
#define USUAL_MODULE_START (150 * MILLISECOND)
#define LEAST_CALLS 3

/* Each is the quickest, or INT64_MAX. */
struct host {
	string_id name;
	int64_t login_ns;
	int64_t chore_ns;  /* a call that only makes, changes or removes a file */
	int64_t module_ns; /* a run of one of the brief modules */
	int64_t call_count;
	int64_t slowed_count;
};

struct hosts {
	VECTOR(struct host) all;
	struct map by_name;
};

static void hosts_deinit(struct hosts *hosts)
{
	vector_deinit(&hosts->all);
	map_deinit(&hosts->by_name);
}

static struct host *host_of(struct hosts *hosts, string_id name)
{
	if (map_get(&hosts->by_name, name) == NO_ID)
		map_put(&hosts->by_name, name,
			(uint32_t)vector_push(&hosts->all, (struct host){ name, INT64_MAX,
									  INT64_MAX, INT64_MAX }));
	return &hosts->all.items[map_get(&hosts->by_name, name)];
}

/* Mitogen's calls start no shell. */
static bool starts_shell(const struct ssh_stretch *stretch)
{
	return stretch->activity == SSH_ROUND_TRIP && stretch->process != NO_ID &&
	       !stretch->is_cut_short && !stretch->is_guess;
}

static void measure(const struct report *report, const struct ssh_stretch *stretch,
		    struct host *host)
{
	int64_t length_ns = ssh_stretch_ns(stretch);

	if (login_made_connection(stretch) && length_ns)
		host->login_ns = min64(host->login_ns, length_ns);
	if (!starts_shell(stretch))
		return;
	host->call_count++;
	if (stretch->phase == SSH_PREPARE || stretch->phase == SSH_CLEAN_UP)
		host->chore_ns = min64(host->chore_ns, length_ns);
	else if (stretch->phase == SSH_EXECUTE &&
		 task_uses(report, spans_at(report->spans, stretch->task), BRIEF_MODULES))
		host->module_ns = min64(host->module_ns, length_ns);
}

/* What each call spent on the shell, or 0 if nothing shows that it is slow. */
static int64_t shell_start_ns(const struct host *host)
{
	bool has_chores = host->chore_ns < INT64_MAX;
	int64_t bare_ns = has_chores ? host->chore_ns : host->module_ns - USUAL_MODULE_START;
	int64_t network_ns = host->login_ns / 3;

	if (host->call_count < LEAST_CALLS || host->login_ns == INT64_MAX ||
	    (!has_chores && host->module_ns == INT64_MAX) || bare_ns < host->login_ns)
		return 0;
	return bare_ns - network_ns >= (has_chores ? 1 : 3) * LEAST_COST ? bare_ns - network_ns : 0;
}

void find_slow_shell(const struct report *report, struct findings *findings)
{
	AUTO(hosts_deinit) struct hosts hosts = { 0 };
	AUTO(cuts_deinit) struct cuts cuts = { 0 };
	const struct host *worst = NULL;

	vector_for_each(stretch, &report->of_job->phases.stretches)
		measure(report, stretch, host_of(&hosts, stretch->host));
	vector_for_each(call, &report->of_job->phases.stretches) {
		struct host *host = host_of(&hosts, call->host);
		int64_t shell_ns = shell_start_ns(host);

		/* sshd's own SFTP server needs no shell, and so is quicker. */
		if (!starts_shell(call) || !shell_ns || ssh_stretch_ns(call) < shell_ns)
			continue;
		cuts_add(&cuts, spans_at(report->spans, call->task), call->start_ns,
			 call->start_ns + shell_ns);
		host->slowed_count++;
		if (!worst || shell_ns > shell_start_ns(worst))
			worst = host;
	}
	int64_t cost_ns = cuts_cost_ns(&cuts, report, findings);

	if (!cost_ns || !worst)
		return;
	AUTO_FREE char *name = finding_quote(report, worst->name);

	finding_add(findings, cost_ns,
		    "Starting the remote shell%s took %s: about %s in each of %s calls to %s. Look "
		    "at what it runs first, as in `~/.bashrc` or `~/.ssh/rc`, and skip that unless "
		    "the shell is interactive.%s",
		    worst->chore_ns < INT64_MAX ? "" : ", or else Python,",
		    finding_time(report, cost_ns).text, format_duration(shell_start_ns(worst)).text,
		    format_count(worst->slowed_count).text, name,
		    worst->chore_ns < INT64_MAX
			    ? ""
			    : " If the shell is quick, the host is slow or busy.")
		->subject = finding_subject(report, worst->name);
	cuts_conclude(&cuts, report, findings);
}

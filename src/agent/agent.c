#include "agent/agent.h"

#include <errno.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "agent/cycles.h"
#include "agent/metrics/server.h"
#include "base/io/atomic_file.h"
#include "base/units.h"
#include "capture/launch/job.h"
#include "counters/kernel_files.h"

/* For the last window and its pushes, so that all is over within a second. */
#define TIME_TO_STOP (850 * MILLISECOND)

struct agent {
	const struct agent_plan *plan;
	struct job *job; /* NULL if there is no command */
	bool is_job_started;
	int signal_fd;
	struct cycles cycles;
	struct server *server; /* may be NULL */
	struct failure_log pushing, textfile;
	int64_t waiting_pushes;
	int64_t stop_by_ns;
};

static void append_metrics(void *context, struct buffer *out)
{
	struct agent *agent = context;
	const struct folder *folder = &agent->cycles.folder;
	int64_t *plain = agent->cycles.metrics.plain;
	int64_t rss_kib = kernel_file_value("VmRSS", "/proc/self/status");

	plain[METRIC_FOLDER_SIZE] = folder->retention.size;
	plain[METRIC_DELETED_FILES] = folder->retention.deleted_count;
	plain[METRIC_RECOVERED] = folder->recovered_count;
	plain[METRIC_OWN_CPU] = clock_ns(CLOCK_PROCESS_CPUTIME_ID) + agent->cycles.windows_cpu_ns;
	plain[METRIC_OWN_MEMORY] = is_known(rss_kib) ? rss_kib * KIB : UNKNOWN;
	metrics_append(out, &agent->cycles.metrics);
}

static bool is_healthy(void *context)
{
	return !((struct agent *)context)->cycles.is_failing;
}

static struct error *write_textfile(struct agent *agent)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	const char *path = agent->plan->textfile;

	if (!path)
		return NULL;
	append_metrics(agent, &text);
	return atomic_file_replace(path, buffer_bytes(&text), 0644);
}

/* True if a total has changed. */
static bool poll_pushes(struct agent *agent)
{
	if (!agent->cycles.pushes)
		return false;
	struct push_status status = push_queue_status(agent->cycles.pushes);
	int64_t *plain = agent->cycles.metrics.plain;
	bool has_accepted = status.accepted > plain[METRIC_PUSHES];

	if (status.failure)
		failure_log_note(&agent->pushing, status.failure);
	if (has_accepted && status.is_working)
		failure_log_note(&agent->pushing, NULL);
	plain[METRIC_PUSHES] = status.accepted;
	plain[METRIC_PUSH_FAILURES] = status.failures;
	plain[METRIC_DROPPED_PUSHES] = status.dropped;
	agent->waiting_pushes = status.waiting;
	return has_accepted || status.failure;
}

/* True if it is time to stop. Windows are reaped here, though their pipes tell of them. */
static bool poll_signals(struct agent *agent)
{
	struct signalfd_siginfo info;
	bool must_stop = false;

	if (agent->job && !agent->job->has_ended) {
		job_poll(agent->job, NULL, NULL);
		return agent->job->has_ended;
	}
	while (read(agent->signal_fd, &info, sizeof(info)) > 0)
		must_stop |= info.ssi_signo != SIGCHLD;
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
	return must_stop;
}

static void wait_for_work(const struct agent *agent)
{
	const struct push_queue *pushes = agent->cycles.pushes;
	struct pollfd fds[3 + MOST_CYCLES] = {
		{ agent->signal_fd, POLLIN },
		{ agent->server ? server_fd(agent->server) : -1, POLLIN },
		{ pushes ? push_queue_fd(pushes) : -1, POLLIN },
	};
	int64_t until_ns = min64(cycles_watch(&agent->cycles, fds + 3), agent->stop_by_ns);
	int64_t wait_ns = max64(until_ns - clock_ns(CLOCK_MONOTONIC), 0);

	if (agent->server)
		wait_ns = min64(wait_ns, server_timeout_ns(agent->server));
	/* The kernel lets a poll run over by a thousandth, which would use up a window's lead. */
	wait_ns -= wait_ns / 512;
	ppoll(fds, ARRAY_SIZE(fds), &(struct timespec){ wait_ns / SECOND, wait_ns % SECOND }, NULL);
}

static bool is_over(const struct agent *agent)
{
	return cycles_are_over(&agent->cycles) &&
	       (!agent->waiting_pushes || clock_ns(CLOCK_MONOTONIC) >= agent->stop_by_ns);
}

static void serve(struct agent *agent)
{
	for (;; wait_for_work(agent)) {
		if (poll_signals(agent) && !agent->cycles.is_stopping) {
			agent->stop_by_ns = clock_ns(CLOCK_MONOTONIC) + TIME_TO_STOP;
			cycles_stop(&agent->cycles, agent->stop_by_ns);
		}
		bool has_ended_cycle = cycles_poll(&agent->cycles);

		if (poll_pushes(agent) || has_ended_cycle)
			failure_log_note(&agent->textfile, write_textfile(agent));
		if (is_over(agent))
			return;
		/* Only now, so that the first window has all of it. */
		if (agent->job && !agent->is_job_started && agent->cycles.has_begun) {
			agent->is_job_started = true;
			job_start_command(agent->job);
		}
		if (agent->server)
			server_run(agent->server);
	}
}

static void warn_of_unsent(const struct agent *agent)
{
	int64_t count = agent->waiting_pushes;
	struct error *warning =
		error_create(ERROR_SYSTEM, "%s %s not pushed in time; the windows are in %s",
			     format_count(count).text,
			     plural(count, "request was", "requests were"), agent->plan->folder);

	if (count)
		agent->plan->warn(warning);
	error_destroy(warning);
}

static struct error *start_listening(struct agent *agent)
{
	const struct agent_plan *plan = agent->plan;
	struct error *error = server_create(
		plan->listen_address, (struct server_pages){ append_metrics, is_healthy, agent },
		&agent->server);

	if (error)
		return error;
	AUTO_FREE char *address = server_address(agent->server);
	AUTO_FREE char *message = xasprintf("serving http://%s/metrics", address);

	plan->inform(message);
	return NULL;
}

/* With signals blocked, and any command forked already: it must inherit none of this. */
static struct error *run(struct agent *agent, bool *has_started)
{
	const struct agent_plan *plan = agent->plan;
	struct push_client *client = NULL;
	struct error *error = plan->push ? push_client_create(plan->push, &client) : NULL;

	if (error)
		return error;
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	error = cycles_init(&agent->cycles, plan);
	if (error)
		push_client_destroy(client);
	else if (client)
		error = push_queue_create(client, &agent->cycles.pushes);
	error = error ?: write_textfile(agent);
	if (!error && plan->listen_address)
		error = start_listening(agent);
	*has_started = !error;
	if (!error)
		serve(agent);
	warn_of_unsent(agent);
	server_destroy(agent->server);
	push_queue_destroy(agent->cycles.pushes);
	cycles_deinit(&agent->cycles);
	return error;
}

static struct error *run_until_signal(struct agent *agent, bool *has_started)
{
	struct sigaction hangup;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGINT);
	sigaddset(&set, SIGCHLD);
	/* Under nohup it is ignored, and would be queued if it were blocked. */
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN)
		sigaddset(&set, SIGHUP);
	sigprocmask(SIG_BLOCK, &set, NULL);
	AUTO_CLOSE int signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);

	agent->signal_fd = signal_fd;
	return signal_fd < 0 ? error_from_errno(errno, "cannot create a signalfd")
			     : run(agent, has_started);
}

struct error *agent_run(const struct agent_plan *plan, struct job *job, bool *has_started)
{
	struct agent agent = {
		.plan = plan,
		.job = job,
		.pushing = { plan, "pushes are being accepted again" },
		.textfile = { plan, "the text file is being written again" },
		.stop_by_ns = INT64_MAX,
	};

	*has_started = false;
	if (!job)
		return run_until_signal(&agent, has_started);
	agent.signal_fd = job->signal_fd;
	return job_fork(job) ?: run(&agent, has_started) ?: job_exec_error(job);
}

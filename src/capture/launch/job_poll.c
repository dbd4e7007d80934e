/* While the job runs: its parent's signals, and the stops and ends of its children. */
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/units.h"
#include "capture/launch/job.h"
#include "capture/launch/process_group.h"
#include "capture/launch/relay.h"

/* A SIGCONT to the supervisor alone may follow a SIGSTOP to the whole group. */
static void wake_helpers(const struct job_state *state)
{
	pid_t helpers[] = { state->relay, state->recorder };

	for (size_t i = 0; i < ARRAY_SIZE(helpers); i++)
		if (helpers[i])
			kill(helpers[i], SIGCONT);
}

static void hand_over_signal(const struct job *job, const struct signalfd_siginfo *info)
{
	const struct job_state *state = job->state;
	int signal = (int)info->ssi_signo;
	pid_t sender = (pid_t)info->ssi_pid, self = getpid();

	/* These are about us: our children, our limits, our failed writes and our helpers. */
	if (signal == SIGCHLD || (signal == SIGXCPU && info->ssi_code == SI_KERNEL) ||
	    (sender && (sender == self || sender == state->supervisor || sender == state->relay)))
		return;
	if (signal == SIGCONT && self == state->supervisor)
		wake_helpers(state);
	relay_send(job->state, job->requests.writer,
		   (struct relay_request){ signal,
					   self == state->supervisor ? SUPERVISOR_GOT_SIGNAL
								     : RECORDER_GOT_SIGNAL,
					   sender });
}

static void note_stop(const struct job *job, int signal)
{
	const struct job_state *state = job->state;

	/* Had its group been orphaned along with ours, the kernel would not have stopped it. */
	if (signal != SIGSTOP && state->job_leads_group && process_group_is_orphaned(state)) {
		setsid();
		kill(-state->pid, SIGCONT);
	} else {
		relay_send(job->state, job->requests.writer,
			   (struct relay_request){ signal, JOB_WAS_STOPPED });
	}
}

int wait_status_of(const siginfo_t *info)
{
	if (info->si_code == CLD_EXITED)
		return W_EXITCODE(info->si_status, 0);
	return W_EXITCODE(0, info->si_status) | (info->si_code == CLD_DUMPED ? WCOREFLAG : 0);
}

/* Only while it is a zombie can its own usage be told from its children's. */
static struct usage usage_of_zombie(pid_t pid)
{
	struct procfs_stat stat;

	if (!procfs_read_stat(pid, &stat))
		stat.own = USAGE_UNKNOWN;
	stat.own.cpu_ns = procfs_cpu_ns(pid);
	return stat.own;
}

static bool reap(struct job *job, const siginfo_t *info, reap_handler *handler, void *context)
{
	struct reaped reaped = { clock_ns(CLOCK_MONOTONIC), info->si_pid, wait_status_of(info) };
	bool is_wanted = handler && !descendants_excludes(&job->descendants, reaped.pid);
	bool is_first = reaped.pid == job->state->pid && !job->state->has_ended;
	struct rusage rusage;

	if (is_first) {
		job->state->status = job->status = reaped.status;
		job->state->has_ended = job->has_ended = true;
	}
	if (is_wanted && job->descendants.recorder)
		reaped.own = usage_of_zombie(reaped.pid);
	if (wait4(reaped.pid, NULL, WNOHANG, &rusage) <= 0)
		return false;
	reaped.total = (struct usage){ timeval_ns(rusage.ru_utime) + timeval_ns(rusage.ru_stime),
				       rusage.ru_minflt, rusage.ru_majflt };
	reaped.max_rss_bytes = rusage.ru_maxrss * KIB;
	if (is_first)
		job->rusage = rusage;
	if (reaped.pid == job->tracer)
		job->tracer = 0;
	if (is_wanted)
		handler(context, &reaped);
	return true;
}

static bool has_news(idtype_t type, pid_t pid, int options, siginfo_t *info)
{
	info->si_pid = 0;
	return !waitid(type, (id_t)pid, info, options | WNOHANG) && info->si_pid;
}

void job_poll(struct job *job, reap_handler *handler, void *context)
{
	struct signalfd_siginfo signal;
	siginfo_t info;

	while (read(job->signal_fd, &signal, sizeof(signal)) > 0)
		hand_over_signal(job, &signal);
	while (has_news(P_ALL, 0, WEXITED | WNOWAIT, &info) && reap(job, &info, handler, context))
		continue;
	if (job->state->pid && !job->state->has_ended &&
	    has_news(P_PID, job->state->pid, WSTOPPED, &info))
		note_stop(job, info.si_status);
}

void job_wait(struct job *job)
{
	while (!job->has_ended) {
		poll(&(struct pollfd){ .fd = job->signal_fd, .events = POLLIN }, 1, -1);
		job_poll(job, NULL, NULL);
	}
}

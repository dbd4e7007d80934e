#include "capture/launch/supervisor.h"

#include <errno.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "base/io/safe_path.h"
#include "capture/launch/descriptors.h"
#include "capture/launch/helper_process.h"
#include "capture/launch/process_group.h"
#include "capture/launch/relay.h"
#include "capture/launch/watcher.h"
#include "capture/sources/proc/procfs.h"
#include "privacy/core_dump.h"

#define CHECK_INTERVAL_MS 500
/* How many checks a stuck recorder is given. While the job runs, a slow read may be worth the wait.
 */
#define PATIENCE_WHILE_JOB_RUNS 20
#define PATIENCE_AFTER_JOB 3

bool supervisor_would_fork_into_other_namespace(void)
{
	struct stat ours, theirs;

	if (stat("/proc/self/ns/pid", &ours) || lstat("/proc/self/ns/pid_for_children", &theirs))
		return false;
	return stat("/proc/self/ns/pid_for_children", &theirs) ? errno == ENOENT
							       : !is_same_file(&ours, &theirs);
}

pid_t supervisor_fork_recorder(struct job *job)
{
	errno = EINVAL;
	if (supervisor_would_fork_into_other_namespace())
		return -1;
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid_t recorder = descriptors_fork();

	if (recorder > 0)
		job->state->recorder = recorder;
	if (recorder)
		return recorder;
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	if (getppid() != job->state->supervisor)
		_exit(EXIT_FAILURE);
	close_at(&job->requests.reader);
	close_at(&job->supervisors_gate.writer);
	/* Or `pkill longpole` would reach the job twice. */
	prctl(PR_SET_NAME, "lp-recorder");
	descendants_init(&job->descendants);
	return 0;
}

/* The gate is closed last, so the job starts only once a helper is in its place. */
static void become_helper(struct job *job, const char *name)
{
	dup2(job->requests.reader, STDIN_FILENO);
	dup2(job->supervisors_gate.writer, STDOUT_FILENO);
	closefrom(STDERR_FILENO);
	close(STDOUT_FILENO);
	(void)!chdir("/");
	core_dump_omit_memory();
	helper_take_name(name);
}

/* As a grandchild, the relay is also spared by `pkill -P`, which it would take for our group. */
static pid_t start_helpers(struct job *job)
{
	struct job_state *state = job->state;
	pid_t helper = fork();

	if (helper)
		return helper < 0 ? 0 : helper;
	bool needs_watcher = !state->is_remote && (state->recorder || state->job_may_lead_group);
	pid_t relay = needs_watcher ? fork() : 0;

	if (relay > 0) {
		state->has_watcher = setsid() > 0;
		become_helper(job, "lp-watcher");
		close(STDIN_FILENO);
		watcher_serve(state, relay);
	} else {
		state->relay = getpid();
		become_helper(job, "lp-relay");
		relay_serve(state, STDIN_FILENO);
	}
	_exit(EXIT_SUCCESS);
}

static void end_helpers(struct supervisor *supervisor)
{
	const struct job_state *state = supervisor->job->state;

	/* They stay for what the job has left in its own group. */
	if (!supervisor->helper || (state->job_leads_group && !state->is_remote &&
				    process_group_find_member(state, state->pid, 0)))
		return;
	/* They block it, but an enclosing recording learns that we did not wait for their work. */
	kill(supervisor->helper, SIGTERM);
	kill(state->relay ?: supervisor->helper, SIGCONT);
	close_at(&supervisor->job->requests.writer);
	/* They end when that pipe closes, and a stuck recorder may still have it open. */
	waitpid(supervisor->helper, NULL, supervisor->was_recorder_stuck ? WNOHANG : WUNTRACED);
}

static void note_reaped(void *context, const struct reaped *reaped)
{
	struct supervisor *supervisor = context;
	struct job_state *state = supervisor->job->state;

	if (reaped->pid == supervisor->helper)
		state->relay = supervisor->helper = 0;
	if (reaped->pid == state->recorder) {
		state->recorder = 0;
		supervisor->recorder_status = reaped->status;
	}
}

/* Until there is a job to pass them to, other signals stay pending. */
static void await_fork(struct supervisor *supervisor)
{
	struct job_state *state = supervisor->job->state;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGCHLD);
	while (!state->pid && state->recorder) {
		if (waitpid(state->recorder, &supervisor->recorder_status, WNOHANG) > 0)
			state->recorder = 0;
		else
			sigwaitinfo(&set, NULL);
	}
}

/* In the way that the job was stopped, so that the shell says the same. */
static void stop_with_job(struct job_state *state)
{
	sigset_t set;

	state->is_stopping = true;
	int signal = atomic_exchange(&state->stop_signal, 0);

	sigemptyset(&set);
	sigaddset(&set, signal);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	state->is_stopping = false;
}

/* Even SIGKILL does not end a request that a FUSE server has taken, so the job stays a zombie. */
static void abandon_recorder(struct supervisor *supervisor, const struct procfs_stat *zombie)
{
	struct job_state *state = supervisor->job->state;

	if (!state->has_ended) {
		/* Another user's status reads as 0, which must not pass for success. */
		if (!is_known(zombie->status) ||
		    (geteuid() && procfs_status_number(state->pid, "Uid", 1) != geteuid()))
			return;
		state->status = (int)zombie->status;
		state->has_ended = true;
	}
	state->recorder = 0;
	supervisor->recorder_status = W_EXITCODE(0, SIGKILL);
}

/*
 * A read of the job's memory never ends if the page has to come from a server that has died. The
 * recorder would reap nothing more, and may hold the lock that the job needs for mmap().
 */
static void check_recorder(struct supervisor *supervisor)
{
	const struct job_state *state = supervisor->job->state;
	pid_t recorder = state->recorder;
	int64_t cpu_ns = procfs_cpu_ns(recorder);
	struct procfs_stat job = { 0 };

	supervisor->idle_checks =
		cpu_ns == supervisor->recorder_cpu_ns ? supervisor->idle_checks + 1 : 0;
	supervisor->recorder_cpu_ns = cpu_ns;
	if (supervisor->idle_checks < PATIENCE_AFTER_JOB ||
	    (!state->has_ended && !procfs_read_stat_if_ours(state->pid, &job)))
		return;
	bool has_ended = state->has_ended || (job.state == 'Z' && job.is_exiting);

	if (supervisor->was_recorder_stuck) {
		if (has_ended)
			abandon_recorder(supervisor, &job);
	} else if ((has_ended || supervisor->idle_checks >= PATIENCE_WHILE_JOB_RUNS) &&
		   procfs_is_stuck_reading(recorder)) {
		supervisor->was_recorder_stuck = true;
		kill(recorder, SIGKILL);
	}
}

static void stand_in(struct supervisor *supervisor)
{
	struct job *job = supervisor->job;
	struct job_state *state = job->state;

	for (;;) {
		job_poll(job, note_reaped, supervisor);
		if (state->has_ended && (state->is_saved || !state->recorder))
			return;
		if (state->stop_signal)
			stop_with_job(state);
		else if (!poll(&(struct pollfd){ .fd = job->signal_fd, .events = POLLIN }, 1,
			       state->recorder ? CHECK_INTERVAL_MS : -1))
			check_recorder(supervisor);
	}
}

void supervisor_init(struct supervisor *supervisor, struct job *job)
{
	*supervisor = (struct supervisor){ job, start_helpers(job) };
	close_at(&job->requests.reader);
}

void supervisor_run(struct supervisor *supervisor)
{
	struct job *job = supervisor->job;
	const struct job_state *state = job->state;

	await_fork(supervisor);
	if (state->pid) {
		core_dump_omit_memory();
		job_start_command(job);
		stand_in(supervisor);
		job_finish(job);
	}
	if (state->recorder)
		waitpid(state->recorder, &supervisor->recorder_status, 0);
	end_helpers(supervisor);
}

int supervisor_exec(const struct job *job)
{
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	return job_exec(job);
}

int supervisor_end_like(int status)
{
	sigset_t set;

	if (WIFEXITED(status))
		return WEXITSTATUS(status);
	prctl(PR_SET_DUMPABLE, 0); /* a core file of ours would take the place of the job's */
	signal(WTERMSIG(status), SIG_DFL);
	sigemptyset(&set);
	sigaddset(&set, WTERMSIG(status));
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	raise(WTERMSIG(status));
	return 128 + WTERMSIG(status);
}

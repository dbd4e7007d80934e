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
#include "privacy/core_dump.h"

/* After unshare(CLONE_NEWPID), our children would mean other processes by the same pids. */
static bool would_fork_into_other_namespace(void)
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
	if (would_fork_into_other_namespace())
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
	pid_t relay = state->recorder || state->job_may_lead_group ? fork() : 0;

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
	if (!supervisor->helper ||
	    (state->job_leads_group && process_group_find_member(state, state->pid, 0)))
		return;
	/* They block it, but an enclosing recording learns that we did not wait for their work. */
	kill(supervisor->helper, SIGTERM);
	kill(state->relay ?: supervisor->helper, SIGCONT);
	close_at(&supervisor->job->requests.writer);
	waitpid(supervisor->helper, NULL, WUNTRACED);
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
		else
			poll(&(struct pollfd){ .fd = job->signal_fd, .events = POLLIN }, 1, -1);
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

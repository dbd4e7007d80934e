#include "capture/launch/job.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/io/file.h"
#include "base/system/seccomp.h"
#include "capture/launch/descriptors.h"
#include "capture/launch/process_group.h"

static const struct pipe no_pipe = { -1, -1 };

static bool pipe_init(struct pipe *pipe, int flags)
{
	int ends[2] = { -1, -1 };
	bool is_made = !seccomp_guard(SYS_pipe2, pipe2(ends, O_CLOEXEC | flags));

	*pipe = (struct pipe){ ends[0], ends[1] };
	return is_made;
}

static void pipe_deinit(struct pipe *pipe)
{
	close_at(&pipe->reader);
	close_at(&pipe->writer);
}

static void wait_at(struct pipe gate)
{
	TEMP_FAILURE_RETRY(read(gate.reader, &(char){ 0 }, 1));
}

bool job_init(struct job *job, struct launch launch)
{
	sigset_t all;

	*job = (struct job){ launch, NULL, -1, no_pipe, no_pipe, no_pipe };
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &job->original_mask);
	/* Left ignored, it would have the kernel discard the job's status. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &job->original_sigchld);
	/* A core file of ours would land in the job's tree. */
	getrlimit(RLIMIT_CORE, &job->original_core_limit);
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, job->original_core_limit.rlim_max });

	void *state = mmap(NULL, sizeof(*job->state), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (state == MAP_FAILED)
		return false;
	job->state = state;
	job->state->is_remote = launch.is_remote;
	process_group_plan(job->state);
	job->signal_fd =
		(int)seccomp_guard(SYS_signalfd4, signalfd(-1, &all, SFD_NONBLOCK | SFD_CLOEXEC));
	return job->signal_fd >= 0 && pipe_init(&job->supervisors_gate, 0) &&
	       pipe_init(&job->parents_gate, 0) && pipe_init(&job->requests, O_NONBLOCK);
}

void job_deinit(struct job *job)
{
	pipe_deinit(&job->supervisors_gate);
	pipe_deinit(&job->parents_gate);
	pipe_deinit(&job->requests);
	close_at(&job->signal_fd);
	descendants_deinit(&job->descendants);
	if (job->state)
		munmap(job->state, sizeof(*job->state));
}

int job_exec(const struct job *job)
{
	const struct launch *launch = &job->launch;

	if (launch->stdout_to_stderr)
		dup2(STDERR_FILENO, STDOUT_FILENO);
	if (launch->before_exec)
		launch->before_exec(launch->context);
	setrlimit(RLIMIT_CORE, &job->original_core_limit);
	sigaction(SIGCHLD, &job->original_sigchld, NULL);
	sigprocmask(SIG_SETMASK, &job->original_mask, NULL);
	/* Only now: to attach to another user's process takes more than being root. */
	if (!user_become(launch->user))
		return errno;
	if (job->state)
		job->state->has_reached_exec = true;
	execvpe(launch->argv[0], launch->argv, launch->envp);
	return errno;
}

static void close_gate_writers(struct job *job)
{
	close_at(&job->parents_gate.writer);
	close_at(&job->supervisors_gate.writer);
}

/* Yama lets only its ancestors trace a process, or one that it names and those below that. */
static __attribute__((noreturn)) void run_child(struct job *job)
{
	struct job_state *state = job->state;

	close_gate_writers(job);
	pipe_deinit(&job->requests);
	if (job->launch.is_traced)
		prctl(PR_SET_PTRACER, (unsigned long)getppid());
	state->is_at_gate = true;
	wait_at(job->supervisors_gate);
	wait_at(job->parents_gate);
	if (job->launch.is_traced)
		prctl(PR_SET_PTRACER, 0UL);
	/* If our parent crashed before it named us, the supervisor runs the command itself. */
	if (state->is_cancelled || state->pid != getpid())
		_exit(EXIT_FAILURE);
	if (state->job_leads_group)
		terminal_give_to_job(state);
	state->exec_errno = job_exec(job);
	_exit(state->exec_errno == ENOENT ? 127 : 126);
}

/* The relay will take these for signals that the job had too, but it was not there yet. */
static void pass_on_early_signals(const struct job *job)
{
	sigset_t pending;

	sigpending(&pending);
	for (int signal = 1; signal < NSIG; signal++)
		if (signal != SIGCHLD && sigismember(&pending, signal) == 1)
			kill(job->pid, signal);
}

/* If memory runs out, the kernel is to kill the recorder and not a part of the job. */
static void yield_memory_to_job(void)
{
	AUTO_CLOSE int score = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);

	(void)!file_write_all(score, bytes_of("1000"));
}

static bool has_died(pid_t child)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)child, &info, WEXITED | WNOHANG | WNOWAIT) || info.si_pid;
}

struct error *job_fork(struct job *job)
{
	struct job_state *state = job->state;

	job->pid = descriptors_fork();
	if (job->pid < 0)
		return error_from_errno(errno, "cannot fork");
	if (!job->pid)
		run_child(job);
	state->pid = job->pid;
	kill(state->supervisor, SIGCHLD);
	pass_on_early_signals(job);
	if (getpid() != state->supervisor)
		yield_memory_to_job();
	while (job->launch.is_traced && !state->is_at_gate && !has_died(job->pid))
		usleep(100);
	return NULL;
}

void job_take_tracer(struct job *job, pid_t tracer)
{
	job->tracer = tracer;
	vector_push(&job->descendants.excluded, tracer);
}

void job_prepare(struct job *job)
{
	if (job->is_prepared)
		return;
	job->is_prepared = true;
	close_at(&job->supervisors_gate.writer);
	wait_at(job->supervisors_gate);
	if (!job->launch.has_probe || job->launch.is_remote)
		process_group_make_for_job(job->state);
}

void job_start_command(struct job *job)
{
	descriptors_drop_inherited();
	if (job->pid > 0)
		job_prepare(job);
	close_gate_writers(job);
}

static void await_tracer(struct job *job)
{
	if (job->tracer)
		waitpid(job->tracer, NULL, 0);
	job->tracer = 0;
}

void job_cancel(struct job *job)
{
	job->state->is_cancelled = true;
	if (job->pid > 0 && !job->has_ended) {
		job->state->has_ended = true;
		kill(job->pid, SIGKILL);
		waitpid(job->pid, NULL, 0);
	}
	await_tracer(job);
}

bool job_has_run(const struct job *job)
{
	return job->state->has_reached_exec && !job->state->exec_errno;
}

struct error *job_exec_error(const struct job *job)
{
	int cause = job->state->exec_errno;

	return cause ? error_from_errno(cause, "cannot run %s", job->launch.argv[0]) : NULL;
}

void job_finish(struct job *job)
{
	struct signalfd_siginfo info;

	await_tracer(job);
	terminal_take_back(job->state);
	if (getpid() != job->state->supervisor) {
		job->state->is_saved = true;
		kill(job->state->supervisor, SIGCHLD);
	}
	/* What is pending was meant for the job, and must not cut the summary short. */
	while (read(job->signal_fd, &info, sizeof(info)) > 0)
		continue;
	sigprocmask(SIG_SETMASK, &job->original_mask, NULL);
}

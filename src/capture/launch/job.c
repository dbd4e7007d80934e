#include "capture/launch/job.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/seccomp.h"
#include "base/units.h"
#include "capture/launch/descriptors.h"
#include "capture/launch/process_group.h"
#include "capture/launch/relay.h"

#define NO_PIPE        \
	{              \
		-1, -1 \
	}

static bool pipe_init(struct pipe *pipe, int flags)
{
	int ends[2] = NO_PIPE;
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

	*job = (struct job){ launch, NULL, -1, NO_PIPE, NO_PIPE, NO_PIPE };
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
	family_deinit(&job->family);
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

static void let_go_of_gates(struct job *job)
{
	close_at(&job->parents_gate.writer);
	close_at(&job->supervisors_gate.writer);
}

/* Yama lets a process be traced only by its ancestors, and by the family of one that it names. */
static __attribute__((noreturn)) void run_child(struct job *job)
{
	struct job_state *state = job->state;

	let_go_of_gates(job);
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

static bool has_news(idtype_t type, pid_t pid, int options, siginfo_t *info)
{
	info->si_pid = 0;
	return !waitid(type, (id_t)pid, info, options | WNOHANG) && info->si_pid;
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

struct error *job_fork(struct job *job)
{
	struct job_state *state = job->state;

	job->pid = descriptors_fork();
	if (job->pid < 0)
		return error_from_errno(errno, "cannot fork");
	if (!job->pid)
		run_child(job);
	if (state->job_leads_group)
		setpgid(job->pid, job->pid);
	state->pid = job->pid;
	kill(state->supervisor, SIGCHLD);
	pass_on_early_signals(job);
	if (getpid() != state->supervisor) {
		process_group_match_orphaning(state);
		yield_memory_to_job();
	}
	while (job->launch.is_traced && !state->is_at_gate &&
	       !has_news(P_PID, job->pid, WEXITED | WNOWAIT, &(siginfo_t){ 0 }))
		usleep(100);
	return NULL;
}

void job_take_tracer(struct job *job, pid_t tracer)
{
	job->tracer = tracer;
	vector_push(&job->family.strangers, tracer);
}

void job_await_supervisor(const struct job *job)
{
	wait_at(job->supervisors_gate);
}

void job_release(struct job *job)
{
	descriptors_drop_inherited();
	let_go_of_gates(job);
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
	relay_send(state, job->requests.writer,
		   (struct relay_request){ signal,
					   self == state->supervisor ? SUPERVISOR_GOT_SIGNAL
								     : RECORDER_GOT_SIGNAL,
					   sender });
}

static void note_stop(const struct job *job, int signal)
{
	const struct job_state *state = job->state;

	/* Had its group been orphaned along with ours, the kernel would not have stopped it. */
	if (signal != SIGSTOP && process_group_match_orphaning(state))
		kill(-state->pid, SIGCONT);
	else
		relay_send(state, job->requests.writer,
			   (struct relay_request){ signal, JOB_WAS_STOPPED });
}

static int status_of(const siginfo_t *info)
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
		stat.own = (struct usage){ UNKNOWN, UNKNOWN, UNKNOWN };
	stat.own.cpu_ns = procfs_cpu_ns(pid);
	return stat.own;
}

static bool reap(struct job *job, const siginfo_t *info, reap_handler *handler, void *context)
{
	struct reaped reaped = { clock_ns(CLOCK_MONOTONIC), info->si_pid, status_of(info) };
	bool is_wanted = handler && !family_is_stranger(&job->family, reaped.pid);
	bool is_first = reaped.pid == job->state->pid && !job->state->has_ended;
	struct rusage rusage;

	if (is_first) {
		job->state->status = job->status = reaped.status;
		job->state->has_ended = job->has_ended = true;
	}
	if (is_wanted && job->family.recorder)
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

void job_attend(struct job *job, reap_handler *handler, void *context)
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
		job_attend(job, NULL, NULL);
	}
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

#include "capture/sources/ptrace/tracer.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/prctl.h>

#include "base/io/file.h"
#include "capture/launch/helper_process.h"
#include "capture/sources/ptrace/loop.h"
#include "capture/sources/ptrace/message.h"
#include "privacy/core_dump.h"

/* Why ptrace failed, as far as the state of this process shows. */
static struct error *explain(int errnum)
{
	int64_t scope = file_read_number("/proc/sys/kernel/yama/ptrace_scope", 0);
	bool is_filtered = procfs_status_number(getpid(), "Seccomp", 0) > 0;
	const char *cause = "a security policy forbids it";
	const char *remedy = "Allow ptrace in this process's SELinux or AppArmor policy.";

	if (procfs_status_number(getpid(), "TracerPid", 0) > 0) {
		cause = "another tracer has the job, and a process can have only one";
		remedy = "Run longpole outside strace, gdb or another `--capture ptrace`.";
	} else if (scope == 2 && geteuid()) {
		cause = "kernel.yama.ptrace_scope is 2";
		remedy = "Run: sudo sysctl kernel.yama.ptrace_scope=1, or use root.";
	} else if (scope > 2) {
		cause = "kernel.yama.ptrace_scope is 3";
		remedy = "Set it to 1 in /etc/sysctl.d, and reboot.";
	} else if (is_filtered) {
		cause = "a seccomp filter refuses it";
		remedy = "Start the container with --cap-add SYS_PTRACE, or allow ptrace in its "
			 "seccomp profile.";
	} else if (errnum != EPERM && errnum != EACCES) {
		cause = "the kernel, or an emulator, does not support it";
		remedy = "Leave ptrace out of --capture.";
	}
	return error_advise(error_create(ERROR_SYSTEM, "%s (ptrace: %s)", cause,
					 errnum ? strerror(errnum) : "the tracer was killed"),
			    "%s", remedy);
}

/* Every signal is blocked here, as in the recorder. */
static __attribute__((noreturn)) void serve(const struct job *job, struct ring *ring, int answer)
{
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != job->descendants.recorder)
		_exit(EXIT_FAILURE);
	/* A SIGSTOP to the job's group must not hold up the tracees in other groups. */
	setpgid(0, 0);
	helper_take_name(TRACER_NAME);
	core_dump_omit_memory();
	int errnum = tracer_loop_seize(job->pid);

	if (write(answer, &errnum, sizeof(errnum)) < 0 || errnum)
		_exit(EXIT_FAILURE);
	closefrom(0);
	tracer_loop_run(job->pid, ring);
	_exit(EXIT_SUCCESS);
}

static struct error *launch(struct job *job, struct ring *ring)
{
	int ends[2], errnum = 0;

	if (pipe2(ends, O_CLOEXEC))
		return error_from_errno(errno, "cannot create a pipe");
	AUTO_CLOSE int from_tracer = ends[0];
	AUTO_CLOSE int to_recorder = ends[1];
	pid_t pid = fork();

	if (pid < 0)
		return error_from_errno(errno, "cannot fork");
	if (!pid)
		serve(job, ring, to_recorder);
	job_take_tracer(job, pid);
	close_at(&to_recorder);
	bool has_answered = read(from_tracer, &errnum, sizeof(errnum)) == sizeof(errnum);

	return has_answered && !errnum ? NULL : explain(errnum);
}

struct error *tracer_start(struct job *job, struct ring **result)
{
	struct ring *ring;
	struct error *error = procfs_check_is_ours();

	if (error)
		return error;
	error = ring_create(WIRE_OVERFLOW_SIZE, &ring);
	if (error)
		return error_advise(error, "Allow System V shared memory.");
	error = launch(job, ring);
	if (error)
		ring_destroy(ring);
	else
		*result = ring;
	return error;
}

struct error *tracer_try(void)
{
	AUTO(job_deinit) struct job job;
	struct ring *ring = NULL;

	if (!job_init(&job, (struct launch){ .is_traced = true }))
		return error_from_errno(errno, "cannot start a process to trace");
	descendants_init(&job.descendants);
	struct error *error = job_fork(&job) ?: tracer_start(&job, &ring);

	job_cancel(&job);
	job_finish(&job);
	ring_destroy(ring);
	return error;
}

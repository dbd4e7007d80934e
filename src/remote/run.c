#include "remote/run.h"

#include <errno.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/system/seccomp.h"
#include "capture/launch/descriptors.h"
#include "capture/launch/supervisor.h"
#include "capture/machine/seccomp_check.h"
#include "capture/sources/proc/procfs.h"
#include "remote/frames.h"
#include "remote/install.h"
#include "remote/visibility.h"
#include "store/budget.h"

#define SAMPLE_RATE 49
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127

bool run_parse(char *const *words, struct run *run)
{
	bool is_understood = *words && frames_accept_token(*words);

	*run = (struct run){ 0 };
	for (char *const *word = words + is_understood; *word && !run->argv; word++) {
		if (!strcmp(*word, "--"))
			run->argv = word + 1;
		else if (!strcmp(*word, "--private"))
			run->is_private = true;
		else if (!strcmp(*word, "--no-stacks"))
			run->omits_stacks = true;
		else if (!strcmp(*word, "--argv") && word[1] &&
			 argv_policy_parse(word[1], &run->argv_policy))
			word++;
		else
			is_understood = false;
	}
	run->token = is_understood ? *words : NULL;
	return run->argv && *run->argv;
}

/* It is in memory, and outlasts a recorder that crashes. */
static struct error *open_recording(int *fd)
{
	struct error *error = procfs_check_is_ours();

	if (error)
		return error;
	seccomp_check_calls();
	*fd = (int)seccomp_guard(SYS_memfd_create, memfd_create("longpole", MFD_CLOEXEC));
	return *fd < 0 ? error_from_errno(errno, "cannot create a file in memory") : NULL;
}

struct error *run_check(void)
{
	AUTO_CLOSE int recording = -1;

	return open_recording(&recording);
}

static void keep_silent(const struct error *warning)
{
}

static void record(const struct run *run, struct job *job, int recording)
{
	static char unsaid[BUFSIZ];
	AUTO_FREE char *probe_path = installed_probe();
	AUTO(budget_deinit) struct budget budget = { 0 };
	struct recorder_outcome outcome;

	/* Its process never flushes this, so not even a lack of memory is told. */
	setvbuf(stderr, unsaid, _IOFBF, sizeof(unsaid));
	budget.writer = writer_create_raw(recording, "the recording", budget_admit, &budget);
	struct remote_options remote = { budget.writer, probe_path, visibility_with(probe_path),
					 run->is_private };
	struct recorder_options options = {
		.argv_policy = run->is_private ? ARGV_NONE : run->argv_policy,
		.sample_rate = run->is_private || run->omits_stacks ? 0 : SAMPLE_RATE,
		.remote = &remote,
		.warn = keep_silent,
	};

	error_destroy(recorder_run(&options, job, &outcome));
}

static int exit_code_for(int exec_errno)
{
	return exec_errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

static int supervise(const struct run *run, struct job *job, int recording)
{
	struct supervisor supervisor;

	supervisor_init(&supervisor, job);
	supervisor_run(&supervisor);
	if (!job->state->pid)
		return exit_code_for(supervisor_exec(job));
	if (job_has_run(job))
		frames_send(STDERR_FILENO, run->token, recording);
	return supervisor_end_like(job->state->status);
}

static int run_unrecorded(const struct run *run)
{
	execvp(run->argv[0], run->argv);
	return exit_code_for(errno);
}

int run_command(const struct run *run)
{
	AUTO_CLOSE int recording = -1;

	descriptors_fill_standard();
	if (run->token)
		error_destroy(open_recording(&recording));
	if (recording < 0)
		return run_unrecorded(run);
	AUTO(job_deinit) struct job job;

	if (!job_init(&job, (struct launch){ run->argv, environ, .is_remote = true }))
		return exit_code_for(job_exec(&job));
	pid_t recorder = supervisor_fork_recorder(&job);

	if (recorder < 0)
		return exit_code_for(supervisor_exec(&job));
	if (recorder)
		return supervise(run, &job, recording);
	record(run, &job, recording);
	_exit(EXIT_SUCCESS);
}

#include "cli/supervise.h"

#include <errno.h>
#include <sys/wait.h>

#include "capture/launch/supervisor.h"
#include "cli/cli.h"

/* Memory may be what ran out, so these allocate nothing. */
static void warn_of_recorder(int status, const char *consequence)
{
	fputs("longpole: warning: the recorder ", stderr);
	if (WIFSIGNALED(status))
		fprintf(stderr, "was killed by SIG%s", sigabbrev_np(WTERMSIG(status)) ?: "RT");
	else
		fprintf(stderr, "exited with %d", WEXITSTATUS(status));
	fprintf(stderr, ". %s\n", consequence);
	fflush(stderr);
}

static int run_unrecorded(const struct job *job)
{
	return cli_fail_to_execute(
		error_from_errno(supervisor_exec(job), "cannot run %s", job->launch.argv[0]));
}

static void salvage(const struct supervised *verb)
{
	pid_t child = verb->salvage ? fork() : -1;

	if (!child) {
		verb->salvage(verb->context);
		_exit(EXIT_SUCCESS);
	}
	if (child > 0)
		waitpid(child, NULL, 0);
}

static int supervise(const struct supervised *verb, struct job *job)
{
	const struct job_state *state = job->state;
	struct supervisor supervisor;

	supervisor_init(&supervisor, job);
	supervisor_run(&supervisor);
	int status = supervisor.recorder_status;

	if (state->is_cancelled)
		return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_CANNOT_START;
	if (!state->pid) {
		if (status)
			warn_of_recorder(status, "The job runs unrecorded.");
		return run_unrecorded(job);
	}
	cli_ignore_write_signals();
	if (status && !state->is_saved && job_has_run(job))
		salvage(verb);
	if (supervisor.was_recorder_stuck)
		warn_of_recorder(status, "It was stuck reading the job's memory, which may be "
					 "mapped from a dead mount.");
	else if (status)
		warn_of_recorder(status, state->is_saved ? "The job had ended by then."
							 : "The job went on without it.");
	return cli_end_like(state->status);
}

int cli_supervise(const struct supervised *verb)
{
	AUTO(job_deinit) struct job job;
	pid_t recorder = job_init(&job, verb->launch) ? supervisor_fork_recorder(&job) : -1;

	if (recorder > 0)
		return supervise(verb, &job);
	if (recorder < 0) {
		fprintf(stderr,
			"longpole: warning: cannot start a recorder: %s. The job runs "
			"unrecorded.\n",
			strerror(errno));
		fflush(stderr);
		return run_unrecorded(&job);
	}
	int refusal = verb->record(verb->context, &job);

	if (refusal)
		job_cancel(&job);
	return refusal;
}

#include "capture/launch/watcher.h"

#include <signal.h>
#include <sys/wait.h>

#include "capture/sources/proc/procfs.h"

#define MOST_POLLS 10000
#define STEP_MICROSECONDS 100

/* A signal to the relay alone, such as the OOM killer's, is no reason to harm the job. */
static bool has_reached_supervisor(const struct job_state *state, int signal)
{
	for (int step = 0; step < MOST_POLLS; step++) {
		if (getppid() != state->supervisor ||
		    (signal == SIGSTOP && procfs_is_stopped(state->supervisor, true)))
			return true;
		usleep(STEP_MICROSECONDS);
	}
	return false;
}

static bool has_changed(pid_t relay)
{
	siginfo_t info = { 0 };

	return !waitid(P_PID, (id_t)relay, &info, WEXITED | WCONTINUED | WNOHANG | WNOWAIT) &&
	       info.si_pid;
}

void watcher_serve(const struct job_state *state, pid_t relay)
{
	for (int status; waitpid(relay, &status, WUNTRACED) == relay;) {
		int signal = WIFSTOPPED(status) ? WSTOPSIG(status) : WTERMSIG(status);

		if ((signal != SIGKILL && signal != SIGSTOP) || !state->job_leads_group ||
		    !has_reached_supervisor(state, signal))
			continue;
		kill(-state->pid, signal);
		/* The SIGCONT that the relay passes on may have overtaken ours. */
		if (signal == SIGSTOP && has_changed(relay))
			kill(-state->pid, SIGCONT);
	}
}

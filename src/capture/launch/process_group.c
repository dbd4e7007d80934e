#include "capture/launch/process_group.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "capture/procfs.h"

static int open_terminal(void)
{
	return open("/dev/tty", O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

/* ksh joins a pipeline with sockets. */
static bool is_pipe(int fd)
{
	struct stat status;

	return !fstat(fd, &status) && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

void process_group_plan(struct job_state *state)
{
	state->caller = getppid();
	state->supervisor = getpid();
	state->group = getpgrp();
	if (state->group != state->supervisor)
		return;
	AUTO_CLOSE int terminal = open_terminal();
	bool may_head_pipeline =
		getsid(0) != getpid() && (is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO));
	bool has_children = !waitid(P_ALL, 0, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT);

	/* Others in our group, such as `less`, must go on sharing the terminal and signals. */
	state->job_may_take_terminal = terminal >= 0 && !may_head_pipeline;
	state->job_leads_group = !has_children && (terminal < 0 || !may_head_pipeline);
}

pid_t process_group_of_job(const struct job_state *state)
{
	if (state->job_leads_group)
		return state->pid;
	/* Programs such as timeout(1) make one for themselves. */
	return state->pid && !state->has_ended && getpgid(state->pid) == state->pid ? state->pid
										    : 0;
}

bool process_group_match_orphaning(const struct job_state *state)
{
	if (!state->job_leads_group)
		return false;
	pid_t caller = procfs_parent_of(state->supervisor, state->caller);

	if (caller && getsid(caller) == getsid(state->supervisor))
		return false;
	setsid();
	return true;
}

static bool move_terminal(const struct job_state *state, pid_t from_group, pid_t to_group)
{
	if (!state->job_may_take_terminal || !from_group || !to_group)
		return false;
	AUTO_CLOSE int terminal = open_terminal();

	return terminal >= 0 && tcgetpgrp(terminal) == from_group && !tcsetpgrp(terminal, to_group);
}

bool terminal_give_to_job(const struct job_state *state)
{
	return !state->has_ended && move_terminal(state, state->group, process_group_of_job(state));
}

void terminal_take_back(const struct job_state *state)
{
	move_terminal(state, state->pid, state->group);
}

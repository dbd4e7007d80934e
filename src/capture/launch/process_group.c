#include "capture/launch/process_group.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/stat.h>

#include "capture/sources/proc/procfs.h"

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
	if (state->group != state->supervisor || (state->is_remote && getsid(0) != getpid()))
		return;
	AUTO_CLOSE int terminal = open_terminal();
	bool may_head_pipeline =
		getsid(0) != getpid() && (is_pipe(STDOUT_FILENO) || is_pipe(STDERR_FILENO));

	/* Others in a pipeline, such as `less`, may need the terminal, and may not be there yet. */
	state->job_may_take_terminal = terminal >= 0 && !may_head_pipeline;
	state->job_may_lead_group = terminal < 0 || !may_head_pipeline;
}

static bool is_other_member(const struct job_state *state, pid_t group, pid_t pid)
{
	struct procfs_stat stat;

	if (pid <= 0 || getpgid(pid) != group)
		return false;
	if (group == state->group && (pid == state->supervisor || pid == state->recorder ||
				      pid == state->relay || pid == state->pid))
		return false;
	return procfs_read_stat(pid, &stat) && (stat.state != 'Z' || stat.thread_count > 1);
}

pid_t process_group_find_member(const struct job_state *state, pid_t group, pid_t hint)
{
	if (is_other_member(state, group, hint))
		return hint;
	DIR *all = kill(-group, 0) && errno == ESRCH ? NULL : opendir("/proc");
	pid_t found = 0;

	if (!all)
		return 0;
	for (const struct dirent *entry; !found && (entry = readdir(all));) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		found = is_other_member(state, group, pid) ? pid : 0;
	}
	closedir(all);
	return found;
}

void process_group_make_for_job(struct job_state *state)
{
	if (!state->job_may_lead_group || !state->relay)
		return;
	if (!state->is_remote &&
	    (!state->has_watcher || process_group_find_member(state, state->group, 0)))
		return;
	state->job_leads_group = true;
	setpgid(state->pid, state->pid);
	/* With its parent in another session, the job's group is orphaned as ours is. */
	if (process_group_is_orphaned(state))
		setsid();
}

pid_t process_group_of_job(const struct job_state *state)
{
	if (state->job_leads_group)
		return state->pid;
	/* Programs such as timeout(1) make one for themselves. */
	return state->pid && !state->has_ended && getpgid(state->pid) == state->pid ? state->pid
										    : 0;
}

bool process_group_is_orphaned(const struct job_state *state)
{
	pid_t caller = procfs_parent_of(state->supervisor, state->caller);

	return !caller || getsid(caller) != getsid(state->supervisor);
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
	/* As a session ends, the kernel hangs up on whatever is left in the foreground. */
	if (!state->is_remote)
		move_terminal(state, state->pid, state->group);
}

#include "capture/launch/relay.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "capture/launch/process_group.h"
#include "capture/procfs.h"

/* For what no signal tells of: `fg`, a SIGCONT to the job alone, and the end of a group. */
#define POLL_MS 50
#define LATE_POLL_MS 250

struct relay {
	struct job_state *state;
	int signal_fd;
	struct relay_request last_passed[NSIG];
	/* Signals to the group that the supervisor and the recorder have yet to tell of. */
	int expected[RECORDER_GOT_SIGNAL + 1][NSIG];
};

bool relay_must_stay(const struct job_state *state)
{
	return state->job_leads_group && state->pid && (!kill(-state->pid, 0) || errno == EPERM);
}

static void pass_to_first_process(const struct job_state *state, struct relay_request request)
{
	/* That is how a server tells whoever started it that it is ready. */
	bool is_for_caller = request.sender == state->pid &&
			     (request.signal == SIGUSR1 || request.signal == SIGUSR2);
	pid_t target = is_for_caller	  ? procfs_parent_of(state->supervisor, state->caller)
		       : state->has_ended ? 0
					  : state->pid;

	if (target)
		kill(target, request.signal);
}

void relay_send(const struct job_state *state, int requests, struct relay_request request)
{
	if (write(requests, &request, sizeof(request)) < 0 && request.kind != JOB_WAS_STOPPED)
		pass_to_first_process(state, request);
}

static void pass_on_group_signals(struct relay *relay)
{
	const struct job_state *state = relay->state;
	struct signalfd_siginfo info;

	while (read(relay->signal_fd, &info, sizeof(info)) > 0) {
		int signal = (int)info.ssi_signo;
		pid_t sender = (pid_t)info.ssi_pid;

		if (sender == state->supervisor)
			continue;
		/* Only real-time signals queue. */
		for (size_t i = 0; i < ARRAY_SIZE(relay->expected); i++)
			relay->expected[i][signal] =
				signal < SIGRTMIN ? 1 : relay->expected[i][signal] + 1;
		if (signal == SIGCONT)
			terminal_give_to_job(state);
		pid_t group = process_group_of_job(state);

		if (group)
			kill(-group, signal);
		else if (state->pid && !state->has_ended && getpgid(state->pid) != state->group)
			kill(state->pid, signal);
	}
}

/* `fg` tells a job that is running nothing, so it may have tried to read already. */
static bool follow_foreground(const struct job_state *state)
{
	return state->has_reached_exec && terminal_give_to_job(state) &&
	       !kill(-state->pid, SIGCONT);
}

static void stop_supervisor(struct job_state *state, int signal)
{
	if (follow_foreground(state) || !procfs_is_stopped(state->pid, true))
		return;
	state->stop_signal = signal;
	kill(state->supervisor, SIGCHLD);
}

static void continue_supervisor_with_job(const struct job_state *state)
{
	if (state->is_stopping && procfs_is_stopped(state->supervisor, false) &&
	    (state->has_ended || !procfs_is_stopped(state->pid, true)))
		kill(state->supervisor, SIGCONT);
}

/* `pkill -f` finds both the supervisor and the recorder. */
static bool is_echo(struct relay_request first, struct relay_request second)
{
	return first.signal && first.sender == second.sender && first.kind != second.kind;
}

static void handle(struct relay *relay, struct relay_request request)
{
	if (request.kind == JOB_WAS_STOPPED)
		stop_supervisor(relay->state, request.signal);
	else if (relay->expected[request.kind][request.signal])
		relay->expected[request.kind][request.signal]--;
	else if (is_echo(relay->last_passed[request.signal], request))
		relay->last_passed[request.signal] = (struct relay_request){ 0 };
	else
		pass_to_first_process(relay->state, relay->last_passed[request.signal] = request);
}

void relay_serve(struct job_state *state, int requests)
{
	sigset_t all;

	sigfillset(&all);
	state->relay = getpid();
	struct relay relay = { state, signalfd(-1, &all, SFD_NONBLOCK) };
	struct pollfd fds[] = { { requests, POLLIN }, { relay.signal_fd, POLLIN } };

	while (relay.signal_fd >= 0 && fds[0].fd >= 0) {
		bool must_poll =
			state->stop_signal || state->is_stopping || state->job_may_take_terminal;
		struct relay_request request;

		poll(fds, ARRAY_SIZE(fds), must_poll ? POLL_MS : -1);
		ssize_t size = read(requests, &request, sizeof(request));

		/* The kernel signals a group's newest members first, so we have had ours by now. */
		pass_on_group_signals(&relay);
		if (size == sizeof(request))
			handle(&relay, request);
		else if (!size)
			fds[0].fd = -1;
		else
			follow_foreground(state);
		continue_supervisor_with_job(state);
	}
	/* Whoever started us may yet signal our group, to end what the job left behind. */
	for (int64_t wait_ms = 1; relay.signal_fd >= 0 && relay_must_stay(state);
	     wait_ms = min64(2 * wait_ms, LATE_POLL_MS)) {
		pass_on_group_signals(&relay);
		poll(&fds[1], 1, (int)wait_ms);
	}
}

#include "capture/launch/relay.h"

#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "capture/launch/process_group.h"
#include "capture/sources/proc/procfs.h"

/* For what no signal tells of: `fg`, a SIGCONT to the job alone, and the end of a group. */
#define POLL_MS 50
#define LATE_POLL_MS 250

/*
 * One signal can reach several of our processes: all three if it went to the group, and two after
 * `pkill -f`. Whichever is heard of first is acted on, and the others' reports of it are dropped.
 */
struct echo {
	pid_t sender;
	int count;
};

struct relay {
	struct job_state *state;
	int signal_fd;
	struct echo from_supervisor[NSIG];
	struct echo from_recorder[NSIG];
};

/* Only real-time signals queue. */
static void expect(struct echo echoes[NSIG], int signal, pid_t sender)
{
	bool is_queued = signal >= SIGRTMIN && echoes[signal].sender == sender;

	echoes[signal] = (struct echo){ sender, is_queued ? echoes[signal].count + 1 : 1 };
}

static void pass_to_first_process(const struct job_state *state, struct relay_request request)
{
	pid_t target = state->has_ended ? 0 : state->pid;

	/* That is how a server tells whoever started it that it is ready. */
	if (request.sender == state->pid &&
	    (request.signal == SIGUSR1 || request.signal == SIGUSR2))
		target = procfs_parent_of(state->supervisor, state->caller);
	if (target)
		kill(target, request.signal);
}

/* If the job is in our group, it has had the signal already. */
static void pass_to_group(const struct job_state *state, int signal)
{
	pid_t group = process_group_of_job(state);

	if (signal == SIGCONT)
		terminal_give_to_job(state);
	if (group)
		kill(-group, signal);
	else if (state->pid && !state->has_ended && getpgid(state->pid) != state->group)
		kill(state->pid, signal);
}

static void pass_on_group_signals(struct relay *relay)
{
	struct signalfd_siginfo info;

	while (read(relay->signal_fd, &info, sizeof(info)) > 0) {
		int signal = (int)info.ssi_signo;
		pid_t sender = (pid_t)info.ssi_pid;

		if (sender == relay->state->supervisor)
			continue;
		expect(relay->from_supervisor, signal, sender);
		expect(relay->from_recorder, signal, sender);
		pass_to_group(relay->state, signal);
	}
}

static void pass_on_reported_signal(struct relay *relay, struct relay_request request)
{
	bool is_supervisors = request.kind == SUPERVISOR_GOT_SIGNAL;
	struct echo *echo =
		&(is_supervisors ? relay->from_supervisor : relay->from_recorder)[request.signal];

	if (echo->count && echo->sender == request.sender) {
		echo->count--;
		return;
	}
	expect(is_supervisors ? relay->from_recorder : relay->from_supervisor, request.signal,
	       request.sender);
	pass_to_first_process(relay->state, request);
}

/* Neither `fg` nor a job that makes itself a group tells us. False if the terminal did not move. */
static bool follow_foreground(const struct job_state *state)
{
	if (!state->has_reached_exec || !terminal_give_to_job(state))
		return false;
	/* It may have tried to read already. In timeout(1) it is only the child that stops. */
	if (!state->job_leads_group || procfs_is_stopped(state->pid, true))
		kill(-state->pid, SIGCONT);
	return true;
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

static void serve_requests(struct relay *relay, int requests)
{
	struct job_state *state = relay->state;
	struct pollfd fds[] = { { requests, POLLIN }, { relay->signal_fd, POLLIN } };

	for (ssize_t size = -1; size;) {
		bool must_poll =
			state->stop_signal || state->is_stopping || state->job_may_take_terminal;
		struct relay_request request;

		poll(fds, ARRAY_SIZE(fds), must_poll ? POLL_MS : -1);
		size = read(requests, &request, sizeof(request));
		/* The kernel signals a group's newest members first, so we have had ours by now. */
		pass_on_group_signals(relay);
		if (size != sizeof(request))
			follow_foreground(state);
		else if (request.kind == JOB_WAS_STOPPED)
			stop_supervisor(state, request.signal);
		else
			pass_on_reported_signal(relay, request);
		continue_supervisor_with_job(state);
	}
}

/* Whoever started us may yet signal our group, to end what the job left behind in its own. */
static void serve_leftovers(struct relay *relay)
{
	const struct job_state *state = relay->state;
	int64_t wait_ms = 1;

	for (pid_t member = 0; (member = process_group_find_member(state, state->pid, member));) {
		poll(&(struct pollfd){ relay->signal_fd, POLLIN }, 1, (int)wait_ms);
		pass_on_group_signals(relay);
		wait_ms = min64(2 * wait_ms, LATE_POLL_MS);
	}
}

void relay_serve(struct job_state *state, int requests)
{
	sigset_t all;

	sigfillset(&all);
	struct relay relay = { state, signalfd(-1, &all, SFD_NONBLOCK) };

	if (relay.signal_fd < 0)
		return;
	serve_requests(&relay, requests);
	if (state->job_leads_group && !state->is_remote)
		serve_leftovers(&relay);
}

void relay_send(struct job_state *state, int requests, struct relay_request request)
{
	if (write(requests, &request, sizeof(request)) > 0)
		return;
	if (request.kind == JOB_WAS_STOPPED)
		stop_supervisor(state, request.signal);
	else if (request.signal == SIGCONT && process_group_of_job(state))
		pass_to_group(state, request.signal);
	else
		pass_to_first_process(state, request);
}

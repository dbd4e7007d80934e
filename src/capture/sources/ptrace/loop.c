/*
 * Stops are looked at with WNOWAIT. Collecting one makes the kernel forget the signal that it is
 * for, which would then be lost if we were killed before passing it on.
 *
 * A newborn's first stop races with its creator's report of it. It is held until that report, or
 * until there is nothing else to do; so whatever runs has been reported, after its parent.
 */
#include "capture/sources/ptrace/loop.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "base/containers/keyed_vector.h"
#include "capture/launch/job.h"
#include "capture/sources/ptrace/tracee.h"

#define FOLLOW (PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC)
#define PEEK (WEXITED | WSTOPPED | WNOWAIT)
/* The kernel serves the newest tracee first, so after this many stops each is asked in turn. */
#define STOPS_PER_ROUND 1000

struct loop {
	pid_t root;
	struct ring *ring;
	KEYED_VECTOR(struct tracee *) all; /* by tid */
	pid_list held;
	struct buffer text;
	bool is_over;
};

/* libc's waitid() leaves out the usage. False if there is nothing to report. */
static bool look(pid_t tid, int flags, siginfo_t *info, struct rusage *rusage)
{
	info->si_pid = 0;
	return !syscall(SYS_waitid, tid ? P_PID : P_ALL, tid, info, flags | __WALL, rusage) &&
	       info->si_pid;
}

static void collect_stop(const struct tracee *tracee, struct rusage *rusage)
{
	look(tracee->tid, WSTOPPED | WNOHANG, &(siginfo_t){ 0 }, rusage);
}

static bool is_still_traced(pid_t tid)
{
	return !waitid(P_PID, (id_t)tid, &(siginfo_t){ 0 }, PEEK | WNOHANG | __WALL);
}

/* A request fails only if the tracee was killed meanwhile, and we then hear of its end. */
static void request(enum __ptrace_request what, const struct tracee *tracee, long data)
{
	ptrace(what, tracee->tid, NULL, data);
}

static pid_t message_of(const struct tracee *tracee)
{
	unsigned long message = 0;

	request(PTRACE_GETEVENTMSG, tracee, (long)&message);
	return (pid_t)message;
}

static void set_exit_stop(struct tracee *tracee, bool is_wanted)
{
	if (tracee->stops_at_exit != is_wanted)
		request(PTRACE_SETOPTIONS, tracee, FOLLOW | (is_wanted ? PTRACE_O_TRACEEXIT : 0));
	tracee->stops_at_exit = is_wanted;
}

static struct tracee *find(const struct loop *loop, pid_t tid)
{
	struct tracee **found = keyed_vector_find(&loop->all, (uint64_t)tid);

	return found ? *found : NULL;
}

static struct tracee *add(struct loop *loop, pid_t tid)
{
	struct tracee *tracee = tracee_create(tid);

	keyed_vector_add(&loop->all, (uint64_t)tid, tracee);
	return tracee;
}

static void forget(struct loop *loop, struct tracee *tracee)
{
	keyed_vector_remove(&loop->all, (uint64_t)tracee->tid);
	free(tracee);
}

static struct tracee *process_of(const struct loop *loop, struct tracee *thread)
{
	return find(loop, thread->pid) ?: thread;
}

/* The process that made it, if that is still alive. */
static struct tracee *parent_of(const struct loop *loop, const struct tracee *process)
{
	struct tracee *parent = find(loop, process->parent);

	return parent && parent->born_ns <= process->born_ns ? parent : NULL;
}

static void send_message(struct loop *loop, struct tracer_message message, struct bytes text)
{
	ring_send(loop->ring, (struct bytes){ (const char *)&message, sizeof(message) }, text);
}

static void send_cpu(struct loop *loop, enum tracer_message_kind kind, pid_t pid)
{
	struct tracer_message message = { clock_ns(CLOCK_MONOTONIC), kind, pid };

	message.cpu_ns = procfs_cpu_ns(pid);
	send_message(loop, message, (struct bytes){ 0 });
}

/* For a first stop, and for the start and the end of a stop by job control. */
static void pass_trap(struct loop *loop, struct tracee *tracee, int signal)
{
	bool is_stopped = signal != SIGTRAP;

	if (tracee->tid == tracee->pid && is_stopped != tracee->is_stopped)
		send_cpu(loop, is_stopped ? TRACER_STOP : TRACER_CHECKPOINT, tracee->pid);
	tracee->is_stopped = is_stopped;
	if (!tracee->has_execed)
		set_exit_stop(tracee, true);
	request(is_stopped ? PTRACE_LISTEN : PTRACE_CONT, tracee, 0);
}

/* `creator` is a thread of `parent`, or 0. */
static void report_fork(struct loop *loop, struct tracee *born, pid_t pid, pid_t parent,
			pid_t creator)
{
	struct tracer_message message = { born->born_ns, TRACER_FORK, pid,
					  .birth = { parent, creator } };

	born->pid = pid;
	if (born->tid == pid) {
		born->parent = parent;
		if (parent_of(loop, born)) {
			parent_of(loop, born)->has_children = true;
			send_cpu(loop, TRACER_CHECKPOINT, parent);
		}
		send_message(loop, message, (struct bytes){ 0 });
	} else {
		process_of(loop, born)->has_had_threads = true;
	}
	if (born->held_by_signal)
		pass_trap(loop, born, born->held_by_signal);
}

/* Its creator has yet to report it, and never will if it was killed in the act. */
static void report_fork_from_proc(struct loop *loop, struct tracee *born)
{
	report_fork(loop, born, procfs_process_of(born->tid),
		    (pid_t)procfs_status_number(born->tid, "PPid", 0), 0);
}

static void resume_held(struct loop *loop)
{
	vector_for_each(tid, &loop->held) {
		struct tracee *tracee = find(loop, *tid);

		if (tracee && !tracee->pid)
			report_fork_from_proc(loop, tracee);
	}
	loop->held.count = 0;
}

static void handle_fork(struct loop *loop, struct tracee *creator)
{
	pid_t tid = message_of(creator);
	struct tracee *born = find(loop, tid);

	if (!born && tid && is_still_traced(tid))
		born = add(loop, tid);
	if (born && !born->pid) {
		/* The kind of event goes by the exit signal, and does not tell which it is. */
		bool is_thread = !syscall(SYS_tgkill, creator->pid, tid, 0) || errno == EPERM;

		born->stops_at_exit = creator->stops_at_exit; /* options are inherited */
		report_fork(loop, born, is_thread ? creator->pid : tid, creator->pid, creator->tid);
	}
	set_exit_stop(creator, true);
}

static void handle_exec(struct loop *loop, struct tracee *process)
{
	struct tracer_message message = { clock_ns(CLOCK_MONOTONIC), TRACER_EXEC, process->pid };
	AUTO(buffer_deinit) struct buffer secrets = { 0 };
	struct rusage rusage = { 0 };

	/*
	 * This one must be collected. Linux 5.13, commit dbb5afad100a ("ptrace: make ptrace() fail
	 * if the tracee changed its pid unexpectedly").
	 */
	collect_stop(process, &rusage);
	message.exec.cpu_ns = procfs_cpu_ns(process->pid);
	struct tracee *caller = process->has_had_threads ? find(loop, message_of(process)) : NULL;

	if (caller && caller != process) {
		tracee_note_takeover(process);
		forget(loop, caller);
	}
	tracee_read_program(process, &rusage, &message, &loop->text, &secrets);
	set_exit_stop(process, tracee_needs_exit_stop(process));
	if (secrets.size)
		send_message(loop, (struct tracer_message){ .kind = TRACER_SECRETS },
			     buffer_bytes(&secrets));
	send_message(loop, message, buffer_bytes(&loop->text));
}

static void handle_stop(struct loop *loop, struct tracee *tracee, int event, int signal)
{
	if (event == PTRACE_EVENT_STOP) {
		pass_trap(loop, tracee, signal);
		return;
	}
	if (event == PTRACE_EVENT_EXEC)
		handle_exec(loop, tracee);
	else if (event == PTRACE_EVENT_EXIT)
		tracee_read_before_exit(tracee);
	else if (event)
		handle_fork(loop, tracee);
	request(PTRACE_CONT, tracee, event ? 0 : signal);
}

/* Its parent hears of it only once we have collected it. A first thread is the last to come. */
static void handle_end(struct loop *loop, struct tracee *tracee)
{
	struct tracer_message message = { clock_ns(CLOCK_MONOTONIC), TRACER_EXIT, tracee->pid };
	const struct tracee *parent = parent_of(loop, tracee);
	bool is_process = tracee->tid == tracee->pid;
	struct rusage rusage = { 0 };
	siginfo_t info = { 0 };

	tracee_add_runqueue(process_of(loop, tracee), tracee->tid);
	if (is_process)
		tracee_read_zombie(tracee, !parent, &message.end);
	if (parent)
		send_cpu(loop, TRACER_CHECKPOINT, parent->pid);
	loop->is_over = tracee->tid == loop->root;
	look(tracee->tid, WEXITED | WNOHANG | (loop->is_over ? WNOWAIT : 0), &info,
	     is_process ? &rusage : NULL);
	if (is_process) {
		message.end.status = wait_status_of(&info);
		tracee_apply_rusage(tracee, &rusage, &message.end);
		send_message(loop, message, (struct bytes){ 0 });
	}
	forget(loop, tracee);
}

static void handle(struct loop *loop, const siginfo_t *info)
{
	struct tracee *tracee = find(loop, info->si_pid) ?: add(loop, info->si_pid);
	bool is_stop = info->si_code == CLD_TRAPPED;
	int event = info->si_status >> 8, signal = info->si_status & 0xff;

	if (!tracee->pid && is_stop && event == PTRACE_EVENT_STOP) {
		collect_stop(tracee, NULL);
		tracee->held_by_signal = signal;
		vector_push(&loop->held, tracee->tid);
		return;
	}
	if (!tracee->pid)
		report_fork_from_proc(loop, tracee);
	if (is_stop)
		handle_stop(loop, tracee, event, signal);
	else
		handle_end(loop, tracee);
}

static void serve_round(struct loop *loop)
{
	siginfo_t info;

	for (size_t i = 0; i < STOPS_PER_ROUND + loop->all.count && !loop->is_over; i++) {
		if (look(0, PEEK | (loop->held.count ? WNOHANG : 0), &info, NULL))
			handle(loop, &info);
		else if (loop->held.count)
			resume_held(loop);
		else
			loop->is_over = errno != EINTR;
	}
	resume_held(loop);
	for (size_t i = 0; i < loop->all.count && !loop->is_over; i++)
		if (look(loop->all.items[i]->tid, PEEK | WNOHANG, &info, NULL))
			handle(loop, &info);
}

int tracer_loop_seize(pid_t root)
{
	return ptrace(PTRACE_SEIZE, root, NULL, (long)FOLLOW) ? errno : 0;
}

void tracer_loop_run(pid_t root, struct ring *ring)
{
	struct loop loop = { .root = root, .ring = ring };

	add(&loop, root)->pid = root;
	while (!loop.is_over)
		serve_round(&loop);
	vector_for_each(survivor, &loop.all) {
		if ((*survivor)->tid == (*survivor)->pid)
			send_cpu(&loop, TRACER_CHECKPOINT, (*survivor)->pid);
		free(*survivor);
	}
	send_cpu(&loop, TRACER_DONE, getpid());
	keyed_vector_deinit(&loop.all);
	vector_deinit(&loop.held);
	buffer_deinit(&loop.text);
}

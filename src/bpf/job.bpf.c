/*
 * Follows one job from inside the kernel. The recorder makes its first process a member, each fork
 * passes that on, and nothing is reported of any other thread but the name of one that ends a
 * member's wait. A program's prefix is its part in capture/sources/bpf/session.c.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/attach.h"
#include "bpf/files.h"
#include "bpf/interrupts.h"
#include "bpf/records.h"

/* The kernel lets only a program with a GPL-compatible licence read its structures. */
char licence[] SEC("license") = "Dual MIT/GPL";

/* A constant to the verifier, which so skips what this kernel would refuse. */
extern __u32 LINUX_KERNEL_VERSION __kconfig;

SEC("tp_btf/sched_process_fork")
int job_fork(const __u64 *arguments)
{
	const struct kernel_member *parent = member_of((struct task_struct *)arguments[0]);
	struct task_struct *task = (struct task_struct *)arguments[1];

	if (!parent)
		return 0;
	struct kernel_member *child =
		bpf_task_storage_get(&members, task, NULL, BPF_LOCAL_STORAGE_GET_F_CREATE);

	if (!child) {
		count_loss();
		return 0;
	}
	/* A task is listed just before this tracepoint, so the iterator may have added it. */
	if (child->global_tid)
		return 0;
	child->namespace_level = parent->namespace_level;
	child->global_tid = task->pid;
	child->pid = child->tid = tid_at_level(task, parent->namespace_level);
	if (task->pid != task->tgid) {
		child->pid = parent->pid;
		child->inherited_rss_pages = parent->inherited_rss_pages;
	}

	struct kernel_fork *fork = begin_record(sizeof(*fork), KERNEL_FORK, child->tid, now_ns());

	if (!fork)
		return 0;
	fork->pid = child->pid;
	fork->parent_pid = parent->pid;
	fork->parent_tid = parent->tid;
	end_record(fork, sizeof(*fork));
	return 0;
}

/* The verifier wants each record's size to be a constant, so there are a few sizes of `room`. */
static __always_inline void send_exec(struct task_struct *task, const struct kernel_member *member,
				      __u64 argv_size, __u64 room)
{
	struct kernel_exec *exec =
		begin_record(sizeof(*exec) + room, KERNEL_EXEC, member->pid, now_ns());

	if (!exec)
		return;
	exec->former_tid = member->tid;
	bpf_get_current_comm(exec->name, sizeof(exec->name));
	barrier_var(argv_size);
	if (argv_size > room ||
	    bpf_probe_read_user(exec + 1, argv_size, (const void *)task->mm->arg_start))
		argv_size = 0;
	exec->argv_size = argv_size;
	end_record(exec, sizeof(*exec) + room);
}

SEC("tp_btf/sched_process_exec")
int job_exec(const __u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct kernel_member *member = bpf_task_storage_get(&members, task, NULL, 0);

	if (!member || member->is_root)
		return 0;
	__u64 size = task->mm->arg_end - task->mm->arg_start;

	report_missed_switch_in(task, member, now_ns());
	if (size <= 256 || size > 1 << 20)
		send_exec(task, member, size, 256);
	else if (size <= 4 << 10)
		send_exec(task, member, size, 4 << 10);
	else if (size <= 128 << 10) /* what xargs and find fill */
		send_exec(task, member, size, 128 << 10);
	else
		send_exec(task, member, size, 1 << 20);

	/* The first process is the recorder's child. */
	if (!member->global_tid)
		member->namespace_level = task->real_parent->thread_pid->level;
	member->global_tid = task->pid;
	member->tid = member->pid;
	member->inherited_rss_pages = (__s64)task->signal->maxrss;
	return 0;
}

SEC("tp_btf/sched_process_exit")
int job_exit(const __u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct kernel_member *member = member_of(task);

	if (!member)
		return 0;
	report_missed_switch_in(task, member, now_ns());
	send_accounts(task, member, KERNEL_EXIT, now_ns());
	return 0;
}

/* When another thread execs, it takes the first one's id while that is still on its way out. */
static __always_inline int is_replaced_by_exec(const struct task_struct *task,
					       const struct kernel_member *member)
{
	return task->flags & PF_EXITING && task->pid != member->global_tid;
}

/*
 * A waker on another CPU may have overwritten the state by now. Newer kernels pass the earlier one,
 * but that is wrong where a pending signal kept the thread from sleeping.
 */
static __always_inline __u32 state_on_leaving(const struct task_struct *task,
					      const __u64 *arguments)
{
	__u32 state = task->__state;

	if (state == TASK_WAKING && LINUX_KERNEL_VERSION >= KERNEL_VERSION(5, 18, 0))
		return (__u32)arguments[3];
	return state;
}

SEC("tp_btf/sched_switch")
int job_switch(const __u64 *arguments)
{
	struct task_struct *from = (struct task_struct *)arguments[1];
	struct task_struct *to = (struct task_struct *)arguments[2];
	int is_preempted = (__u8)arguments[0];
	struct kernel_member *prev = member_of(from), *next = member_of(to);

	if (!prev && !next)
		return 0;
	__s64 time_ns = now_ns();

	if (next && !is_replaced_by_exec(to, next))
		switch_in(next, time_ns);
	if (!prev || is_replaced_by_exec(from, prev))
		return 0;
	report_missed_switch_in(from, prev, time_ns);
	switch_out(from, prev, is_preempted ? 0 : state_on_leaving(from, arguments), time_ns);
	return 0;
}

/* A process that is busy when it is killed has no wake-up to show for it. */
SEC("tp_btf/signal_generate")
int wake_signal(const __u64 *arguments)
{
	int signal = (int)arguments[0];

	if (signal != SIGINT && signal != SIGQUIT && signal != SIGKILL && signal != SIGTERM)
		return 0;
	const struct kernel_member *target = member_of((struct task_struct *)arguments[2]);
	const struct kernel_member *sender = member_of(bpf_get_current_task_btf());

	if (!target || !sender || target->pid == sender->pid || interrupt_in_hand() != WAKER_UNSEEN)
		return 0;
	struct kernel_kill *kill = begin_record(sizeof(*kill), KERNEL_KILL, sender->tid, now_ns());

	if (!kill)
		return 0;
	kill->target_pid = target->pid;
	end_record(kill, sizeof(*kill));
	return 0;
}

/* This runs in the waker, unlike sched_wakeup. It is reported when the thread gets a CPU. */
SEC("tp_btf/sched_waking")
int wake_thread(const __u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	struct kernel_member *member = member_of(task);

	if (!member)
		return 0;
	struct kernel_wake *wake = &member->wake;

	wake->time_ns = now_ns();
	wake->waker = interrupt_in_hand();
	if (wake->waker != WAKER_UNSEEN)
		return 0;
	struct task_struct *current = bpf_get_current_task_btf();
	const struct kernel_member *waker = member_of(current);

	if (waker) {
		wake->waker = WAKER_JOB;
		wake->tid = waker->tid;
	} else if (current->flags & (PF_KTHREAD | PF_IO_WORKER) ||
		   task->__state & TASK_UNINTERRUPTIBLE) {
		/* An outsider that lets go of one of the kernel's locks is none of our business. */
		wake->waker = WAKER_KERNEL;
	} else {
		wake->waker = WAKER_OUTSIDER;
		BPF_CORE_READ_INTO(&wake->outsider, current, group_leader, comm);
	}
	return 0;
}

/* Of the samples that a CPU takes, this passes those of the job whose mappings are on record. */
SEC("perf_event")
int filter_sample(void *sample)
{
	struct task_struct *task = bpf_get_current_task_btf();

	return member_of(task) && perf_follows(task);
}

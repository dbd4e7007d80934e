/*
 * Attaches to a job that is running already. The recorder marks some processes as roots, and runs
 * the task iterator until it finds nothing new: a thread joins only after its process or parent.
 */
#pragma once

#include "bpf/records.h"

/* The recorder may itself descend from what it is asked to follow. */
static __always_inline int can_join(const struct task_struct *task)
{
	int is_ending = task->pid == task->tgid ? !task->signal->live.counter
						: !!(task->flags & PF_EXITING);

	return !is_ending && !(task->flags & PF_KTHREAD) &&
	       task->tgid != bpf_get_current_task_btf()->tgid;
}

static __always_inline void send_found(struct task_struct *task, const struct kernel_member *member,
				       __s32 parent_pid, __s64 time_ns)
{
	struct kernel_found *found =
		begin_record(sizeof(*found), KERNEL_FOUND, member->tid, time_ns);

	if (!found)
		return;
	read_accounts(task, member, &found->accounts);
	found->parent_pid = parent_pid;
	found->has_ended = (task->flags & PF_EXITING) != 0;
	BPF_CORE_READ_INTO(&found->name, task, comm);
	end_record(found, sizeof(*found));
}

static __always_inline struct kernel_member *join(struct task_struct *task)
{
	const struct kernel_member *parent = member_of(
		task->pid == task->tgid ? task->real_parent->group_leader : task->group_leader);
	struct kernel_member *member = bpf_task_storage_get(
		&members, task, NULL, parent ? BPF_LOCAL_STORAGE_GET_F_CREATE : 0);
	/* Before it is a member, so that all else that is told of it comes later. */
	__s64 time_ns = now_ns();

	/* The command of a run is marked too, but it joins at its exec. */
	if (!member || (!parent && !member->is_root))
		return NULL;
	member->namespace_level = bpf_get_current_task_btf()->thread_pid->level;
	member->tid = tid_at_level(task, member->namespace_level);
	member->pid = tid_at_level(task->group_leader, member->namespace_level);
	member->inherited_rss_pages = (__s64)task->signal->maxrss;
	member->is_root = 0;
	member->cpu_at_switch_out_ns = (__s64)task->se.sum_exec_runtime;
	member->global_tid = task->pid;
	send_found(task, member, parent ? parent->pid : 0, time_ns);
	if (task->flags & PF_EXITING)
		return member;
	if (task->on_cpu)
		switch_in(member, time_ns);
	else
		switch_out(task, member, task->__state & ~(TASK_WAKING | TASK_NEW), time_ns);
	return member;
}

/* Reports the accounts of each member, and lists those that are new or that perf lacks. */
SEC("iter/task")
int iterate_tasks(struct bpf_iter__task *step)
{
	struct task_struct *task = step->task;

	if (!task || !can_join(task))
		return 0;
	const struct kernel_member *member = member_of(task);
	struct kernel_task_item answer = { .has_joined = !member };

	if (member)
		send_accounts(task, member, KERNEL_READING, now_ns());
	else if (!(member = join(task)))
		return 0;
	answer.tid = member->tid;
	if (answer.has_joined || !(task->flags & PF_EXITING || perf_follows(task)))
		bpf_seq_write(step->meta->seq, &answer, sizeof(answer));
	return 0;
}

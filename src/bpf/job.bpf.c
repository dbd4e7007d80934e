/*
 * Follows one job from inside the kernel. The recorder makes its first process a member, each fork
 * passes that on, and nothing is reported of any other thread but the name of one that ends a
 * member's wait. A program's prefix is its part in capture/bpf_session.c.
 */
#include <linux/bpf.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#include "bpf/interrupts.h"
#include "bpf/kernel.h"
#include "bpf/wire.h"
#ifdef FOR_AARCH64
#include "bpf/aarch64.h"
#else
#include "bpf/x86_64.h"
#endif

/* The kernel lets only a program with a GPL-compatible licence read its structures. */
char licence[] SEC("license") = "Dual MIT/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct kernel_member);
} members SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} records SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __s64);
} losses SEC(".maps");

static __always_inline struct kernel_member *member_of(struct task_struct *task)
{
	struct kernel_member *member = bpf_task_storage_get(&members, task, NULL, 0);

	return member && member->global_tid ? member : NULL;
}

static __always_inline void count_loss(void)
{
	__s64 *count = bpf_map_lookup_elem(&losses, &(__u32){ 0 });

	if (count)
		__sync_fetch_and_add(count, 1);
}

static __always_inline void *begin_record(__u64 size, enum kernel_record_kind kind, __s32 tid,
					  __s64 time_ns)
{
	struct kernel_head *head = bpf_ringbuf_reserve(&records, size, 0);

	if (head)
		*head = (struct kernel_head){ time_ns, kind, tid };
	else
		count_loss();
	return head;
}

/* A wake-up costs far more than a record, so there is one only as each quarter of the ring fills.
 */
static __always_inline void end_record(void *record, __u64 size)
{
	__u64 quarter = bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 4;
	__u64 used = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA);
	int has_crossed = used >= quarter && (used & (quarter - 1)) < size + BPF_RINGBUF_HDR_SZ;

	bpf_ringbuf_submit(record, has_crossed ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

static __always_inline __s64 now_ns(void)
{
	return (__s64)bpf_ktime_get_ns();
}

static __always_inline __s32 tid_at_level(struct task_struct *task, __u64 level)
{
	const char *numbers = (const char *)BPF_CORE_READ(task, thread_pid) +
			      bpf_core_field_offset(struct pid, numbers);

	return BPF_CORE_READ(
		(const struct upid *)(numbers + level * bpf_core_type_size(struct upid)), nr);
}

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

	if (!member)
		return 0;
	__u64 size = task->mm->arg_end - task->mm->arg_start;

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

static __always_inline void send_exit(struct task_struct *task, const struct kernel_member *member,
				      enum kernel_record_kind kind, __s64 time_ns)
{
	struct kernel_exit *exit = begin_record(sizeof(*exit), kind, member->tid, time_ns);
	const struct signal_struct *process = task->signal;

	if (!exit)
		return;
	exit->pid = member->pid;
	exit->status = task->exit_code;
	exit->role = EXIT_ALONE;
	if (process->flags & SIGNAL_GROUP_EXIT) {
		exit->status = process->group_exit_code;
		exit->role = task->flags & PF_SIGNALED ? EXIT_WITH_GROUP : EXIT_ENDS_GROUP;
	}
	if (process->live.counter)
		exit->status = -1;
	exit->own.cpu_ns = (__s64)task->se.sum_exec_runtime;
	exit->own.minor_faults = (__s64)task->min_flt;
	exit->own.major_faults = (__s64)task->maj_flt;
	exit->runqueue_ns = -1;
	if (bpf_core_field_exists(task->sched_info.run_delay))
		exit->runqueue_ns = (__s64)task->sched_info.run_delay;
	exit->children.cpu_ns = (__s64)(process->cutime + process->cstime);
	exit->children.minor_faults = (__s64)process->cmin_flt;
	exit->children.major_faults = (__s64)process->cmaj_flt;
	exit->max_rss_pages = (__s64)process->maxrss;
	exit->inherited_rss_pages = member->inherited_rss_pages;
	end_record(exit, sizeof(*exit));
}

SEC("tp_btf/sched_process_exit")
int job_exit(const __u64 *arguments)
{
	struct task_struct *task = (struct task_struct *)arguments[0];
	const struct kernel_member *member = member_of(task);

	if (member)
		send_exit(task, member, KERNEL_EXIT, now_ns());
	return 0;
}

/* Whoever holds a pty's master, /dev/ptmx, waits for the programs on it and not for a user. */
static __always_inline int is_terminal(__u32 device)
{
	__u32 major = device >> DEVICE_MINOR_BITS;

	return major == 4 || (major == 5 && device != PTMX_DEVICE) ||
	       (major >= 136 && major <= 143);
}

static __always_inline void describe_file(struct task_struct *task, __u64 fd,
					  struct kernel_block *block)
{
	const struct fdtable *table = task->files->fdt;
	const struct file *file = NULL;

	block->file_type = 0;
	if (fd >= table->max_fds)
		return;
	bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);

	const struct inode *inode = BPF_CORE_READ(file, f_inode);

	block->file_type = BPF_CORE_READ(inode, i_mode) >> FILE_TYPE_SHIFT;
	if (block->file_type == CHARACTER_DEVICE && is_terminal(BPF_CORE_READ(inode, i_rdev)))
		block->flags |= BLOCK_ON_TERMINAL;
}

static __always_inline void send_block(struct task_struct *task, const struct kernel_member *member,
				       __u32 state, __s64 time_ns)
{
	struct kernel_block *block =
		begin_record(sizeof(*block), KERNEL_BLOCK, member->tid, time_ns);

	if (!block)
		return;
	const struct pt_regs *regs = (const struct pt_regs *)bpf_task_pt_regs(task);
	struct call call = call_of(regs);
	/* NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): inside libbpf's macro */
	int is_for_io = BPF_CORE_READ_BITFIELD(task, in_iowait) != 0;

	block->pid = member->pid;
	block->call = (__s16)call.number;
	block->flags = (state & TASK_UNINTERRUPTIBLE ? BLOCK_UNINTERRUPTIBLE : 0) |
		       (state & TASK_STOPPED_OR_TRACED ? BLOCK_STOPPED : 0) |
		       (is_for_io ? BLOCK_FOR_IO : 0) | (call.first ? 0 : BLOCK_NO_FIRST_ARGUMENT) |
		       (call.second ? 0 : BLOCK_NO_SECOND_ARGUMENT);
	copy_registers(regs, block->registers);
	describe_file(task, call.first, block);
	end_record(block, sizeof(*block));
}

/* When another thread execs, it takes the first one's id while that is still on its way out. */
static __always_inline int is_usurped(const struct task_struct *task,
				      const struct kernel_member *member)
{
	return task->flags & PF_EXITING && task->pid != member->global_tid;
}

static __always_inline void switch_out(struct task_struct *task, const struct kernel_member *member,
				       __u32 state, __s64 time_ns)
{
	if (state & TASK_DEAD) {
		send_exit(task, member, KERNEL_DEATH, time_ns);
	} else if (state) {
		send_block(task, member, state, time_ns);
	} else {
		struct kernel_head *head =
			begin_record(sizeof(*head), KERNEL_PREEMPTION, member->tid, time_ns);

		if (head)
			end_record(head, sizeof(*head));
	}
}

static __always_inline void switch_in(struct kernel_member *member, __s64 time_ns)
{
	struct kernel_run *run = begin_record(sizeof(*run), KERNEL_RUN, member->tid, time_ns);

	if (run) {
		run->wake = member->wake;
		run->cpu = bpf_get_smp_processor_id();
		end_record(run, sizeof(*run));
	}
	member->wake.waker = WAKER_UNSEEN;
}

SEC("tp_btf/sched_switch")
int job_switch(const __u64 *arguments)
{
	struct task_struct *from = (struct task_struct *)arguments[1];
	struct task_struct *to = (struct task_struct *)arguments[2];
	int is_preempted = (__u8)arguments[0];
	struct kernel_member *leaver = member_of(from), *comer = member_of(to);

	if (!leaver && !comer)
		return 0;
	__s64 time_ns = now_ns();

	if (comer && !is_usurped(to, comer))
		switch_in(comer, time_ns);
	if (leaver && !is_usurped(from, leaver))
		switch_out(from, leaver, is_preempted ? 0 : from->__state, time_ns);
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
		/* A stranger that lets go of one of the kernel's locks is none of our business. */
		wake->waker = WAKER_KERNEL;
	} else {
		wake->waker = WAKER_OUTSIDER;
		BPF_CORE_READ_INTO(&wake->outsider, current, group_leader, comm);
	}
	return 0;
}

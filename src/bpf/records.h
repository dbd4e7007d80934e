/* Who is a member of the job, and how what a member does is told to the recorder. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/wire.h"
#ifdef FOR_AARCH64
#include "bpf/aarch64.h"
#else
#include "bpf/x86_64.h"
#endif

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

/* perf lets go of a thread early in its exit, and at a setuid exec. */
static __always_inline int perf_follows(const struct task_struct *task)
{
	const struct task_struct___two_contexts *older = (const void *)task;

	if (bpf_core_field_exists(older->perf_event_ctxp))
		return BPF_CORE_READ(older, perf_event_ctxp[PERF_SOFTWARE_CONTEXT]) != NULL;
	return BPF_CORE_READ(task, perf_event_ctxp) != NULL;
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

/* A wake-up costs far more than a record, so there is one only for each quarter of the ring. */
static __always_inline __u64 wakeup_flag(__u64 size, __u64 unreserved)
{
	__u64 quarter = bpf_ringbuf_query(&records, BPF_RB_RING_SIZE) / 4;
	__u64 used = bpf_ringbuf_query(&records, BPF_RB_AVAIL_DATA) + unreserved;
	int has_crossed = used >= quarter && (used & (quarter - 1)) < size + BPF_RINGBUF_HDR_SZ;

	return has_crossed ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline void end_record(void *record, __u64 size)
{
	bpf_ringbuf_submit(record, wakeup_flag(size, 0));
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

static __always_inline void read_accounts(struct task_struct *task,
					  const struct kernel_member *member,
					  struct kernel_exit *exit)
{
	const struct signal_struct *process = task->signal;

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
}

static __always_inline void send_accounts(struct task_struct *task,
					  const struct kernel_member *member,
					  enum kernel_record_kind kind, __s64 time_ns)
{
	struct kernel_exit *exit = begin_record(sizeof(*exit), kind, member->tid, time_ns);

	if (!exit)
		return;
	read_accounts(task, member, exit);
	end_record(exit, sizeof(*exit));
}

/* Whoever holds a pty's master, /dev/ptmx, waits for the programs on it and not for a user. */
static __always_inline int is_terminal(__u32 device)
{
	__u32 major = device >> DEVICE_MINOR_BITS;

	return major == 4 || (major == 5 && device != PTMX_DEVICE) ||
	       (major >= 136 && major <= 143);
}

/* NULL if it is not open. Whatever is then read through it is 0. */
static __always_inline const struct file *file_of(const struct task_struct *task, __u64 fd)
{
	const struct fdtable *table = task->files->fdt;
	const struct file *file = NULL;

	if (fd < table->max_fds)
		bpf_probe_read_kernel(&file, sizeof(void *), BPF_CORE_READ(table, fd) + fd);
	return file;
}

static __always_inline void describe_file(struct task_struct *task, __u64 fd,
					  struct kernel_block *block)
{
	const struct file *file = file_of(task, fd);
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
		       (is_for_io ? BLOCK_FOR_IO : 0) |
		       (call.arguments[0] ? 0 : BLOCK_NO_FIRST_ARGUMENT) |
		       (call.arguments[1] ? 0 : BLOCK_NO_SECOND_ARGUMENT);
	copy_registers(regs, block->registers);
	describe_file(task, call.arguments[0], block);
	end_record(block, sizeof(*block));
}

static __always_inline void switch_out(struct task_struct *task, struct kernel_member *member,
				       __u32 state, __s64 time_ns)
{
	member->cpu_at_switch_out_ns = (__s64)task->se.sum_exec_runtime;
	if (state & TASK_DEAD) {
		send_accounts(task, member, KERNEL_DEATH, time_ns);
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
	member->cpu_at_switch_out_ns = KERNEL_ON_CPU;
}

/*
 * For the current thread. It may have come on to the CPU before it was a member, or in a switch for
 * which the kernel ran no program. The CPU time that it has gained tells when.
 */
static __always_inline void report_missed_switch_in(const struct task_struct *task,
						    struct kernel_member *member, __s64 time_ns)
{
	__s64 gained_ns = (__s64)task->se.sum_exec_runtime - member->cpu_at_switch_out_ns;

	if (member->cpu_at_switch_out_ns != KERNEL_ON_CPU)
		switch_in(member, time_ns - gained_ns);
}

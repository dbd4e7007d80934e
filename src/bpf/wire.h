/*
 * What the BPF programs tell the recorder. Both are in one executable, so there is no version.
 * Times are on CLOCK_MONOTONIC, and ids are those of the recorder's pid namespace.
 */
#pragma once

#include <linux/types.h>

#define KERNEL_NAME_SIZE 16
/* The program counter, the stack pointer, and those that struct cpu_family calls tracked. */
#define KERNEL_REGISTERS 5

enum kernel_record_kind {
	KERNEL_FORK,
	KERNEL_EXEC,
	KERNEL_EXIT,  /* a thread began to exit */
	KERNEL_DEATH, /* and left the CPU for the last time */
	KERNEL_KILL,
	KERNEL_RUN,
	KERNEL_PREEMPTION, /* only a head */
	KERNEL_BLOCK,
	KERNEL_FOUND,
	KERNEL_READING, /* of a live thread's accounts */
};

struct kernel_head {
	__s64 time_ns;
	__u32 kind;
	__s32 tid;
};

struct kernel_fork {
	struct kernel_head head; /* the new thread's */
	__s32 pid;
	__s32 parent_pid;
	__s32 parent_tid;
};

struct kernel_exec {
	struct kernel_head head;
	__s32 former_tid;
	__u32 argv_size; /* 0 if it could not be read; the argv follows */
	char name[KERNEL_NAME_SIZE];
};

struct kernel_usage {
	__s64 cpu_ns;
	__s64 minor_faults;
	__s64 major_faults;
};

enum kernel_exit_role {
	EXIT_ALONE,
	EXIT_WITH_GROUP, /* the whole process is being ended, and not by this thread */
	EXIT_ENDS_GROUP,
};

/* Also for KERNEL_DEATH and KERNEL_READING. Only at a switch is the CPU time up to date. */
struct kernel_exit {
	struct kernel_head head;
	__s32 pid;
	__s32 status;		 /* the process's; -1 while it has threads that are not exiting */
	struct kernel_usage own; /* these two are the thread's */
	__s64 runqueue_ns;
	struct kernel_usage children;
	__s64 max_rss_pages;
	__s64 inherited_rss_pages; /* what that was just after the last exec */
	__u32 role;		   /* enum kernel_exit_role */
};

/* A thread that was there before we came. The recorder appends a first thread's argv. */
struct kernel_found {
	struct kernel_exit accounts;
	__s32 parent_pid; /* of a first thread; 0 unless that is a member */
	__u32 has_ended;  /* a first thread can, while the others go on */
	char name[KERNEL_NAME_SIZE];
};

/* What the task iterator writes to its own file. */
struct kernel_task_item {
	__s32 tid;
	__u32 has_joined; /* else it was a member already, and perf does not follow it */
};

/* A signal that asks a process to end. */
struct kernel_kill {
	struct kernel_head head; /* the sender's */
	__s32 target_pid;
};

enum kernel_waker {
	WAKER_UNSEEN,
	WAKER_JOB,
	WAKER_OUTSIDER,
	WAKER_KERNEL, /* one of its threads, or an interrupt that is none of the following */
	WAKER_TIMER,
	WAKER_NETWORK,
	WAKER_DISK,
};

struct kernel_wake {
	__s64 time_ns;
	__u32 waker; /* enum kernel_waker */
	__s32 tid;   /* of one in the job */
	char outsider[KERNEL_NAME_SIZE];
};

struct kernel_run {
	struct kernel_head head;
	struct kernel_wake wake; /* the latest since it last came on to a CPU */
	__u32 cpu;
};

enum kernel_block_flag {
	BLOCK_UNINTERRUPTIBLE = 1 << 0,
	BLOCK_FOR_IO = 1 << 1,
	BLOCK_STOPPED = 1 << 2,
	BLOCK_ON_TERMINAL = 1 << 3,
	BLOCK_NO_FIRST_ARGUMENT = 1 << 4, /* it is 0 */
	BLOCK_NO_SECOND_ARGUMENT = 1 << 5,
};

struct kernel_block {
	struct kernel_head head;
	__s32 pid;
	__s16 call;	/* -1 in a page fault, and in a 32-bit program */
	__u8 file_type; /* as d_type, if the first argument is a descriptor */
	__u8 flags;	/* of enum kernel_block_flag */
	__u64 registers[KERNEL_REGISTERS];
};

#define KERNEL_ON_CPU (-1)

/* What is kept with each thread of the job. Having one is what makes a thread part of it. */
struct kernel_member {
	__s32 tid;
	__s32 pid;
	__s32 global_tid; /* 0 until the job's first exec, before which nothing is reported */
	__u16 namespace_level;
	__u16 is_root; /* it is to join when the iterator next runs, not at an exec */
	__s64 inherited_rss_pages;
	__s64 cpu_at_switch_out_ns; /* or KERNEL_ON_CPU, if it has been reported as running since */
	struct kernel_wake wake;
};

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
	KERNEL_FILE,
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

/* What a system call does with files. */
enum kernel_file_action {
	ACTION_NONE,
	ACTION_OPEN,	 /* the flags follow the path */
	ACTION_OPEN_HOW, /* a pointer to them does */
	ACTION_CREATE,
	ACTION_STAT,
	ACTION_STATX,
	ACTION_LIST,
	ACTION_SEND_TO,
	ACTION_SEND_MESSAGE,
	ACTION_FCNTL,

	/* Of these, only the paths are known. */
	ACTION_LOOK_UP,
	ACTION_TRUNCATE,
	ACTION_REMOVE,
	ACTION_MAKE_FOLDER,
	ACTION_MAKE_NODE,
	ACTION_SYMLINK,
	ACTION_LINK, /* these four have two */
	ACTION_RENAME,
	ACTION_RENAME_WITH_FLAGS,
	ACTION_EXCHANGE,

	/* These have no file. */
	ACTION_SOCKET,
	ACTION_LOCK,
	ACTION_UNSEEN,
};

#define KERNEL_CALL_NUMBERS 512
/* Folders and mounts, on the way up from a file. */
#define KERNEL_PATH_STEPS 48

/* The recorder knows the numbers of the calls, and so fills this in. */
struct kernel_file_settings {
	__s64 start_unix_s; /* no file that was last changed before this is the job's */
	struct kernel_file_call {
		__u8 action;	  /* enum kernel_file_action */
		__u8 has_folders; /* a descriptor comes before each path */
	} calls[KERNEL_CALL_NUMBERS];
};

enum kernel_file_flag {
	FILE_READS = 1 << 0,
	FILE_WRITES = 1 << 1,
	FILE_CREATED = 1 << 2,
	FILE_TRUNCATED = 1 << 3,
	FILE_INHERITED = 1 << 4,
	FILE_PATH_IS_CUT = 1 << 5,
};

/*
 * Its paths follow, if any. Each is a list of strings that ends with an empty one. They are to be
 * joined from last to first, below the process's root, and only the first may hold slashes.
 */
struct kernel_file {
	struct kernel_head head;
	__s32 pid;
	__u16 action; /* every kind of open is ACTION_OPEN, and so on */
	__u16 flags;  /* of enum kernel_file_flag */
	__u64 inode;
	__u32 device; /* as the kernel keeps it, with 20 bits for the minor number */
	__u32 generation;
	__s64 size_bytes;
	__u32 link_count;
	__u32 root_mount;
	__u64 root_inode;
};

#define KERNEL_ON_CPU (-1)

/* What is kept with each thread of the job. Having one is what makes a thread part of it. */
struct kernel_member {
	__s32 tid;
	__s32 pid;
	__s32 global_tid; /* 0 until the job's first exec, before which nothing is reported */
	__u16 namespace_level;
	__u16 is_root;	    /* it is to join when the iterator next runs, not at an exec */
	__u32 told_actions; /* a bit for each that has no file, and so is told only once */
	__s64 inherited_rss_pages;
	__s64 cpu_at_switch_out_ns; /* or KERNEL_ON_CPU, if it has been reported as running since */
	struct kernel_wake wake;
};

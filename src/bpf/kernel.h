/* The few parts of the kernel that are read. libbpf finds each field by its name, at load time. */
#pragma once

#include <linux/types.h>

#define TASK_UNINTERRUPTIBLE 0x02
#define TASK_STOPPED_OR_TRACED 0x0c
#define TASK_DEAD 0x80
#define TASK_WAKING 0x200
#define TASK_NEW 0x800

#define PF_EXITING 0x00000004
#define PF_IO_WORKER 0x00000010
#define PF_SIGNALED 0x00000400
#define PF_KTHREAD 0x00200000

#define SIGNAL_GROUP_EXIT 0x04

#define SIGINT 2
#define SIGQUIT 3
#define SIGKILL 9
#define SIGTERM 15

#define TIMER_SOFTIRQ 1
#define NET_TX_SOFTIRQ 2
#define NET_RX_SOFTIRQ 3
#define BLOCK_SOFTIRQ 4

#define PERF_SOFTWARE_CONTEXT 1

#define FILE_TYPE_SHIFT 12
#define CHARACTER_DEVICE 2
#define DIRECTORY 4
#define REGULAR_FILE 8
#define DEVICE_MINOR_BITS 20
#define PTMX_DEVICE (5 << DEVICE_MINOR_BITS | 2)

#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define FMODE_CREATED 0x100000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct upid {
	int nr;
};

struct pid {
	unsigned int level;
	struct upid numbers[1];
};

struct super_block {
	__u32 s_dev;
};

struct inode {
	unsigned short i_mode;
	struct super_block *i_sb;
	unsigned long i_ino;
	unsigned int i_nlink;
	__u32 i_rdev;
	__s64 i_size;
	__u32 i_generation;
	__s64 i_ctime_sec;
};

struct timespec64 {
	__s64 tv_sec;
};

/* The field has had three names. */
struct inode___public_ctime {
	struct timespec64 i_ctime;
};

struct inode___private_ctime {
	struct timespec64 __i_ctime;
};

struct qstr {
	const unsigned char *name;
};

struct dentry {
	struct dentry *d_parent;
	struct qstr d_name;
	struct inode *d_inode;
};

struct vfsmount {
	struct dentry *mnt_root;
};

struct mount {
	struct mount *mnt_parent;
	struct dentry *mnt_mountpoint;
	struct vfsmount mnt;
	int mnt_id;
};

struct path {
	struct vfsmount *mnt;
	struct dentry *dentry;
};

struct fs_struct {
	struct path root;
	struct path pwd;
};

struct file {
	unsigned int f_mode;
	struct inode *f_inode;
	struct path f_path;
};

struct linux_binprm {
	struct file *file;
};

struct fdtable {
	unsigned int max_fds;
	struct file **fd;
};

struct files_struct {
	struct fdtable *fdt;
};

struct mm_struct {
	unsigned long arg_start;
	unsigned long arg_end;
};

typedef struct {
	int counter;
} atomic_t;

struct signal_struct {
	atomic_t live;
	int group_exit_code;
	unsigned int flags;
	__u64 cutime;
	__u64 cstime;
	unsigned long cmin_flt;
	unsigned long cmaj_flt;
	unsigned long maxrss;
};

struct sched_entity {
	__u64 sum_exec_runtime;
};

struct sched_info {
	unsigned long long run_delay;
};

struct task_struct {
	unsigned int __state;
	unsigned int flags;
	unsigned int on_cpu; /* libbpf fits a load to a narrower field only if it is unsigned */
	unsigned int in_iowait : 1;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	int exit_code;
	int pid;
	int tgid;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long min_flt;
	unsigned long maj_flt;
	char comm[16];
	struct fs_struct *fs;
	struct files_struct *files;
	struct signal_struct *signal;
	void *perf_event_ctxp;
};

/* Until Linux 6.2, commit bd2756811766 ("perf: Rewrite core context handling"). */
struct task_struct___two_contexts {
	void *perf_event_ctxp[2];
};

#pragma clang attribute pop

/* What an iterator is given. Its layout is part of the kernel's interface. */
struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

/* A system call, as each architecture's header reads it from the registers. */
struct call {
	long number;
	__u64 arguments[5];
};

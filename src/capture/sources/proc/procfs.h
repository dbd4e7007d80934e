/* Facts about a live process, from /proc. The process may vanish at any point. */
#pragma once

#include <limits.h>

#include "base/containers/buffer.h"
#include "base/containers/vector.h"
#include "base/error.h"
#include "base/system/proc_stat.h"
#include "model/event.h"

typedef VECTOR(pid_t) pid_list;

static inline void pid_list_deinit(pid_list *list)
{
	vector_deinit(list);
}

struct procfs_stat {
	char name[16];
	char state;
	pid_t ppid;
	int64_t thread_count;
	bool is_exiting;
	bool has_execed;
	int64_t start_ticks;
	uint64_t image;	       /* changes with each exec; 0 if we may not know it */
	struct usage own;      /* CPU is in whole clock ticks */
	struct usage children; /* likewise */
	int64_t system_ns;     /* likewise; a part of its own */
	int64_t priority;      /* UNKNOWN for a real-time one */
	int64_t last_cpu;
	int64_t status;	    /* of a zombie, as wait() gives it; 0 if we may not know it */
	bool has_run_guest; /* under KVM */
};

bool procfs_read_stat(pid_t pid, struct procfs_stat *stat);
/* False also if /proc is another pid namespace's. */
bool procfs_read_stat_if_ours(pid_t pid, struct procfs_stat *stat);
bool procfs_read_thread_stat(pid_t pid, pid_t tid, struct procfs_stat *stat);
/* All zeros if it cannot be read. */
struct schedstat procfs_read_schedstat(pid_t pid, pid_t tid);
/* Reads /proc/PID/NAME, or /proc/PID/task/TID/NAME unless `tid` is 0. */
bool procfs_read(pid_t pid, pid_t tid, const char *name, struct buffer *out);
/* The text of the link /proc/PID/NAME, in `storage`. It is empty on failure. */
struct bytes procfs_link(pid_t pid, const char *name, char storage[PATH_MAX]);
/* Whether it is the same as our own link of that name; or `fallback`, if either cannot be read. */
bool procfs_link_is_ours(pid_t pid, const char *name, bool fallback);
/* Appends the children of one thread. False if the kernel cannot list them. */
bool procfs_list_children(pid_t pid, pid_t tid, pid_list *children);
void procfs_list_processes(pid_list *pids);
void procfs_list_threads(pid_t pid, pid_list *threads);
/* Whether one of its threads sleeps in a read of another process, by /proc or process_vm_readv. */
bool procfs_is_stuck_reading(pid_t pid);
/* For "cmdline" and "maps", which are empty once the first thread has ended. So is a failure. */
void procfs_read_through_any_thread(pid_t pid, const char *name, struct buffer *out);
/* One of the numbers on a line of /proc/PID/status, from column 0; or UNKNOWN. */
int64_t procfs_status_number(pid_t pid, const char *field, int column);
/* The process of a thread; or `id`, if there is none such. */
pid_t procfs_process_of(pid_t id);
int64_t procfs_peak_rss(pid_t pid);
int64_t procfs_cpu_ns(pid_t pid);
/* The inode that names our pid namespace, or 0. */
uint64_t procfs_pid_namespace(void);
/* These two give `fallback` if /proc cannot tell. */
bool procfs_is_stopped(pid_t pid, bool fallback);
pid_t procfs_parent_of(pid_t pid, pid_t fallback);
/* Fails if /proc is missing, or numbers processes as another pid namespace does. */
MUST_USE struct error *procfs_check_is_ours(void);

/* Looks at the job's live processes in /proc. One that has since been idle costs one call. */
#pragma once

#include "capture/sources/descendants.h"
#include "capture/sources/proc/blocked.h"

struct process_reading {
	int64_t time_ns; /* taken before anything was read */
	pid_t pid;
	struct procfs_stat stat; /* with own CPU to the nanosecond */
	int64_t age_ns;
	int64_t runqueue_ns;
	int64_t peak_rss_bytes;
	bool is_idle;	   /* nothing has changed since the last reading */
	bool is_new_image; /* it has exec'd since the last reading */
};

struct thread_reading {
	int64_t time_ns;
	pid_t pid;
	pid_t tid;
	struct blocked blocked;
};

/* Parents come before their children, and a process's threads before the process. */
struct scan_handlers {
	void *context;
	/* `argv` is given once for each program, and is otherwise empty. */
	void (*process)(void *context, const struct process_reading *reading, struct bytes argv);
	void (*thread)(void *context, const struct thread_reading *reading);
};

struct scanner;

/* Only the first thread of each process is inspected unless `all_threads` is set. */
struct scanner *scanner_create(const struct descendants *descendants, bool all_threads,
			       struct scan_handlers handlers);
void scanner_destroy(struct scanner *scanner);

void scanner_scan(struct scanner *scanner);

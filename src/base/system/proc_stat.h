/* Parses the text of /proc/PID/stat, /proc/PID/schedstat and /proc/stat. Nothing here allocates. */
#pragma once

#include "base/core.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
	PROC_STAT_PPID = 4,
	PROC_STAT_FLAGS = 9,
	PROC_STAT_MINFLT,
	PROC_STAT_CMINFLT,
	PROC_STAT_MAJFLT,
	PROC_STAT_CMAJFLT,
	PROC_STAT_UTIME,
	PROC_STAT_STIME,
	PROC_STAT_CUTIME,
	PROC_STAT_CSTIME,
	PROC_STAT_PRIORITY,
	PROC_STAT_THREADS = 20,
	PROC_STAT_STARTTIME = 22,
	PROC_STAT_STARTSTACK = 28,
	PROC_STAT_PROCESSOR = 39,
	PROC_STAT_GUEST_TIME = 43,
	PROC_STAT_EXIT_CODE = 52,
	PROC_STAT_END
};

struct proc_stat {
	struct bytes name; /* borrowed */
	char state;
	int64_t field[PROC_STAT_END]; /* UNKNOWN if it is missing or negative */
	/* In whole clock ticks. */
	int64_t cpu_ns;
	int64_t children_cpu_ns;
};

/* False if `text` has no name and state. */
bool proc_stat_parse(struct bytes text, struct proc_stat *stat);

/* All are 0 if the kernel keeps no such figures, or the thread has yet to run. */
struct schedstat {
	int64_t cpu_ns;
	int64_t runqueue_ns;
	int64_t arrivals; /* on a core */
};

struct schedstat proc_schedstat_parse(struct bytes text);

struct proc_cpu {
	int64_t number; /* UNKNOWN on the first line, which is the sum of all */
	int64_t busy_ns;
	int64_t idle_ns;
	int64_t stolen_ns; /* by a hypervisor; it is in neither of those */
};

/* Takes the next line of /proc/stat. False once there are no more about CPUs. */
bool proc_stat_take_cpu(struct bytes *text, struct proc_cpu *cpu);

int64_t proc_ticks_to_ns(int64_t ticks);

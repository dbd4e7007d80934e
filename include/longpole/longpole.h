/*
 * liblongpole counts perf events for processes, cgroups and hosts, and reads what `perf stat`
 * wrote.
 *
 * It never prints, exits, forks, starts a thread or touches signals. Any thread may call it; one
 * sampler must be used by one thread at a time, except that any may cancel it. No function is a
 * cancellation point for the calling thread, except longpole_sample() while it waits.
 *
 * A function that can fail returns 0, or an errno value after filling in `error`, which may be
 * NULL. Later versions may add fields at the end of the structs that the library hands out.
 */
#ifndef LONGPOLE_LONGPOLE_H
#define LONGPOLE_LONGPOLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct longpole_error {
	char message[512];
	char remedy[256]; /* empty if there is no advice to give */
};

enum longpole_state {
	LONGPOLE_COUNTED,
	LONGPOLE_NOT_COUNTED, /* the target never ran, or no counter or account could be had */
	LONGPOLE_NOT_SUPPORTED,
	LONGPOLE_NOT_PERMITTED,
};

enum longpole_flag {
	LONGPOLE_PARTIAL = 1 << 0,	 /* the target ended early, or perf lost sight of it */
	LONGPOLE_USER_ONLY = 1 << 1,	 /* the kernel's part was asked for, but is not permitted */
	LONGPOLE_FROM_ACCOUNTS = 1 << 2, /* from /proc or the cgroup's files, and not from perf */
};

/* One event, for one target and one interval. What is unknown or absent is negative, or NULL. */
struct longpole_count {
	const char *event; /* as it was asked for: "L1-dcache-loads:u" */
	const char *name;  /* as Mesos spells it: "l1_dcache_loads" */
	const char *cgroup;
	const char *scope; /* any other target: "pid-1234", "host", or perf's "CPU3" */
	const char *unit;  /* "ns" for clocks; NULL for plain counts */

	enum longpole_state state;
	int flags;
	int64_t value; /* scaled for multiplexing; negative unless it was counted */
	int decimals;  /* 0, unless `value` is in tenths, hundredths and so on of `unit` */
	int cpus;      /* that perf summed for `scope` */

	int64_t time_ns; /* of the interval's end, from longpole_counts_start_unix_ns() */
	int64_t duration_ns;
	int64_t running_ns;
	double running_fraction; /* of the time that it was enabled */
	double variance_percent; /* between the runs of `perf stat -r` */
};

/* Something that was left out or done another way. */
struct longpole_note {
	const char *kind;
	const char *message;
	int64_t count; /* of times that it applied; the message is about the first */
};

/* A list of counts and of notes, which owns all that they point to. */
struct longpole_counts;

/* These give NULL after the last. */
const struct longpole_count *longpole_counts_at(const struct longpole_counts *counts, size_t index);
const struct longpole_note *longpole_counts_note(const struct longpole_counts *counts,
						 size_t index);
/* When counting began; negative if that is unknown. */
int64_t longpole_counts_start_unix_ns(const struct longpole_counts *counts);
/* Accepts NULL. */
void longpole_counts_free(struct longpole_counts *counts);

/* 0 if this process may use perf to count its own events. */
int longpole_check_support(struct longpole_error *error);

/*
 * `events` is a list such as "task-clock,{cycles,instructions}:u". EINVAL means that it is not
 * valid. If it is, `result` gets one count for each event, with no value: its state is
 * LONGPOLE_COUNTED if this process could count it. `result` may be NULL.
 */
int longpole_check_events(const char *events, struct longpole_counts **result,
			  struct longpole_error *error);

/* The same for every generic event, and for every one that libpfm4 knows of this CPU. */
int longpole_list_events(struct longpole_counts **result, struct longpole_error *error);

enum longpole_option {
	/*
	 * The pids are the caller's children, and are counted from their next exec. Their exit ends
	 * nothing: the caller reaps them, calls longpole_sampler_reaped() and cancels.
	 */
	LONGPOLE_CHILDREN = 1 << 0,
	/* Targets that are missing, or for which there are too few descriptors, only get a note. */
	LONGPOLE_SKIP_TARGETS = 1 << 1,
	/* With no duration, it goes on until it is cancelled even if every target is gone. */
	LONGPOLE_OUTLAST_TARGETS = 1 << 2,
};

/* Give exactly one kind of target. What is not needed must be zero. */
struct longpole_request {
	size_t size;	    /* sizeof(struct longpole_request) */
	const char *events; /* NULL for those that perf counts by default */

	const pid_t *pids; /* each with all its threads, and the children that it starts later */
	size_t pid_count;
	const char *const *cgroups; /* names or globs from the hierarchy's root, or full paths */
	size_t cgroup_count;
	bool whole_host;

	int options;
	int64_t duration_ns; /* 0 to go on until it is cancelled, or every target is gone */
	int64_t interval_ns; /* 0 for a single result at the end */
};

/* Counts for the whole duration, blocking meanwhile. The result has the rows of every interval. */
int longpole_sample(const struct longpole_request *request, struct longpole_counts **result,
		    struct longpole_error *error);

/* The same without blocking. */
struct longpole_sampler;

int longpole_sampler_start(const struct longpole_request *request, struct longpole_sampler **result,
			   struct longpole_error *error);
/* For poll() and the like. It is readable when longpole_sampler_read() may have a result. */
int longpole_sampler_fd(const struct longpole_sampler *sampler);
/* Gives the counts since the previous result. EAGAIN means not yet, and ENODATA that the last has
 * been given. */
int longpole_sampler_read(struct longpole_sampler *sampler, struct longpole_counts **result,
			  struct longpole_error *error);
/* Makes the next read give what has been counted so far, as the last result. Safe in a signal
 * handler. */
void longpole_sampler_cancel(struct longpole_sampler *sampler);
/* Tells it what wait4() gave for a target, which stands in for what perf may not count. */
void longpole_sampler_reaped(struct longpole_sampler *sampler, pid_t pid,
			     const struct rusage *usage);
/* Stops counting, and closes every descriptor. Accepts NULL. */
void longpole_sampler_free(struct longpole_sampler *sampler);

/* Reads any layout of `perf stat`'s text. EINVAL means that it has no counts, or a line that is
 * ambiguous. ENOTSUP means that it is UTF-16, and that glibc's gconv modules are missing. */
int longpole_parse_perf_stat(const char *text, size_t size, struct longpole_counts **result,
			     struct longpole_error *error);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif

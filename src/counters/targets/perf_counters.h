/* The perf counters of one target: a descriptor for each event at each site, a thread or a CPU. */
#pragma once

#include "counters/events/events.h"
#include "counters/refusal.h"
#include "counters/targets/scaling.h"

/* The arguments of perf_event_open(). */
struct site {
	pid_t pid; /* or a cgroup's descriptor */
	int cpu;
	bool is_cgroup;
	bool waits_for_exec;
};

struct counter_fd {
	int fd;
	uint32_t site;
	int cpu;
	struct reading base; /* at the start of the interval */
	struct reading latest;
};

/* One event. */
struct perf_counter {
	int refusal;		   /* an errno value, if it could not be opened somewhere */
	enum paranoid_level level; /* that was refused */
	bool is_user_only;
	/* For a clock with no descriptors of its own: the event whose running time it is. */
	const struct perf_counter *time_source;
	struct counter_fd *fds;
	size_t fd_count;
};

struct perf_counters {
	const struct event_list *events;
	struct perf_counter *items; /* one for each event */
	uint32_t site_count;
};

/* These return 0 or an errno value. Call perf_counters_deinit() either way. */
MUST_USE int perf_counters_init(struct perf_counters *counters, const struct event_list *events);
void perf_counters_deinit(struct perf_counters *counters);

/* An event that cannot be counted is no failure: a lack of descriptors or memory is. */
MUST_USE int perf_counters_open_at(struct perf_counters *counters, struct site site);

/* The highest that has a counter, or -1. */
int perf_counters_last_cpu(const struct perf_counters *counters);
/* Closes the counters of that CPU, and of any higher one. */
void perf_counters_close_on(struct perf_counters *counters, int cpu);

/* Takes new readings. */
void perf_counters_read(struct perf_counters *counters);
/* What an event counted between the start of the interval and the latest reading. */
struct estimate perf_counter_estimate(const struct perf_counter *counter);
void perf_counters_start_interval(struct perf_counters *counters);

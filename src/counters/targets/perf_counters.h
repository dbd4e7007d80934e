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
struct meter {
	int refusal;	  /* an errno value, if it could not be opened somewhere */
	enum reach reach; /* that was refused */
	bool is_user_only;
	const struct meter *lender; /* whose running time is this clock, if it has no counters */
	struct counter_fd *fds;
	size_t fd_count;
};

struct meters {
	const struct event_list *events;
	struct meter *items; /* one for each event */
	uint32_t site_count;
};

/* These return 0 or an errno value. Call meters_deinit() either way. */
MUST_USE int meters_init(struct meters *meters, const struct event_list *events);
void meters_deinit(struct meters *meters);

/* An event that cannot be counted is no failure: a lack of descriptors or memory is. */
MUST_USE int meters_open_at(struct meters *meters, struct site site);

/* The highest that has a counter, or -1. */
int meters_last_cpu(const struct meters *meters);
/* Closes the counters of that CPU, and of any higher one. */
void meters_close_on(struct meters *meters, int cpu);

/* Takes new readings. */
void meters_read(struct meters *meters);
/* What an event counted between the start of the interval and the latest reading. */
struct estimate meter_estimate(const struct meter *meter);
void meters_start_interval(struct meters *meters);

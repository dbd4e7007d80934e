/* One perf event, opened for some targets on each online CPU, with a ring for each CPU. */
#pragma once

#include <linux/perf_event.h>

#include "base/containers/buffer.h"
#include "base/containers/vector.h"
#include "perf/record.h"

/* A thread; a cgroup, by the descriptor of its folder; or with -1, whatever runs. */
struct perf_target {
	int id;
	bool is_cgroup;
};

struct perf_targets {
	const struct perf_target *items;
	size_t count;
};

struct cpu_ring {
	int cpu;
	VECTOR(int) fds; /* the first owns the ring */
	struct perf_event_mmap_page *page;
	int64_t reported_lost;
	bool has_overflowed;
};

struct rings {
	VECTOR(struct cpu_ring) all;
	struct perf_event_attr attr; /* as the kernel accepted it */
	size_t size;		     /* of each one's data, which follows its first page */
	struct perf_layout layout;   /* less what the kernel turned out not to have */
	int64_t clock_offset_ns;     /* of our time namespace, which the kernel's stamps ignore */
	int cpu_count;		     /* that were online */
	int64_t throttles;
	struct buffer unwrapped;
};

/* What rings_init() returns when the memory for the rings cannot be locked. */
#define RINGS_NO_ROOM (-1)

/* Returns 0, an errno value or the above, and then the rings are empty. It skips ended threads. */
int rings_init(struct rings *rings, struct perf_event_attr attr, struct perf_targets targets,
	       size_t size);
/* The same for whole CPUs, with only the samples that a BPF program passes. It starts at once. */
int rings_init_filtered(struct rings *rings, struct perf_event_attr attr, int filter_fd,
			size_t size);
void rings_deinit(struct rings *rings);

/* How many rings there would be now, and how many more that is than there are. */
int rings_cpu_count(void);
int rings_missed_cpus(const struct rings *rings);

/* Opens the same event for one more target. False if that is refused. */
bool rings_add(struct rings *rings, struct perf_target target);

/* `bytes` are the whole record, and are valid only during the call. */
typedef void perf_handler(void *context, const struct perf_record *record, struct bytes bytes);

/* Hands over what the rings hold, one CPU after another. */
void rings_drain(struct rings *rings, perf_handler *handler, void *context);
/* Makes `epoll_fd` wake, with `tag`, when the event says so. */
void rings_watch(const struct rings *rings, int epoll_fd, uint32_t tag);
void rings_unwatch(const struct rings *rings, int epoll_fd);
/* How many of the largest records each ring holds. */
int64_t rings_capacity(const struct rings *rings);
void rings_enable(const struct rings *rings, bool is_on);
/* The records that were lost so far for lack of room. */
int64_t rings_lost(const struct rings *rings);
/* Whether every thread that was a target has ended, with all its descendants. */
bool rings_have_hung_up(const struct rings *rings);

/* Readings of the machine's load, and of the limits of the cgroups that the job is in. */
#pragma once

#include "capture/machine/cgroup.h"
#include "capture/sources/sources.h"

/* Zeroed at first. */
struct limits {
	VECTOR(struct watched_limit) watched;
	int64_t last_number;
	struct machine_figures first;
	int64_t machine_read_ns; /* when it last was; 0 before limits_begin() */
	uint64_t own_membership; /* a hash of the recorder's /proc/PID/cgroup */
};

void limits_deinit(struct limits *limits);

/* Just before the job starts. */
void limits_begin(struct limits *limits);
/* Also watches the cgroups of a process, in case it has moved. */
void limits_follow(struct limits *limits, pid_t pid);
/* These two queue readings. The machine's is costlier, and is taken only if it is due. */
void limits_scan(struct limits *limits, struct sources *sources);
void limits_scan_machine(struct limits *limits, struct sources *sources, bool is_last);

/* The report of samples alone, of whatever was found running: it has no accounts and no path. */
#pragma once

#include "analysis/profile/hotspots.h"
#include "analysis/profile/windows.h"

struct report;

/*
 * The samples of CPU time, and the time that they stand for. A cgroup is the id of its name, or
 * NO_ID where that is unknown. Both tallies are sorted.
 */
struct cgroup_use {
	struct tally cgroups;  /* in one group */
	struct tally commands; /* grouped by cgroup */
};

struct samples_report {
	struct tree tree;
	struct ranking ranking; /* only its commands */
	struct profile profile;
	struct hotspots hotspots;
	struct cgroup_use cgroup_use;
	struct windows windows;
};

/* Makes `report` one of this kind. */
void samples_report_init(struct samples_report *samples, struct report *report);
void samples_report_deinit(struct samples_report *samples);

/* `counters` are those that have been read so far. */
void samples_report_add(struct samples_report *samples, const counter_list *counters,
			const struct event *event);
/* Also gives `report` its wall time and gaps. */
void samples_report_finish(struct samples_report *samples, struct report *report, int64_t last_ns);

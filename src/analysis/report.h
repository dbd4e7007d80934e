/* All that is known of a job, worked out from one pass over a source. Outputs only format it. */
#pragma once

#include "analysis/ansible/playbook.h"
#include "analysis/counters.h"
#include "analysis/findings/findings.h"
#include "analysis/gaps.h"
#include "analysis/path/ranking.h"
#include "analysis/path/waits.h"
#include "analysis/process/account.h"
#include "analysis/process/forks.h"
#include "analysis/process/programs.h"
#include "analysis/process/utilisation.h"
#include "analysis/profile/cgroup_use.h"
#include "analysis/profile/hotspots.h"
#include "analysis/profile/windows.h"
#include "analysis/spans/groups.h"
#include "analysis/trace/slices.h"
#include "analysis/vms/vms.h"
#include "model/source.h"

struct job_facts {
	string_id argv;
	string_id trace_parent; /* NO_ID unless $TRACEPARENT was set */
	int64_t start_unix_ns;
	int64_t wall_ns;
	int64_t status;
	int64_t cores;
	int sources; /* a set of enum capture_source */
	bool is_complete;
	bool has_only_samples; /* of what was found running: there is no path, and no accounts */
	bool has_only_slices;  /* it is an imported trace: its processes have only names */
	int64_t recorder_cpu_ns;
	int64_t recorder_peak_rss_bytes;
};

struct report {
	const char *format;
	struct job_facts job;
	struct tree tree;
	struct spans spans;
	struct slices slices;
	struct totals totals;
	struct spill path; /* of struct segment */
	struct ranking ranking;
	struct waits waits;
	struct groups groups;
	struct playbook playbook;
	struct utilisation utilisation;
	struct forks forks;
	struct profile profile;
	struct hotspots hotspots;
	struct vms vms;
	struct cgroup_use cgroup_use;
	struct windows windows;
	counter_list counters;
	finding_list findings;
	gap_list gaps;
};

/* Reads `source` to its end. */
MUST_USE struct error *report_create(struct source *source, struct report **result);
void report_destroy(struct report *report);

/* Whether it holds only counted events, and so knows nothing of processes. */
bool report_is_only_counts(const struct report *report);
/* Whether it is of virtual machines, and so has no processes and no path either. */
bool report_is_of_vms(const struct report *report);

/* From a status as wait() gives it. Each is UNKNOWN if the process ended the other way. */
int64_t status_exit_code(int64_t status);
int64_t status_signal(int64_t status);

/* The report of a recorded job: its processes and spans, and the critical path through them. */
#pragma once

#include "analysis/ansible/phase_sums.h"
#include "analysis/ansible/playbook.h"
#include "analysis/machine/machine.h"
#include "analysis/machine/resources.h"
#include "analysis/overview/overview.h"
#include "analysis/path/stages.h"
#include "analysis/process/account.h"
#include "analysis/process/baselines.h"
#include "analysis/process/forks.h"
#include "analysis/process/programs.h"
#include "analysis/profile/hotspots.h"
#include "analysis/replay/graph.h"
#include "analysis/replay/potential.h"
#include "analysis/results/results.h"
#include "analysis/tests/tests.h"
#include "analysis/waits/pending.h"
#include "analysis/waits/requests.h"

struct report;

struct job_report {
	struct tree tree;
	struct totals totals;
	struct utilisation utilisation;
	struct forks forks;
	struct spans spans;
	struct results results;
	struct groups groups;
	struct tests tests;
	struct playbook playbook;
	struct phases phases;
	struct phase_sums phase_sums;
	struct calls calls;
	struct requests requests;
	struct machine machine;
	struct resources resources;

	struct spill path; /* of struct segment */
	struct ranking ranking;
	struct waits waits;
	struct pending_waits pending;
	stage_list stages;
	/* How long the path queued, if that is long and other work had the cores; or 0. */
	int64_t crowded_out_ns;

	struct steps steps;
	struct replay_graph replay;
	struct bounds bounds;
	struct overview overview;

	struct profile profile;
	struct hotspots hotspots;

	struct baselines baselines;
	struct timeline timeline; /* empty once it is finished */
};

/* Makes `report` one of this kind. `start` is the EVENT_JOB_START. */
void job_report_init(struct job_report *job, struct report *report, const struct event *start);
void job_report_deinit(struct job_report *job);

void job_report_add(struct job_report *job, const struct event *event);
/* Also gives `report` its wall time and gaps. */
void job_report_finish(struct job_report *job, struct report *report, int64_t last_ns);

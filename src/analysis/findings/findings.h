/* What is worth changing about a job. The thresholds are in docs/reference/metrics.md. */
#pragma once

#include "analysis/path/path.h"
#include "base/units.h"

struct report;

struct finding {
	const char *kind;
	char *message;	 /* what was measured, and then the remedy */
	int64_t cost_ns; /* wall time; or for some kinds a sum over threads, such as CPU */
	int64_t wall_ns; /* what that took of the job's wall time */
};

typedef VECTOR(struct finding) finding_list;

/* Fills the report's findings, those that took most wall time first. */
void findings_derive(struct report *report);
void findings_deinit(finding_list *findings);

/*
 * How long the path queued, if that is long and the job was not using the cores; or else 0. That is
 * no finding, since it is no fault of the job's.
 */
int64_t finding_crowded_out_ns(const struct report *report);

/* The rest is for the files that look for findings. */

/* Nothing smaller is worth a reader's time, whatever its share of the job. */
#define LEAST_COST (100 * MILLISECOND)

bool finding_is_worth_telling(int64_t cost_ns, int64_t whole_ns, double least_share);
/* One whose cost is a sum over threads sets that in the result. */
struct finding *finding_add(struct report *report, const char *kind, int64_t wall_ns,
			    const char *format, ...) PRINTF_LIKE(4, 5);
void findings_sort(finding_list *findings);
/* The name in backquotes, cut short if need be. */
char *finding_quote(const struct report *report, string_id id);
/* How long the path queued for a core, if that is long and the job's own doing; or else 0. */
int64_t finding_core_shortage_ns(const struct report *report);
/* Time is reported once, under the finding with the best remedy. */
bool finding_blames_straggler(const struct report *report, const struct segment *segment);
/* Ansible's own processes have other remedies than the user's commands. */
bool finding_is_of_ansible(const struct report *report, process_id id);
/* Whether a label, or the name of a command, is that of one of `programs`. */
bool finding_is_run_of(const struct report *report, string_id name, const char *programs);

void findings_derive_serial(struct report *report);
void findings_derive_starts(struct report *report);
void findings_derive_playbook(struct report *report);

/* What is worth changing about a job. The thresholds are in docs/reference/metrics.md. */
#pragma once

#include "base/containers/vector.h"
#include "base/units.h"

/* Nothing smaller is worth a reader's time, whatever its share of the job. */
#define LEAST_COST (100 * MILLISECOND)

struct report;

struct finding {
	const char *kind;
	char *message;	 /* what was measured, and then the remedy */
	int64_t cost_ns; /* wall time; or for some kinds a sum over threads, such as CPU */
	int64_t wall_ns; /* what that took of the job's wall time */
};

typedef VECTOR(struct finding) finding_list;

/* Those that took most wall time come first. */
finding_list findings_find(const struct report *report);
void findings_deinit(finding_list *findings);

static inline bool cost_is_notable(int64_t cost_ns, int64_t whole_ns, double least_share)
{
	return cost_ns >= LEAST_COST && ratio(cost_ns, whole_ns) >= least_share;
}

/* What is worth changing about a job. The thresholds are in docs/reference/findings.md. */
#pragma once

#include "base/containers/vector.h"
#include "base/units.h"

/* Nothing smaller is worth a reader's time, whatever its share of the job. */
#define LEAST_COST (100 * MILLISECOND)

struct report;
struct step_group;

/* How a finding is told within one on the order of the same steps, which is more specific. */
struct aside {
	char *remedy;	    /* "A higher `-j`"; NULL if it is always told by itself */
	double least_share; /* of its saving, that the other must offer */
};

struct finding {
	const char *kind;
	char *subject;	   /* the command, function or task to look at; may be NULL */
	char *message;	   /* who, the cause, and then the remedy */
	int64_t cost_ns;   /* wall time; or for some kinds a sum over threads, such as CPU */
	int64_t wall_ns;   /* what that took of the job's wall time */
	int64_t saving_ns; /* of wall time, if the remedy is followed; may be UNKNOWN */
	const struct step_group *group; /* whose steps it is about as a whole, or NULL */
	struct aside aside;
};

typedef VECTOR(struct finding) finding_list;

/* Those that would save most come first. Where that is unknown, their wall time stands in. */
finding_list findings_find(const struct report *report);
void findings_deinit(finding_list *findings);

static inline bool cost_is_notable(int64_t cost_ns, int64_t whole_ns, double least_share)
{
	return cost_ns >= LEAST_COST && ratio(cost_ns, whole_ns) >= least_share;
}

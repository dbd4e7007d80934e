/* The steps that held one back, each by its end. */
#pragma once

#include "analysis/steps/steps.h"

struct chain_link {
	step_id step;
	step_id waiter; /* the later step, or the one around it that could not start */
	enum step_wait waited_for;
	string_id path; /* of a file between the two, or NO_ID */
};

typedef VECTOR(struct chain_link) chain;

struct report;

/* The remote process in a step that had most of the critical path, and how much. */
struct remote_share {
	process_id process; /* NO_ID if none had any */
	int64_t critical_ns;
};

struct remote_share step_remote_share(const struct report *report, step_id id);

/* Latest first. Of a step with steps inside, it has those in its place. The caller frees it. */
chain chain_before(const struct steps *steps, step_id id);

/* Sums the gaps of hosts into one of each kind, which stays short however many hosts there are. */
#pragma once

#include "analysis/gaps.h"
#include "base/containers/tally.h"
#include "model/strings.h"

/* Zeroed at first. */
struct host_gaps {
	struct strings reasons; /* each after a byte for its kind */
	struct strings hosts;
	struct tally counts; /* by reason and host */
};

void host_gaps_deinit(struct host_gaps *gaps);

/* Adds an EVENT_GAP if it is a host's, and returns whether it was. */
bool host_gaps_take(struct host_gaps *gaps, const struct event *event);
/* Nothing may be added afterwards. */
void host_gaps_finish(struct host_gaps *gaps, gap_list *out);

/* Whether an EVENT_GAP is a host's. If so, it sets `reason` and `host`. */
bool gap_is_of_host(const struct event *gap, struct bytes *reason, struct bytes *host);

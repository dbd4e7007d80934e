/* The SSH phases of a playbook, added up. */
#pragma once

#include "analysis/ansible/phases.h"
#include "analysis/spans/groups.h"

struct phase_sum {
	int64_t count;	  /* of connections for SSH_CONNECT, and otherwise of round trips */
	int64_t total_ns; /* UNKNOWN for logins of which none could be measured */
	bool is_inferred;
};

struct phase_row {
	uint32_t task;	/* an index into the groups of tasks, or NO_ID for all */
	string_id host; /* or NO_ID for all */
	struct phase_sum phases[SSH_PHASE_END];
	int64_t total_ns;
	int64_t round_trip_count;
	int64_t login_ns; /* in those that made a connection; UNKNOWN if none was measured */
	int64_t quickest_trip_ns; /* without its login; UNKNOWN if there was none */
};

typedef VECTOR(struct phase_row) phase_rows;

struct phase_sums {
	phase_rows by_task_and_host; /* in the order of their starts. The host is the task's own. */
	phase_rows by_task;	     /* this and the next have the longest first */
	phase_rows by_machine;	     /* a delegated task counts for its delegate */
	struct phase_row all;
	struct phase_sum on_path[SSH_PHASE_END]; /* these have no counts */
};

/* `path` holds struct segment. */
void phase_sums_init(struct phase_sums *sums, const struct phases *phases,
		     const struct spans *spans, const struct groups *groups,
		     const struct spill *path);
void phase_sums_deinit(struct phase_sums *sums);

/* Of one run of a task on a host. It has neither a `task` nor a `host`. */
struct phase_row phase_row_of_span(const struct phases *phases, span_id span);

static inline bool phase_sum_is_empty(const struct phase_sum *sum)
{
	return !sum->count && !sum->total_ns;
}

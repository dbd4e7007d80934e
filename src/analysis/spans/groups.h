/* Spans added up: by task, role, host and module, and the job's own spans by name. */
#pragma once

#include "analysis/spans/spans.h"
#include "base/containers/tally.h"

struct group {
	string_id name;
	string_id label; /* what to show: a task's has its place, if another has its name */
	span_id first;
	uint64_t key;
	int64_t count;
	int64_t failed_count; /* failed or unreachable */
	int64_t total_ns;     /* the sum of their lengths */
	int64_t wall_ns;      /* during which any of them was open */
	int64_t covered_until_ns;
	struct load load;
};

enum grouping {
	BY_TASK, /* most CPU first */
	BY_ROLE, /* these have the greatest `total_ns` first */
	BY_HOST,
	BY_MODULE,
	BY_NAME,
	GROUPING_COUNT
};

typedef VECTOR(struct group) group_list;

struct groups {
	group_list by[GROUPING_COUNT];
	struct map task_by_key;
	struct tally task_commands; /* CPU, by index of task and index of command */
};

/* After spans_sum_loads() and ranking_init(). */
void groups_init(struct groups *groups, const struct spans *spans, const struct tree *tree);
void groups_deinit(struct groups *groups);

/* The index of a task's group in by[BY_TASK]. */
uint32_t groups_index_of(const struct groups *groups, const struct span *task);

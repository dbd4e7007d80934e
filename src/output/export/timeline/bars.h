/*
 * A report as a trace viewer wants it: bars on lanes, lanes in groups, and curves. The bars of one
 * lane nest strictly, and only inside their own parents.
 */
#pragma once

#include "output/tables/tables.h"

enum bar_kind {
	BAR_JOB,
	BAR_SPAN,
	BAR_PROCESS,
	BAR_PATH,
	BAR_VM_SLICE
};

struct bar {
	enum bar_kind kind;
	uint32_t id;	 /* of its span, process, segment or VM's thread */
	uint32_t parent; /* a bar, or NO_ID for the job's */
	uint32_t lane;
	int64_t start_ns;
	int64_t end_ns;
};

struct bar_lane {
	uint32_t group;
	string_id name;
};

struct point {
	string_id curve; /* the curves are named in `curves` */
	int64_t time_ns;
	struct cell value;
};

struct bars {
	const struct report *report;
	VECTOR(struct bar) all; /* the job, its spans by id, its processes, its path, and slices */
	uint32_t *order;	/* of `all`: lane by lane, each bar before those inside it */
	VECTOR(struct segment) path;
	VECTOR(struct bar_lane) lanes;
	VECTOR(string_id) groups; /* their names */
	struct strings names;

	struct strings curves;
	VECTOR(struct point) points; /* first those of the counters, if any */
	size_t counter_point_count;
};

void bars_init(struct bars *bars, const struct report *report);
void bars_deinit(struct bars *bars);

static inline uint32_t pid_of(uint32_t group)
{
	return group + 1;
}

/* Above every pid, since a thread with its process's id is taken for the main one. */
static inline uint32_t tid_of(const struct bars *bars, size_t lane)
{
	return (uint32_t)(bars->groups.count + lane + 1);
}

struct detail {
	struct bytes key;
	struct cell value; /* never null */
};

/* What to say of one bar. A zeroed one is ready for use. */
struct caption {
	struct buffer name;
	struct buffer category; /* tells our importer what the bar is */
	VECTOR(struct detail) details;
	bool has_failed;
	bool has_succeeded;
};

void caption_deinit(struct caption *caption);
void caption_fill(struct caption *caption, const struct bars *bars, const struct bar *bar);

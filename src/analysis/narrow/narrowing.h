/*
 * Narrows a report to some tasks and hosts. A report of the whole input tells which spans and
 * processes those are. The input is then read again without the events of the others, so nothing
 * that is worked out from it can show them. docs/reference/narrowing.md defines the result.
 */
#pragma once

#include "analysis/report.h"

typedef VECTOR(const char *) pattern_list;

/* An empty list stands for all. */
struct narrow_request {
	pattern_list tasks;
	pattern_list hosts;
};

enum share {
	SHARE_NONE,
	SHARE_CONTEXT, /* it holds or starts what is selected, or is selected for only a while */
	SHARE_ALL,
} __attribute__((packed));

struct narrowing {
	const struct report *whole; /* this and the next are borrowed */
	const struct narrow_request *request;
	enum share *spans; /* these three are by their ids in the whole */
	enum share *processes;
	enum share *threads;
	struct map hosts; /* a set: those that the selected tasks were for, or were delegated to */
	int64_t start_ns; /* of all that is selected */
	int64_t end_ns;
};

/* `name` is the input's, for errors. Deinit it even then. */
MUST_USE struct error *narrowing_init(struct narrowing *narrowing, const struct report *whole,
				      const struct narrow_request *request, const char *name);
void narrowing_deinit(struct narrowing *narrowing);

/* Takes over `source`, which is the input that the whole was made from. */
struct source *narrowing_filter(const struct narrowing *narrowing, struct source *source);

/* Gives a narrowed report the tests that results_place() gave the whole, and no other report. */
void narrowing_restore_tests(struct report *report, struct spans *spans,
			     const struct timeline *timeline);

/*
 * Gives a narrowed report, once its spans are scheduled, what only the whole can tell. It does
 * nothing to any other report.
 */
void narrowing_restore(struct report *report, struct spans *spans);

/* Next, likewise. A login is known by a master connection, which no one task has. */
void narrowing_restore_phases(struct report *report, struct phases *phases);

/* Where a report whose last event is at `last_ns` ends, narrowed or not. */
static inline int64_t narrowing_end_ns(const struct report *report, int64_t last_ns)
{
	const struct narrowing *narrowing = report->narrowing;

	return narrowing ? narrowing->end_ns - narrowing->start_ns : last_ns;
}

static inline bool narrowing_selects(const struct narrowing *narrowing, span_id id)
{
	return id != NO_ID && narrowing->spans[id] == SHARE_ALL;
}

/* Whether a span of the whole is a test from a file of results. Those follow the recorded spans. */
static inline bool narrowing_is_placed(const struct narrowing *narrowing, span_id id)
{
	const struct spans *spans = narrowing->whole->spans;

	return id >= spans->by_number.count && spans_at(spans, id)->kind == SPAN_TEST;
}

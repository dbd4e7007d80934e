/*
 * The slices of an imported trace. There can be millions, so only the tasks and the longest become
 * full spans. The rest stay in brief, and have the span ids after those.
 */
#pragma once

#include "analysis/spans/spans.h"

struct report;

struct brief_span {
	int64_t start_ns;
	int64_t end_ns;
	uint32_t parent; /* an index among these; after slices_derive(), a span id */
	uint32_t label;
	thread_id thread;
	uint32_t flags; /* a set of enum slice_flag */
};

/* What many slices have in common. */
struct slice_label {
	string_id name; /* each of these may be NO_ID */
	string_id status;
	string_id path;
	string_id module;
	string_id attributes;
};

/* All the slices of one name and kind, but for tasks and summaries. */
struct slice_total {
	string_id name;
	bool is_async;
	uint32_t open_count; /* while reading */
	int64_t count;
	int64_t total_ns; /* one that is inside another of them adds nothing */
	int64_t self_ns;
	int64_t longest_ns;
	int64_t critical_ns;
};

struct open_slice {
	uint32_t index;
	int64_t self_ns;
	int64_t covered_until_ns; /* by the slices inside it */
};

struct slices {
	VECTOR(struct brief_span) brief;
	VECTOR(struct slice_label) labels;
	VECTOR(struct slice_total) totals; /* those of threads first, and most self time first */
	bool has_declared_path;

	VECTOR(struct open_slice) open;
	VECTOR(uint32_t) total_by_key;
};

void slices_deinit(struct slices *slices);

/* `thread` is what tree_add() returned for the event. */
void slices_add(struct slices *slices, struct tree *tree, const struct event *event,
		thread_id thread);
/* Works out all of the report of a trace. */
void slices_derive(struct report *report);

/* With the brief ones. */
size_t report_span_count(const struct report *report);
/* Any of them. It borrows its attributes from the report. */
struct span report_span(const struct report *report, span_id id);

/* The rest is for the files that analyse slices. */

/* Ends those that are open from `depth` inwards. */
void slices_close(struct slices *slices, size_t depth);
/* NULL for a task or a summary. */
struct slice_total *slices_total_of(struct slices *slices, const struct brief_span *slice);
/* Fills the path and its steps. `spans` gives each slice the innermost full span that holds it. */
void slices_walk_path(struct report *report, const span_id *spans);

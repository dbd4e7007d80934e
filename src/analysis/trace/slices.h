/*
 * The slices of an imported trace. There can be millions, so only the tasks and the longest become
 * full spans. The rest stay in brief, and have the span ids after those.
 */
#pragma once

#include "analysis/spans/spans.h"

struct trace_report;

/* Besides tasks. Each takes seven times the memory of a brief one. */
#define MOST_FULL_SPANS 50000

struct brief_span {
	int64_t start_ns;
	int64_t end_ns;
	uint32_t parent; /* an index among these; after slices_keep_the_rest(), a span id */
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

/* As in EVENT_FLOW. */
struct flow {
	thread_id sender;
	thread_id receiver;
	int64_t sent_ns;
	int64_t received_ns;
	bool is_for_next;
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
	VECTOR(struct flow) flows;
	bool has_declared_path;

	VECTOR(struct open_slice) open;
	VECTOR(uint32_t) total_by_key;
};

void slices_deinit(struct slices *slices);

/* `thread` is what tree_add() returned for the event. */
void slices_add(struct slices *slices, struct tree *tree, const struct event *event,
		thread_id thread);

/* It borrows its attributes from the tree's strings. */
struct span slices_expand(const struct slices *slices, const struct tree *tree,
			  const struct brief_span *slice);
/* Gives each slice, in `holders`, the innermost full span that holds it. */
void slices_add_full_spans(const struct slices *slices, const struct tree *tree,
			   struct spans *spans, span_id *holders);
/* Keeps only the slices that are no full span. `ids` comes as `holders`, and gets their own. */
void slices_keep_the_rest(struct slices *slices, const struct spans *spans, span_id *ids);

/* Ends those that are open from `depth` inwards. */
void slices_close(struct slices *slices, size_t depth);
/* NULL for a task or a summary. */
struct slice_total *slices_total_of(struct slices *slices, const struct brief_span *slice);
/* Fills the path and its rows. `spans` gives each slice the innermost full span that holds it. */
void slices_find_path(struct trace_report *report, int64_t wall_ns, const span_id *spans);

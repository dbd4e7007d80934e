/* The recordings that a report was merged from, such as an agent's. A zeroed set is empty. */
#pragma once

#include "analysis/counters.h"
#include "analysis/path/ranking.h"
#include "analysis/profile/profile.h"

struct window {
	string_id name;
	int64_t start_ns;
	int64_t end_ns;
	bool is_complete;
	int64_t first_sample, sample_count;
	size_t first_counter, counter_count;
	int64_t cpu_ns;	   /* by its samples, or else by its counters */
	string_id busiest; /* the command with most of that, or NO_ID */
};

struct windows {
	VECTOR(struct window) all; /* by their starts */
	int64_t covered_ns;
	int64_t cpu_ns;
	int64_t measured_ns; /* what rates are over: the windows whose CPU is known, or else all */
	counter_list counter_totals; /* a row for each event and target */
};

void windows_deinit(struct windows *windows);

/* For an EVENT_WINDOW, which so many samples and counters came before. */
void windows_add(struct windows *windows, struct strings *strings, const struct event *event,
		 int64_t sample_count, size_t counter_count);
void windows_finish(struct windows *windows, const struct profile *profile, const struct tree *tree,
		    const struct ranking *ranking, const counter_list *counters);

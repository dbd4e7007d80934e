/* Counted events: a row for each event, target and interval, in the order that they came. */
#pragma once

#include "model/event.h"
#include "model/strings.h"

struct metric {
	const char *name;
	const char *words;
	const char *perf_unit;
	bool is_percent;
};

struct counter {
	string_id event;
	string_id name;
	string_id cgroup; /* this and the next two may be NO_ID */
	string_id scope;
	string_id unit;
	struct count_figures figures;
	int64_t run; /* from 0; it rises when an event comes again for a target and a new time */

	/* A figure derived from this row and another of the same target and interval. */
	const struct metric *metric; /* NULL if there is none */
	double metric_value;
};

typedef VECTOR(struct counter) counter_list;

void counters_add(counter_list *counters, struct strings *strings, const struct event *event);
void counters_derive(counter_list *counters, const struct strings *strings);

/* Whether its target never ran, so that "not counted" means that nothing happened. */
bool count_is_idle(const struct count_figures *figures);

const char *count_state_name(enum count_state state);

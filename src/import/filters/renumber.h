/*
 * Joins the events of recordings that have only samples and counts. Each numbers its stacks and
 * processes afresh; here, those that are alike become one, so that memory follows what is distinct
 * and not how many recordings there are.
 */
#pragma once

#include "import/filters/stack_numbers.h"

struct renumber_process {
	int64_t pid;
	string_id name;
	string_id cgroup;
};

/* What the numbers of the recording in hand stand for. */
struct renumber_part {
	int64_t offset_ns;
	struct map sampled;
	struct stack_numbers stacks;
	struct map process_by_track;
	VECTOR(struct renumber_process) processes;
};

/* Zeroed at first, but for `stack_table.out`, where the events go. */
struct renumber {
	struct stack_table stack_table;
	struct strings names;
	struct strings sampled;	  /* its ids are our numbers, less one */
	struct strings processes; /* likewise, our tracks */
	struct renumber_part part;
};

void renumber_deinit(struct renumber *renumber);

/* The events that follow are of another recording, which starts this long after the first. */
void renumber_next(struct renumber *renumber, int64_t offset_ns);
/* False if such an event has no place among samples and counts. */
bool renumber_add(struct renumber *renumber, const struct event *event);

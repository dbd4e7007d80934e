/*
 * The columns that CSV and plain text share. They are told apart by shape, never by number:
 *
 *	[time] [scope [cpus]] value [unit] event [cgroup] [variance%] [running percent [metric]]
 */
#pragma once

#include "counters/perf_stat/number.h"
#include "counters/perf_stat/row.h"

#define BLANKS " \t"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

/* Parts of one line, in order. */
struct fields {
	struct bytes items[40];
	size_t count;
	size_t next;
};

bool is_state(struct bytes value);
/* A number or a state. */
bool is_value(struct bytes field);
/* CPU3, or a thread's name with a dash and its id. */
bool is_cpu_or_thread(struct bytes field);
bool is_unit(struct bytes field);
/* Whether the name alone shows that it is an event's. */
bool is_known_event(struct bytes name);
/* Letters alone, as in the job's own messages. */
bool is_english(struct bytes name);

/* Empty past the last. */
struct bytes fields_peek(const struct fields *fields, size_t ahead);

/* Each takes its columns in turn, and gives false if the fields do not have their shape. */
bool fields_take_through_value(struct fields *fields, struct stat_row *row);
bool fields_take_through_event(struct fields *fields, bool may_have_unit, struct stat_row *row);
bool fields_take_rest(struct fields *fields, struct stat_row *row);

/* Whether a known event follows a value or a unit somewhere, whatever else is there. */
bool fields_hold_count(const struct fields *fields);

/* What the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "analysis/report.h"

/* From 0 up to but not including `limit`; the same on every machine for a given seed. */
int64_t random_below(uint64_t *seed, int64_t limit);

typedef VECTOR(struct event) event_list;

/* Appends an event with unknown numbers, to be filled in before the next is added. */
struct event *event_add(event_list *events, enum event_kind kind, int64_t time, track_id track);
/* Analyses the events in time order, where ties keep their order, and empties the list. */
const struct report *report_from(event_list *events);

/* A list of NUL-terminated strings, written with | for each NUL but the last. */
struct bytes list_from(struct buffer *storage, const char *text);

/* The names of perf's generic events. Case does not matter, and _ is as good as -. */
#pragma once

#include "base/bytes.h"

#define EVENT_NAME_LIMIT 256
/* All that perf may print, which are more than we can count with. */
#define PERF_MODIFIERS "ukhIGHpPSDWebRX"

/* What goes in a perf_event_attr. */
struct event_code {
	uint32_t type;
	uint64_t config;
};

/* One by one; NULL after the last. */
const char *name_at(size_t index);
/* `name` has no modifiers. False if it is not generic. */
bool name_to_code(struct bytes name, struct event_code *code);
/* The usual name, or NULL if there is none. */
const char *name_of_code(struct event_code code);
/* The generic name that a misspelt one is most like, or NULL if none is close. */
const char *name_suggestion(struct bytes name);

/* These take an event as it is typed or printed: "cs", "cycles:u" or "cpu_core/cycles/k". */
bool name_event_to_code(struct bytes event, struct event_code *code);
void name_as_mesos(struct bytes event, char name[EVENT_NAME_LIMIT]);

/* Whether it counts nanoseconds. */
bool code_is_clock(struct event_code code);

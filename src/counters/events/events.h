/* A list of events as people type it, turned into what perf_event_open() takes. */
#pragma once

#include "counters/events/names.h"
#include "counters/events/pmu.h"

#define DEFAULT_EVENTS                                                                         \
	"task-clock,context-switches,cpu-migrations,page-faults,cycles,instructions,branches," \
	"branch-misses"
#define MOST_EVENTS 1024

struct event_spec {
	char text[EVENT_NAME_LIMIT]; /* with the modifiers of its group */
	struct perf_event_attr attr;
	bool names_levels; /* it has u, k or h, so we may not leave the kernel out */
	bool is_grouped;
	bool joins_previous; /* in a group, and not its first */
	bool is_model_name;
	bool names_pmu; /* or was encoded for one kind of core */
	struct pmu pmu;
};

struct event_list {
	struct event_spec *specs;
	size_t count;
	struct pmu core_types[MOST_CORE_TYPES];
	int core_type_count; /* 0 unless the CPU is hybrid */
};

/* `devices` is as in pmu.h. Call event_list_deinit() either way. */
MUST_USE int event_list_init(struct event_list *list, const char *text, const char *devices,
			     struct longpole_error *error);
void event_list_deinit(struct event_list *list);

static inline struct event_code event_spec_code(const struct event_spec *spec)
{
	return (struct event_code){ spec->attr.type, spec->attr.config };
}

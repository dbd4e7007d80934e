/*
 * Makes up, from /proc, the records that a process would have given had we followed it from its
 * start. That is done when it is first heard of, so an idle process costs nothing.
 */
#pragma once

#include "base/containers/map.h"
#include "perf/record.h"

/* `map` is NULL unless the record is a PERF_MAP. */
typedef void synthesized_handler(void *context, const struct perf_record *record,
				 const struct perf_map *map);

/* Zeroed at first, but for the handler. */
struct synthesizer {
	synthesized_handler *handler;
	void *context;
	struct map known_processes; /* to a hash of the mappings that were made up, if any */
	struct map known_threads;
	struct perf_record refreshed; /* the last sample for which the mappings were read again */
};

void synthesizer_deinit(struct synthesizer *synthesizer);

/* To be called with each record in time order, before that is handled. */
void synthesizer_prepare_for(struct synthesizer *synthesizer, const struct perf_record *record);
/* For a sample of a process that nothing follows: its name and mappings may have changed. */
void synthesizer_refresh(struct synthesizer *synthesizer, const struct perf_record *sample);

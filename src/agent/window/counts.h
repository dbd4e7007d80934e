/* The counters of one window. */
#pragma once

#include "agent/window/roots.h"
#include "capture/attach/targets.h"
#include "longpole/longpole.h"
#include "model/event_queue.h"

/* They count from now, though sampler_restart() can make that later. */
MUST_USE struct error *window_counts_start(const struct attach_scope *scope, const char *events,
					   struct longpole_sampler **result);
/* Queues the counts and their notes, with each descendant's added to its root's. */
MUST_USE struct error *window_counts_end(struct longpole_sampler *sampler,
					 const struct root_trees *trees, int64_t time,
					 struct event_queue *out);

/* Joins the points of each flow in a trace into links from one thread to another. */
#pragma once

#include "base/containers/vector.h"
#include "import/trace_event/json.h"

struct flow_point {
	uint64_t key; /* a hash of what names its flow */
	int64_t time_ns;
	int64_t leaves_ns; /* if it sends */
	uint32_t thread;
	uint32_t order; /* in the file */
	bool receives;
	bool sends;
	bool is_for_next; /* slice to begin */
	bool is_event;	  /* and not a part of a slice's */
};

/* A zeroed one is empty. */
struct trace_flows {
	VECTOR(struct flow_point) points;
};

/* For an event of the phase s, t or f. False if it is malformed. */
bool trace_flows_add_event(struct trace_flows *flows, const struct trace_event *event, char phase,
			   uint32_t thread);
/* For the event of a slice, which may have a `bind_id`. */
void trace_flows_add_slice(struct trace_flows *flows, const struct trace_event *event,
			   uint32_t thread, int64_t start_ns, int64_t end_ns);
/* Leaves pairs of points: a sender, and then its receiver. Returns how many events are in none. */
int64_t trace_flows_link(struct trace_flows *flows);

/* The ssh calls of a job, and where on our clock each one's remote command lay. */
#pragma once

#include "base/containers/keyed_vector.h"
#include "model/event.h"
#include "model/strings.h"

struct remote_call {
	string_id host;
	track_id ssh;	  /* or else the process that said that it made the call */
	int64_t start_ns; /* the command lay between these two */
	int64_t end_ns;

	int64_t origin_ns; /* when the command began, by the host's monotonic clock; or UNKNOWN */
	int64_t length_ns; /* by that clock too */
	int64_t offset;	   /* of its records in the stash */
	int64_t end_offset;
};

typedef VECTOR(struct remote_call) remote_call_list;

/* What tells which local process made a call. Zeroed at first. */
struct callers {
	struct map process_by_track;
	VECTOR(struct caller) processes;
};

void callers_deinit(struct callers *callers);
/* Takes every local event. */
void callers_add(struct callers *callers, const struct event *event);
/* From an EVENT_REMOTE_COMMAND, gives the call's ssh and its times. */
struct remote_call callers_find_call(const struct callers *callers, const struct event *event);

/* clock.c: narrows each call's times to those of its command, and sorts the calls by their starts.
 */
void remote_calls_place(remote_call_list *calls);

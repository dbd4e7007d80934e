/* What an agent was asked to do. All that it points to must outlive the agent. */
#pragma once

#include "agent/folder/retention.h"
#include "agent/push/client.h"
#include "capture/attach/targets.h"

#define AGENT_FOREVER INT64_MAX

struct agent_plan {
	const char *folder;
	struct retention_limits limits;
	bool keeps_kallsyms;

	int64_t interval_ns;
	int64_t duration_ns; /* or AGENT_FOREVER */
	struct attach_scope scope;
	int64_t sample_rate; /* 0 to count, and no more */
	const char *events;  /* NULL for perf's usual ones */

	const char *listen_address; /* each of these four may be NULL */
	const char *textfile;
	const struct push_target *push;
	char *const *argv;

	warning_handler *warn;
	void (*inform)(const char *message);
};

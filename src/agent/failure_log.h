/* Logs what goes wrong with one recurring task: once, and not each time that it comes round. */
#pragma once

#include "agent/plan.h"

#define MOST_LOGGED_FAILURES 4

/* Zeroed at first, but for the first two fields. */
struct failure_log {
	const struct agent_plan *plan;
	const char *recovery; /* the message when it works again */
	uint64_t logged[MOST_LOGGED_FAILURES];
	size_t logged_count;
	int success_count; /* in a row */
};

/* Destroys the error. NULL says that the task succeeded. */
void failure_log_note(struct failure_log *log, struct error *error);

/* Logs what goes wrong with one recurring duty: once, and not each time that it comes round. */
#pragma once

#include "agent/plan.h"

#define TROUBLE_MEMORY 4

/* Zeroed at first, but for the first two fields. */
struct trouble {
	const struct agent_plan *plan;
	const char *recovery; /* the news when it is over */
	uint64_t logged[TROUBLE_MEMORY];
	size_t logged_count;
	int success_count; /* in a row */
};

/* Destroys the error. NULL says that the duty was done. */
void trouble_note(struct trouble *trouble, struct error *error);

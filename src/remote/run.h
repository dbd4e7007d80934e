/* `longpole-remote run`: runs a command once, records it if it can, and ends as it did. */
#pragma once

#include "capture/recorder.h"

struct run {
	char *const *argv;
	const char *token; /* NULL if the options are wrong, and so nothing may be recorded */
	enum argv_policy argv_policy;
	bool is_private;
	bool omits_stacks;
};

/* False only if there is no command among the `words`, which end with NULL. */
bool run_parse(char *const *words, struct run *run);
/* Returns the exit code. */
int run_command(const struct run *run);

/* Why no command could be recorded on this host. */
MUST_USE struct error *run_check(void);

/* Runs a verb's command so that nothing that befalls the verb can touch it, or its exit status. */
#pragma once

#include "capture/launch/job.h"

struct supervised {
	struct launch launch;
	/*
	 * Runs in the recorder's process. Returns an exit code to refuse to start the command, or
	 * else 0. The command then runs even if this has not forked or released it.
	 */
	int (*record)(void *context, struct job *job);
	/* Runs in a process of its own after the job, if the recorder died. It may be NULL. */
	void (*salvage)(void *context);
	void *context;
};

/* Returns in both processes, with the exit code of each. */
int cli_supervise(const struct supervised *verb);

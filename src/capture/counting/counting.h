/* Runs the counting library's sampler to its end, beside a command if there is one. */
#pragma once

#include "capture/launch/job.h"
#include "longpole/longpole.h"

struct counting {
	struct longpole_request request; /* with no target, the command is the target */
	char *const *argv;		 /* NULL if there is no command */

	/* Called once all is set up, before the command starts. An error stops everything. */
	struct error *(*started)(void *context);
	/* Takes over `counts`. An error ends the results, but not the command. */
	struct error *(*result)(void *context, struct longpole_counts *counts);
	void *context;

	bool has_started;
};

/* SIGINT, SIGTERM and SIGHUP end it early, or are the job's unless that is NULL. */
MUST_USE struct error *counting_run(struct counting *counting, struct job *job);

/* Counts `events` for a job that has been forked and waits at its gates. */
MUST_USE struct error *counting_start_for_job(const struct job *job, const char *events,
					      struct longpole_sampler **result);
/* Once the job has ended: the last result. */
MUST_USE struct error *counting_end_for_job(const struct job *job, struct longpole_sampler *sampler,
					    struct longpole_counts **result);

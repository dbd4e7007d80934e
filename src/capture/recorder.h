/* Runs a command and records it. */
#pragma once

#include "capture/destination/destination.h"
#include "capture/sources/sources.h"

struct recorder_options {
	int sources;		 /* that must all work; or 0, for all that do */
	const struct user *user; /* who runs the job and owns the recording; NULL for us */
	enum argv_policy argv_policy;
	const char *output_path;
	bool is_output_pending;		     /* out of the job's sight until it ends */
	const char *events;		     /* to count for the whole job, or NULL */
	int64_t sample_rate;		     /* in Hz; 0 for no stacks */
	const struct remote_options *remote; /* unless NULL, it replaces the sources and the path */
	struct deployment *deployment;	     /* NULL without --remote */
	pid_list daemons;		     /* to join to the job */
	warning_handler *warn;
};

struct recorder_outcome {
	bool has_started;
	bool is_refused; /* what the options ask for cannot be done, so the job must not run */
	bool is_whole;	 /* the job ran, and every write succeeded */
	struct destination destination;
};

/* False unless `name` is one that --argv takes. */
bool argv_policy_parse(const char *name, enum argv_policy *policy);

/*
 * Forks the job, and returns when it ends. Once it has started, an error means that its command
 * could not be executed. The caller deinits the outcome's destination either way.
 */
MUST_USE struct error *recorder_run(const struct recorder_options *options, struct job *job,
				    struct recorder_outcome *outcome);

/* Tries each source as a run would, with no job. Fills in why each fails, or NULL if it works. */
void recorder_try_sources(struct error *failures[CAPTURE_SOURCE_COUNT]);

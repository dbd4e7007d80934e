/*
 * What `run --remote` sets up so that Ansible's workers can put the helper on hosts: a private
 * state folder, which a variable names to the job, and the remover. The folder holds
 *   helper    a link to the program
 *   options   what the helper's `run` is to be given
 *   remover   the remover's socket
 * and what the callback's remote/state.py adds. Its name has the supervisor's pid before the last
 * dash.
 *
 * Each function but the first takes NULL for a run without --remote, and then does nothing.
 */
#pragma once

#include "capture/launch/environment.h"
#include "capture/launch/user.h"
#include "capture/sources/sources.h"

struct deployment;

/* For the supervisor, before it forks the recorder. */
MUST_USE struct error *deployment_create(const char *helper_options, const struct user *user,
					 struct deployment **result);
/* Has the remover do its work, if it has not, and waits for that. */
void deployment_destroy(struct deployment *deployment);

void deployment_announce(const struct deployment *deployment, struct environment *environment);
/* Once the job has ended: has the helper removed, and reports where it could not be. */
void deployment_finish(struct deployment *deployment, struct sources *sources,
		       warning_handler *warn);

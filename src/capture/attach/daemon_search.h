/* Finds the processes that `run --also` names. */
#pragma once

#include "capture/launch/user.h"
#include "capture/sources/proc/procfs.h"

/* Whether it is the job's user's, and neither longpole nor one of its ancestors. */
bool daemon_can_be_joined(const struct user *user, pid_t pid);

/*
 * Adds what a pid or a name stands for. None of `daemons` is then below another. It only warns of
 * a program that is not running, since the job may start it.
 */
MUST_USE struct error *daemon_search(const char *wanted, const struct user *user,
				     warning_handler *warn, pid_list *daemons);

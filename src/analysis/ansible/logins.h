/* Finds the logins in a playbook's round trips. A worker sees only that it runs ssh. */
#pragma once

#include "analysis/ansible/phases.h"

/* Gives each round trip its process, and makes a stretch of the login that it began with, if any.
 */
void logins_split_off(struct phases *phases, const struct spans *spans, const struct tree *tree);

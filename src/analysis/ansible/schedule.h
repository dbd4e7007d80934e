/*
 * Works out, from when each play's tasks ran, what each had waited for: a free fork, its host's
 * previous task, or the other hosts. Ansible's controller polls, so no wake-up tells us.
 */
#pragma once

#include "analysis/spans/spans.h"

/* After spans_finish(). */
void schedule_derive(struct spans *spans, const struct tree *tree);

/* Whether a play's hosts wait for each other after every task. */
bool schedule_is_lockstep(const struct span *play, const struct tree *tree);
/* The same for every run of one task of a playbook, whatever the host. */
uint64_t schedule_task_key(const struct span *task);

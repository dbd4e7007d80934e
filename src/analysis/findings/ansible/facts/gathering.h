/* What the findings about facts share. */
#pragma once

#include "analysis/findings/ansible/tasks.h"

/* Whether it is the task that Ansible puts at the start of a play. */
bool gathering_is_implicit(const struct report *report, const struct span *task);
/* Whether it is known that nothing reads the facts of its playbook, then or in a later run. */
bool gathering_is_unused(const struct report *report, const struct span *task);
/* Cuts the whole task, but for what the next one would then have to do. */
void gathering_cut(const struct report *report, const struct span *task, struct cuts *cuts);

/* The implicit gatherings after each host's first, which `gathering = smart` would skip. */
struct repeats {
	VECTOR(span_id) tasks;
	bool is_any_needed; /* the first would not have given the same facts */
};

struct repeats repeats_find(const struct report *report);
void repeats_deinit(struct repeats *repeats);

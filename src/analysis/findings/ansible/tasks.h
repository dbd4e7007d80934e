/* What several findings ask about a playbook's tasks. */
#pragma once

#include "analysis/ansible/settings.h"
#include "analysis/findings/ansible/cuts.h"

/* A module that needs more than this is doing work, and not just starting. */
#define LONGEST_MODULE_START (250 * MILLISECOND)

/* Each task on each host, in the order of their starts. */
#define report_for_each_task(task, report)           \
	vector_for_each(task, &(report)->spans->all) \
		if ((task)->kind != SPAN_TASK) {     \
		} else

static inline const struct group *task_group(const struct report *report, const struct span *task)
{
	return &report->groups->by[BY_TASK].items[groups_index_of(report->groups, task)];
}

/* `modules` has spaces between the names. A module's collection is ignored. */
bool task_uses(const struct report *report, const struct span *task, const char *modules);
bool task_succeeded(const struct report *report, const struct span *task);
/* Whether the setting is known, and is one of those words. */
bool task_is_set_to(const struct report *report, const struct span *task, enum setting setting,
		    const char *values);
/* Whether pipelining is known to be off, and would work if it were on. */
bool task_would_pipeline(const struct report *report, const struct span *task);
/* UNKNOWN unless the setting is a number of seconds, of up to a year. */
int64_t task_setting_ns(const struct report *report, const struct span *task, enum setting setting);

/*
 * Adds each run of a module or command, in every task. Without SSH phases, as over the local
 * connection, those are the worker's children.
 */
void tasks_find_runs(const struct report *report, struct cuts *runs);

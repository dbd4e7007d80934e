/*
 * Follows each task from one run to the next. Its name is not enough where tasks share one, and nor
 * is its line, which any edit above it moves.
 */
#pragma once

#include "analysis/report.h"

/* Zeroed at first. */
struct known_tasks {
	struct strings strings; /* its own */
	VECTOR(struct known_task) all;
	VECTOR(struct task_alias) aliases;
	struct map alias_by_name;
	struct map plain_by_label;
	uint32_t run_count;
};

void known_tasks_deinit(struct known_tasks *known);

/* Which of `all` each of a run's tasks is, by the index of its group. The caller frees them. */
uint32_t *known_tasks_pair(struct known_tasks *known, const struct report *report);
/*
 * What the entry of a task, or of a part of one, is called in every run. The task's own name is
 * the first `at` bytes of `name`, and `place` is as in its span.
 */
string_id known_tasks_name(struct known_tasks *known, struct strings *names, uint32_t task,
			   struct bytes name, size_t at, struct bytes place);
/* After the last run: maps those names to what is to be shown. */
struct map known_tasks_labels(struct known_tasks *known, struct strings *names);
/* Next: one of those without its place. Any other name comes back as it is. */
string_id known_tasks_plain_name(const struct known_tasks *known, string_id label);

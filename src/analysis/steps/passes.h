/* The passes of steps_find(), in their order. */
#pragma once

#include "analysis/report.h"

/* Two ends this close may be in either order, and a busy scheduler may take so long to react. */
#define SCHEDULING_LAG (10 * MILLISECOND)

/* By process: whether tests run inside it, or inside its workers. The caller frees it. */
bool *steps_find_suites(const struct report *report);
/* Makes the steps that are processes, their groups and their pools. */
void steps_divide(struct steps *steps, const struct report *report, const bool *has_suite);
/* Finds the programs that are schedulers by what they did, and not by their names. */
void steps_find_own_pools(struct steps *steps, const struct tree *tree);
/* Adds the dependencies through files. */
void steps_add_file_edges(struct steps *steps);
/* Finds what is unseen, and which siblings each step may need though it read nothing of theirs. */
void steps_find_conflicts(struct steps *steps, const struct report *report);
/* Adds what Ansible's rules say of its tasks. */
void steps_order_tasks(struct steps *steps, const struct report *report);
/* Counts each pool's slots, and works out what each step waited for. */
void steps_explain_starts(struct steps *steps, const struct report *report);
/* Decides which pools a user means by the job's slots. */
void steps_choose_pools(struct steps *steps);
/* Gives each its output and label. */
void steps_name(struct steps *steps, const struct report *report);
/* Adds the tests of suites, with all that the other passes would give them. */
void steps_add_suites(struct steps *steps, const struct report *report, const bool *has_suite);

/* Between two siblings, of which the first had ended before the second started. */
void steps_add_dependency(struct steps *steps, step_id from, step_id to, enum dependency_kind kind);

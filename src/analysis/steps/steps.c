#include "analysis/steps/passes.h"
#include "base/path.h"
#include "base/text.h"

static int by_ends(const void *left, const void *right)
{
	const struct dependency *a = left, *b = right;

	return compare64(a->to, b->to) ?: compare64(a->from, b->from)
		?: compare64(is_known(b->met_ns), is_known(a->met_ns)) ?: compare64(a->kind, b->kind)
		?: compare64(b->met_ns, a->met_ns) ?: compare64(a->path, b->path);
}

/* Leaves one for each pair of steps: one that was waited for, of the kind that says most. */
static void sort_dependencies(struct steps *steps)
{
	struct dependency *all = steps->dependencies.items;
	size_t kept = 0;

	vector_sort(&steps->dependencies, by_ends);
	vector_for_each(dependency, &steps->dependencies)
		if (!kept || dependency->to != all[kept - 1].to ||
		    dependency->from != all[kept - 1].from)
			all[kept++] = *dependency;
	steps->dependencies.count = kept;
}

void steps_find(struct steps *steps, const struct report *report)
{
	AUTO_FREE bool *has_suite = steps_find_suites(report);

	steps_divide(steps, report, has_suite);
	steps_find_own_pools(steps, report->tree);
	steps_add_file_edges(steps);
	steps_find_conflicts(steps, report);
	steps_order_tasks(steps, report);
	steps_explain_starts(steps, report);
	steps_choose_pools(steps);
	steps_name(steps, report);
	steps_add_suites(steps, report, has_suite);
	sort_dependencies(steps);
}

void steps_deinit(struct steps *steps)
{
	file_log_deinit(&steps->files);
	vector_deinit(&steps->all);
	vector_deinit(&steps->groups);
	vector_deinit(&steps->pools);
	vector_deinit(&steps->dependencies);
	map_deinit(&steps->pipe_writers);
	free(steps->by_process);
}

void steps_add_dependency(struct steps *steps, step_id from, step_id to, enum dependency_kind kind)
{
	vector_push(&steps->dependencies,
		    (struct dependency){ from, to, from, to, steps_at(steps, from)->end_ns, NO_ID,
					 kind });
}

const char *step_wait_name(enum step_wait wait)
{
	static const char *const names[] = { NULL, "dependency", "slot", "order" };

	return names[wait];
}

const char *dependency_kind_name(enum dependency_kind kind)
{
	static const char *const names[] = { "file", "host", "look_up", "order", "order" };

	return names[kind];
}

struct step *steps_started_as(const struct steps *steps, const struct tree *tree, process_id id)
{
	process_id parent = tree->processes.items[id].parent;

	return parent == NO_ID || process_is_of_daemon(&tree->processes.items[id]) ||
			       steps->by_process[parent] == steps->by_process[id]
		       ? NULL
		       : steps_at(steps, steps->by_process[id]);
}

bool steps_lift(const struct steps *steps, step_id *a, step_id *b)
{
	const struct step *all = steps->all.items;

	while (*a != *b && all[*a].parent != all[*b].parent) {
		step_id *deeper = all[*a].depth > all[*b].depth ? a : b;

		*deeper = all[*deeper].parent;
	}
	return *a != *b;
}

struct bytes steps_short_path(const struct report *report, string_id path)
{
	const struct tree *tree = report->tree;
	struct bytes folder = strings_get(&report->strings, tree->processes.items[tree->root].cwd);

	return path_below(folder, strings_get(&report->strings, path));
}

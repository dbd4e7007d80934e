#include "agent/window/roots.h"

struct error *roots_find(const pid_t *pids, size_t count, root_list *roots)
{
	for (const pid_t *pid = pids; count && pid < pids + count; pid++) {
		struct procfs_stat stat;

		if (!procfs_read_stat(*pid, &stat) || procfs_status_number(*pid, "Tgid", 0) != *pid)
			return error_advise(
				error_create(ERROR_SYSTEM, "there is no process %d", *pid),
				"Find its pid with `pgrep NAME`.");
		vector_push(roots, (struct root){ *pid, stat.start_ticks });
	}
	return NULL;
}

static void add(struct root_trees *trees, pid_t pid, uint32_t root)
{
	if (map_get(&trees->root_by_pid, (uint64_t)pid) != NO_ID)
		return;
	map_put(&trees->root_by_pid, (uint64_t)pid, root);
	vector_push(&trees->pids, pid);
}

static void add_children(struct root_trees *trees, pid_t parent)
{
	pid_list threads = { 0 }, children = { 0 };

	procfs_list_threads(parent, &threads);
	vector_for_each(tid, &threads)
		procfs_list_children(parent, *tid, &children);
	vector_for_each(child, &children)
		add(trees, *child, map_get(&trees->root_by_pid, (uint64_t)parent));
	vector_deinit(&threads);
	vector_deinit(&children);
}

void roots_find_descendants(struct root_trees *trees, const root_list *roots)
{
	struct procfs_stat stat;

	vector_for_each(root, roots)
		if (procfs_read_stat(root->pid, &stat) && stat.start_ticks == root->start_ticks &&
		    !stat.is_exiting)
			add(trees, root->pid, (uint32_t)root->pid);
	for (size_t i = 0; i < trees->pids.count; i++)
		add_children(trees, trees->pids.items[i]);
}

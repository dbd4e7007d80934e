#include "agent/roots.h"

#include "counters/kernel_files.h"

struct error *roots_find(const pid_t *pids, size_t count, root_list *roots)
{
	for (const pid_t *pid = pids; count && pid < pids + count; pid++) {
		struct procfs_stat stat;

		if (!procfs_read_stat(*pid, &stat) ||
		    kernel_file_value("Tgid", "/proc/%d/status", *pid) != *pid)
			return error_advise(
				error_create(ERROR_SYSTEM, "there is no process %d", *pid),
				"Find its pid with `pgrep NAME`.");
		vector_push(roots, (struct root){ *pid, stat.start_ticks });
	}
	return NULL;
}

static void add(struct descent *descent, pid_t pid, uint32_t root)
{
	if (map_get(&descent->root_by_pid, (uint64_t)pid) != NO_ID)
		return;
	map_put(&descent->root_by_pid, (uint64_t)pid, root);
	vector_push(&descent->pids, pid);
}

static void add_children(struct descent *descent, pid_t parent)
{
	pid_list threads = { 0 }, children = { 0 };

	procfs_list_threads(parent, &threads);
	vector_for_each(tid, &threads)
		procfs_list_children(parent, *tid, &children);
	vector_for_each(child, &children)
		add(descent, *child, map_get(&descent->root_by_pid, (uint64_t)parent));
	vector_deinit(&threads);
	vector_deinit(&children);
}

void descent_trace(struct descent *descent, const root_list *roots)
{
	struct procfs_stat stat;

	vector_for_each(root, roots)
		if (procfs_read_stat(root->pid, &stat) && stat.start_ticks == root->start_ticks &&
		    !stat.is_exiting)
			add(descent, root->pid, (uint32_t)root->pid);
	for (size_t i = 0; i < descent->pids.count; i++)
		add_children(descent, descent->pids.items[i]);
}

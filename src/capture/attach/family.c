#include "capture/attach/family.h"

#include "base/containers/map.h"

static void add_tree(struct family *family, pid_t root, struct map *is_listed)
{
	AUTO(pid_list_deinit) pid_list queue = { 0 };

	vector_push(&queue, root);
	for (size_t i = 0; i < queue.count; i++) {
		pid_t pid = queue.items[i];
		size_t first = family->threads.count;

		if (pid == getpid() || map_get(is_listed, (uint64_t)pid) != NO_ID)
			continue;
		map_put(is_listed, (uint64_t)pid, true);
		if (!i)
			vector_push(&family->roots, pid);
		procfs_list_threads(pid, &family->threads);
		for (size_t k = first; k < family->threads.count; k++)
			procfs_list_children(pid, family->threads.items[k], &queue);
	}
}

void family_init(struct family *family, const pid_list *roots)
{
	AUTO(map_deinit) struct map is_listed = { 0 };

	*family = (struct family){ 0 };
	vector_for_each(root, roots)
		add_tree(family, *root, &is_listed);
}

void family_deinit(struct family *family)
{
	vector_deinit(&family->roots);
	vector_deinit(&family->threads);
}

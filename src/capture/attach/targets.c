#include "capture/attach/targets.h"

#include <errno.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/bytes.h"

static bool has_room(struct attach_targets *targets)
{
	targets->skipped_count += targets->all.count == targets->limit;
	return targets->all.count < targets->limit;
}

static struct error *add_process(struct attach_targets *targets, pid_t pid)
{
	AUTO(pid_list_deinit) pid_list threads = { 0 };

	if (kill(pid, 0) && errno == ESRCH)
		return attach_explain_missing(pid);
	procfs_list_threads(pid, &threads);
	if (!threads.count)
		vector_push(&threads, pid);
	vector_for_each(tid, &threads) {
		if (map_get(&targets->is_listed, (uint64_t)*tid) == NO_ID && has_room(targets))
			vector_push(&targets->all, (struct perf_target){ *tid });
		map_put(&targets->is_listed, (uint64_t)*tid, 1);
	}
	return NULL;
}

/* A cgroup's samples include those of all below it, which must not be taken twice. */
static bool has_ancestor_in(const struct cgroup_list *list, const struct cgroup *cgroup)
{
	for (const struct cgroup *other = list->items; other < list->items + list->count; other++)
		if (other != cgroup && text_starts_with(bytes_of(cgroup->name), other->name) &&
		    (cgroup->name[strlen(other->name)] == '/' || !strcmp(other->name, "/")))
			return true;
	return false;
}

static struct error *add_cgroup(struct attach_targets *targets, const struct cgroup_mounts *mounts,
				struct cgroup *cgroup)
{
	if (cgroup->hierarchy != HIERARCHY_PERF)
		return error_advise(
			error_create(ERROR_UNSUPPORTED,
				     "cgroup %s is not in a hierarchy that perf can follow",
				     cgroup->label),
			"Make it under the perf_event controller or cgroup v2, or use -p.");
	if (!has_room(targets))
		return NULL;
	int fd = cgroup_open(mounts, cgroup);

	if (fd < 0)
		return error_from_errno(errno, "cannot open cgroup %s", cgroup->label);
	vector_push(&targets->all, (struct perf_target){ fd, true });
	return NULL;
}

static struct error *unless_skipped(const struct attach_scope *scope, struct error *error)
{
	if (!error || !scope->skips_targets || (error->errnum != ENOENT && error->errnum != ESRCH))
		return error;
	error_destroy(error);
	return NULL;
}

static struct error *add_cgroups(struct attach_targets *targets, const struct attach_scope *scope)
{
	AUTO(cgroup_mounts_deinit) struct cgroup_mounts mounts;
	AUTO(cgroup_list_deinit) struct cgroup_list list = { 0 };
	struct error *error = attach_scope_find_cgroups(scope, &mounts, &list);

	for (size_t i = 0; i < list.count && !error; i++)
		if (!has_ancestor_in(&list, &list.items[i]))
			error = unless_skipped(scope, add_cgroup(targets, &mounts, &list.items[i]));
	return error;
}

size_t attach_affordable_targets(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return SIZE_MAX;
	return limit.rlim_cur / 3 / (2 * (size_t)rings_cpu_count() + 1) ?: 1;
}

struct error *attach_targets_init(struct attach_targets *targets, const struct attach_scope *scope)
{
	struct error *error = NULL;

	*targets =
		(struct attach_targets){ .limit = scope->skips_targets ? attach_affordable_targets()
								       : SIZE_MAX };
	if (scope->cgroup_count)
		return add_cgroups(targets, scope);
	if (!scope->pid_count)
		vector_push(&targets->all, (struct perf_target){ -1 });
	for (size_t i = 0; i < scope->pid_count && !error; i++)
		error = unless_skipped(scope, add_process(targets, scope->pids[i]));
	return error;
}

void attach_targets_deinit(struct attach_targets *targets)
{
	vector_for_each(target, &targets->all)
		if (target->is_cgroup)
			close(target->id);
	vector_deinit(&targets->all);
	map_deinit(&targets->is_listed);
}

bool attach_targets_have_grown(const struct attach_targets *targets,
			       const struct attach_scope *scope)
{
	AUTO(pid_list_deinit) pid_list threads = { 0 };

	for (size_t i = 0; i < scope->pid_count; i++)
		procfs_list_threads(scope->pids[i], &threads);
	vector_for_each(tid, &threads)
		if (map_get(&targets->is_listed, (uint64_t)*tid) == NO_ID)
			return true;
	return false;
}

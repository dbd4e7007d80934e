#include "capture/attach_targets.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <signal.h>
#include <sys/resource.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/map.h"
#include "capture/procfs.h"
#include "counters/cgroups.h"
#include "perf/count_events.h"

static bool has_room(struct attach_targets *targets)
{
	targets->skipped_count += targets->all.count == targets->limit;
	return targets->all.count < targets->limit;
}

struct error *attach_explain_missing(pid_t pid)
{
	struct error *error = error_create(ERROR_SYSTEM, "there is no process %d", pid);

	error->errnum = ESRCH;
	return error_advise(error, "Find its pid with `pgrep NAME`.");
}

static struct error *add_process(struct attach_targets *targets, struct map *is_added, pid_t pid)
{
	pid_list threads = { 0 };

	if (kill(pid, 0) && errno == ESRCH)
		return attach_explain_missing(pid);
	procfs_list_threads(pid, &threads);
	if (!threads.count)
		vector_push(&threads, pid);
	vector_for_each(tid, &threads) {
		if (map_get(is_added, (uint64_t)*tid) == NO_ID && has_room(targets))
			vector_push(&targets->all, (struct perf_target){ *tid });
		map_put(is_added, (uint64_t)*tid, 1);
	}
	vector_deinit(&threads);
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

static struct error *find_cgroups(const struct attach_scope *scope, struct cgroup_mounts *mounts,
				  struct cgroup_list *list)
{
	struct longpole_error cause;
	int errnum = cgroup_mounts_init(mounts, MOUNT_TABLE, &cause);

	for (size_t i = 0; i < scope->cgroup_count && !errnum; i++) {
		errnum = cgroups_find(mounts, scope->cgroups[i], list, &cause);
		if (errnum == ENOENT && scope->skips_targets)
			errnum = 0;
	}
	return errnum ? error_from_library(errnum, &cause, NULL) : NULL;
}

static struct error *add_cgroups(struct attach_targets *targets, const struct attach_scope *scope)
{
	AUTO(cgroup_mounts_deinit) struct cgroup_mounts mounts;
	AUTO(cgroup_list_deinit) struct cgroup_list list = { 0 };
	struct error *error = find_cgroups(scope, &mounts, &list);

	for (size_t i = 0; i < list.count && !error; i++)
		if (!has_ancestor_in(&list, &list.items[i]))
			error = unless_skipped(scope, add_cgroup(targets, &mounts, &list.items[i]));
	return error;
}

/* As many as take a third of our descriptors. The rest are for counters and binaries. */
static size_t affordable_targets(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return SIZE_MAX;
	return limit.rlim_cur / 3 / (2 * (size_t)sysconf(_SC_NPROCESSORS_CONF) + 1) ?: 1;
}

struct error *attach_targets_init(struct attach_targets *targets, const struct attach_scope *scope)
{
	AUTO(map_deinit) struct map is_added = { 0 };
	struct error *error = NULL;

	*targets = (struct attach_targets){ .limit = scope->skips_targets ? affordable_targets()
									  : SIZE_MAX };
	if (scope->cgroup_count)
		return add_cgroups(targets, scope);
	if (!scope->pid_count)
		vector_push(&targets->all, (struct perf_target){ -1 });
	for (size_t i = 0; i < scope->pid_count && !error; i++)
		error = unless_skipped(scope, add_process(targets, &is_added, scope->pids[i]));
	return error;
}

void attach_targets_deinit(struct attach_targets *targets)
{
	vector_for_each(target, &targets->all)
		if (target->is_cgroup)
			close(target->id);
	vector_deinit(&targets->all);
}

static void add_members(const char *folder, pid_list *pids)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO_FREE char *path = xasprintf("%s/cgroup.procs", folder);

	if (!file_read_at(AT_FDCWD, path, &text))
		return;
	for (struct bytes lines = buffer_bytes(&text); lines.size;) {
		int64_t pid = text_to_number(text_take_until(&lines, '\n'));

		/* One in a pid namespace that is hidden from us is listed as 0. */
		if (pid > 0 && pid != getpid())
			vector_push(pids, (pid_t)pid);
	}
}

static void add_members_below(char *folder, pid_list *pids)
{
	FTS *walk =
		fts_open((char *[]){ folder, NULL }, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);

	if (!walk)
		return;
	for (const FTSENT *entry; (entry = fts_read(walk));)
		if (entry->fts_info == FTS_D)
			add_members(entry->fts_path, pids);
	fts_close(walk);
}

static void put_oldest_first(pid_list *pids)
{
	int64_t oldest_ticks = INT64_MAX;
	struct procfs_stat stat;

	vector_for_each(member, pids) {
		pid_t pid = *member;

		if (!procfs_read_stat(pid, &stat) || stat.start_ticks >= oldest_ticks)
			continue;
		oldest_ticks = stat.start_ticks;
		*member = pids->items[0];
		pids->items[0] = pid;
	}
}

struct error *attach_list_processes(const struct attach_scope *scope, pid_list *pids)
{
	for (size_t i = 0; i < scope->pid_count; i++)
		vector_push(pids, procfs_process_of(scope->pids[i]));
	if (pids->count)
		return NULL;
	AUTO(cgroup_mounts_deinit) struct cgroup_mounts mounts;
	AUTO(cgroup_list_deinit) struct cgroup_list list = { 0 };
	struct error *error = find_cgroups(scope, &mounts, &list);

	for (size_t i = 0; i < list.count && !error; i++) {
		AUTO_FREE char *folder = xasprintf("%s/%s", mounts.paths[list.items[i].hierarchy],
						   list.items[i].name);

		add_members_below(folder, pids);
	}
	put_oldest_first(pids);
	if (error || pids->count)
		return error;
	return error_create(ERROR_SYSTEM, "there is no process in those cgroups");
}

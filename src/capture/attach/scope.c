#include "capture/attach/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "perf/count_events.h"

struct error *attach_explain_missing(pid_t pid)
{
	struct error *error = error_create(ERROR_SYSTEM, "there is no process %d", pid);

	error->errnum = ESRCH;
	return error_advise(error, "Find its pid with `pgrep NAME`.");
}

struct error *attach_scope_find_cgroups(const struct attach_scope *scope,
					struct cgroup_mounts *mounts, struct cgroup_list *list)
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

struct error *attach_scope_list_processes(const struct attach_scope *scope, pid_list *pids)
{
	for (size_t i = 0; i < scope->pid_count; i++)
		vector_push(pids, procfs_process_of(scope->pids[i]));
	if (pids->count)
		return NULL;
	AUTO(cgroup_mounts_deinit) struct cgroup_mounts mounts;
	AUTO(cgroup_list_deinit) struct cgroup_list list = { 0 };
	struct error *error = attach_scope_find_cgroups(scope, &mounts, &list);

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

#include "counters/targets/cgroups.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>

#include "counters/kernel_files.h"

static bool is_mount_of(const struct mntent *entry, enum hierarchy hierarchy)
{
	static const char *const controllers[HIERARCHY_COUNT] = {
		[HIERARCHY_PERF] = "perf_event",
		[HIERARCHY_CPUACCT] = "cpuacct",
		[HIERARCHY_MEMORY] = "memory",
	};

	if (hierarchy == HIERARCHY_V2)
		return !strcmp(entry->mnt_type, "cgroup2");
	return !strcmp(entry->mnt_type, "cgroup") && hasmntopt(entry, controllers[hierarchy]);
}

int cgroup_mounts_init(struct cgroup_mounts *mounts, const char *mount_table,
		       struct longpole_error *error)
{
	FILE *table = setmntent(mount_table, "re");
	char **paths = mounts->paths, text[2 * PATH_MAX];
	bool has_memory = true;

	*mounts = (struct cgroup_mounts){ 0 };
	if (!table)
		return fail_from_errno(error, errno, "cannot read %s", mount_table);
	for (struct mntent entry; getmntent_r(table, &entry, text, sizeof(text));)
		for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++)
			if (!paths[hierarchy] && is_mount_of(&entry, hierarchy))
				has_memory &= (paths[hierarchy] = strdup(entry.mnt_dir)) != NULL;
	endmntent(table);
	/* v2 has the controller without being asked, unless a v1 hierarchy has taken it. */
	if (!paths[HIERARCHY_PERF] && paths[HIERARCHY_V2] &&
	    kernel_file_value("perf_event", "/proc/cgroups") <= 0)
		has_memory &= (paths[HIERARCHY_PERF] = strdup(paths[HIERARCHY_V2])) != NULL;
	return has_memory ? 0 : fail_for_memory(error);
}

void cgroup_mounts_deinit(struct cgroup_mounts *mounts)
{
	for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++)
		free(mounts->paths[hierarchy]);
	*mounts = (struct cgroup_mounts){ 0 };
}

void cgroup_list_deinit(struct cgroup_list *list)
{
	for (size_t i = 0; i < list->count; i++)
		free(list->items[i].label);
	free(list->items);
	*list = (struct cgroup_list){ 0 };
}

struct search {
	struct cgroup_list *list;
	size_t earlier_count; /* one pattern cannot match a cgroup twice */
	enum hierarchy hierarchy;
	const char *mount;
	bool is_by_path;
};

static int add(const struct search *search, const char *path)
{
	struct bytes name = text_trim(bytes_of(path + strlen(search->mount)), "/");
	struct cgroup_list *list = search->list;
	bool has_namesake = false;
	char *label;

	name = name.size ? name : bytes_of("/");
	for (size_t i = 0; i < search->earlier_count; i++) {
		if (!text_equals(name, list->items[i].name))
			continue;
		if (list->items[i].hierarchy == search->hierarchy)
			return 0;
		has_namesake = true;
	}
	if (!array_grow(&list->items, list->count, sizeof(*list->items)) ||
	    asprintf(&label, "%s%s%.*s", has_namesake ? search->mount : "",
		     has_namesake && !text_equals(name, "/") ? "/" : "", BYTES(name)) < 0)
		return ENOMEM;
	list->items[list->count++] = (struct cgroup){ label, label + strlen(label) - name.size,
						      search->hierarchy, search->is_by_path };
	return 0;
}

static int add_matches(const struct search *search, const char *pattern)
{
	char path[PATH_MAX];
	glob_t matches;

	if (snprintf(path, sizeof(path), "%s/%s/", search->mount, pattern) >= PATH_MAX ||
	    strstr(path, "/../"))
		return ENOENT;
	if (!access(path, F_OK))
		return add(search, path);
	/* systemd puts backslashes in names. The last slash makes it match only folders. */
	int result = glob(path, GLOB_NOESCAPE, NULL, &matches);

	result = result == GLOB_NOSPACE ? ENOMEM : result ? ENOENT : 0;
	for (size_t i = 0; !result && i < matches.gl_pathc; i++)
		if (!strstr(matches.gl_pathv[i], "/../") && !strstr(matches.gl_pathv[i], "/./"))
			result = add(search, matches.gl_pathv[i]);
	globfree(&matches);
	return result;
}

/* The innermost one that the pattern is a path under, or NULL. */
static const char *mount_named_in(const struct cgroup_mounts *mounts, const char *pattern)
{
	const char *named = NULL;

	for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++) {
		const char *mount = mounts->paths[hierarchy];

		if (mount && text_starts_with(bytes_of(pattern), mount) &&
		    strchr("/", pattern[strlen(mount)]) && strlen(mount) > strlen(named ?: ""))
			named = mount;
	}
	return named;
}

int cgroups_find(const struct cgroup_mounts *mounts, const char *pattern, struct cgroup_list *list,
		 struct longpole_error *error)
{
	const char *named = mount_named_in(mounts, pattern), *first_mount = named;

	for (enum hierarchy hierarchy = 0; hierarchy < HIERARCHY_COUNT; hierarchy++) {
		struct search search = { list, list->count, hierarchy, mounts->paths[hierarchy],
					 named };
		int result = search.mount && *pattern && (!named || !strcmp(search.mount, named))
				     ? add_matches(&search, pattern + strlen(named ?: ""))
				     : ENOENT;

		if (result != ENOENT)
			return result ? fail_for_memory(error) : 0;
		first_mount = first_mount ?: search.mount;
	}
	fail(error, ENOENT, "there is no cgroup \"%s\"", pattern);
	if (!first_mount)
		return advise(
			error, ENOENT,
			"No cgroup file system is mounted: mount -t cgroup2 none /sys/fs/cgroup");
	return advise(error, ENOENT, "Name one under %s. /proc/PID/cgroup tells a process's.",
		      first_mount);
}

const char *cgroup_mount_for(const struct cgroup_mounts *mounts, const struct cgroup *cgroup,
			     enum hierarchy hierarchy)
{
	const char *mount = mounts->paths[hierarchy];

	if (mount && cgroup->was_named_by_path &&
	    strcmp(mount, mounts->paths[cgroup->hierarchy]) != 0)
		return NULL;
	return mount;
}

static const char *path_of(const struct cgroup_mounts *mounts, const struct cgroup *cgroup,
			   char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%s/%s", mounts->paths[cgroup->hierarchy], cgroup->name);
	return path;
}

int cgroup_open(const struct cgroup_mounts *mounts, struct cgroup *cgroup)
{
	char path[PATH_MAX];
	struct stat status;
	int fd = open(path_of(mounts, cgroup, path), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0 && !fstat(fd, &status))
		cgroup->inode = status.st_ino;
	return fd;
}

bool cgroup_is_gone(const struct cgroup_mounts *mounts, const struct cgroup *cgroup)
{
	char path[PATH_MAX];
	struct stat status;

	return stat(path_of(mounts, cgroup, path), &status) ? errno == ENOENT
							    : status.st_ino != cgroup->inode;
}

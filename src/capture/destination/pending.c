#include "capture/destination/pending.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libgen.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include "base/bytes.h"
#include "base/system/seccomp.h"
#include "base/units.h"
#include "capture/destination/rotation.h"
#include "capture/machine/cache.h"

/* A file is named FOLDER-START-NAME. The first two are a hash and a time, in fixed widths. */
#define FIELD "%016" PRIx64 "-"
#define FIELD_SIZE ((size_t)17)
#define LONGEST_ABANDONED_S (30L * 24 * 60 * 60)

/* /var/tmp is first: it is on a disk, and is found whatever a reader's environment is. */
static const enum cache_site sites[] = { CACHE_VAR_TMP, CACHE_HOME, CACHE_TMP, CACHE_PARENT };

/* It follows a folder that is renamed, and differs for a new one at the same path. */
static uint64_t key_of(const char *folder)
{
	struct statx status;

	if (seccomp_guard(SYS_statx,
			  statx(AT_FDCWD, folder, 0, STATX_INO | STATX_BTIME, &status)) ||
	    !(status.stx_mask & STATX_BTIME))
		return text_hash(bytes_of(folder));
	uint64_t identity[] = { status.stx_ino, (uint64_t)status.stx_btime.tv_sec,
				status.stx_btime.tv_nsec };

	return text_hash((struct bytes){ (const char *)identity, sizeof(identity) });
}

/* A run that dies as it moves its recording in can leave it in both places. */
static enum pending_state state_of(const char *path, const char *installed)
{
	struct stat ours, theirs;

	if (recording_is_locked(AT_FDCWD, path))
		return PENDING_LIVE;
	if (lstat(path, &ours) || lstat(installed, &theirs))
		return PENDING_ABANDONED;
	int order = compare64(timespec_ns(theirs.st_mtim), timespec_ns(ours.st_mtim));

	if (!order && theirs.st_size == ours.st_size)
		return PENDING_INSTALLED;
	return order > 0 ? PENDING_OUTDATED : PENDING_ABANDONED;
}

static struct pending describe(const char *folder, char *path)
{
	const char *name = strrchr(path, '/') + 1 + 2 * FIELD_SIZE;
	AUTO_FREE char *installed = xasprintf("%s/%s", folder, name);

	return (struct pending){ path, name, state_of(path, installed) };
}

static void list_cache(pending_list *list, const char *folder, const char *prefix,
		       const char *cache, bool is_ours)
{
	DIR *directory = opendir(cache);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (text_starts_with(bytes_of(entry->d_name), prefix) &&
		    strlen(entry->d_name) > 2 * FIELD_SIZE &&
		    (!is_ours || cache_is_ours_alone(cache)))
			vector_push(list,
				    describe(folder, xasprintf("%s/%s", cache, entry->d_name)));
	closedir(directory);
}

static int compare_starts(const void *a, const void *b)
{
	return strcmp(((const struct pending *)a)->name - FIELD_SIZE,
		      ((const struct pending *)b)->name - FIELD_SIZE);
}

pending_list pending_list_of(const char *folder, bool only_reads)
{
	AUTO_FREE char *prefix = xasprintf(FIELD, key_of(folder));
	pending_list list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sites); i++) {
		AUTO_FREE char *cache = cache_locate(sites[i], folder);

		if (cache)
			list_cache(&list, folder, prefix, cache, true);
	}
	AUTO_FREE char *owners = only_reads ? cache_of_owner(folder) : NULL;

	if (owners)
		list_cache(&list, folder, prefix, owners, false);
	vector_sort(&list, compare_starts);
	return list;
}

void pending_list_deinit(pending_list *list)
{
	vector_for_each(pending, list)
		free(pending->path);
	vector_deinit(list);
}

static bool is_in_memory(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) &&
	       (system.f_type == TMPFS_MAGIC || system.f_type == RAMFS_MAGIC);
}

static int create_at(const char *path, bool needs_disk)
{
	AUTO(safe_path_deinit) struct safe_path location;
	struct error *error = safe_path_init(&location, path, SAFE_PATH_ENTRY, "cannot create");
	int fd = error || (needs_disk && is_in_memory(location.folder))
			 ? -1
			 : recording_create_locked(&location);

	error_destroy(error);
	if (fd >= 0 && !recording_has_room(fd))
		close_at(&fd);
	return fd;
}

void pending_remove_replaced(const pending_list *list, const char *name)
{
	int newer = 0;

	for (size_t i = list->count; i--;)
		if (list->items[i].state != PENDING_LIVE && !strcmp(list->items[i].name, name) &&
		    newer++ >= 2)
			pending_remove(list->items[i].path);
}

/* A folder that has been deleted never takes its pending recordings in. */
static void remove_expired(const char *cache)
{
	DIR *directory = opendir(cache);
	struct stat now, status;

	if (!directory)
		return;
	/* The folder has just changed, and its time is not one that libfaketime has made up. */
	bool knows_time = !fstat(dirfd(directory), &now);

	for (const struct dirent *entry; knows_time && (entry = readdir(directory));)
		if (strspn(entry->d_name, "0123456789abcdef-") >= 2 * FIELD_SIZE &&
		    !fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) &&
		    now.st_mtime - status.st_mtime > LONGEST_ABANDONED_S &&
		    !recording_is_locked(dirfd(directory), entry->d_name))
			unlinkat(dirfd(directory), entry->d_name, 0);
	closedir(directory);
}

int pending_create(const char *folder, const char *name, char **path)
{
	/* Memory will do if no disk does. */
	for (size_t i = 0; i < 2 * ARRAY_SIZE(sites); i++) {
		AUTO_FREE char *cache = cache_make(sites[i % ARRAY_SIZE(sites)], folder);

		if (!cache)
			continue;
		*path = xasprintf("%s/" FIELD FIELD "%s", cache, key_of(folder),
				  (uint64_t)clock_ns(CLOCK_REALTIME), name);
		int fd = create_at(*path, i < ARRAY_SIZE(sites));

		if (fd >= 0) {
			remove_expired(cache);
			return fd;
		}
		pending_remove(*path);
		free(*path);
	}
	*path = NULL;
	return -1;
}

void pending_remove(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);

	unlink(path);
	cache_tidy(dirname(copy));
}

char *pending_resolve(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_FREE char *folder = realpath(dirname(copy), NULL);
	struct bytes whole = bytes_of(strrchr(path, '/') ? strrchr(path, '/') + 1 : path);
	struct bytes name = text_without_suffix(whole, OLD_SUFFIX);
	int wanted = name.size < whole.size, found = 0; /* in runs before the latest */

	if (!folder)
		return NULL;
	AUTO(pending_list_deinit) pending_list list = pending_list_of(folder, true);

	for (size_t i = list.count; i--;)
		if (list.items[i].state <= PENDING_ABANDONED &&
		    text_equals(name, list.items[i].name) && found++ == wanted)
			return xstrdup(list.items[i].path);
	return found ? xasprintf("%s/%.*s", folder, BYTES(name)) : NULL;
}

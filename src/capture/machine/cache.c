#include "capture/machine/cache.h"

#include <libgen.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "base/bytes.h"
#include "base/io/safe_path.h"

#define PARENT_PREFIX ".longpole-"

bool path_suits_preload(const char *path)
{
	struct statvfs filesystem;

	return !strpbrk(path, " :$\t\n") && !statvfs(path, &filesystem) &&
	       !(filesystem.f_flag & ST_NOEXEC);
}

/* Root loads code from here by its path, so no other user may be able to swap a part of that. */
bool cache_is_ours_alone(const char *path)
{
	AUTO(safe_path_deinit) struct safe_path location;
	struct error *error = safe_path_init(&location, path, SAFE_PATH_ENTRY, "cannot use");
	const struct stat *status = &location.status;
	bool is_ours = !error && S_ISDIR(status->st_mode) && status->st_uid == geteuid() &&
		       !(status->st_mode & (S_IWGRP | S_IWOTH)) &&
		       (geteuid() || !location.is_exposed);

	error_destroy(error);
	return is_ours;
}

/* The folder that the site's is in, or NULL. */
static char *base_of(enum cache_site site, const char *tree)
{
	const char *xdg = getenv("XDG_CACHE_HOME") ?: "", *home = getenv("HOME") ?: "";
	const char *last_slash = strrchr(tree, '/');

	if (site == CACHE_HOME)
		return xdg[0] == '/'	? xstrdup(xdg)
		       : home[0] == '/' ? xasprintf("%s/.cache", home)
					: NULL;
	if (site == CACHE_PARENT)
		return last_slash && last_slash > tree
			       ? xasprintf("%.*s", (int)(last_slash - tree), tree)
			       : NULL;
	return xstrdup(site == CACHE_TMP ? "/tmp" : "/var/tmp");
}

char *cache_locate(enum cache_site site, const char *tree)
{
	AUTO_FREE char *base = base_of(site, tree);

	if (!base)
		return NULL;
	if (site == CACHE_HOME)
		return xasprintf("%s/longpole", base);
	return xasprintf("%s/%s%u", base, site == CACHE_PARENT ? PARENT_PREFIX : "longpole-",
			 geteuid());
}

/* Everything is below the root, which is no job's own tree. */
static bool is_in_tree(const char *path, const char *tree)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_FREE char *real = realpath(path, NULL) ?: realpath(dirname(copy), NULL);
	size_t size = strlen(tree);

	return size > 1 && real && !strncmp(real, tree, size) && (!real[size] || real[size] == '/');
}

/* Under sudo, HOME may be another user's: we make nothing there. */
static bool is_home_ours(void)
{
	const char *xdg = getenv("XDG_CACHE_HOME") ?: "", *home = getenv("HOME") ?: "";

	return cache_is_ours_alone(xdg[0] == '/' ? xdg : home);
}

char *cache_make(enum cache_site site, const char *tree)
{
	AUTO_FREE char *base = base_of(site, tree);

	if (!base || is_in_tree(base, tree) || (site == CACHE_HOME && !is_home_ours()))
		return NULL;
	if (site == CACHE_HOME)
		mkdir(base, 0700);
	if (site == CACHE_HOME && !cache_is_ours_alone(base))
		return NULL;
	char *path = cache_locate(site, tree);

	mkdir(path, 0755);
	if (cache_is_ours_alone(path))
		return path;
	free(path);
	return NULL;
}

char *cache_of_owner(const char *tree)
{
	struct stat owned, cache;

	if (geteuid() || stat(tree, &owned) || !owned.st_uid)
		return NULL;
	char *path = xasprintf("/var/tmp/longpole-%u", owned.st_uid);

	if (!lstat(path, &cache) && S_ISDIR(cache.st_mode) && cache.st_uid == owned.st_uid)
		return path;
	free(path);
	return NULL;
}

void cache_tidy(const char *path)
{
	if (text_starts_with(text_basename(bytes_of(path)), PARENT_PREFIX))
		rmdir(path);
}

static char *find_without_making(enum cache_site site, const char *name)
{
	AUTO_FREE char *folder =
		site == CACHE_HOME && !is_home_ours() ? NULL : cache_locate(site, "");

	return folder && (access(folder, F_OK) || cache_is_ours_alone(folder))
		       ? xasprintf("%s/%s", folder, name)
		       : NULL;
}

static char *make_room_for(enum cache_site site, const char *name, bool is_for_preload)
{
	/*
	 * The probe's copy is made before the job starts, so it must stay out of the job's tree,
	 * unless the user has named the cache.
	 */
	AUTO_FREE char *tree =
		is_for_preload && !getenv("XDG_CACHE_HOME") ? realpath(".", NULL) : NULL;
	AUTO_FREE char *folder = cache_make(site, tree ?: "");

	return folder && (!is_for_preload || path_suits_preload(folder))
		       ? xasprintf("%s/%s", folder, name)
		       : NULL;
}

char *cache_path(const char *name, enum cache_use use, const struct user *job_user)
{
	char *path = NULL;

	for (enum cache_site site = job_user ? CACHE_TMP : CACHE_HOME; site < CACHE_PARENT && !path;
	     site++)
		path = use == CACHE_READ ? find_without_making(site, name)
					 : make_room_for(site, name, use == CACHE_PRELOAD);
	return path;
}

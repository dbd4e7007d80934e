#include "capture/cache.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/place.h"

#define PARENT_PREFIX ".longpole-"

bool path_suits_preload(const char *path)
{
	struct statvfs filesystem;

	return !strpbrk(path, " :$\t\n") && !statvfs(path, &filesystem) &&
	       !(filesystem.f_flag & ST_NOEXEC);
}

/* Root loads code from here by its path, so no other user may be able to swap a part of that. */
static bool is_ours_alone(const char *path)
{
	AUTO(place_deinit) struct place place;
	struct error *error = place_init(&place, path, PLACE_ENTRY, "cannot use");
	const struct stat *status = &place.status;
	bool is_ours = !error && S_ISDIR(status->st_mode) && status->st_uid == geteuid() &&
		       !(status->st_mode & (S_IWGRP | S_IWOTH)) && (geteuid() || !place.is_exposed);

	error_destroy(error);
	return is_ours;
}

/* Under sudo, HOME may be another user's: we make nothing there. */
static char *home_cache(void)
{
	const char *xdg = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");

	if (xdg && xdg[0] == '/')
		return xstrdup(xdg);
	return home && home[0] == '/' && is_ours_alone(home) ? xasprintf("%s/.cache", home) : NULL;
}

/* The folder that the site's is in. */
static char *base_of(enum cache_site site, const char *tree)
{
	const char *last_slash = strrchr(tree, '/');

	if (site == CACHE_HOME)
		return home_cache();
	if (site == CACHE_PARENT)
		return last_slash && last_slash > tree
			       ? xasprintf("%.*s", (int)(last_slash - tree), tree)
			       : NULL;
	return xstrdup(site == CACHE_TMP ? "/tmp" : "/var/tmp");
}

static char *path_of(enum cache_site site, const char *base)
{
	if (site == CACHE_HOME)
		return xasprintf("%s/longpole", base);
	return xasprintf("%s/%s%u", base, site == CACHE_PARENT ? PARENT_PREFIX : "longpole-",
			 geteuid());
}

char *cache_find(enum cache_site site, const char *tree)
{
	AUTO_FREE char *base = base_of(site, tree);
	char *path = base ? path_of(site, base) : NULL;

	if (path && !access(path, F_OK) && is_ours_alone(path))
		return path;
	free(path);
	return NULL;
}

/* Everything is below the root, which is no job's own tree. */
static bool is_in_tree(const char *path, const char *tree)
{
	AUTO_FREE char *copy = xstrdup(path);
	AUTO_FREE char *real = realpath(path, NULL) ?: realpath(dirname(copy), NULL);
	size_t size = strlen(tree);

	return size > 1 && real && !strncmp(real, tree, size) && (!real[size] || real[size] == '/');
}

char *cache_make(enum cache_site site, const char *tree)
{
	AUTO_FREE char *base = base_of(site, tree);

	if (!base || is_in_tree(base, tree))
		return NULL;
	if (site == CACHE_HOME && !getenv("XDG_CACHE_HOME"))
		mkdir(base, 0700);
	if (site == CACHE_HOME && !is_ours_alone(base))
		return NULL;
	AUTO_FREE char *path = path_of(site, base);

	mkdir(path, 0755);
	return cache_find(site, tree);
}

void cache_tidy(const char *path)
{
	if (text_starts_with(bytes_of(strrchr(path, '/') + 1), PARENT_PREFIX))
		rmdir(path);
}

char *cache_path(const char *name, bool is_for_preload, const struct user *job_user)
{
	AUTO_FREE char *tree = realpath(".", NULL);

	for (enum cache_site site = job_user ? CACHE_TMP : CACHE_HOME; site < CACHE_PARENT;
	     site++) {
		AUTO_FREE char *folder = cache_make(site, tree ?: "");

		if (folder && (!is_for_preload || path_suits_preload(folder)))
			return xasprintf("%s/%s", folder, name);
	}
	return NULL;
}

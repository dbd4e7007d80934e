#include "capture/cache.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/place.h"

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
static char *make_home_cache(void)
{
	const char *xdg = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME");
	AUTO_FREE char *base = NULL;

	if (xdg && xdg[0] == '/') {
		base = xstrdup(xdg);
	} else if (home && home[0] == '/' && is_ours_alone(home)) {
		base = xasprintf("%s/.cache", home);
		mkdir(base, 0700);
	}
	return base && is_ours_alone(base) ? xasprintf("%s/longpole", base) : NULL;
}

char *cache_path(const char *name, bool is_for_preload, const struct user *job_user)
{
	char *directories[] = {
		job_user ? NULL : make_home_cache(),
		xasprintf("/tmp/longpole-%u", geteuid()),
		xasprintf("/var/tmp/longpole-%u", geteuid()),
	};
	char *path = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(directories); i++) {
		AUTO_FREE char *directory = directories[i];

		if (path || !directory)
			continue;
		mkdir(directory, 0755);
		if (is_ours_alone(directory) && (!is_for_preload || path_suits_preload(directory)))
			path = xasprintf("%s/%s", directory, name);
	}
	return path;
}

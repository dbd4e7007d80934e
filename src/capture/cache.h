/* Folders of the user's own, for what must outlast a run. None is made in the job's tree. */
#pragma once

#include <stdbool.h>

struct user;

enum cache_site {
	CACHE_HOME,    /* ~/.cache/longpole */
	CACHE_TMP,     /* /tmp/longpole-UID */
	CACHE_VAR_TMP, /* /var/tmp/longpole-UID */
	CACHE_PARENT,  /* ../.longpole-UID, for a container with no other disk to write to */
};

/*
 * The path of a site's folder, or NULL unless it is there and only this user can write to it.
 * `tree` is the real path of the job's folder.
 */
char *cache_find(enum cache_site site, const char *tree);
/* The same, but makes it if need be. */
char *cache_make(enum cache_site site, const char *tree);
/* Removes such a folder if it is empty, and is in a place where it would be litter. */
void cache_tidy(const char *path);

/*
 * The path of `name` in the first of the first three sites that can be made, or NULL.
 * With `is_for_preload`, the path is also one that LD_PRELOAD can hold and the loader can map.
 * With a `job_user`, the home directory is theirs and is left alone, even if root owns it.
 */
char *cache_path(const char *name, bool is_for_preload, const struct user *job_user);

/* LD_PRELOAD is split at spaces and colons, and the loader expands what follows a dollar sign. */
bool path_suits_preload(const char *path);

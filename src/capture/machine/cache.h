/* Folders of the user's own, for what must outlast a run. No job sees one appear in its tree. */
#pragma once

#include <stdbool.h>

struct user;

enum cache_site {
	CACHE_HOME,    /* ~/.cache/longpole */
	CACHE_TMP,     /* /tmp/longpole-UID */
	CACHE_VAR_TMP, /* /var/tmp/longpole-UID */
	CACHE_PARENT,  /* ../.longpole-UID, for a container with no other disk to write to */
};

/* Where a site's folder would be, or NULL. `tree` is the real path of the job's folder. */
char *cache_locate(enum cache_site site, const char *tree);
/* Whether it is there, and only this user can write to it. If not, trust nothing in it. */
bool cache_is_ours_alone(const char *path);
/* Its path if it is ours alone, after making it if need be; else NULL. */
char *cache_make(enum cache_site site, const char *tree);
/* For root, to read from: the site in /var/tmp of the user who owns `tree`, or NULL. */
char *cache_of_owner(const char *tree);
/* Removes such a folder if it is empty, and is in a place where it would be litter. */
void cache_tidy(const char *path);

enum cache_use {
	CACHE_READ, /* nothing is made */
	CACHE_WRITE,
	CACHE_PRELOAD, /* at a path that LD_PRELOAD can hold and the loader can map */
};

/*
 * The path of `name` in the first of the first three sites that will do, or NULL. With a
 * `job_user`, the home directory is theirs and is left alone, even if root owns it.
 */
char *cache_path(const char *name, enum cache_use use, const struct user *job_user);

/* LD_PRELOAD is split at spaces and colons, and the loader expands what follows a dollar sign. */
bool path_suits_preload(const char *path);

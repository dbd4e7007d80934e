/*
 * A pending recording belongs to a folder, but lies in one of the user's cache folders, where the
 * job cannot package it, trip on it or clean it away. It is moved in when its run ends. If the run
 * is killed it stays, and readers are led to it until a later run moves it in.
 */
#pragma once

#include "base/containers/vector.h"

enum pending_state {
	PENDING_LIVE,
	PENDING_ABANDONED,
	PENDING_OUTDATED,  /* and a newer file has its name in the folder */
	PENDING_INSTALLED, /* and a copy of it has */
};

struct pending {
	char *path;
	const char *name; /* that it is to have in its folder */
	enum pending_state state;
};

typedef VECTOR(struct pending) pending_list;

/*
 * Oldest first. Each `folder` here is a real path. With `only_reads`, root also gets those of the
 * folder's owner.
 */
pending_list pending_list_of(const char *folder, bool only_reads);
void pending_list_deinit(pending_list *list);

/* Returns a locked file and its path, or -1 if there is no place for one. */
int pending_create(const char *folder, const char *name, char **path);
void pending_remove(const char *path);
/* As in the folder itself, two runs are kept under a name. Killed ones must not fill the disk. */
void pending_remove_replaced(const pending_list *list, const char *name);

/* The file to read for `path`, if pending recordings mean that it is another; else NULL. */
char *pending_resolve(const char *path);

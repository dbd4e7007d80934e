/*
 * How a recording takes its name in a folder. What had the name becomes NAME.old, unless another
 * run is writing it. Links are renamed or replaced, and never followed.
 */
#pragma once

#include "base/io/safe_path.h"

#define OLD_SUFFIX ".old"

/* A run holds a lock on its recording for as long as it lives. The first is as open(). */
int recording_create_locked(const struct safe_path *location);
bool recording_is_locked(int folder, const char *name);

/* Keeps runs from rotating each other's files until it is closed. It does not wait long. */
int rotation_lock(int folder);

/* "longpole.data" becomes "longpole-2.data". */
char *rotation_numbered(const char *path, int number);

/* Whether a recording could begin in this empty file; errno says why not. */
bool recording_has_room(int fd);

struct rotation {
	bool has_renamed;
	int displaced_fd; /* what was NAME.old, or -1 */
};

/* Frees the location's name. These leave the cause of a failure in errno. */
MUST_USE bool rotation_begin(struct rotation *rotation, const struct safe_path *location);
/* Removes what now has the name, and puts the earlier files back. */
void rotation_undo(struct rotation *rotation, const struct safe_path *location);

/* Gives the name to a finished file from anywhere. Nothing is rotated unless that works. */
MUST_USE bool rotation_install(int fd, const struct safe_path *location);

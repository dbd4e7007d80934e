/*
 * Where a file is to be written: an open folder and a name in it, which no later change to the path
 * can redirect. The path is walked a step at a time, so that each link on it can be judged.
 *
 * Root follows a link to a folder only if nobody else could have put it there, and a link to a file
 * only in /dev and /proc. Others follow all but another user's link in a folder such as /tmp.
 */
#pragma once

#include <sys/stat.h>

#include "base/error.h"

enum safe_path_kind {
	SAFE_PATH_FILE,
	SAFE_PATH_ENTRY, /* a link at the end is not followed, unless it is in /dev or /proc */
	SAFE_PATH_FOLDER,
	SAFE_PATH_NEW_FOLDER, /* it is made, with its parents, if need be */
};

struct safe_path {
	int folder;	    /* opened with O_PATH */
	char *name;	    /* "." for the kinds that are folders */
	struct stat status; /* of what is there; zeroed if nothing is */
	bool is_descriptor; /* such as /dev/stdout or /dev/fd/3, whatever file is behind it */
	bool is_exposed;    /* someone other than root could swap a folder on the way */
};

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

/* An error starts with `action`, such as "cannot write". Call safe_path_deinit() either way. */
MUST_USE struct error *safe_path_init(struct safe_path *resolved, const char *path,
				      enum safe_path_kind kind, const char *action);
void safe_path_deinit(struct safe_path *resolved);

/* Whether what is there is to be written as it is, rather than replaced. */
bool safe_path_is_stream(const struct safe_path *resolved);
/*
 * Opens what is there to append to it, or gives -1 and errno. Root is refused a FIFO, a file or a
 * hard link that another user may have planted.
 */
int safe_path_open(const struct safe_path *resolved, int flags);
/* A private file with no name, on the file system of the folder; or -1 and errno. */
int safe_path_open_nameless(const struct safe_path *resolved);
/* Gives an open file a new name in the folder. These leave the cause of a failure in errno. */
MUST_USE bool safe_path_link(const struct safe_path *resolved, const char *name, int fd);
/* Also for a file that is deleted or on another file system, and for a machine with no /proc. */
MUST_USE bool safe_path_link_or_copy(const struct safe_path *resolved, const char *name, int fd);
/* A hidden name for a file that is about to be renamed. */
char *safe_path_temporary_name(void);

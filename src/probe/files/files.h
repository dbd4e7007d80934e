/*
 * Reports the uses of files that can make one step depend on another. Every change is sent. A read
 * or a look-up is sent only if the file's ctime says that the job may have changed it, or if it is
 * the newest input so far. The recorder sorts out the rest; see capture/files/files.h.
 *
 * The wrappers call these only while they are timing, and only for calls that succeeded.
 */
#pragma once

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "model/file_use.h"
#include "probe/calls/calls.h"

struct file_status {
	struct wire_file file;
	int64_t changed_ns;
	mode_t type;	 /* S_IFREG and so on; 0 if there is no such file */
	bool is_virtual; /* as in /proc and /sys, where times mean nothing */
};

/* A path as the *at() calls take it. With no `path`, it is that of the descriptor `folder`. */
struct place {
	int folder;
	const char *path;
};
#define NOWHERE ((struct place){ -1 })

/* status.c: these give false, and no type, if there is no such file. */
bool status_at(struct place place, int flags, struct file_status *status);
void status_from_stat(const struct stat *stat, struct file_status *status);
void status_from_statx(const struct statx *statx, struct file_status *status);
void status_add_generation(int fd, struct file_status *status);

/* report.c */
/* False once the process has given up, and said so. */
bool files_are_followed(void);
bool may_have_changed(const struct file_status *status);
/* `time_ns` is 0 for now. */
void report_use(enum file_use use, const struct file_status *status, struct place place,
		int64_t time_ns);
/* Whether this use of the file, as it is now, has yet to be reported. It is then taken to be. */
bool is_first_use(enum file_use use, const struct file_status *status);
/* Whether it is newer than all that the process has asked this about. */
bool is_newest_input(const struct file_status *status);
/* For USE_SOCKET, USE_LOCK and USE_UNSEEN, with a set of enum wire_file_flag. */
void files_report(enum file_use use, int flags);

/* opens.c */
/* The mtime of what an open is about to write over, or -1. */
int64_t files_before_open(struct place place, int flags);
/* Gives the size of a regular file, or -1. */
int64_t files_note_open(struct place place, int flags, int fd, int64_t old_ns);
/* Of a program or a library. */
void files_note_loaded(const char *path);
/* Of one that is not regular. `path` may be NULL. */
void files_note_special(const char *path, const struct file_status *status);
void files_note_write(int fd);
/* If not, the next need not be called. */
bool files_may_be_watched(void);
void files_before_close(int fd, bool will_write);
void opens_settle(void);
void opens_forget(void);

/* snapshots.c */
void snapshots_note_look_up(const char *path, bool exists);

/* names.c */
void report_folder_around(struct place place);
void files_note_look_up(const struct file_status *status);
void files_note_access(struct place place);
void files_note_listing(struct place place);
void files_note_glob(const char *pattern);
/* `old` is from before the call. */
void files_note_removal(struct place place, const struct file_status *old, int64_t began_ns);
void files_note_rename(struct place from, struct place to, const struct file_status old[2],
		       unsigned int flags, int64_t began_ns);
void files_note_link(struct place place, int64_t began_ns);
/* Of a folder or a symbolic link. */
void files_note_creation(struct place place);
void files_note_change(struct place place);

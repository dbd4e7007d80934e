/*
 * An index of what a set of processes has open. It is filled as far as the budget allows, and goes
 * out of date at once, so each entry is only a place to look.
 */
#pragma once

#include "capture/sources/descendants.h"
#include "capture/sources/fds/inspector.h"

struct open_file {
	uint64_t key;
	pid_t pid;
	int fd;
};

/* Zeroed at first. */
struct open_files {
	VECTOR(struct open_file) all;
	pid_list unread;
	int64_t listed_ns;
	bool has_hidden; /* some process's descriptors may not be read */
};

void open_files_deinit(struct open_files *files);

/* Of the text of a descriptor's link. A file may be reached through several folders. */
uint64_t open_file_key(struct bytes link);

/* These start afresh: with the job's processes, or with all of the host's. */
void open_files_list_job(struct open_files *files, const struct descendants *descendants);
void open_files_list_host(struct open_files *files);
/* Reads the newest process that is left. False if there is none, or no budget. */
bool open_files_read_next(struct open_files *files, const struct fd_inspector *inspector);

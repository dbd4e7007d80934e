/*
 * Finds the tests of a job by watching: the processes that a runner starts, and the files of
 * results that the job writes. docs/reference/test-runners.md says what each runner shows.
 *
 * Each function does nothing if the tracker has no watch.
 */
#pragma once

#include "base/core.h"

struct file_observation;
struct tracked;
struct tracker;
struct user;
struct wire_message;

/* Files are read with the rights of `user`, which may be NULL. */
struct test_watch *test_watch_create(const struct user *user);
void test_watch_destroy(struct test_watch *watch);

/* Call each just after the fact. `name` is the kernel's, and may be empty. */
void test_watch_note_exec(struct tracker *tracker, struct tracked *process, struct bytes name);
void test_watch_note_argv(struct tracker *tracker, struct tracked *process, struct bytes argv);
/* Of a file that the job has written. Its path is tidy. */
void test_watch_note_change(struct tracker *tracker, const struct tracked *process,
			    const struct file_observation *seen);
void test_watch_note_snapshots(struct tracker *tracker, struct tracked *process, struct bytes path,
			       const struct wire_message *message);
/* Call this one before it is written that the process was reaped or is gone. */
void test_watch_note_end(struct tracker *tracker, const struct tracked *process, int64_t status);

/* Reads files whose writers have ended, for a short time; or with `is_last`, all the rest. */
void test_watch_read_files(struct tracker *tracker, bool is_last);

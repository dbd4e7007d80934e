/* Writes events as a recording in which every flushed chunk survives a crash. */
#pragma once

#include "base/error.h"
#include "model/source.h"

struct writer;

/*
 * Writes to `fd`, and the same bytes to `copy_fd` unless that is negative. Both stay the caller's.
 * `name` is for messages.
 */
struct writer *writer_create(int fd, int copy_fd, const char *name);

/* Tells whether to keep an event, and may change it. */
typedef bool event_filter(void *context, struct event *event);

/*
 * One that does not compress: its zstd frames hold raw blocks, and have no checksum. It writes
 * nothing until its first chunk, so it may be created while a SIGXFSZ would still go to the job.
 */
struct writer *writer_create_raw(int fd, const char *name, event_filter *filter, void *context);
void writer_destroy(struct writer *writer);

/* What has been written, plus the records that are waiting for their chunk. */
int64_t writer_size(const struct writer *writer);

/* Events come in time order; one that is early takes the time of the one before. */
void writer_add(struct writer *writer, const struct event *event);
void writer_add_batch(struct writer *writer, struct batch batch);

/*
 * Writes out what has been added. The first failure, here or while adding, is returned once; from
 * then on nothing more goes to `fd`, so the file ends in whole chunks and at most part of one.
 */
MUST_USE struct error *writer_flush(struct writer *writer);

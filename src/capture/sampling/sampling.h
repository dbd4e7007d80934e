/*
 * Takes samples while recording. Each goes through three steps:
 *
 * 1. At once, whatever will not wait is read: the files that were mapped, and a runtime's stack.
 * 2. The caller puts the resulting items in order with all else, and gives them their tracks.
 * 3. Another thread unwinds and names them. Its events are written late, each with its age.
 *
 * Where perf is refused, there are only runtimes' stacks, taken on a timer, and those of waits.
 */
#pragma once

#include "capture/sampling/unwind_thread.h"
#include "capture/sources/descendants.h"
#include "perf/session.h"
#include "privacy/mask.h"
#include "probe/wire.h"
#include "store/writer.h"

#define DEFAULT_SAMPLE_RATE 199
#define HIGHEST_SAMPLE_RATE 10000
/* What the caller's epoll descriptor gives when only sampling_drain() has work. */
#define SAMPLING_WAKE_TAG 1

/* It must pass each item to sampling_submit() in the end. */
typedef void unwind_item_handler(void *context, const struct unwind_item *item);

struct user;

struct sampling_options {
	int64_t rate;
	struct perf_session *session; /* may be NULL */
	bool is_attached;	      /* some processes were running before we came */
	bool omits_native;	      /* so no binary is ever read. There must be no session. */
	bool starts_slowly; /* polls are sparse at first, for a job that is likely to be brief */
	const struct descendants *descendants; /* for sampling_note_message() */
	const struct user *user;	       /* of the job, if that is not us */
	int epoll_fd;
	unwind_item_handler *handle_item;
	perf_handler *handle_task_record; /* may be NULL */
	void *context;
};

struct sampling;

struct sampling *sampling_create(const struct sampling_options *options);
void sampling_destroy(struct sampling *sampling);

/* These two come before the first drain. The table is taken over. */
void sampling_set_kernel_symbols(struct sampling *sampling, struct symbol_table table);
/* Samples from outside this stretch of the monotonic clock are ignored. */
void sampling_keep_between(struct sampling *sampling, int64_t from_ns, int64_t until_ns);

/* Step 1. This drains all of the session's rings. */
void sampling_drain(struct sampling *sampling);
/* When to drain again if the epoll descriptor stays silent; or INT64_MAX. `sampling` may be NULL.
 */
int64_t sampling_next_drain(const struct sampling *sampling);
/* With no perf, these two are how runtimes are found. `text` follows the message. */
void sampling_note_message(struct sampling *sampling, const struct wire_message *message,
			   struct bytes text);
void sampling_note_program(struct sampling *sampling, pid_t pid);
/* Whether it is polling processes, and so has to learn of their children promptly. */
bool sampling_is_polling(const struct sampling *sampling);

/* Step 2. */
void sampling_submit(struct sampling *sampling, const struct unwind_item *item);

/* Step 3. `now_ns` and `origin_ns` are on the monotonic clock. */
void sampling_write(struct sampling *sampling, struct masker *masker, struct writer *writer,
		    int64_t now_ns, int64_t origin_ns, bool is_last);

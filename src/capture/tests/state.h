/* What the files of this folder share. */
#pragma once

#include "capture/tests/formats/results.h"
#include "capture/tests/runners.h"
#include "capture/tests/watch.h"
#include "capture/tracker/tracker.h"

struct running_runner {
	const struct test_runner *runner;
	bool is_testing;
};

/* A test that has a span: a child of a runner, or a file that a worker of jest runs. */
struct test_run {
	span_number span;
	track_id runner;
	uint64_t command; /* as in struct test_result; for a file, the hash of its path */
	int64_t start_ns;
	int64_t end_ns; /* INT64_MAX until then */
	bool exit_is_status;
};

struct result_file {
	const struct result_format *format;
	char *path;
	struct file_id id;
	track_id writer;
	int64_t opened_ns;
	int64_t closed_ns;     /* when the writer ended; UNKNOWN until then */
	int64_t writer_status; /* likewise */
};

/* Times are the tracker's. */
struct test_watch {
	const struct user *user;
	KEYED_VECTOR(struct running_runner) runners; /* by track */
	VECTOR(struct test_run) runs;
	struct map open_processes; /* from a track to an index into `runs` */
	struct map last_files;	   /* likewise */

	KEYED_VECTOR(struct result_file) unread; /* by the hash of its id */
	struct map writers;			 /* the tracks of those that may have some */
	bool has_closed_files;
	struct map contents; /* the hashes of all that were read, since a copy adds nothing */

	struct buffer text;
};

/* store.c: makes events. */

/* Adds KEY=VALUE to the watch's `text`, unless the value is empty. */
void test_text_add(struct tracker *tracker, const char *key, const char *value);
void test_text_add_masked(struct tracker *tracker, const char *key, struct bytes value);
void test_text_add_meson_name(struct tracker *tracker, struct bytes name);
/* Emits an event with that text, which is then empty. */
void test_text_emit(struct tracker *tracker, struct event event);
/* An event of a span whose process may have ended. */
struct event test_span_event(const struct tracker *tracker, enum event_kind kind, span_number span);
/* Fails, and stores nothing, if the tests cannot be of this job. */
MUST_USE struct error *test_results_store(struct tracker *tracker, const struct result_file *file,
					  int64_t written_ns, const struct test_results *results);
/* The tracker's time for one since 1970. */
int64_t test_time_of(int64_t unix_ns);

/* match.c: gives the names and statuses in a runner's log to the spans of its children. */
void test_runs_match(struct tracker *tracker, const struct result_file *log,
		     struct test_results *results);

/* result_files.c */

/* True if the file is a runner's log. */
bool result_files_note_change(struct tracker *tracker, const struct tracked *process,
			      const struct file_observation *seen);
void result_files_note_end(struct tracker *tracker, const struct tracked *process, int64_t status);
void result_files_read(struct tracker *tracker, bool is_last);

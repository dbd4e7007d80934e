/*
 * Keeps a list of the files that the job writes and that may hold results, and reads each once its
 * writer has ended. No file is held open meanwhile, which would keep the job from removing it.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "base/io/file.h"
#include "base/patterns.h"
#include "capture/launch/user.h"
#include "capture/tests/state.h"
#include "model/gap.h"

#define MOST_UNREAD 65536
#define START_SIZE (16 * KIB)
#define LARGEST_FILE (64 * MIB)
/* While the job runs, the recorder must not be long away from its sources. */
#define LARGEST_EARLY_FILE (4 * MIB)
#define TIME_FOR_A_TICK (10 * MILLISECOND)
#define TIME_AT_THE_END (3 * SECOND)
/* The clock of a file server may differ from ours. */
#define LONGEST_SKEW SECOND

struct result_format {
	const char *paths;    /* patterns */
	results_reader *read; /* NULL for files that only repeat others */
	bool is_log;	      /* of a runner, about its children */
	bool is_optional;     /* it may hold no results, so it is no loss that it cannot be read */
	/* If set, the file only shows that a session is over, and this one beside it is read. */
	const char *failures;
};

/* The first row that fits is used. */
static const struct result_format formats[] = {
	{ "*/Testing/Temporary/LastTestsDisabled*.log", ctest_skips_read },
	{ "*/Testing/Temporary/LastTest.* */Testing/Temporary/LastTest_* "
	  "*/Testing/Temporary/LastDynamicAnalysis*",
	  ctest_log_read, .is_log = true },
	{ "*/meson-logs/*.json", meson_log_read, .is_log = true },
	{ "*/meson-logs/*.junit.xml" },
	{ "*/perf-cache-*", jest_cache_read },
	/* pytest does not write its failures again if they are the same as last time. */
	{ "*/v/cache/nodeids", pytest_failures_read, .is_optional = true,
	  .failures = "lastfailed" },
	{ "*/TEST-*.xml */junit.xml", junit_read },
	{ "*.xml *.XML *.junit", junit_read, .is_optional = true },
};

static const struct result_format *format_of(struct bytes path)
{
	/* Nearly every file that a job writes is passed over here, without a pattern's cost. */
	static const char *const hints[] = { ".xml",	     ".XML",	     ".junit",	"/Last",
					     "/meson-logs/", "/perf-cache-", "/nodeids" };
	bool has_hint = false;

	for (size_t i = 0; i < ARRAY_SIZE(hints); i++)
		has_hint |= text_contains(path, hints[i]);
	for (size_t i = 0; has_hint && i < ARRAY_SIZE(formats); i++)
		if (patterns_match(formats[i].paths, path))
			return formats[i].read ? &formats[i] : NULL;
	return NULL;
}

/* Takes the file off the list. It takes over `error`, which may be NULL. */
static void finish(struct tracker *tracker, struct result_file *file, struct error *error)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	uint64_t key = file_id_hash(file->id);

	if (error) {
		AUTO_FREE char *message =
			xasprintf("the results of tests in `%.*s`: %s",
				  BYTES(text_basename(bytes_of(file->path))), error->message);
		struct event gap = gap_event(tracker->now_ns - tracker->origin_ns,
					     GAP_TEST_RESULTS_UNREAD, 1, message, &text);

		tracker_emit_masked(tracker, &gap);
	}
	error_destroy(error);
	free(file->path);
	keyed_vector_remove(&tracker->tests->unread, key);
}

/* NULL if the file may well have held no results. */
static struct error *unread_because(const struct result_file *file, const char *cause)
{
	return file->format->is_optional ? NULL : error_create(ERROR_SYSTEM, "%s", cause);
}

bool result_files_note_change(struct tracker *tracker, const struct tracked *process,
			      const struct file_observation *seen)
{
	struct test_watch *watch = tracker->tests;
	struct result_file *file = keyed_vector_find(&watch->unread, file_id_hash(seen->id));

	if (file && !tracker_may_name_for(tracker, process)) {
		finish(tracker, file, NULL);
		return false;
	}
	if (seen->use == USE_REMOVE) {
		if (file && seen->link_count <= 1)
			finish(tracker, file, unread_because(file, "the job removed it too soon"));
		return false;
	}
	const struct result_format *format = file ? file->format : format_of(seen->path);

	if (!format || !tracker_may_name_for(tracker, process) ||
	    (!file && watch->unread.count == MOST_UNREAD))
		return false;
	if (!file) {
		keyed_vector_add(&watch->unread, file_id_hash(seen->id),
				 ((struct result_file){ format, .id = seen->id }));
		file = keyed_vector_find(&watch->unread, file_id_hash(seen->id));
	}
	if (seen->path.size) {
		free(file->path);
		file->path = xasprintf("%.*s", BYTES(seen->path));
	}
	/* The children of a writer may have the file as their output, and add nothing. */
	if (!file->writer || seen->use == USE_REPLACE ||
	    (seen->use == USE_MODIFY && !seen->size_bytes)) {
		file->writer = process->track;
		file->opened_ns = tracker->now_ns;
		file->closed_ns = file->writer_status = UNKNOWN;
		map_put(&watch->writers, process->track, 0);
	}
	return format->is_log;
}

void result_files_note_end(struct tracker *tracker, const struct tracked *process, int64_t status)
{
	struct test_watch *watch = tracker->tests;

	if (map_get(&watch->writers, process->track) == NO_ID)
		return;
	map_remove(&watch->writers, process->track);
	watch->has_closed_files = true;
	vector_for_each(file, &watch->unread)
		if (file->writer == process->track) {
			file->closed_ns = tracker->now_ns;
			file->writer_status = status;
		}
}

/* Reads on until `text` has `size` bytes, or the file ends. */
static bool read_up_to(int fd, int64_t size, struct buffer *text)
{
	for (ssize_t got = 1; got && (int64_t)text->size < size; text->size += (size_t)got) {
		size_t wanted = (size_t)size - text->size;

		got = read(fd, buffer_reserve(text, wanted), wanted);
		if (got < 0)
			return false;
	}
	return true;
}

static struct error *take_in(struct tracker *tracker, const struct result_file *file,
			     struct bytes text, int64_t written_ns)
{
	AUTO(test_results_deinit) struct test_results results = { 0 };
	struct map *contents = &tracker->tests->contents;

	if (file->format->read == junit_read) {
		uint64_t hash = text_hash(text);

		if (map_get(contents, hash) != NO_ID)
			return NULL;
		map_put(contents, hash, 0);
	}
	struct error *damage = file->format->read(text, &results), *refusal = NULL;

	if (file->format->is_log)
		test_runs_match(tracker, file, &results);
	else
		refusal = test_results_store(tracker, file, written_ns, &results);
	if (refusal)
		error_destroy(damage);
	return refusal ?: damage;
}

static struct error *read_file(struct tracker *tracker, const struct result_file *file, int fd,
			       const struct stat *status)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	int64_t size = min64(status->st_size, LARGEST_FILE);
	int64_t written_ns = test_time_of(clamp64(status->st_mtim.tv_sec, 0, UINT32_MAX) * SECOND +
					  status->st_mtim.tv_nsec);

	/* It was only opened, or was unpacked with its old time. */
	if (written_ns < tracker->origin_ns - LONGEST_SKEW && !file->format->failures)
		return NULL;
	/* Another run's log would give these tests the wrong names or statuses. */
	if ((file->format->is_log || file->format->failures) && is_known(file->closed_ns) &&
	    written_ns > file->closed_ns + LONGEST_TICK)
		return unread_because(file, "the job wrote over it too soon");
	if (!read_up_to(fd, min64(size, START_SIZE), &text))
		return unread_because(file, strerror(errno));
	if (file->format->read == junit_read && file->format->is_optional &&
	    !junit_may_start(buffer_bytes(&text)))
		return NULL;
	if (!read_up_to(fd, size, &text))
		return error_create(ERROR_SYSTEM, "%s", strerror(errno));
	written_ns =
		clamp64(written_ns, file->opened_ns, known_or(file->closed_ns, tracker->now_ns));
	struct error *error = take_in(tracker, file, buffer_bytes(&text), written_ns);

	if (size == status->st_size)
		return error;
	error_destroy(error);
	return error_create(ERROR_UNSUPPORTED, "only its first %s are read",
			    format_size(size).text);
}

/* Gives a `cause` if it fails. */
static int open_as_job(const struct tracker *tracker, const char *path, const char **cause)
{
	user_enter(tracker->tests->user);
	int fd = file_open_regular(path, O_NOFOLLOW);

	*cause = errno == EINVAL ? "it is not a regular file" : strerror(errno);
	user_leave(tracker->tests->user);
	return fd;
}

/* The job need not have written that file, so it must have the owner of the one that it did. */
static struct error *read_failures(struct tracker *tracker, const struct result_file *file,
				   uid_t owner)
{
	if (!file->writer_status)
		return NULL;
	size_t folder_size = strlen(file->path) - text_basename(bytes_of(file->path)).size;
	AUTO_FREE char *path =
		xasprintf("%.*s%s", (int)folder_size, file->path, file->format->failures);
	const char *cause;
	AUTO_CLOSE int fd = open_as_job(tracker, path, &cause);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) || status.st_uid != owner ||
	    status.st_size > LARGEST_EARLY_FILE)
		return NULL;
	return read_file(tracker, file, fd, &status);
}

static void read_unless_large(struct tracker *tracker, struct result_file *file, bool is_last)
{
	const char *cause;
	AUTO_CLOSE int fd = open_as_job(tracker, file->path, &cause);
	struct stat status;

	if (fd < 0)
		finish(tracker, file, unread_because(file, cause));
	else if (fstat(fd, &status) || !file_has_inode(fd, (uint64_t)file->id.inode, 0))
		finish(tracker, file, unread_because(file, "another file is at its path"));
	else if (file->format->failures)
		finish(tracker, file, read_failures(tracker, file, status.st_uid));
	else if (is_last || status.st_size <= LARGEST_EARLY_FILE)
		finish(tracker, file, read_file(tracker, file, fd, &status));
}

struct due_file {
	int64_t opened_ns;
	uint64_t key;
};

void result_files_read(struct tracker *tracker, bool is_last)
{
	struct test_watch *watch = tracker->tests;
	int64_t deadline_ns =
		clock_ns(CLOCK_MONOTONIC) + (is_last ? TIME_AT_THE_END : TIME_FOR_A_TICK);
	VECTOR(struct due_file) due = { 0 };

	vector_for_each(file, &watch->unread)
		if (is_last || is_known(file->closed_ns))
			vector_push(&due,
				    (struct due_file){ file->opened_ns, file_id_hash(file->id) });
	/* An original comes before its copies. */
	vector_sort(&due, compare64_at);
	watch->has_closed_files = false;
	vector_for_each(next, &due) {
		struct result_file *file = keyed_vector_find(&watch->unread, next->key);

		if (clock_ns(CLOCK_MONOTONIC) < deadline_ns)
			read_unless_large(tracker, file, is_last);
		else if (is_last)
			finish(tracker, file,
			       error_create(ERROR_UNSUPPORTED,
					    "there were too many files to read"));
		else
			watch->has_closed_files = true;
	}
	vector_deinit(&due);
}

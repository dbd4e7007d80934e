/* Writes what was learnt of tests to the recording. All that the job chose is masked here. */
#include "capture/tests/state.h"

#define ROOT_TRACK 1
/* Every zone is a whole number of these from UTC. */
#define ZONE_STEP (15 * (60 * SECOND))
#define FARTHEST_ZONE (14 * (4 * ZONE_STEP))
/* For times that were rounded, and for clocks that are being set. */
#define SLACK SECOND

void test_text_add(struct tracker *tracker, const char *key, const char *value)
{
	if (value && *value)
		buffer_printf(&tracker->tests->text, "%s=%s%c", key, value, '\0');
}

static void append_masked(struct tracker *tracker, struct bytes text)
{
	if (tracker->argv_policy == ARGV_FULL)
		buffer_append(&tracker->scratch, text.data, text.size);
	else
		mask_text(tracker->masker, TEXT_TEST_ID, text, &tracker->scratch);
}

void test_text_add_masked(struct tracker *tracker, const char *key, struct bytes value)
{
	tracker->scratch.size = 0;
	append_masked(tracker, value);
	test_text_add(tracker, key, buffer_string(&tracker->scratch));
}

/* "libsecret:item" gives no value to a secret name. Meson allows no colon in a test's own name. */
void test_text_add_meson_name(struct tracker *tracker, struct bytes name)
{
	const char *colon = memchr(name.data, ':', name.size);
	size_t project_size = colon ? (size_t)(colon + 1 - name.data) : 0;

	tracker->scratch.size = 0;
	append_masked(tracker, (struct bytes){ name.data, project_size });
	append_masked(tracker, text_after(name, project_size));
	test_text_add(tracker, "name", buffer_string(&tracker->scratch));
}

void test_text_emit(struct tracker *tracker, struct event event)
{
	event.text = buffer_bytes(&tracker->tests->text);
	tracker_emit(tracker, &event);
	tracker->tests->text.size = 0;
}

/* On the track of the one process that lasts as long as the job. */
struct event test_span_event(const struct tracker *tracker, enum event_kind kind, span_number span)
{
	struct event event = event_of(kind, tracker->now_ns - tracker->origin_ns, ROOT_TRACK);

	event.span.number = span;
	return event;
}

int64_t test_time_of(int64_t unix_ns)
{
	return unix_ns - clock_ns(CLOCK_REALTIME) + clock_ns(CLOCK_MONOTONIC);
}

/*
 * The time of a stamp, or UNKNOWN if it cannot be from `earliest_ns` to `latest_ns`. One with no
 * zone may be in UTC, in our zone, or in the job's own.
 */
static int64_t time_within(struct timestamp stamp, int64_t earliest_ns, int64_t latest_ns)
{
	int64_t utc_ns = test_time_of(stamp.unix_ns);
	struct tm local = { 0 };

	if (!stamp.has_zone)
		localtime_r(&(time_t){ stamp.unix_ns / SECOND }, &local);
	int64_t steps =
		stamp.has_zone
			? 0
			: (utc_ns - latest_ns + (utc_ns > latest_ns) * (ZONE_STEP - 1)) / ZONE_STEP;
	const int64_t offsets[] = { 0, local.tm_gmtoff * SECOND, steps * ZONE_STEP };

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++) {
		int64_t time_ns = utc_ns - offsets[i];

		if (llabs(offsets[i]) <= FARTHEST_ZONE && time_ns >= earliest_ns &&
		    time_ns <= latest_ns)
			return max64(time_ns, 0);
	}
	return UNKNOWN;
}

/* A build may restore the results of an earlier run from its cache. */
static struct error *check_times(const struct tracker *tracker, const struct test_results *results,
				 int64_t written_ns, int64_t *suite_starts)
{
	int64_t earliest_ns = tracker->origin_ns - SLACK;

	for (size_t i = 0; i < results->suites.count; i++) {
		struct timestamp stamp = results->suites.items[i].start;

		suite_starts[i] = is_known(stamp.unix_ns)
					  ? time_within(stamp, earliest_ns - stamp.resolution_ns,
							written_ns + SLACK)
					  : UNKNOWN;
		if (is_known(stamp.unix_ns) && !is_known(suite_starts[i]))
			return error_create(ERROR_FORMAT, "its timestamp is not from this run");
	}
	vector_for_each(test, &results->tests)
		if (test->suite != NO_ID && test->duration_ns > written_ns - earliest_ns)
			return error_create(
				ERROR_FORMAT,
				"it has a test of %s, which is longer than the job had run",
				format_duration(test->duration_ns).text);
	return NULL;
}

static void store_test(struct tracker *tracker, const struct test_results *results,
		       const struct test_result *test, const int64_t *suite_starts)
{
	struct event event = tracker_event(tracker, EVENT_TEST_RESULT, NULL);

	event.test_result.duration_ns = test->duration_ns;
	if (test->suite != NO_ID) {
		const struct test_suite *suite = &results->suites.items[test->suite];
		int64_t start_ns = suite_starts[test->suite] - tracker->origin_ns;

		event.test_result.suite = test->suite;
		event.test_result.suite_duration_ns = suite->duration_ns;
		if (is_known(suite_starts[test->suite])) {
			event.test_result.suite_start_ns = max64(start_ns, 0);
			event.test_result.suite_latest_start_ns =
				max64(start_ns + suite->start.resolution_ns, 0);
		}
	}
	test_text_add_masked(tracker, "name", strings_get(&results->strings, test->name));
	test_text_add_masked(tracker, "path", strings_get(&results->strings, test->path));
	test_text_add(tracker, "status", test->status);
	test_text_emit(tracker, event);
}

struct error *test_results_store(struct tracker *tracker, const struct result_file *file,
				 int64_t written_ns, const struct test_results *results)
{
	AUTO_FREE int64_t *suite_starts = xcalloc(results->suites.count, sizeof(*suite_starts));
	struct event report = tracker_event(tracker, EVENT_TEST_REPORT, NULL);
	struct error *error = check_times(tracker, results, written_ns, suite_starts);

	if (error || !results->tests.count)
		return error;
	report.test_report.writer = file->writer;
	report.test_report.opened_ns = file->opened_ns - tracker->origin_ns;
	report.test_report.written_ns = written_ns - tracker->origin_ns;
	tracker_emit(tracker, &report);
	vector_for_each(test, &results->tests)
		store_test(tracker, results, test, suite_starts);
	return NULL;
}

/* The parts of the agent that take their times from the caller, on a fake clock. */
#include <fcntl.h>
#include <stdio.h>

#include "agent/folder/retention.h"
#include "agent/metrics/metrics.h"
#include "agent/schedule.h"
#include "base/time_range.h"
#include "store/window_name.h"
#include "support/support.h"

#define BOOT (1000 * SECOND)
#define DAY (86400 * SECOND)

/* As the agent's loop does, but a little late. */
static struct slot wake_late(struct schedule *schedule, int64_t lateness_ns)
{
	int64_t due_ns = max64(schedule_due_ns(schedule), BOOT);
	struct slot slot;

	assert_true(due_ns == BOOT || !schedule_take(schedule, due_ns - 1, &slot));
	assert_true(schedule_take(schedule, due_ns + lateness_ns, &slot));
	return slot;
}

static void a_year_of_late_wakings_does_not_drift(void **state)
{
	struct schedule schedule = schedule_from(BOOT, 120 * SECOND, 10 * SECOND);
	uint64_t seed = 7;

	assert_int_equal(wake_late(&schedule, 0).start_ns, BOOT);
	for (int64_t number = 1; number < 365 * DAY / (120 * SECOND); number++) {
		struct slot slot = wake_late(&schedule, random_below(&seed, 200 * MILLISECOND));

		assert_int_equal(slot.start_ns, BOOT + number * 120 * SECOND);
		assert_int_equal(slot_end_ns(&slot, slot.start_ns), slot.start_ns + 10 * SECOND);
		assert_int_equal(slot.missed_count, 0);
	}
}

static void assert_back_to_back(int64_t interval_ns, int64_t duration_ns, int64_t length_ns)
{
	struct schedule schedule = schedule_from(BOOT, interval_ns, duration_ns);
	int64_t reached_ns = BOOT;

	for (int i = 0; i < 100; i++) {
		struct slot slot = wake_late(&schedule, i ? MILLISECOND : 0);

		assert_int_equal(slot.start_ns, reached_ns);
		reached_ns += length_ns;
		/* One that is slow to begin must not run into the next. */
		assert_int_equal(slot_end_ns(&slot, slot.start_ns + MILLISECOND), reached_ns);
	}
}

static void forever_and_long_durations_run_back_to_back(void **state)
{
	assert_back_to_back(120 * SECOND, INT64_MAX, 120 * SECOND);
	assert_back_to_back(SECOND, 5 * SECOND, 5 * SECOND);
	assert_back_to_back(10 * MILLISECOND, 10 * MILLISECOND, 10 * MILLISECOND);
}

static void a_stall_skips_windows_and_keeps_the_beat(void **state)
{
	struct schedule schedule = schedule_from(BOOT, 120 * SECOND, 10 * SECOND);
	struct slot slot = wake_late(&schedule, 0);

	assert_true(schedule_take(&schedule, BOOT + 500 * SECOND, &slot));
	assert_int_equal(slot.missed_count, 3);
	assert_int_equal(slot.start_ns, BOOT + 500 * SECOND);
	assert_false(schedule_take(&schedule, BOOT + 501 * SECOND, &slot));
	assert_int_equal(wake_late(&schedule, 0).start_ns, BOOT + 600 * SECOND);
}

static void retention_goes_by_size_and_age_and_keeps_the_newest(void **state)
{
	char path[] = "/tmp/longpole-retention-XXXXXX";
	AUTO_CLOSE int folder = open(mkdtemp(path), O_RDONLY | O_DIRECTORY);
	AUTO(retention_deinit) struct retention retention = { { 300, 10 * DAY } };

	for (const char *name = "dbcae"; *name; name++) {
		close(openat(folder, (char[]){ *name, 0 }, O_CREAT | O_WRONLY, 0600));
		retention_add(&retention, (char[]){ *name, 0 }, 100, (*name - 'a') * DAY, true);
	}
	assert_int_equal(unlinkat(folder, "d", 0), 0);
	assert_int_equal(retention_apply(&retention, folder, 5 * DAY), 0);
	assert_true(faccessat(folder, "a", F_OK, 0) && !faccessat(folder, "b", F_OK, 0));
	assert_int_equal(retention_apply(&retention, folder, 11 * DAY + 1), 0);
	assert_true(faccessat(folder, "b", F_OK, 0) && !faccessat(folder, "c", F_OK, 0));
	assert_int_equal(retention_apply(&retention, folder, 1000 * DAY), 0);
	assert_int_equal(retention.deleted_count, 3);
	assert_int_equal(unlinkat(folder, "e", 0), 0);
	assert_int_equal(rmdir(path), 0);
}

static void only_exact_names_are_windows(void **state)
{
	static const char *const others[] = {
		"longpole.data",
		"longpole-20260301T143000.250Z.data.bak",
		"longpole-20260230T143000.250Z.data",
		"longpole-2026031T143000.250Z.data",
		"longpole-20260301T143000.25Z.data",
	};
	struct window_id id;

	assert_true(window_name_parse("longpole-20260301T143000.250Z-cut.data", &id));
	assert_int_equal(id.unix_ms, 1772375400250);
	assert_int_equal(id.state, WINDOW_CUT);
	for (size_t i = 0; i < ARRAY_SIZE(others); i++)
		assert_false(window_name_parse(others[i], &id));
}

static void add_count(struct metrics *metrics, const char *list, int64_t state, int64_t value,
		      int64_t running_millionths)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct event event = event_of(EVENT_COUNT, 0, TRACK_JOB);

	event.text = list_from(&text, list);
	event.count = (struct count_figures){ state, .value = value, .duration_ns = 2 * SECOND,
					      .running_millionths = running_millionths };
	metrics_add_count(metrics, &event);
}

static bool shows(const struct metrics *metrics, const char *part)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	metrics_append(&text, metrics);
	return strstr(buffer_string(&text), part);
}

static void time_is_measured_if_counted_or_idle_and_series_expire(void **state)
{
	AUTO(metrics_deinit) struct metrics metrics = { 0 };

	add_count(&metrics, "cycles|cycles|gone||", COUNT_COUNTED, 1, 1000000);
	metrics.now_ns = DAY;
	add_count(&metrics, "cycles|cycles|a||", COUNT_COUNTED, 5, 1000000);
	add_count(&metrics, "cycles|cycles|a||", COUNT_NOT_COUNTED, UNKNOWN, UNKNOWN);
	add_count(&metrics, "cycles|cycles|a||", COUNT_NOT_COUNTED, UNKNOWN, 0); /* got no turn */
	add_count(&metrics, "branches|branches|a||", COUNT_NOT_SUPPORTED, UNKNOWN, UNKNOWN);
	assert_true(shows(&metrics, "gone") && !shows(&metrics, "branches"));
	metrics_expire(&metrics, DAY);
	assert_false(shows(&metrics, "gone"));
	assert_true(shows(&metrics, "events_total{cgroup=\"a\",event=\"cycles\"} 5\n"));
	assert_true(shows(&metrics, "seconds_total{cgroup=\"a\",event=\"cycles\"} 4.000000\n"));
}

static void times_as_people_type_them(void **state)
{
	const int64_t noon = 1772362800 * SECOND; /* on 2026-03-01, an hour east of UTC */
	const struct {
		const char *text;
		int64_t after_noon_ms;
	} cases[] = {
		{ "2026-03-01 12:00", 0 },
		{ "2026-03-01T12:00:01.5", 1500 },
		{ "2026-03-01T11:00:00Z", 0 },
		{ "2026-03-01 11:01 UTC", 60000 },
		{ "2026-03-01T06:00:00-05:00", 0 },
		{ "2026-03-01", -43200000 },
		{ "today", -43200000 },
		{ "yesterday", -129600000 },
		{ "9:30", -9000000 },
		{ "@1772362801", 1000 },
		{ "1772362801.25", 1250 },
		{ "10m", -600000 },
		{ "-10m", -600000 },
		{ "1.5h ago", -5400000 },
		{ "now", 0 },
	};
	static const char *const wrong[] = { "",	 "soon",       "2026-02-30",
					     "25:00",	 "01/03/2026", "2026-03-01 12",
					     "12:00 pm", "+",	       "9999-01-01" };

	setenv("TZ", "CET-1", true);
	tzset();
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_int_equal(parse_time_point(cases[i].text, noon).ns,
				 noon + cases[i].after_noon_ms * MILLISECOND);
	for (size_t i = 0; i < ARRAY_SIZE(wrong); i++)
		assert_int_equal(parse_time_point(wrong[i], noon).kind, TIME_POINT_NONE);
	assert_int_equal(parse_time_point("+5s", noon).kind, TIME_POINT_OFFSET);
	assert_int_equal(parse_time_point(format_date_time(noon).text, 0).ns, noon);
}

static void sizes_as_people_type_them(void **state)
{
	assert_int_equal(parse_size(bytes_of("1.5G")), 1536 * MIB);
	assert_int_equal(parse_size(bytes_of("20 MiB")), 20 * MIB);
	assert_int_equal(parse_size(bytes_of("64kb")), 64 * KIB);
	assert_int_equal(parse_size(bytes_of("100")), 100);
	assert_int_equal(parse_size(bytes_of("G")), UNKNOWN);
	assert_int_equal(parse_size(bytes_of("1,5G")), UNKNOWN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_year_of_late_wakings_does_not_drift),
		cmocka_unit_test(forever_and_long_durations_run_back_to_back),
		cmocka_unit_test(a_stall_skips_windows_and_keeps_the_beat),
		cmocka_unit_test(retention_goes_by_size_and_age_and_keeps_the_newest),
		cmocka_unit_test(only_exact_names_are_windows),
		cmocka_unit_test(time_is_measured_if_counted_or_idle_and_series_expire),
		cmocka_unit_test(times_as_people_type_them),
		cmocka_unit_test(sizes_as_people_type_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Which sampled events add up, and that their CPU time then counts once. */
#include "support/support.h"

#include "base/text.h"

#define CLOCK true
#define COUNTER false

struct sampling {
	const char *name;
	bool is_clock;
	int64_t interval_ns;
	int64_t period;
	int samples;
};

static event_list begin(void)
{
	event_list events = { 0 };

	event_add(&events, EVENT_JOB_START, 0, TRACK_JOB)->job_start.only_samples = 1;
	event_add(&events, EVENT_PROCESS_START, 0, 1);
	event_add(&events, EVENT_FRAME, 0, TRACK_JOB)->frame.number = 1;

	struct event *stack = event_add(&events, EVENT_STACK, 0, TRACK_JOB);

	stack->stack.number = stack->stack.frame = 1;
	return events;
}

static void add_samples(event_list *events, int number, struct sampling sampling)
{
	struct event *event = event_add(events, EVENT_SAMPLED, 0, TRACK_JOB);

	event->text = bytes_of(sampling.name);
	event->sampled.number = number;
	event->sampled.is_clock = sampling.is_clock;
	event->sampled.interval_ns = sampling.interval_ns;
	for (int i = 0; i < sampling.samples; i++) {
		event = event_add(events, EVENT_SAMPLE, 0, 1);
		event->sample.sampled = number;
		event->sample.stack = 1;
		event->sample.period = sampling.period;
	}
}

static void names_tell_whether_events_overlap(void **state)
{
	static const struct {
		const char *first, *second;
		bool add_up;
	} cases[] = {
		{ "cpu_core/cycles/", "cpu_atom/cycles/", true },
		{ "cpu_core/cycles:P/", "cpu_atom/cycles:P/", true },
		{ "cpu_core/cycles/Pu", "cpu_atom/cycles/u", true },
		{ "cpu_core/cycles/:u", "cpu_lowpower/cycles/:u", true },
		{ "armv8_cortex_a53/cpu_cycles/", "armv8_cortex_a72/cpu_cycles/", true },
		{ "cycles:u", "cycles:k", true },
		{ "cycles:u", "cycles", false },
		{ "cycles:u", "cycles:uk", false },
		{ "cycles", "cycles", false },
		{ "cycles", "cpu_core/cycles/", false },
		{ "cpu_core/cycles/", "cpu_core/cycles/", false },
		{ "cpu_core/cycles/", "cpu_atom/instructions/", false },
		{ "cpu-clock/freq=99/", "task-clock/freq=99/", false },
		{ "sched:sched_switch", "sched:sched_wakeup", false },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		event_list events = begin();

		add_samples(&events, 1,
			    (struct sampling){ cases[i].first, COUNTER, UNKNOWN, 10, 7 });
		add_samples(&events, 2,
			    (struct sampling){ cases[i].second, COUNTER, UNKNOWN, 5, 3 });
		const struct report *report = report_from(&events);
		struct weight weight = report->hotspots->by[HOT_BY_COMMAND].groups.items[0].weight;

		if (weight.samples != (cases[i].add_up ? 10 : 7))
			fail_msg("%s and %s", cases[i].first, cases[i].second);
		assert_int_equal(weight.period, cases[i].add_up ? 85 : 70);
		assert_int_equal(report->profile->events.items[1].samples, 3);
		assert_int_equal(hotspots_by_event(report->hotspots)->groups.count, 2);
		report_destroy(report);
	}
}

static void clocks_that_ran_together_count_once(void **state)
{
	event_list events = begin();

	add_samples(&events, 1, (struct sampling){ "page-faults", COUNTER, UNKNOWN, 1, 90 });
	add_samples(&events, 2, (struct sampling){ "cpu-clock", CLOCK, UNKNOWN, MILLISECOND, 9 });
	add_samples(&events, 3, (struct sampling){ "task-clock", CLOCK, UNKNOWN, MILLISECOND, 8 });
	const struct report *report = report_from(&events);

	assert_int_equal(report->hotspots->sampled_cpu_ns, 9 * MILLISECOND);
	assert_int_equal(report->of_samples->cgroup_use.cgroups.rows.items[0].sum, 9 * MILLISECOND);
	report_destroy(report);
}

static void windows_of_different_events_all_count(void **state)
{
	static const struct sampling windows[] = {
		{ "cpu-clock", CLOCK, 10 * MILLISECOND, 10 * MILLISECOND, 5 },
		{ "python-cpu", CLOCK, 10 * MILLISECOND, 20 * MILLISECOND, 3 },
		{ "cycles", COUNTER, 2 * MILLISECOND, 7000000, 4 },
	};
	event_list events = begin();

	for (int i = 0; i < 3; i++) {
		event_add(&events, EVENT_WINDOW, 0, TRACK_JOB);
		add_samples(&events, i + 1, windows[i]);

		struct event *end = event_add(&events, EVENT_WINDOW, 0, TRACK_JOB);

		end->window.is_end = end->window.was_sampled = 1;
	}
	const struct report *report = report_from(&events);

	assert_int_equal(report->of_samples->windows.all.items[0].cpu_ns, 50 * MILLISECOND);
	assert_int_equal(report->of_samples->windows.all.items[1].cpu_ns, 60 * MILLISECOND);
	assert_int_equal(report->of_samples->windows.all.items[2].cpu_ns, 8 * MILLISECOND);
	assert_int_equal(report->hotspots->sampled_cpu_ns, 118 * MILLISECOND);
	assert_int_equal(report->of_samples->cgroup_use.cgroups.rows.items[0].sum,
			 118 * MILLISECOND);
	assert_string_equal(
		strings_get(&report->strings, report->profile->sampled.items[0].name).data,
		"cpu-clock+cycles+python-cpu");
	report_destroy(report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_tell_whether_events_overlap),
		cmocka_unit_test(clocks_that_ran_together_count_once),
		cmocka_unit_test(windows_of_different_events_all_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Guests on Linux, with exact times. ACRN's traces are tested from their files. */
#include "analysis/report.h"
#include "output/html/html.h"
#include "output/text/summary.h"
#include "support/support.h"

enum {
	WEB = 1,
	DB = 2
};

#define MS MILLISECOND

static void add_cpus(event_list *events, int64_t ms, int64_t idle_ms)
{
	for (int cpu = 0; cpu < 2; cpu++) {
		struct event *event = event_add(events, EVENT_VM_CPU, ms * MS, TRACK_JOB);

		event->vm_cpu.cpu = cpu;
		event->vm_cpu.idle_ns = idle_ms * MS;
	}
}

static event_list two_guests(bool is_polled)
{
	event_list events = { 0 };

	event_add(&events, EVENT_VMS_START, 0, TRACK_JOB)->vms_start.is_polled = is_polled;
	for (int number = WEB; number <= DB; number++) {
		struct event *event = event_add(&events, EVENT_VM_THREAD, 0, TRACK_JOB);

		event->text = bytes_of(number == WEB ? "web" : "db");
		event->vm_thread.number = event->vm_thread.tid = number;
		event->vm_thread.role = VM_ROLE_VCPU;
	}
	add_cpus(&events, 0, 5000);
	return events;
}

static struct event *add_switch(event_list *events, int64_t ms, int cpu, int from, int to)
{
	struct event *event = event_add(events, EVENT_VM_SWITCH, ms * MS, TRACK_JOB);

	event->vm_switch.cpu = cpu;
	event->vm_switch.from = from;
	event->vm_switch.to = to;
	return event;
}

static void add_reading(event_list *events, int64_t ms, int cpu, int thread, int64_t run_ms,
			int64_t wait_ms)
{
	struct event *event = event_add(events, EVENT_VM_READING, ms * MS, TRACK_JOB);

	event->vm_reading.cpu = cpu;
	event->vm_reading.thread = thread;
	event->vm_reading.run_ns = run_ms * MS;
	event->vm_reading.wait_ns = wait_ms * MS;
	event->vm_reading.is_runnable = 1;
}

static struct vm_usage usage_of(const struct report *report, uint32_t cpu, const char *owner)
{
	vector_for_each(share, &report->vms->shares)
		if (share->cpu == cpu &&
		    !strcmp(vms_owner_name(report->vms, share->owner).data, owner))
			return share->usage;
	return (struct vm_usage){ UNKNOWN, UNKNOWN };
}

static void the_rest_of_a_cpu_is_idle_or_unknown(void **state)
{
	event_list events = two_guests(false);

	add_switch(&events, 100, 0, WEB, 0);
	add_switch(&events, 700, 0, 0, DB);
	add_switch(&events, 100, 1, 0, WEB)->vm_switch.was_running = 1;
	add_cpus(&events, 1000, 5450);
	const struct report *report = report_from(&events);

	assert_int_equal(usage_of(report, 0, "web").time, 100 * MS);
	assert_int_equal(usage_of(report, 0, "db").time, 300 * MS);
	assert_int_equal(usage_of(report, 0, "idle").time, 450 * MS);
	assert_int_equal(usage_of(report, 0, "unknown").time, 150 * MS);
	/* It never switched, and the kernel's idle time cannot take from it. */
	assert_int_equal(usage_of(report, 1, "web").time, 1000 * MS);
	assert_int_equal(report->vms->total, 2000 * MS);
	report_destroy(report);
}

static void readings_follow_a_thread_from_cpu_to_cpu(void **state)
{
	event_list events = two_guests(true);

	add_reading(&events, 0, 0, WEB, 9000, 400);
	add_reading(&events, 100, 0, WEB, 9060, 430);
	add_reading(&events, 200, 1, WEB, 9150, 440);
	add_cpus(&events, 200, 5100);
	const struct report *report = report_from(&events);

	assert_int_equal(usage_of(report, 0, "web").time, 60 * MS);
	assert_int_equal(usage_of(report, 0, "web").wait_ns, 30 * MS);
	assert_int_equal(usage_of(report, 1, "web").time, 90 * MS);
	assert_int_equal(usage_of(report, 1, "web").wait_ns, 10 * MS);
	assert_int_equal(usage_of(report, 1, "unknown").time, 10 * MS);
	assert_int_equal(report->vms->total, 400 * MS);
	report_destroy(report);
}

static void only_the_wait_that_was_watched_counts(void **state)
{
	event_list events = two_guests(true);

	/* The first has waited for a minute when it gets to run, and the second never does. */
	add_reading(&events, 0, 0, WEB, 0, 0);
	add_reading(&events, 0, 0, DB, 0, 0);
	add_reading(&events, 2000, 0, WEB, 500, 60000);
	add_reading(&events, 2000, 0, DB, 0, 0);
	add_cpus(&events, 2000, 5000);
	const struct report *report = report_from(&events);

	assert_int_equal(usage_of(report, 0, "web").wait_ns, 1500 * MS);
	assert_int_equal(usage_of(report, 0, "db").wait_ns, 2000 * MS);
	assert_int_equal(report->findings.count, 2);
	assert_non_null(strstr(report->findings.items[0].message, "`db` waited 2.00 s"));
	report_destroy(report);
}

static int64_t any_value(uint64_t *seed)
{
	static const int64_t edges[] = { UNKNOWN, INT64_MAX, INT64_MAX / 2, UINT32_MAX, SECOND };

	return random_below(seed, 4) ? random_below(seed, 4)
				     : edges[random_below(seed, ARRAY_SIZE(edges))];
}

static void forged_events_leave_no_cpu_short(void **state)
{
	for (uint64_t round = 1, seed = 1; round <= 300; round++) {
		event_list events = round % 3 ? two_guests(round % 2) : (event_list){ 0 };
		struct printer printer = { fopen("/dev/null", "we") };

		for (int i = 0; i < 60; i++) {
			int64_t kind =
				random_below(&seed, EVENT_VM_UNHANDLED - EVENT_VMS_START + 1);
			struct event *event = event_add(&events, EVENT_VMS_START + kind,
							random_below(&seed, 3 * SECOND), TRACK_JOB);

			event->text =
				bytes_of((const char *[]){ "idle", "unknown", "web", "" }[i % 4]);
			for (int j = 0; j < EVENT_MAX_VALUES; j++)
				event->values[j] = any_value(&seed);
		}
		const struct report *report = report_from(&events);

		vector_for_each(cpu, &report->vms->cpus)
			assert_true(report->vms->is_polled ? cpu->total >= vm_cpu_span(cpu)
							   : cpu->total == vm_cpu_span(cpu));
		summary_write(&printer, report, (struct summary_options){ .top = 2 });
		assert_null(html_write(printer.out, report, error_destroy));
		fclose(printer.out);
		report_destroy(report);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_rest_of_a_cpu_is_idle_or_unknown),
		cmocka_unit_test(readings_follow_a_thread_from_cpu_to_cpu),
		cmocka_unit_test(only_the_wait_that_was_watched_counts),
		cmocka_unit_test(forged_events_leave_no_cpu_short),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

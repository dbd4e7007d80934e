/* Plays with exact times, in which every wait is known beforehand. Times are in seconds. */
#include "base/text.h"
#include "base/units.h"
#include "support/support.h"

enum {
	CONTROLLER = 1,
	PLAYBOOK = 1,
	PLAY = 2
};

struct turn {
	const char *attributes;
	int start, end;
};

#define TURN(name, host, start, end)                             \
	{                                                        \
		"kind=task|name=" name "|host=" host, start, end \
	}

static void add_span(event_list *events, int number, int parent, struct bytes attributes, int start,
		     int end)
{
	struct event *event = event_add(events, EVENT_SPAN_BEGIN, start * SECOND, CONTROLLER);

	event->span.number = number;
	event->span.parent = parent;
	event->text = attributes;
	event_add(events, EVENT_SPAN_END, end * SECOND, CONTROLLER)->span.number = number;
}

static void add_worker(event_list *events, int number, const struct turn *turn)
{
	track_id track = (track_id)number;

	event_add(events, EVENT_PROCESS_START, turn->start * SECOND, track)->start.creator =
		CONTROLLER;
	struct event *join = event_add(events, EVENT_SPAN_JOIN, turn->start * SECOND, track);

	join->membership.span = number;
	join->membership.cpu_ns = 0;
	event_add(events, EVENT_EXIT, turn->end * SECOND, track);
}

/* `turns` are in the order of their starts, and end in an empty one. */
static const struct report *play(const char *attributes, const struct turn *turns, int end)
{
	struct buffer texts[16] = { 0 };
	event_list events = { 0 };

	event_add(&events, EVENT_PROCESS_START, 0, CONTROLLER);
	add_span(&events, PLAYBOOK, UNKNOWN, list_from(&texts[0], "kind=playbook"), 0, end);
	add_span(&events, PLAY, PLAYBOOK, list_from(&texts[1], attributes), 0, end);
	for (int i = 0; turns[i].attributes; i++) {
		add_span(&events, PLAY + 1 + i, PLAY, list_from(&texts[2 + i], turns[i].attributes),
			 turns[i].start, turns[i].end);
		add_worker(&events, PLAY + 1 + i, &turns[i]);
	}
	const struct report *report = report_from(&events);

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		buffer_deinit(&texts[i]);
	return report;
}

/* For each turn: its wait for a fork, its wait for other hosts, and its time on the path. */
static void assert_loads(const struct report *report, const char *expected)
{
	AUTO(buffer_deinit) struct buffer found = { 0 };

	vector_for_each(span, &report->spans->all)
		if (span->kind == SPAN_TASK)
			buffer_printf(&found, "%s%d/%d/%d", found.size ? " " : "",
				      (int)(span->load.slot_wait_ns / SECOND),
				      (int)(span->load.host_wait_ns / SECOND),
				      (int)(span->load.critical_ns / SECOND));
	assert_string_equal(buffer_string(&found), expected);
}

static void in_lockstep_the_path_takes_the_last_host_of_each_task(void **state)
{
	const struct report *report = play("kind=play|strategy=linear|forks=5",
					   (const struct turn[]){ TURN("1", "a", 0, 2),
								  TURN("1", "b", 0, 9),
								  TURN("1", "c", 1, 3),
								  TURN("2", "a", 10, 14),
								  TURN("2", "b", 10, 11),
								  TURN("2", "c", 12, 15),
								  { 0 } },
					   16);

	assert_loads(report, "0/7/0 0/0/9 0/6/0 0/1/0 0/4/0 0/0/3");
	assert_string_equal(report->findings.items[0].kind, "straggler");
	assert_int_equal(report->findings.items[0].cost_ns, 6 * SECOND);
	report_destroy(report);
}

static void with_too_few_forks_it_takes_whoever_freed_one(void **state)
{
	const struct report *report = play("kind=play|strategy=linear|forks=2",
					   (const struct turn[]){ TURN("1", "a", 0, 5),
								  TURN("1", "b", 0, 3),
								  TURN("1", "c", 4, 8),
								  TURN("1", "d", 6, 7),
								  { 0 } },
					   9);

	assert_loads(report, "0/3/0 0/5/3 3/0/4 4/1/0");
	report_destroy(report);
}

static void free_hosts_wait_only_for_themselves_and_at_the_end(void **state)
{
	const struct report *report = play("kind=play|strategy=mitogen_free|forks=2",
					   (const struct turn[]){ TURN("1", "a", 0, 1),
								  TURN("1", "b", 0, 4),
								  TURN("2", "a", 2, 5),
								  TURN("2", "b", 6, 9),
								  { 0 } },
					   10);

	assert_loads(report, "0/0/0 0/0/4 0/4/0 0/0/3");
	report_destroy(report);
}

static void a_free_host_that_failed_is_not_waiting(void **state)
{
	const struct report *report =
		play("kind=play|strategy=free|forks=2",
		     (const struct turn[]){
			     TURN("1", "a|status=failed", 0, 1), TURN("1", "b", 0, 9), { 0 } },
		     10);

	assert_loads(report, "0/0/0 0/0/9");
	report_destroy(report);
}

static void a_host_with_no_part_in_a_task_waits_for_it(void **state)
{
	const struct report *report = play("kind=play|forks=5",
					   (const struct turn[]){ TURN("1", "a", 0, 1),
								  TURN("1", "b", 0, 1),
								  TURN("once", "a", 2, 7),
								  TURN("3", "a", 8, 9),
								  TURN("3", "b", 8, 9),
								  { 0 } },
					   10);

	assert_int_equal(report->groups->by[BY_HOST].items[0].load.host_wait_ns, 0);
	assert_int_equal(report->groups->by[BY_HOST].items[1].load.host_wait_ns, 6 * SECOND);
	report_destroy(report);
}

static void also_at_either_end_of_the_play(void **state)
{
	const struct report *report = play("kind=play|forks=5",
					   (const struct turn[]){ TURN("first", "a", 0, 2),
								  TURN("2", "a", 3, 4),
								  TURN("2", "b", 3, 4),
								  TURN("last", "a", 4, 9),
								  { 0 } },
					   10);

	assert_int_equal(report->groups->by[BY_HOST].items[1].load.host_wait_ns, (2 + 5) * SECOND);
	report_destroy(report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(in_lockstep_the_path_takes_the_last_host_of_each_task),
		cmocka_unit_test(with_too_few_forks_it_takes_whoever_freed_one),
		cmocka_unit_test(free_hosts_wait_only_for_themselves_and_at_the_end),
		cmocka_unit_test(a_free_host_that_failed_is_not_waiting),
		cmocka_unit_test(a_host_with_no_part_in_a_task_waits_for_it),
		cmocka_unit_test(also_at_either_end_of_the_play),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The critical path where wake-ups are on record. */
#include "support/support.h"

#include "base/units.h"

#define THREADS 6

static void start(event_list *events, track_id track)
{
	struct event *event =
		event_add(events, track == 1 ? EVENT_PROCESS_START : EVENT_THREAD_START, 0, track);

	event->start.creator = track == 1 ? UNKNOWN : 1;
	event->start.kernel_id = track;
	event_add(events, EVENT_SCHED, 0, track)->sched.state = SCHED_RUNNING;
}

struct wait {
	int64_t from_ns, woken_ns, until_ns;
	track_id waker;
	enum wait_reason reason;
};

static void add_wait(event_list *events, track_id track, struct wait wait)
{
	event_add(events, EVENT_SCHED, wait.from_ns, track)->sched.state = SCHED_BLOCKED;

	struct event *event = event_add(events, EVENT_SCHED, wait.until_ns, track);

	event->sched.state = SCHED_RUNNING;
	event->sched.reason = wait.reason;
	event->sched.queued_ns = wait.until_ns - wait.woken_ns;
	event->sched.waker = wait.waker;
}

struct blame {
	struct split by_track[THREADS + 1];
	int64_t inferred_ns;
};

static void find_blame(event_list *events, int64_t end_ns, struct blame *blame)
{
	event_add(events, EVENT_SCHED, end_ns, 1)->sched.state = SCHED_ENDED;

	const struct report *report = report_from(events);
	struct spill_reader reader = spill_read(report->path);

	for (const struct segment *segment; (segment = spill_reader_next(&reader));)
		blame->by_track[report->tree->threads.items[segment->thread].tid]
			.ns[segment->state] += segment->end_ns - segment->start_ns;
	blame->inferred_ns = report->ranking->inferred_ns;
	spill_reader_deinit(&reader);
	report_destroy(report);
}

/* Each holder of the baton works and wakes the next, and works on for a while beside it. */
static void a_baton_is_followed_to_the_nanosecond(void **state)
{
	for (uint64_t round = 1; round <= 200; round++) {
		uint64_t seed = round;
		event_list events = { 0 };
		struct blame expected = { 0 }, found = { 0 };
		int64_t idle_from_ns[THREADS + 1] = { 0 }, now = 0;
		track_id holder = 1;

		for (track_id track = 1; track <= THREADS; track++)
			start(&events, track);
		for (int hop = 0;; hop++) {
			int64_t work_ns = 1000 + random_below(&seed, MILLISECOND);
			int64_t queued_ns =
				random_below(&seed, 2) * random_below(&seed, MILLISECOND);
			track_id next =
				(holder + (track_id)random_below(&seed, THREADS - 1)) % THREADS + 1;

			now += work_ns;
			expected.by_track[holder].ns[STATE_RUNNING] += work_ns;
			if (hop > 30 && holder == 1)
				break;
			add_wait(&events, next,
				 (struct wait){ idle_from_ns[next], now, now + queued_ns, holder,
						WAIT_LOCK });
			expected.by_track[next].ns[STATE_RUNNABLE] += queued_ns;
			idle_from_ns[holder] = now + random_below(&seed, 1000);
			now += queued_ns;
			holder = next;
		}
		find_blame(&events, now, &found);
		assert_memory_equal(&found, &expected, sizeof(found));
	}
}

/* The second thread sleeps for a second, and then holds a lock that the first waits for. */
static struct blame blame_for_a_lock_held(int64_t held_ns)
{
	event_list events = { 0 };
	struct blame blame = { 0 };
	int64_t freed_ns = SECOND + MICROSECOND + held_ns;

	start(&events, 1);
	start(&events, 2);
	add_wait(&events, 2, (struct wait){ 1, SECOND, SECOND, TRACK_JOB, WAIT_TIMER });
	add_wait(&events, 1,
		 (struct wait){ SECOND + MICROSECOND, freed_ns, freed_ns, 2, WAIT_LOCK });
	find_blame(&events, 2 * SECOND, &blame);
	return blame;
}

static void a_sleeper_is_blamed_only_if_it_held_the_lock_for_long(void **state)
{
	struct blame briefly = blame_for_a_lock_held(MILLISECOND);

	assert_int_equal(briefly.by_track[2].ns[STATE_BLOCKED], 0);
	assert_int_equal(briefly.inferred_ns, SECOND);
	assert_int_equal(blame_for_a_lock_held(SECOND / 2).by_track[2].ns[STATE_BLOCKED],
			 SECOND - 1);
}

/* The second thread ticks, and at last wakes the first. The third works all along, or does not. */
static struct blame blame_for_a_ticker(bool has_busy_sibling)
{
	event_list events = { 0 };
	struct blame blame = { 0 };

	for (track_id track = 1; track <= (has_busy_sibling ? 3 : 2); track++)
		start(&events, track);
	for (int64_t end_ns = 10 * MILLISECOND; end_ns <= SECOND; end_ns += 10 * MILLISECOND)
		add_wait(&events, 2,
			 (struct wait){ end_ns - 9 * MILLISECOND, end_ns, end_ns, TRACK_JOB,
					WAIT_TIMER });
	add_wait(&events, 1, (struct wait){ 1, SECOND + 1, SECOND + 1, 2, WAIT_LOCK });
	find_blame(&events, 2 * SECOND, &blame);
	return blame;
}

static void a_ticker_is_blamed_only_if_its_process_was_idle(void **state)
{
	assert_int_equal(blame_for_a_ticker(true).by_track[3].ns[STATE_RUNNING], SECOND);
	assert_int_equal(blame_for_a_ticker(false).by_track[2].ns[STATE_BLOCKED],
			 900 * MILLISECOND);
}

/* As lost records could have it. */
static void threads_that_wake_each_other_at_once_end_the_walk(void **state)
{
	event_list events = { 0 };
	struct blame blame = { 0 };

	start(&events, 1);
	start(&events, 2);
	add_wait(&events, 1, (struct wait){ 10, 50, 50, 2, WAIT_PIPE_READ });
	add_wait(&events, 2, (struct wait){ 20, 50, 50, 1, WAIT_PIPE_READ });
	find_blame(&events, 100, &blame);
	assert_int_equal(blame.by_track[2].ns[STATE_BLOCKED], 30);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_baton_is_followed_to_the_nanosecond),
		cmocka_unit_test(a_sleeper_is_blamed_only_if_it_held_the_lock_for_long),
		cmocka_unit_test(a_ticker_is_blamed_only_if_its_process_was_idle),
		cmocka_unit_test(threads_that_wake_each_other_at_once_end_the_walk),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

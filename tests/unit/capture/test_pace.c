#include "support/support.h"

#include "base/units.h"
#include "capture/sampling/pace.h"

#define INTERVAL (5 * MILLISECOND)

/* Returns how long the recorder may then sleep, or 0 if the next sample wakes it. */
static int64_t run_for(struct pace *pace, int64_t *now_ns, int64_t duration_ns)
{
	for (int64_t end_ns = *now_ns + duration_ns; *now_ns < end_ns; *now_ns += INTERVAL)
		pace_note_sample(pace, *now_ns);
	int64_t next_ns = pace_next_drain(pace, *now_ns);

	return next_ns == INT64_MAX ? 0 : next_ns - *now_ns;
}

static void only_a_steady_job_is_drained_in_batches(void **state)
{
	struct pace pace = pace_for(32, INTERVAL);
	int64_t now_ns = 100 * SECOND;

	assert_int_equal(run_for(&pace, &now_ns, 100 * MILLISECOND), 0);
	assert_int_equal(run_for(&pace, &now_ns, 405 * MILLISECOND), 10 * MILLISECOND);
	assert_int_equal(run_for(&pace, &now_ns, 2 * SECOND), 20 * MILLISECOND);
	pace_note_haste(&pace, now_ns);
	assert_int_equal(run_for(&pace, &now_ns, 100 * MILLISECOND), 0);
	assert_int_equal(run_for(&pace, &now_ns, 2 * SECOND), 20 * MILLISECOND);
	now_ns += SECOND;
	assert_int_equal(run_for(&pace, &now_ns, 0), 0);
	assert_int_equal(run_for(&pace, &now_ns, 100 * MILLISECOND), 0);
}

static int64_t longest_sleep(int64_t capacity, int64_t interval_ns)
{
	struct pace pace = pace_for(capacity, interval_ns);
	int64_t now_ns = 100 * SECOND;

	return run_for(&pace, &now_ns, 2 * SECOND);
}

static void a_batch_leaves_most_of_a_ring_free(void **state)
{
	assert_int_equal(longest_sleep(8, INTERVAL), 2 * INTERVAL);
	assert_int_equal(longest_sleep(7, INTERVAL), 0);
	assert_int_equal(longest_sleep(32, MILLISECOND), 8 * MILLISECOND);
	assert_int_equal(longest_sleep(32, SECOND / 49), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_a_steady_job_is_drained_in_batches),
		cmocka_unit_test(a_batch_leaves_most_of_a_ring_free),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

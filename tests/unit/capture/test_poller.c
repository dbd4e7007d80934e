#include "support/support.h"

#include "capture/sampling/poller.h"

static int64_t interval_after(struct poll_governor *governor, int64_t reads, int64_t samples)
{
	for (int i = 0; i < 64; i++)
		poll_governor_charge(governor, reads, samples);
	return governor->interval_ns;
}

static void polls_are_thinned_only_while_samples_are_costly(void **state)
{
	struct poll_governor governor = { 5000000, 5000000 };

	assert_int_equal(interval_after(&governor, 100, 0), 5000000);
	assert_int_equal(interval_after(&governor, 12, 1), 5000000);
	assert_int_equal(interval_after(&governor, 24, 1), 10000000);
	assert_int_equal(interval_after(&governor, 900, 1), 20000000);
	assert_int_equal(interval_after(&governor, 24, 2), 5000000);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(polls_are_thinned_only_while_samples_are_costly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

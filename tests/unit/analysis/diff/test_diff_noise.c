/* When a change is only noise: between repeated runs, and between samples. */
#include "support/diff_runs.h"

/* Each list ends in 0. */
static struct change change_of(const int64_t *before, const int64_t *after)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	int64_t values[32];

	for (; *before; before++)
		values[vector_push(&set.runs, (struct run){ SIDE_OLD })] = *before;
	for (; *after; after++)
		values[vector_push(&set.runs, (struct run){ SIDE_NEW })] = *after;
	return change_between(&set, values);
}

#define RUNS(...) ((const int64_t[]){ __VA_ARGS__, 0 })

static void a_change_within_the_spread_is_noise(void **state)
{
	struct change change = change_of(RUNS(130, 100, UNKNOWN, 110, 120), RUNS(125, 140, 135));

	assert_int_equal(change.sides[SIDE_OLD].median, 115);
	assert_int_equal(spread_width(&change.sides[SIDE_OLD]), 30);
	assert_true(change.is_noise);
	assert_false(change_of(RUNS(100), RUNS(101)).is_noise);
	assert_true(change_of(RUNS(90, 100, 110), RUNS(115)).is_noise);
	assert_false(change_of(RUNS(90, 100, 110), RUNS(125)).is_noise);
	/* One outlier hides nothing: not among the new runs, and not among ten old ones. */
	assert_false(change_of(RUNS(100, 101, 102), RUNS(150, 151, 900)).is_noise);
	assert_false(
		change_of(RUNS(900, 100, 101, 102, 103, 104, 105, 106, 107, 108), RUNS(150, 151))
			.is_noise);
	change = change_of(RUNS(UNKNOWN), RUNS(100));
	assert_false(change_is_known(&change));
}

static const struct sampling by_clock = { "cpu-clock", MILLISECOND, MILLISECOND, true };
static const struct sampling by_timed_cycles = { "cycles", 7000000, 2 * MILLISECOND };
static const struct sampling by_cycles = { "cycles", 7000000, UNKNOWN };

static void a_function_must_change_by_more_than_sampling_noise(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	add_sampled_run(&set, SIDE_OLD, by_clock, 1000, 10);
	add_sampled_run(&set, SIDE_NEW, by_clock, 1100, 60);
	compare_runs(&diff, &set);
	check_row(&diff, &diff.functions.items[0], "hot", 1, 50);
	check_row(&diff, &diff.functions.items[1], "steady", 1, 0);
	assert_true(diff.functions.items[1].changes[MEASURE_CPU].is_noise);
}

static void different_events_are_compared_as_time(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	add_sampled_run(&set, SIDE_OLD, by_clock, 1000, 100);
	add_sampled_run(&set, SIDE_NEW, by_timed_cycles, 500, 250);
	compare_runs(&diff, &set);
	check_row(&diff, &diff.functions.items[0], "hot", 1, 400);
	check_row(&diff, &diff.functions.items[1], "steady", 1, 0);
}

static void different_events_with_no_time_are_compared_as_shares(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	add_sampled_run(&set, SIDE_OLD, by_clock, 900, 100);
	add_sampled_run(&set, SIDE_NEW, by_cycles, 450, 50);
	compare_runs(&diff, &set);
	assert_int_equal(diff.function_measure, MEASURE_MILLIONTHS);
	assert_int_equal(diff.functions.items[0].effect, 0);
	assert_false(change_is_known(&diff.functions.items[0].changes[MEASURE_CPU]));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_change_within_the_spread_is_noise),
		cmocka_unit_test(a_function_must_change_by_more_than_sampling_noise),
		cmocka_unit_test(different_events_are_compared_as_time),
		cmocka_unit_test(different_events_with_no_time_are_compared_as_shares),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

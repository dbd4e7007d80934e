/* The parsers of /proc/PID/stat and /proc/stat. */
#include "support/support.h"

#include "base/bytes.h"
#include "base/system/proc_stat.h"

static void a_name_may_hold_anything(void **state)
{
	static const char line[] =
		"7 (a) (b\n) S 1 7 7 0 -1 4194560 10 11 12 13 14 15 16 17 20 0 3 0 22";
	struct proc_stat stat;

	assert_true(proc_stat_parse(bytes_of(line), &stat));
	assert_true(text_equals(stat.name, "a) (b\n"));
	assert_int_equal(stat.state, 'S');
	assert_int_equal(stat.field[PROC_STAT_PPID], 1);
	assert_int_equal(stat.field[PROC_STAT_CMAJFLT], 13);
	assert_int_equal(stat.field[PROC_STAT_STARTTIME], 22);
	assert_int_equal(stat.field[PROC_STAT_PROCESSOR], UNKNOWN);
	assert_int_equal(stat.cpu_ns, proc_ticks_to_ns(14 + 15));
	assert_int_equal(stat.children_cpu_ns, proc_ticks_to_ns(16 + 17));
	assert_false(proc_stat_parse(bytes_of("7 (a) "), &stat));
	assert_false(proc_stat_parse(bytes_of(") S 1 ("), &stat));
}

static void a_schedstat_is_whole_or_zero(void **state)
{
	struct schedstat sched = proc_schedstat_parse(bytes_of("10 20 3\n"));

	assert_int_equal(sched.cpu_ns, 10);
	assert_int_equal(sched.runqueue_ns, 20);
	assert_int_equal(sched.arrivals, 3);
	assert_int_equal(proc_schedstat_parse(bytes_of("10 20\n")).cpu_ns, 0);
}

static void the_sum_of_the_cpus_comes_first(void **state)
{
	struct bytes text =
		bytes_of("cpu  1 2 4 8 16 32 64 128\ncpu3 1 2 4 8 16 32 64 128\nintr 5\n");
	struct proc_cpu cpu;

	for (int i = 0; i < 2; i++) {
		assert_true(proc_stat_take_cpu(&text, &cpu));
		assert_int_equal(cpu.number, i ? 3 : UNKNOWN);
		assert_int_equal(cpu.busy_ns, proc_ticks_to_ns(1 + 2 + 4 + 32 + 64));
		assert_int_equal(cpu.idle_ns, proc_ticks_to_ns(8 + 16));
	}
	assert_false(proc_stat_take_cpu(&text, &cpu));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_name_may_hold_anything),
		cmocka_unit_test(a_schedstat_is_whole_or_zero),
		cmocka_unit_test(the_sum_of_the_cpus_comes_first),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Which span or command a comparison blames, and how it groups them. */
#include "support/diff_runs.h"

static void work_that_only_takes_the_path_over_is_not_blamed(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set,
		     JOB({ "left", 1, 1, 1000 }, { "right", 1, 1, 999 }, { "last", 1003, 1, 100 }),
		     JOB({ "left", 1, 1, 999 }, { "right", 1, 1, 1000 }, { "last", 1003, 1, 300 }));
	check_row(&diff, &diff.changes.items[0], "last", 1, 200);
	assert_false(diff.changes.items[1].is_notable);
}

static void work_with_a_random_name_is_one_row(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set,
		     JOB({ "python3|aB3xYz91Qk", 1, 100 }, { "python3|Tq0LmmW8ez", 102, 100 },
			 { "sh|x7QpLk.sh", 203, 10, .span = "name=in Wd93Ks" }),
		     JOB({ "python3|HqLoPzWxKe", 1, 100 }, { "python3|qzkfmwplxa", 102, 400 },
			 { "sh|M2rrTb.sh", 503, 90, .span = "name=in uY6hZq" }));
	check_row(&diff, &diff.changes.items[0], "python3 *", 1, 300);
	check_row(&diff, &diff.changes.items[1], "in *", 1, 80);
	assert_string_equal(diff_string(&diff, diff.changes.items[1].cause).data, "sh *.sh");
	vector_for_each(row, &diff.commands)
		assert_int_equal(row->presence, PRESENCE_BOTH);
}

static void a_busy_machine_does_not_outrank_the_cause(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set, JOB({ "steady", 1, 100 }, { "slower", 102, 1, 100 }),
		     JOB({ "steady", 1, 100, .queued_ms = 900 }, { "slower", 1002, 1, 300 }));
	check_row(&diff, &diff.changes.items[0], "slower", 1, 200);
	check_row(&diff, &diff.changes.items[2], "steady", 1, 0);
	assert_true(diff.changes.items[2].is_notable);
	assert_non_null(strstr(diff.notes.items[0], "busier on the new side"));
}

static void a_family_shares_a_row_but_for_those_that_stand_out(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set,
		     JOB({ "cc1|a.c", 1, 100 }, { "cc1|b.c", 102, 100 }, { "cc1|c.c", 203, 100 }),
		     JOB({ "cc1|a.c", 1, 130 }, { "cc1|b.c", 132, 500 }, { "cc1|c.c", 633, 140 }));
	check_row(&diff, &diff.changes.items[0], "cc1 b.c", 1, 400);
	check_row(&diff, &diff.changes.items[1], "cc1", 2, 70);
	assert_true(diff.changes.items[1].is_rest);
}

static void a_task_that_slows_on_every_host_is_one_row_with_its_cause(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set,
		     JOB({ "pull", 1, 1, 100, "name=Fetch|host=a" },
			 { "pull", 1, 1, 101, "name=Fetch|host=b" }),
		     JOB({ "pull", 1, 1, 600, "name=Fetch|host=a" },
			 { "pull", 1, 1, 601, "name=Fetch|host=b" }));
	check_row(&diff, &diff.changes.items[0], "Fetch", 2, 500);
	assert_string_equal(diff_string(&diff, diff.changes.items[0].cause).data, "pull");
	assert_int_equal(diff.spans.count, 2);
}

static void the_shells_around_a_module_are_not_blamed(void **state)
{
	static const char *const cases[][2] = {
		{ "/bin/sh|-c|/bin/sh -c 'python3 /t/AnsiballZ_uri.py && sleep 0'", "" },
		{ "/bin/sh|-c|python3 /t/AnsiballZ_uri.py && sleep 0", "" },
		{ "/bin/sh|-c|/bin/sh -c 'python3 && sleep 0'", "" },
		{ "/bin/sh|-c|python3 && sleep 0", "" },
		{ "/bin/sh|-c|pull && sleep 0.5", "sh -c pull && sleep 0.5" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(run_set_deinit) struct run_set set = { 0 };
		AUTO(diff_deinit) struct diff diff;

		add_playbook_run(&set, SIDE_OLD, cases[i][0], 100);
		add_playbook_run(&set, SIDE_NEW, cases[i][0], 600);
		compare_runs(&diff, &set);
		check_row(&diff, &diff.changes.items[0], "Fetch", 1, 500);
		assert_string_equal(diff_string(&diff, diff.changes.items[0].cause).data,
				    cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(work_that_only_takes_the_path_over_is_not_blamed),
		cmocka_unit_test(work_with_a_random_name_is_one_row),
		cmocka_unit_test(a_busy_machine_does_not_outrank_the_cause),
		cmocka_unit_test(a_family_shares_a_row_but_for_those_that_stand_out),
		cmocka_unit_test(a_task_that_slows_on_every_host_is_one_row_with_its_cause),
		cmocka_unit_test(the_shells_around_a_module_are_not_blamed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

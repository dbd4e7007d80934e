/* What a comparison says and refuses when a run lacks something, and how it reads. */
#include "support/diff_runs.h"

#include "output/diff/diff.h"

static char *text_of(const struct diff *diff)
{
	char *text = NULL;
	size_t size = 0;
	struct printer printer = { open_memstream(&text, &size) };

	diff_write_text(&printer, diff, 10);
	assert_int_equal(fclose(printer.out), 0);
	return text;
}

#define LONG_FILE "a_source_file_whose_name_is_rather_long_indeed.cpp"

static void a_long_file_name_is_not_cut(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set, JOB({ "ld", 1, 100 }),
		     JOB({ "ld", 1, 100 }, { "cc1plus|src/" LONG_FILE, 102, 500 }));
	AUTO_FREE char *text = text_of(&diff);

	assert_non_null(strstr(text, "\n  cc1plus " LONG_FILE " added\n"));
	assert_non_null(strstr(text, LONG_FILE "`"));
}

static void a_gap_loses_its_count_only_if_every_run_had_it_once(void **state)
{
	for (int64_t in_old = 1; in_old <= 2; in_old++) {
		AUTO(run_set_deinit) struct run_set set = { 0 };
		AUTO(diff_deinit) struct diff diff;

		add_run_with_gap(&set, SIDE_OLD, "probe_lost|some news", in_old);
		add_run_with_gap(&set, SIDE_NEW, "probe_lost|some news", 2 - in_old);
		compare_runs(&diff, &set);
		AUTO_FREE char *text = text_of(&diff);

		assert_non_null(strstr(text, in_old == 1 ? "some news\n" : "some news (×2)\n"));
	}
}

static void lost_messages_forbid_judging_the_process_count(void **state)
{
	static const char *const gaps[] = { "probe_lost|x", "ptrace_lost|x", "ptrace_ended|x",
					    "malformed_messages|x", "cpus_unwatched|x" };

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		AUTO(run_set_deinit) struct run_set set = { 0 };

		add_job_run(&set, SIDE_OLD, JOB({ "cc", 1, 10 }));
		add_run_with_gap(&set, SIDE_NEW, gaps[i], 1);
		for (enum total metric = 0; metric < METRIC_COUNT; metric++) {
			AUTO(diff_deinit) struct diff diff;

			diff_init(&diff, &set, (struct diff_options){ metric });
			assert_int_equal(diff.verdict, metric == TOTAL_PROCESSES ? VERDICT_REFUSED
										 : VERDICT_PASSED);
		}
	}
}

static const struct sampling by_clock = { "cpu-clock", MILLISECOND, MILLISECOND, true };

static void what_one_side_cannot_see_is_neither_added_nor_removed(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	add_job_run(&set, SIDE_OLD, JOB({ "pull", 1, 1, 100, "name=Fetch" }));
	add_sampled_run(&set, SIDE_NEW, by_clock, 900, 100);
	compare_runs(&diff, &set);
	assert_int_equal(diff.changes.count + diff.spans.count + diff.commands.count +
				 diff.functions.count,
			 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_long_file_name_is_not_cut),
		cmocka_unit_test(a_gap_loses_its_count_only_if_every_run_had_it_once),
		cmocka_unit_test(lost_messages_forbid_judging_the_process_count),
		cmocka_unit_test(what_one_side_cannot_see_is_neither_added_nor_removed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

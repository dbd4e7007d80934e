/* Figures of made-up jobs whose true values are known exactly. */
#include "support/jobs.h"

#include "analysis/path/stages.h"

#define MS MILLISECOND

/* Each test runs with switch records and without. */
static struct job *begin(void **state, const char *argv)
{
	struct job *job = xcalloc(1, sizeof(*job));

	job->has_switches = *(bool *)*state;
	job_begin(job, argv);
	job_fault(job, JOB_ROOT, 1000, 0);
	job_work(job, JOB_ROOT, MS);
	return job;
}

static const struct report *finish(struct job *job)
{
	job_end(job);
	const struct report *report = job_report(job);

	free(job);
	return report;
}

static void assert_command(const struct report *report, const char *name, int64_t runs,
			   int64_t cpu_ns)
{
	const struct command *command = command_named(report, name);

	assert_non_null(command);
	assert_int_equal(command->count, runs);
	assert_int_equal(command->cpu_ns, cpu_ns);
	assert_int_equal(command->critical_ns, cpu_ns);
}

static void a_fork_with_no_exec_is_no_run(void **state)
{
	struct job *job = begin(state, "make");

	for (int run = 0; run < 2; run++) {
		track_id script = job_fork(job, JOB_ROOT, FORK_CALL_VFORK);

		job_exec(job, script, "sh|a.sh");
		for (int i = 0; i < 50; i++)
			job_wait(job, script, job_start(job, script, NULL, MS));
		job_exit(job, script);
		job_wait(job, JOB_ROOT, script);
	}
	const struct report *report = finish(job);

	assert_command(report, "sh a.sh", 2, 100 * (MS + JOB_CALL_NS));
	assert_int_equal(command_named(report, "sh a.sh")->copy_count, 100);
	assert_int_equal(report->ranking->path_rows.items[0].process_count, 2);
	report_destroy(report);
}

static void cpu_before_an_exec_is_the_earlier_programs(void **state)
{
	struct job *job = begin(state, "server");
	track_id child = job_fork(job, JOB_ROOT, FORK_CALL_FORK);

	job_work(job, child, 400 * MS);
	job_exec(job, child, "env|true");
	job_work(job, child, 30 * MS);
	job_exec(job, child, "true");
	job_work(job, child, 2 * MS);
	job_exit(job, child);
	job_wait(job, JOB_ROOT, child);
	job_exec(job, JOB_ROOT, "true");
	job_work(job, JOB_ROOT, 3 * MS);
	const struct report *report = finish(job);

	assert_command(report, "server", 1, 401 * MS + JOB_CALL_NS);
	assert_command(report, "env", 1, 30 * MS);
	assert_command(report, "true", 2, 5 * MS);
	assert_int_equal(programs_cpu_before_exec(&report->tree->processes.items[1]), 430 * MS);
	report_destroy(report);
}

static void an_exec_that_failed_is_no_run(void **state)
{
	struct job *job = begin(state, "sh|a.sh");
	track_id child = job_fork(job, JOB_ROOT, FORK_CALL_FORK);

	job_work(job, child, MS);
	job_exec(job, child, "./no-interpreter");
	job_add(job, child, EVENT_NO_EXEC, NULL);
	job_add(job, child, EVENT_ARGV, "sh|a.sh")->argv.origin = ARGV_PROBE;
	job_work(job, child, MS);
	job_exit(job, child);
	job_wait(job, JOB_ROOT, child);
	const struct report *report = finish(job);

	assert_int_equal(report->ranking->commands.count, 1);
	assert_command(report, "sh a.sh", 1, 3 * MS + JOB_CALL_NS);
	report_destroy(report);
}

static void a_parents_own_work_is_not_its_forks(void **state)
{
	struct job *job = begin(state, "python3|a.py");

	job_work(job, JOB_ROOT, 5 * SECOND);
	for (int i = 0; i < 200; i++)
		job_wait(job, JOB_ROOT, job_start(job, JOB_ROOT, NULL, MS));
	const struct report *report = finish(job);

	vector_for_each(finding, &report->findings)
		assert_string_not_equal(finding->kind, "many_starts");
	report_destroy(report);
}

static void only_faults_that_a_fork_caused_are_priced(void **state)
{
	struct job *job = begin(state, "server");

	for (int i = 0; i < 3; i++) {
		track_id child = job_fork(job, JOB_ROOT, FORK_CALL_FORK);

		job_fault(job, child, 0, 40);
		job_work(job, child, MS);
		if (i)
			job_exec(job, child, "fill");
		job_fault(job, child, 38400, 0);
		job_work(job, child, 100 * MS);
		job_exit(job, child);
		job_wait(job, JOB_ROOT, child);
		job_fault(job, JOB_ROOT, 0, 25);
	}
	const struct report *report = finish(job);
	const struct forks *forks = &report->of_job->forks;
	int64_t faults_ns = 75 * JOB_PARENT_FAULT_NS + 120 * JOB_CHILD_FAULT_NS;

	assert_int_equal(forks->caused.parent, 75);
	assert_int_equal(forks->caused.child, 120);
	assert_int_equal(forks->fault_waste_ns, faults_ns);
	assert_int_equal(forks->total_waste_ns, faults_ns + JOB_CALL_NS * 2 * 3);
	assert_int_equal(forks->cpu_waste_ns, forks->total_waste_ns);
	report_destroy(report);
}

static void memory_that_a_parent_fills_later_is_not_priced(void **state)
{
	struct job *job = begin(state, "server");

	job_wait(job, JOB_ROOT, job_start(job, JOB_ROOT, "true", MS));
	job_fault(job, JOB_ROOT, 100000, 30);
	job_work(job, JOB_ROOT, 200 * MS);
	const struct report *report = finish(job);

	assert_int_equal(report->of_job->forks.parent_faults, 100030);
	assert_int_equal(report->of_job->forks.caused.parent, 30);
	report_destroy(report);
}

static void losses_on_several_cores_share_the_wall_time(void **state)
{
	struct job *job = begin(state, "make");
	track_id shells[8];

	for (size_t i = 0; i < ARRAY_SIZE(shells); i++) {
		shells[i] = job_fork(job, JOB_ROOT, FORK_CALL_VFORK);
		job_exec(job, shells[i], "sh|a.sh");
		job_fault(job, shells[i], 1000, 0);
		for (int n = 0; n < 50; n++) {
			track_id child = job_fork(job, shells[i], FORK_CALL_FORK);

			job_fault(job, child, 0, 1000);
			job_work(job, child, 4 * MS);
			job_exit(job, child);
			job_wait(job, shells[i], child);
		}
		job_exit(job, shells[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(shells); i++)
		job_wait(job, JOB_ROOT, shells[i]);
	const struct report *report = finish(job);
	const struct forks *forks = &report->of_job->forks;
	const struct finding *starts = &report->findings.items[0];

	assert_int_equal(forks->cpu_waste_ns, 400 * (3 * MS) + 408 * (2 * JOB_CALL_NS));
	assert_in_range(forks->total_waste_ns, forks->cpu_waste_ns / 8, forks->cpu_waste_ns / 7);
	assert_string_equal(starts->kind, "many_starts");
	assert_int_equal(starts->cost_ns, 400 * (4 * MS));
	assert_in_range(starts->wall_ns, 200 * MS, report->job.wall_ns);
	report_destroy(report);
}

static void totals_from_a_program_are_bounded_by_what_it_shared(void **state)
{
	struct forks forks;

	forks_init(&forks);
	forks_record(&forks, MS, UNKNOWN);
	forks.count = 1;
	forks.parent_boot_faults = 1000;
	forks.parent_faults = 10;
	forks.child_faults = 1000000;
	forks.parent_fault_ns = forks.child_fault_ns = 1000;
	forks_estimate_from_totals(&forks, 4 * SECOND, SECOND);
	assert_int_equal(forks.cpu_waste_ns, 1010 * MICROSECOND + 2 * MS);
	assert_int_equal(forks.total_waste_ns, forks.cpu_waste_ns / 4);
	forks_estimate_from_totals(&forks, MS, 10 * MS);
	assert_int_equal(forks.cpu_waste_ns, MS);
	assert_int_equal(forks.total_waste_ns, MS);
	forks_deinit(&forks);
}

static const struct report *report_of_hidden_child(void **state, int64_t faults_after_scan)
{
	struct job *job = begin(state, "sh|a.sh");
	track_id child = job_fork(job, JOB_ROOT, FORK_CALL_FORK);

	job_exec(job, child, "static-parent");
	job_fault(job, child, 50, 0);
	job_work(job, child, 2 * MS);
	job_scan(job, child);
	job_fault(job, child, faults_after_scan, 0);
	job_work(job, child, 5 * MS);
	job_exit(job, child);
	job_wait(job, JOB_ROOT, child);
	return finish(job);
}

static void cpu_that_may_be_unseen_childrens_is_a_gap(void **state)
{
	bool would_see_children = *(bool *)*state;
	const struct report *report = report_of_hidden_child(state, 400);

	assert_int_equal(report->of_job->totals.uncertain_cpu_ns, would_see_children ? 0 : 5 * MS);
	assert_int_equal(!gaps_find(&report->gaps, GAP_UNATTRIBUTED_CPU), would_see_children);
	report_destroy(report);

	report = report_of_hidden_child(state, 0);
	assert_int_equal(command_named(report, "static-parent")->cpu_ns, 7 * MS);
	assert_null(gaps_find(&report->gaps, GAP_UNATTRIBUTED_CPU));
	report_destroy(report);
}

/* The child's exec and exit may be what was lost, and then it did not run its parent's program. */
static void a_child_keeps_its_parents_argv_only_if_no_event_is_missing(void **state)
{
	static const char *const gaps[] = { "from_a_later_version|x", "probe_lost|x",
					    "malformed_messages|x", "cpus_unwatched|x" };

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		struct job *job = begin(state, "make");

		job_fork(job, JOB_ROOT, FORK_CALL_FORK);
		job_add(job, TRACK_JOB, EVENT_GAP, gaps[i])->gap.count = 1;
		const struct report *report = finish(job);

		assert_int_equal(report->tree->processes.items[1].argv == NO_ID, i > 0);
		assert_string_equal(report->gaps.items[0].message, "x");
		report_destroy(report);
	}
}

static void time_after_a_lost_switch_is_unknown(void **state)
{
	struct job *job = begin(state, "server");

	job_work(job, JOB_ROOT, 99 * MS);
	job->processes[JOB_ROOT].now += 900 * MS;
	const struct report *report = finish(job);

	assert_int_equal(report->ranking->whole_path.split.ns[STATE_RUNNING], 100 * MS);
	assert_int_equal(report->ranking->whole_path.split.ns[STATE_UNKNOWN], 900 * MS);
	report_destroy(report);
}

static void a_child_that_was_never_reaped_takes_nothing_from_its_parent(void **state)
{
	struct job *job = begin(state, "sh|a.sh");

	job_start(job, JOB_ROOT, "cc", 300 * MS);
	job_exec(job, JOB_ROOT, "static");
	job_work(job, JOB_ROOT, 400 * MS);
	job_scan(job, JOB_ROOT);
	const struct report *report = finish(job);

	assert_command(report, "static", 1, 400 * MS);
	assert_int_equal(report->of_job->totals.cpu_ns, 701 * MS + JOB_CALL_NS);
	report_destroy(report);
}

static track_id start_compiler(struct job *job, const char *argv)
{
	track_id driver = job_fork(job, JOB_ROOT, FORK_CALL_FORK);

	job_exec(job, driver, argv);
	job_wait(job, driver, job_start(job, driver, "cc1", SECOND));
	job_exit(job, driver);
	return driver;
}

static size_t count_stages(struct job *job)
{
	const struct report *report = finish(job);
	stage_list stages = report->of_job->stages;
	size_t count = stages.count;

	report_destroy(report);
	return count;
}

static void long_steps_of_a_parallel_build_are_no_stages(void **state)
{
	for (int is_parallel = 0; is_parallel <= 1; is_parallel++) {
		struct job *job = begin(state, "make");

		for (int i = 0; i < 3; i++) {
			track_id driver = start_compiler(job, "cc|long.c");

			for (int n = 0; n < 9 * is_parallel; n++)
				job_wait(job, JOB_ROOT,
					 job_start(job, JOB_ROOT, "cc|a.c", 100 * MS));
			job_wait(job, JOB_ROOT, driver);
		}
		assert_int_equal(count_stages(job), is_parallel ? 0 : 3);
	}
}

static void a_script_that_ends_with_an_exec_keeps_its_name(void **state)
{
	struct job *job = begin(state, "sh|ci.sh");
	track_id script = job_fork(job, JOB_ROOT, FORK_CALL_FORK);

	job_exec(job, script, "sh|build.sh");
	for (int i = 0; i < 30; i++)
		job_wait(job, script,
			 job_start(job, script, (const char *[]){ "cc", "as", "ld" }[i % 3],
				   200 * MS));
	job_exec(job, script, "echo");
	job_exit(job, script);
	job_wait(job, JOB_ROOT, script);
	job_wait(job, JOB_ROOT, start_compiler(job, "make"));
	const struct report *report = finish(job);
	stage_list stages = report->of_job->stages;

	assert_int_equal(stages.count, 2);
	assert_string_equal(strings_get(&report->strings, stages.items[0].label).data,
			    "sh build.sh");
	assert_non_null(strstr(report->findings.items[0].message, "`sh build.sh` ran 30 steps"));
	report_destroy(report);
}

static void stages_may_have_an_idle_server_beside_them(void **state)
{
	for (int is_busy = 0; is_busy <= 1; is_busy++) {
		struct job *job = begin(state, "sh|a.sh");
		track_id server = job_fork(job, JOB_ROOT, FORK_CALL_FORK);

		job_exec(job, server, "server");
		for (int i = 0; i < 100; i++) {
			(is_busy ? job_work : job_sleep)(job, server, 100 * MS);
			job_scan(job, server);
		}
		job_wait(job, JOB_ROOT, start_compiler(job, "configure"));
		job_wait(job, JOB_ROOT, start_compiler(job, "make"));
		assert_int_equal(count_stages(job), is_busy ? 0 : 2);
	}
}

#define BOTH_WAYS(test)                                                \
	{ #test, test, .initial_state = &(bool){ false } },            \
	{                                                              \
#test "_with_switches", test, .initial_state = &(bool) \
		{                                                      \
			true                                           \
		}                                                      \
	}

int main(void)
{
	const struct CMUnitTest tests[] = {
		BOTH_WAYS(a_fork_with_no_exec_is_no_run),
		BOTH_WAYS(cpu_before_an_exec_is_the_earlier_programs),
		BOTH_WAYS(an_exec_that_failed_is_no_run),
		BOTH_WAYS(a_parents_own_work_is_not_its_forks),
		BOTH_WAYS(only_faults_that_a_fork_caused_are_priced),
		BOTH_WAYS(memory_that_a_parent_fills_later_is_not_priced),
		BOTH_WAYS(losses_on_several_cores_share_the_wall_time),
		cmocka_unit_test(totals_from_a_program_are_bounded_by_what_it_shared),
		BOTH_WAYS(a_child_keeps_its_parents_argv_only_if_no_event_is_missing),
		BOTH_WAYS(cpu_that_may_be_unseen_childrens_is_a_gap),
		cmocka_unit_test_prestate(time_after_a_lost_switch_is_unknown, &(bool){ true }),
		BOTH_WAYS(a_child_that_was_never_reaped_takes_nothing_from_its_parent),
		BOTH_WAYS(long_steps_of_a_parallel_build_are_no_stages),
		BOTH_WAYS(a_script_that_ends_with_an_exec_keeps_its_name),
		BOTH_WAYS(stages_may_have_an_idle_server_beside_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

/* Steps ran one after another, while there were cores to run them side by side. */
#include "analysis/findings/parallelism/load.h"
#include "analysis/findings/parallelism/turns.h"
#include "analysis/findings/price.h"
#include "analysis/profile/frame_search.h"
#include "base/patterns.h"

#define TEST_RUNNERS PYTEST " python*?-m?unittest"
#define FEWEST_TESTS 3

static bool may_run_several(const struct report *report, const struct turns *turns)
{
	const struct runner *runner = runner_of(report, turns->runner);
	int64_t jobs = runner_jobs(report, turns->runner);

	if (is_known(jobs))
		return jobs > 1;
	return runner->is_parallel_by_default || turns->has_overlaps ||
	       (command_matches(report, turns->runner.command, MAKES) &&
		turns_parallel_make_above(report, turns->runner.process) != NO_ID);
}

static struct finding *report_turns(const struct report *report, struct findings *findings,
				    const struct turns *turns)
{
	const struct runner *runner = runner_of(report, turns->runner);
	AUTO_FREE char *name = finding_quote(report, turns->runner.label);
	AUTO_FREE char *steps = turns_describe(report, turns);
	/* An unknown program's start cannot be told from its work without stacks. */
	bool may_be_starts = !runner->is_build_tool && turns->command_count >= 20 &&
			     turns->wall_ns / turns->count <= 250 * MILLISECOND;

	if (runner->held_back && may_run_several(report, turns))
		return finding_add(findings, turns->wall_ns, "%s ran %s. %s", name, steps,
				   runner->held_back);
	return finding_add(
		findings, turns->wall_ns, "%s ran %s.%s If they do not depend on each other, %s%s.",
		name, steps,
		turns->has_side_channel
			? " They used a socket, a lock or a signal, so their order may matter."
			: "",
		runner->side_by_side,
		may_be_starts ? "; or, if much of each is start-up, give each run more of the work"
			      : "");
}

static bool is_test(const struct profile *profile, const struct strings *strings,
		    const struct function *function, const void *context)
{
	return function->kind == FRAME_PYTHON &&
	       patterns_match("test* *.test*", strings_get(strings, function->name));
}

/* Returns the number of the process's samples. The items of `tests` are functions. */
static int64_t sample_tests(const struct report *report, process_id id, struct tally *tests)
{
	const struct profile *profile = report->profile;
	AUTO(frame_search_deinit) struct frame_search search;
	uint32_t sampled = profile_cpu_sampled(profile);
	int64_t count = 0;

	frame_search_init(&search, profile, &report->strings, is_test, NULL);
	spill_for_each(struct sample, sample, profile_subsample(profile)) {
		if (sample->sampled != sampled || sample->thread == NO_ID ||
		    report->tree->threads.items[sample->thread].process != id)
			continue;
		stack_id test = frame_search_in(&search, sample->stack);

		count++;
		if (test != NO_ID)
			tally_add(tests, 0, profile_function_id_at(profile, test), 1);
	}
	tally_sort(tests);
	return count;
}

static process_id find_test_runner(const struct report *report)
{
	for (uint32_t i = 0; i < report->ranking->commands.count; i++) {
		if (!finding_is_worthwhile(report,
					   report->ranking->commands.items[i].critical_ns) ||
		    !command_matches(report, i, TEST_RUNNERS))
			continue;
		for (process_id id = 0; id < report->tree->processes.count; id++)
			if (report->tree->processes.items[id].command == i)
				return id;
	}
	return NO_ID;
}

/* For tests that have no spans, which only the stacks of their process tell apart. */
static void find_tests_in_turn(const struct report *report, struct findings *findings)
{
	process_id id = load_can_be_spread(report) ? find_test_runner(report) : NO_ID;

	if (id == NO_ID)
		return;
	const struct process *process = &report->tree->processes.items[id];
	AUTO(tally_deinit) struct tally tests = { 0 };
	int64_t sample_count = sample_tests(report, id, &tests), in_tests = 0;

	if (tests.rows.count < FEWEST_TESTS ||
	    load_between(report, process->start_ns, process_end_ns(report, id)) > SERIAL_LOAD)
		return;
	vector_for_each(test, &tests.rows)
		in_tests += test->count;
	AUTO_FREE struct subtree *subtrees = subtrees_weigh(report, findings);
	int64_t wall_ns = scale64(subtrees[id].own_work_ns, in_tests, sample_count);
	int64_t longest_ns = scale64(wall_ns, tests.rows.items[0].count, in_tests);
	/* The workers start and collect the tests all over again. */
	int64_t start_ns = min64(subtrees[id].own_work_ns - wall_ns, wall_ns / 4);
	int64_t saving_ns =
		min64(load_spread_saving_ns(wall_ns, report->job.cores), wall_ns - longest_ns) -
		start_ns;

	if (longest_ns > wall_ns / 2 || !finding_is_worthwhile(report, saving_ns))
		return;
	AUTO_FREE float *shares = xcalloc(report->tree->processes.count, sizeof(*shares));
	AUTO_FREE char *name = finding_quote(report, process->label);
	AUTO_FREE char *hot_spot = describe_hot_spot(report, ", mostly in", process->label);
	struct finding *finding = finding_add(
		findings, wall_ns,
		"%s ran at least %s tests one after another on a machine with %s "
		"cores. They took %s"
		"%s. If they do not depend on each other, run `pytest "
		"-n auto`, from "
		"pytest-xdist.",
		name, format_count((int64_t)tests.rows.count).text,
		format_count(report->job.cores).text, finding_time(report, wall_ns).text, hot_spot);

	finding->subject = finding_subject(report, process->label);
	finding->saving_ns = saving_ns;
	/* Its start is in the claim too, or that would get the same advice again. */
	shares[id] = in_tests > sample_count / 3 ? 1 : (float)ratio(in_tests, sample_count);
	subtrees_claim_work(report, findings, shares);
}

static bool is_during_suite(const struct report *report, const struct segment *segment,
			    const void *context)
{
	const struct step_group *suite = context;

	return segment->start_ns >= suite->first_start_ns && segment->start_ns < suite->last_end_ns;
}

/* Returns whether the job's tests are a suite of steps, which the replay can share out. */
static bool find_serial_suite(const struct report *report, struct findings *findings)
{
	const struct steps *steps = &report->of_job->steps;
	const struct pool *pool = pool_for_option(steps, false);
	const struct step_group *suite = pool ? pool_first_group(steps, pool) : NULL;
	int64_t cores = report->of_job->replay.cores, count = 0;

	if (!suite || !group_is_suite(suite) || !replay_is_usable(&report->of_job->replay))
		return false;
	if (pool->slots > 1 || cores < 2)
		return true;
	int64_t open_ns = finding_open_ns(report, findings, is_during_suite, suite);
	int64_t saving_ns = price_of(report, &(struct scenario){ .jobs = cores, .pool = pool }, 0);

	if (!finding_is_worthwhile(report, min64(saving_ns, open_ns)))
		return true;
	vector_for_each(step, &steps->all)
		count += step->group == pool->first_group;
	AUTO_FREE char *name = finding_quote(report, suite->program.label);
	int64_t wall_ns = suite->last_end_ns - suite->first_start_ns;
	struct finding *finding =
		finding_add(findings, wall_ns,
			    "%s ran %s tests one after another on a machine with %s cores. They "
			    "took %s. If they "
			    "do not depend on each other, %s.",
			    name, format_count(count).text, format_count(cores).text,
			    finding_time(report, wall_ns).text,
			    suite_is_jests(report, pool)
				    ? "raise jest's `--maxWorkers`, in place of any `--runInBand`"
				    : "run `pytest -n auto`, from pytest-xdist");

	finding->subject = finding_subject(report, suite->program.label);
	finding_set_price(findings, saving_ns);
	/* Its start is in the claim too, or that would get the same advice again. */
	claims_add(&findings->claims,
		   report->tree->processes.items[suite->program.process].start_ns,
		   suite->last_end_ns);
	claims_settle(&findings->claims);
	return true;
}

void find_in_turn(const struct report *report, struct findings *findings)
{
	bool has_suite = find_serial_suite(report, findings);

	turns_find(report, findings, false, report_turns);
	if (!has_suite)
		find_tests_in_turn(report, findings);
}

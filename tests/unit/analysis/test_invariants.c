/* What must hold of every report, on seeded random jobs: whole, cut short and with losses. */
#include "support/jobs.h"

#include "output/html/html.h"
#include "output/tables/json.h"
#include "output/text/summary.h"

#define ROUNDS 1000
#define DEEPEST 3
#define SAMPLE_NS (5 * MILLISECOND)
#define STACKS 4

/* The last is hidden, and so starts nothing here. */
static const char *const programs[] = { "make", "cc", "ld", "xargs", "static" };
#define PROGRAMS ARRAY_SIZE(programs)

struct simulation {
	struct job job;
	uint64_t seed;
	bool leaves_orphans;
	int64_t span_count;
	/* The truth, by program. */
	int64_t runs[PROGRAMS], cpu_ns[PROGRAMS], samples[PROGRAMS];
};

static bool one_in(struct simulation *sim, int64_t count)
{
	return !random_below(&sim->seed, count);
}

static void define_stacks(struct job *job)
{
	struct event *sampled = job_add(job, TRACK_JOB, EVENT_SAMPLED, "cpu-clock");

	sampled->sampled.number = sampled->sampled.is_clock = 1;
	/* Each calls the one before, and every other is in the same function. */
	for (int number = 1; number <= STACKS; number++) {
		job_add(job, TRACK_JOB, EVENT_FRAME, programs[number % 2])->frame.number = number;

		struct event *stack = job_add(job, TRACK_JOB, EVENT_STACK, NULL);

		stack->stack.number = stack->stack.frame = number;
		stack->stack.caller = number - 1;
	}
}

static void work(struct simulation *sim, track_id track, size_t program)
{
	int64_t length_ns =
		2 + random_below(&sim->seed, one_in(sim, 8) ? 40 * SAMPLE_NS : SAMPLE_NS);

	job_fault(&sim->job, track, random_below(&sim->seed, 2000), random_below(&sim->seed, 2000));
	job_work(&sim->job, track, length_ns);
	sim->cpu_ns[program] += length_ns;
	for (int64_t age_ns = 1; age_ns + SAMPLE_NS <= length_ns; age_ns += SAMPLE_NS) {
		struct event *event = job_add(&sim->job, track, EVENT_SAMPLE, NULL);

		event->sample.sampled = 1;
		event->sample.stack = 1 + random_below(&sim->seed, STACKS);
		event->sample.period = SAMPLE_NS;
		event->sample.age_ns = age_ns;
		sim->samples[program]++;
	}
	if (one_in(sim, 4))
		job_scan(&sim->job, track);
}

static size_t exec_any(struct simulation *sim, track_id track)
{
	size_t program = (size_t)random_below(&sim->seed, PROGRAMS);

	job_exec(&sim->job, track, programs[program]);
	sim->runs[program]++;
	return program;
}

static void join_new_span(struct simulation *sim, track_id track)
{
	job_add(&sim->job, track, EVENT_SPAN_BEGIN, "name=step")->span.number = ++sim->span_count;

	struct event *join = job_add(&sim->job, track, EVENT_SPAN_JOIN, NULL);

	join->membership.span = sim->span_count;
	join->membership.cpu_ns = sim->job.processes[track].own.cpu_ns;
}

/* NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST deep */
static void live(struct simulation *sim, track_id track, size_t program, int depth)
{
	struct job *job = &sim->job;
	track_id children[12];
	size_t count = 0;

	work(sim, track, program);
	for (int64_t rows = depth ? random_below(&sim->seed, 6) : (int64_t)ARRAY_SIZE(children);
	     rows && !job->processes[track].is_hidden; rows--) {
		if (one_in(sim, depth ? 3 : 20)) {
			program = exec_any(sim, track);
		} else if (one_in(sim, 8)) {
			job_sleep(job, track, 1 + random_below(&sim->seed, 100 * MILLISECOND));
		} else if (one_in(sim, 60)) {
			join_new_span(sim, track);
		} else if (depth < DEEPEST && job->count < JOB_MOST_PROCESSES) {
			track_id child = children[count++] = job_fork(job, track, FORK_CALL_FORK);

			sim->cpu_ns[program] += JOB_CALL_NS;
			live(sim, child, program, depth + 1);
			job_exit(job, child);
			if (one_in(sim, 2))
				job_wait(job, track, children[--count]);
		}
		work(sim, track, program);
	}
	while (count--)
		if (!sim->leaves_orphans || one_in(sim, 2))
			job_wait(job, track, children[count]);
}

static struct simulation *simulate(uint64_t seed, bool leaves_orphans)
{
	struct simulation *sim = xcalloc(1, sizeof(*sim));

	sim->seed = seed;
	sim->job.has_switches = seed % 2;
	sim->leaves_orphans = leaves_orphans;
	job_begin(&sim->job, programs[0]);
	sim->runs[0]++;
	define_stacks(&sim->job);
	live(sim, JOB_ROOT, 0, 0);
	job_end(&sim->job);
	return sim;
}

#define assert_part(part, whole) assert_in_range(known_or(part, 0), 0, known_or(whole, INT64_MAX))

static void check_cpu(const struct report *report)
{
	const struct totals *totals = &report->of_job->totals;
	int64_t of_processes_ns = 0, of_commands_ns = 0, of_spans_ns = 0, placed_ns = 0;

	vector_for_each(process, &report->tree->processes) {
		of_processes_ns += known_or(process->own.cpu_ns, 0);
		assert_part(process->uncertain_cpu_ns, process->own.cpu_ns);
		assert_part(programs_cpu_before_exec(process), process->own.cpu_ns);
		assert_part(process->start_ns, known_or(process->end_ns, report->job.wall_ns));
		assert_part(process->end_ns, report->job.wall_ns);
	}
	vector_for_each(command, &report->ranking->commands) {
		assert_true(command->count > 0);
		of_commands_ns += known_or(command->cpu_ns, 0);
	}
	vector_for_each(span, &report->spans->all) {
		if (span->parent == NO_ID)
			of_spans_ns += known_or(span->load.cpu_ns, 0);
		assert_part(span->load.critical_ns, report->job.wall_ns);
	}
	for (int i = 0; i < report->of_job->utilisation.count; i++)
		placed_ns += report->of_job->utilisation.intervals[i].cpu_ns;
	assert_int_equal(of_commands_ns, of_processes_ns);
	assert_int_equal(of_processes_ns + totals->unattributed_cpu_ns,
			 known_or(totals->cpu_ns, 0));
	assert_part(of_spans_ns, totals->cpu_ns);
	assert_part(placed_ns, totals->cpu_ns);
	assert_part(totals->reaped_cpu_ns, totals->cpu_ns);
}

static void check_path(const struct report *report)
{
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(report->path);
	const int64_t wall_ns = report->job.wall_ns;
	int64_t reached_ns = 0, nobodys_ns = 0, of_steps_ns = 0, of_commands_ns = 0, waited_ns = 0;
	int64_t of_stages_ns = 0;

	for (const struct segment *segment; (segment = spill_reader_next(&reader));) {
		assert_int_equal(segment->start_ns, reached_ns);
		assert_true(segment->end_ns > reached_ns);
		assert_int_equal(
			programs_id_at(report->tree, segment->thread, reached_ns),
			programs_id_at(report->tree, segment->thread, segment->end_ns - 1));
		nobodys_ns += segment->thread == NO_ID ? segment->end_ns - reached_ns : 0;
		reached_ns = segment->end_ns;
	}
	vector_for_each(row, &report->ranking->path_rows)
		of_steps_ns += row->total_ns;
	vector_for_each(command, &report->ranking->commands)
		of_commands_ns += command->critical_ns;
	vector_for_each(group, &report->of_job->waits.groups)
		waited_ns += group->total_ns;
	vector_for_each(stage, &report->of_job->stages)
		of_stages_ns += stage->critical_ns;
	assert_int_equal(reached_ns, wall_ns);
	assert_int_equal(of_steps_ns, wall_ns);
	assert_int_equal(of_commands_ns + nobodys_ns, wall_ns);
	assert_part(of_stages_ns, wall_ns);
	assert_part(waited_ns, report->ranking->whole_path.split.ns[STATE_BLOCKED]);
	/* Switches are believed unless the accounts are far from them. */
	if (!gaps_find(&report->gaps, GAP_DAMAGED))
		assert_part(report->ranking->whole_path.split.ns[STATE_RUNNING],
			    report->of_job->totals.cpu_ns);
}

static void check_losses(const struct report *report)
{
	const struct forks *forks = &report->of_job->forks;
	const int64_t wall_ns = report->job.wall_ns, cpu_ns = report->of_job->totals.cpu_ns;

	assert_part(forks->fault_waste_ns, known_or(forks->total_waste_ns, wall_ns));
	assert_part(forks->total_waste_ns, wall_ns);
	assert_part(forks->total_waste_ns, forks->cpu_waste_ns);
	assert_part(forks->cpu_waste_ns, cpu_ns);
	vector_for_each(finding, &report->findings) {
		assert_part(finding->wall_ns, wall_ns);
		assert_part(finding->cost_ns, max64(wall_ns, cpu_ns));
	}
}

static void check_samples(const struct report *report)
{
	const struct hotspots *hotspots = report->hotspots;
	int64_t by_function = 0, by_command = 0;

	vector_for_each(row, &hotspots->by[HOT_BY_SAMPLED].rows) {
		by_function += row->self.samples;
		assert_in_range(row->total.samples, row->self.samples,
				report->profile->sample_count);
	}
	vector_for_each(group, &hotspots->by[HOT_BY_COMMAND].groups)
		by_command += group->weight.samples;
	assert_int_equal(by_function, report->profile->sample_count);
	assert_part(by_command, report->profile->sample_count);
	if (is_known(hotspots->unsampled_cpu_ns))
		assert_int_equal(hotspots->sampled_cpu_ns + hotspots->unsampled_cpu_ns,
				 report->of_job->totals.cpu_ns);
}

static const struct report *checked_report(struct simulation *sim)
{
	const struct report *report = job_report(&sim->job);

	check_cpu(report);
	check_path(report);
	check_losses(report);
	check_samples(report);
	return report;
}

static int64_t samples_of(const struct report *report, const struct command *command)
{
	vector_for_each(group, &report->hotspots->by[HOT_BY_COMMAND].groups)
		if (&report->ranking->commands.items[group->id] == command)
			return group->weight.samples;
	return 0;
}

static void each_command_gets_its_true_runs_cpu_and_samples(void **state)
{
	for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
		AUTO_FREE struct simulation *sim = simulate(seed, false);
		const struct report *report = checked_report(sim);

		for (size_t i = 0; i < PROGRAMS; i++) {
			const struct command *command = command_named(report, programs[i]);

			assert_int_equal(command ? command->count : 0, sim->runs[i]);
			assert_int_equal(command ? command->cpu_ns : 0, sim->cpu_ns[i]);
			assert_int_equal(samples_of(report, command), sim->samples[i]);
		}
		report_destroy(report);
	}
}

static void all_holds_with_orphans(void **state)
{
	for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
		AUTO_FREE struct simulation *sim = simulate(seed, true);

		report_destroy(checked_report(sim));
	}
}

/* Keeps what came before `from_ns` or after `until_ns`, as a file with a damaged chunk does. */
static void lose(struct job *job, int64_t from_ns, int64_t until_ns)
{
	size_t kept = 0;

	vector_for_each(event, &job->events)
		if (event->time < from_ns || event->time > until_ns)
			job->events.items[kept++] = *event;
	job->events.count = kept;
	job->processes[TRACK_JOB].now = from_ns;
	job_add(job, TRACK_JOB, EVENT_GAP, "damaged|a chunk")->gap.count = 1;
}

static void all_holds_of_a_damaged_recording(void **state)
{
	for (uint64_t seed = 1; seed <= 2 * (uint64_t)ROUNDS; seed++) {
		AUTO_FREE struct simulation *sim = simulate(seed, seed % 3);
		int64_t wall_ns = sim->job.processes[JOB_ROOT].now;
		int64_t from_ns = 1 + random_below(&sim->seed, wall_ns);

		lose(&sim->job, from_ns, from_ns + random_below(&sim->seed, wall_ns));
		report_destroy(checked_report(sim));
	}
}

static char *json_of(const struct report *report)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	json_write_report(out, report);
	assert_int_equal(fclose(out), 0);
	return text;
}

/* `const` does not reach the items of a report's vectors. */
static void findings_and_outputs_leave_a_report_as_it_was(void **state)
{
	FILE *out = fopen("/dev/null", "we");

	for (uint64_t seed = 1; seed <= ROUNDS / 20; seed++) {
		AUTO_FREE struct simulation *sim = simulate(seed, true);
		const struct report *report = job_report(&sim->job);
		AUTO_FREE char *before = json_of(report);
		finding_list findings = findings_find(report);

		findings_deinit(&findings);
		summary_write(&(struct printer){ out }, report,
			      (struct summary_options){ 15, true });
		assert_null(html_write(out, report, error_destroy));
		for (const struct export_format *const *format = export_formats; *format; format++)
			if (!(*format)->needs_samples || report_has_samples(report))
				error_destroy((*format)->write(out, report, error_destroy));
		AUTO_FREE char *after = json_of(report);

		assert_string_equal(before, after);
		report_destroy(report);
	}
	fclose(out);
}

static char *json_with_clocks(uint64_t seed, int64_t unix_ns, int64_t monotonic_ns)
{
	AUTO_FREE struct simulation *sim = simulate(seed, true);

	sim->job.events.items[0].job_start.unix_ns = unix_ns;
	sim->job.events.items[0].job_start.monotonic_ns = monotonic_ns;
	const struct report *report = job_report(&sim->job);
	char *text = json_of(report);

	report_destroy(report);
	return text;
}

static void shifting_a_clock_changes_only_the_start(void **state)
{
	for (uint64_t seed = 1; seed <= ROUNDS / 10; seed++) {
		AUTO_FREE char *plain = json_with_clocks(seed, 0, 0);
		AUTO_FREE char *shifted = json_with_clocks(seed, INT64_MAX / 2, 86400 * SECOND);

		assert_string_equal(strstr(plain, "\"job\""), strstr(shifted, "\"job\""));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_command_gets_its_true_runs_cpu_and_samples),
		cmocka_unit_test(all_holds_with_orphans),
		cmocka_unit_test(all_holds_of_a_damaged_recording),
		cmocka_unit_test(findings_and_outputs_leave_a_report_as_it_was),
		cmocka_unit_test(shifting_a_clock_changes_only_the_start),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

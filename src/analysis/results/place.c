/*
 * Puts reported tests on the clock. A file gives lengths and an order, so its suites are laid
 * backwards from the time of writing, unless a timestamp or the span of their file says better.
 */
#include "analysis/results/suite.h"

/* Of each length in a file. */
#define ROUNDING MILLISECOND

typedef VECTOR(struct suite) suite_list;

static int64_t length_of(const struct reported_test *test)
{
	return known_or(test->duration_ns, 0);
}

static bool has_overlapping_tests(const struct suite *suite)
{
	return suite->busy_ns - suite->length_ns > (int64_t)suite->count * ROUNDING;
}

/* Returns the sum of their lengths. */
static int64_t add_suites(suite_list *suites, const struct results *results,
			  const struct result_report *report, int64_t wall_ns)
{
	const struct reported_test *test = &results->tests.items[report->first],
				   *end = test + report->count;
	int64_t total_ns = 0;

	while (test < end) {
		struct suite suite = { report, test, .unit = NO_ID, .executor = NO_ID };
		int64_t longest_ns = 0;

		for (; test < end && test->suite == suite.tests->suite; test++, suite.count++) {
			suite.busy_ns = add_known(suite.busy_ns, length_of(test));
			longest_ns = max64(longest_ns, length_of(test));
		}
		/* Some writers give a suite no time, or only whole seconds. */
		suite.length_ns = suite.tests->suite_duration_ns >= max64(longest_ns, 1)
					  ? suite.tests->suite_duration_ns
					  : suite.busy_ns;
		if (!has_overlapping_tests(&suite))
			suite.length_ns = max64(suite.length_ns, suite.busy_ns);
		suite.length_ns = min64(suite.length_ns, wall_ns);
		if (is_known(suite.tests->suite)) {
			total_ns = add_known(total_ns, suite.length_ns);
			vector_push(suites, suite);
		}
	}
	return total_ns;
}

/* `later` is the next of its report, or NULL. */
static void place_in_unit(struct suite *suite, const struct suite *later, const struct spans *spans)
{
	const struct span *unit = spans_at(spans, suite->unit);

	suite->end_ns = later && later->unit == suite->unit ? suite_start_ns(later) : unit->end_ns;
	if (suite->end_ns - suite->busy_ns < unit->start_ns)
		return;
	suite->length_ns = min64(suite->length_ns, suite->end_ns - unit->start_ns);
	suite->executor = unit->worker == NO_ID ? unit->owner : unit->worker;
}

static void place_by_time(struct suite *suite, const struct executors *executors, int64_t end_ns)
{
	const struct reported_test *test = suite->tests;
	int64_t doubt_ns = 0;

	suite->end_ns = end_ns;
	if (is_known(test->suite_start_ns)) {
		int64_t start_ns = clamp64(suite_start_ns(suite), test->suite_start_ns,
					   test->suite_latest_start_ns);

		if (start_ns < suite_start_ns(suite))
			doubt_ns = test->suite_latest_start_ns - test->suite_start_ns;
		suite->end_ns = min64(start_ns + suite->length_ns, suite->report->written_ns);
	}
	if (doubt_ns <= max64(suite->length_ns / 10, ROUNDING))
		suite->executor = executors_find_process(executors, suite);
}

static void place_report(suite_list *suites, struct executors *executors,
			 const struct results *results, const struct result_report *report,
			 int64_t wall_ns)
{
	size_t first = suites->count;
	int64_t total_ns = add_suites(suites, results, report, wall_ns);
	/* Most open the file when all is done. Some have it open while the tests run. */
	int64_t end_ns = report->written_ns - report->opened_ns < total_ns ? report->opened_ns
									   : report->written_ns;
	bool fits = total_ns <=
		    report->written_ns - executors->tree->processes.items[report->writer].start_ns;

	executors_choose_writer(executors, report->writer);
	if (end_ns - total_ns < executors->tree->processes.items[report->writer].start_ns)
		end_ns = report->written_ns;
	for (size_t i = suites->count; i-- > first;) {
		struct suite *suite = &suites->items[i];
		const struct suite *later = i + 1 < suites->count ? suite + 1 : NULL;

		suite->unit = executors_find_unit(executors, suite);
		if (suite->unit != NO_ID)
			place_in_unit(suite, later, executors->spans);
		else
			place_by_time(suite, executors,
				      later && suite_start_ns(later) >= suite->length_ns
					      ? suite_start_ns(later)
					      : end_ns);
		if (has_overlapping_tests(suite) || (suite->unit == NO_ID && !fits))
			suite->executor = NO_ID;
		suite->end_ns = clamp64(suite->end_ns, suite->length_ns, wall_ns);
	}
	/* A file whose own tests are known is no test itself. */
	vector_for_each(unit, &executors->own_units)
		if (first < suites->count)
			spans_at(executors->spans, *unit)->kind = SPAN_USER;
}

static int by_executor_and_end(const void *left, const void *right)
{
	const struct suite *a = left, *b = right;

	return compare64(a->executor, b->executor) ?: compare64(a->end_ns, b->end_ns) ?: compare64(a->tests - b->tests, 0);
}

/*
 * Moves each suite a little, to lie in its executor's life and before the next. One that cannot be
 * moved so loses its executor.
 */
static void separate(suite_list *suites, const struct tree *tree)
{
	process_id executor = NO_ID;
	int64_t limit_ns = 0;

	vector_sort(suites, by_executor_and_end);
	for (size_t i = suites->count; i--;) {
		struct suite *suite = &suites->items[i];

		if (suite->executor == NO_ID)
			continue;
		const struct process *process = &tree->processes.items[suite->executor];
		bool is_last = suite->executor != executor;

		executor = suite->executor;
		if (is_last)
			limit_ns = known_or(process->end_ns, INT64_MAX);
		int64_t end_ns = min64(suite->end_ns, limit_ns);
		bool overlaps = !is_last && suite->end_ns - end_ns > LONGEST_SHIFT;

		if (overlaps)
			suite[1].executor = NO_ID;
		if (overlaps || end_ns - suite->length_ns < process->start_ns)
			suite->executor = NO_ID;
		else
			suite->end_ns = end_ns;
		limit_ns = min64(limit_ns, suite_start_ns(suite));
	}
}

/* Time in which no test ran is taken to be the suite's set-up. Tests that overlapped wrap around.
 */
static void add_spans(const struct suite *suite, struct results *results, struct spans *spans,
		      const struct tree *tree, interval_list *intervals)
{
	process_id owner = suite->executor == NO_ID ? suite->report->writer : suite->executor;
	span_id parent =
		suite->unit == NO_ID ? tree->processes.items[owner].birth_span : suite->unit;
	int64_t time_ns = max64(suite->end_ns - suite->busy_ns, suite_start_ns(suite));

	for (const struct reported_test *test = suite->tests; test < suite->tests + suite->count;
	     test++) {
		span_id id = spans_append(spans, SPAN_TEST, parent, owner);
		struct span *span = spans_at(spans, id);

		if (suite->executor == NO_ID && time_ns + length_of(test) > suite->end_ns)
			time_ns = suite_start_ns(suite);
		span->texts[TEXT_NAME] = test->name;
		span->texts[TEXT_PATH] = test->path;
		span->texts[TEXT_STATUS] = test->status;
		span->is_inferred = true;
		span->start_ns = time_ns;
		span->end_ns = time_ns = min64(time_ns + length_of(test), suite->end_ns);
		if (suite->executor == NO_ID)
			results->unplaced_count += length_of(test) > 0;
		else if (is_known(test->duration_ns))
			vector_push(intervals,
				    (struct test_interval){ suite->executor, id, span->start_ns,
							    span->end_ns });
	}
}

void results_place(struct results *results, struct spans *spans, const struct timeline *timeline,
		   int64_t wall_ns)
{
	if (!results->tests.count)
		return;
	AUTO(executors_deinit) struct executors executors;
	suite_list suites = { 0 };
	interval_list intervals = { 0 };

	executors_init(&executors, results, timeline->tree, spans);
	vector_for_each(report, &results->reports)
		if (report->count && !report->was_observed)
			place_report(&suites, &executors, results, report, wall_ns);
	separate(&suites, timeline->tree);
	vector_for_each(suite, &suites)
		add_spans(suite, results, spans, timeline->tree, &intervals);
	results->unplaced_count += intervals_apply(&intervals, spans, timeline);
	vector_deinit(&suites);
	vector_deinit(&intervals);
}

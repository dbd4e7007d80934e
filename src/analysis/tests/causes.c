/*
 * Says why a test was slow: its process ran, or waited, or had a child at work. Most tests are off
 * the critical path, so this goes by the logs of calls and samples.
 */
#include "analysis/profile/hottest.h"
#include "analysis/report.h"
#include "base/text.h"

/* A cause that explains less of a test's time would mislead. */
#define LEAST_SHARE 0.1
/* A scan knows only roughly when a wait began. */
#define EARLIEST_WAIT (20 * MILLISECOND)

/* The groups of the tallies are indexes into the slowest tests. */
struct test_figures {
	const struct report *report;
	struct tests *tests;
	struct map index_by_span;
	struct tally children; /* by label: their lives within the test */
	struct tally waits;    /* by index into `examples` */
	struct tally samples;  /* by stack */
	int64_t *child_cpu_ns; /* by test */
	struct strings wait_keys;
	VECTOR(struct pending_wait) examples; /* of each kind of wait in each test */
};

static void test_figures_deinit(struct test_figures *figures)
{
	map_deinit(&figures->index_by_span);
	tally_deinit(&figures->children);
	tally_deinit(&figures->waits);
	tally_deinit(&figures->samples);
	free(figures->child_cpu_ns);
	strings_deinit(&figures->wait_keys);
	vector_deinit(&figures->examples);
}

/* Of the test that a span is in, or NO_ID if that is not among the slowest. */
static uint32_t index_around(const struct test_figures *figures, span_id id)
{
	span_id test = test_around(figures->report->spans, id);

	return test == NO_ID ? NO_ID : map_get(&figures->index_by_span, test);
}

static const struct span *span_of(const struct test_figures *figures, uint32_t index)
{
	return spans_at(figures->report->spans, figures->tests->slowest.items[index].span);
}

static void add_phases(struct test_figures *figures)
{
	vector_for_each(span, &figures->report->spans->all) {
		uint32_t index =
			span->kind == SPAN_PHASE ? index_around(figures, span->parent) : NO_ID;

		if (index == NO_ID)
			continue;
		struct slow_test *test = &figures->tests->slowest.items[index];
		struct bytes name = strings_get(&figures->report->strings, span->texts[TEXT_NAME]);

		if (text_equals(name, "setup"))
			test->setup_ns = add_known(test->setup_ns, span_length_ns(span));
		else if (text_equals(name, "teardown"))
			test->teardown_ns = add_known(test->teardown_ns, span_length_ns(span));
	}
}

static void add_children(struct test_figures *figures)
{
	const struct report *report = figures->report;

	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];
		uint32_t index = index_around(figures, process->birth_span);

		if (index == NO_ID || id == test_process(span_of(figures, index)))
			continue;
		const struct span *test = span_of(figures, index);
		int64_t end_ns = process_end_ns(report, id);

		figures->child_cpu_ns[index] =
			add_known(figures->child_cpu_ns[index], process->own.cpu_ns);
		/* It did not wait for one that it left running. */
		if (process->parent == test_process(test) &&
		    (end_ns <= test->end_ns || test->is_unfinished))
			tally_add(&figures->children, index,
				  programs_main_of(report->tree, id).label,
				  max64(min64(end_ns, test->end_ns) - process->start_ns, 0));
	}
	tally_sort(&figures->children);
}

static void add_wait(struct test_figures *figures, uint32_t index, const struct call_record *record)
{
	const struct job_report *job = figures->report->of_job;
	const struct span *test = span_of(figures, index);
	int64_t inside_ns =
		min64(record->end_ns, test->end_ns) - max64(record->start_ns, test->start_ns);
	const struct object *object = objects_get(&job->calls.objects, record->object);
	uint32_t key[] = { index, record->reason, object->kind, object->name };

	/* One from before the test is that of a thread with nothing to do. */
	if (inside_ns <= 0 ||
	    (record->count == 1 && record->start_ns < test->start_ns - EARLIEST_WAIT))
		return;
	uint32_t kind =
		strings_intern(&figures->wait_keys, (struct bytes){ (char *)key, sizeof(key) });
	stack_id stack = waits_stack_of(&job->waits, record);

	if (kind == figures->examples.count)
		vector_push(&figures->examples, (struct pending_wait){ *record, .stack = stack });
	struct pending_wait *example = &figures->examples.items[kind];

	if (stack != NO_ID &&
	    (example->stack == NO_ID || record->total_ns > example->record.total_ns))
		*example = (struct pending_wait){ *record, .stack = stack };
	tally_add(&figures->waits, index, kind,
		  min64(scale64(record->total_ns, inside_ns, record->end_ns - record->start_ns),
			inside_ns));
}

/* Only the first thread's count, since a worker's other threads wait all the time. */
static void add_waits(struct test_figures *figures)
{
	const struct tree *tree = figures->report->tree;
	AUTO(map_deinit) struct map latest_by_thread = { 0 };
	AUTO_FREE uint32_t *earlier = ids_create(figures->tests->slowest.count);

	for (uint32_t i = 0; i < figures->tests->slowest.count; i++) {
		const struct span *test = span_of(figures, i);
		thread_id thread = tree->processes.items[test_process(test)].first_thread;

		if (!is_known(test->load.cpu_ns)) /* no process is known to have run it */
			continue;
		earlier[i] = map_get(&latest_by_thread, thread);
		map_put(&latest_by_thread, thread, i);
	}
	spill_for_each(struct call_record, record, &figures->report->of_job->calls.log)
		for (uint32_t i = map_get(&latest_by_thread, record->thread); i != NO_ID;
		     i = earlier[i])
			if (record->reason != WAIT_UNKNOWN)
				add_wait(figures, i, record);
	tally_sort(&figures->waits);
}

static void add_samples(struct test_figures *figures)
{
	const struct report *report = figures->report;
	AUTO(sample_reader_deinit) struct sample_reader reader;
	uint32_t sampled = profile_cpu_sampled(report->profile);

	sample_reader_init(&reader, report->profile, report->tree, report->spans);
	for (struct sample sample; sample_reader_next(&reader, &sample);) {
		uint32_t index = index_around(figures, sample.span);

		if (index != NO_ID && sample.sampled == sampled &&
		    report->tree->threads.items[sample.thread].process ==
			    test_process(span_of(figures, index)))
			tally_add(&figures->samples, index, sample.stack, sample.period);
	}
	tally_sort(&figures->samples);
}

static void append_place(struct buffer *why, const struct report *report, stack_id stack)
{
	if (stack == NO_ID)
		return;
	AUTO_FREE char *place = stack_describe_frame(report->profile, &report->strings, stack);

	buffer_printf(why, " in %s", place);
}

static void describe_running(struct buffer *why, const struct test_figures *figures, uint32_t index)
{
	const struct report *report = figures->report;
	struct hottest hottest = hottest_find(report->profile, &report->strings,
					      tally_group(&figures->samples, index));

	buffer_append_string(why, "running");
	append_place(why, report, hottest.caller == NO_ID ? hottest.function : hottest.caller);
}

static void describe_wait(struct buffer *why, const struct report *report,
			  const struct pending_wait *wait)
{
	AUTO_FREE char *what =
		pending_wait_describe(wait, &report->of_job->calls.objects, &report->strings);

	if (wait->record.reason == WAIT_TIMER)
		buffer_append_string(why, "asleep");
	else
		buffer_printf(why, "waiting for %s", what);
	append_place(why, report, own_code_nearest(report->profile, &report->strings, wait->stack));
}

static struct tally_row top_of(const struct tally *tally, uint32_t group)
{
	struct tally_view view = tally_group(tally, group);

	return view.count ? view.rows[0] : (struct tally_row){ 0 };
}

static void describe_cause(struct buffer *why, const struct test_figures *figures, uint32_t index)
{
	const struct report *report = figures->report;
	struct slow_test *test = &figures->tests->slowest.items[index];
	const struct span *span = span_of(figures, index);
	struct tally_row child = top_of(&figures->children, index);
	struct tally_row wait = top_of(&figures->waits, index);
	int64_t running_ns = known_or(span->load.cpu_ns, 0) - figures->child_cpu_ns[index];
	/* A wait on a child's pipe, or a poll for its end, is as long as the child's life. */
	bool is_child = child.sum >= running_ns && child.sum >= wait.sum - wait.sum / 4;
	int64_t cause_ns =
		min64(is_child ? child.sum : max64(wait.sum, running_ns), span_length_ns(span));

	if (ratio(cause_ns, span_length_ns(span)) < LEAST_SHARE)
		return;
	test->cause_ns = cause_ns;
	test->cause = is_child		      ? TEST_CAUSE_CHILD
		      : wait.sum > running_ns ? TEST_CAUSE_WAITING
					      : TEST_CAUSE_RUNNING;
	buffer_printf(why, "%s%s ", why->size ? "; " : "", format_duration(cause_ns).text);
	if (test->cause == TEST_CAUSE_RUNNING)
		describe_running(why, figures, index);
	else if (test->cause == TEST_CAUSE_WAITING)
		describe_wait(why, report, &figures->examples.items[wait.item]);
	else
		buffer_printf(why, "in %s %s `%.*s`",
			      child.count > 1 ? format_count(child.count).text : "its",
			      plural(child.count, "child", "runs of"),
			      BYTES(strings_get(&report->strings, child.item)));
}

static void explain(const struct test_figures *figures, uint32_t index)
{
	AUTO(buffer_deinit) struct buffer why = { 0 };
	struct slow_test *test = &figures->tests->slowest.items[index];
	int64_t phase_ns = max64(test->setup_ns, test->teardown_ns);

	if (phase_ns > span_length_ns(span_of(figures, index)) / 2)
		buffer_printf(&why, "%s took %s",
			      phase_ns == test->setup_ns ? "set-up" : "teardown",
			      format_duration(phase_ns).text);
	describe_cause(&why, figures, index);
	test->why = why.size ? buffer_detach(&why) : NULL;
}

void tests_explain(struct tests *tests, const struct report *report)
{
	AUTO(test_figures_deinit)
	struct test_figures figures = { report, tests,
					.child_cpu_ns =
						xcalloc(tests->slowest.count, sizeof(int64_t)) };

	for (uint32_t i = 0; i < tests->slowest.count; i++)
		map_put(&figures.index_by_span, tests->slowest.items[i].span, i);
	add_phases(&figures);
	add_children(&figures);
	add_waits(&figures);
	add_samples(&figures);
	for (uint32_t i = 0; i < tests->slowest.count; i++)
		explain(&figures, i);
}

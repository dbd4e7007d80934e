#include "analysis/results/results.h"

/* Years, and yet no sum of them can overflow. */
#define LONGEST_TIME (INT64_MAX / 8)

void results_deinit(struct results *results)
{
	vector_deinit(&results->reports);
	vector_deinit(&results->tests);
	map_deinit(&results->test_by_span);
}

static void add_report(struct results *results, const struct tree *tree, const struct event *event)
{
	thread_id writer = tree_thread_of(tree, event->test_report.writer);
	int64_t written_ns = clamp64(event->test_report.written_ns, 0, event->time);

	vector_push(&results->reports,
		    (struct result_report){
			    .writer = writer == NO_ID ? NO_ID : tree->threads.items[writer].process,
			    .opened_ns = clamp64(event->test_report.opened_ns, 0, written_ns),
			    .written_ns = written_ns,
			    .first = results->tests.count,
		    });
}

static string_id intern_attribute(struct tree *tree, const struct event *event, const char *key)
{
	return strings_intern_unless_empty(tree->strings, attribute_find(event->text, key));
}

static void add_test(struct results *results, struct tree *tree, const struct event *event)
{
	struct result_report *report = &results->reports.items[results->reports.count - 1];
	struct reported_test test = {
		.suite = event->test_result.suite,
		.duration_ns = min64(event->test_result.duration_ns, LONGEST_TIME),
		.suite_duration_ns = min64(event->test_result.suite_duration_ns, LONGEST_TIME),
		.suite_start_ns = min64(event->test_result.suite_start_ns, LONGEST_TIME),
		.suite_latest_start_ns =
			min64(event->test_result.suite_latest_start_ns, LONGEST_TIME),
	};

	test.name = intern_attribute(tree, event, "name");
	test.path = intern_attribute(tree, event, "path");
	test.status = intern_attribute(tree, event, "status");
	if (test.name == NO_ID || report->writer == NO_ID)
		return;
	vector_push(&results->tests, test);
	report->count++;
}

void results_add(struct results *results, struct tree *tree, const struct event *event)
{
	if (event->kind == EVENT_TEST_REPORT)
		add_report(results, tree, event);
	else if (event->kind == EVENT_TEST_RESULT && results->reports.count)
		add_test(results, tree, event);
}

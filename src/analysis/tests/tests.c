#include "analysis/tests/tests.h"

#include <signal.h>

#include "analysis/report.h"
#include "base/containers/heap.h"
#include "base/text.h"

#define MOST_SLOWEST 100
/* Of the spans between a test and what is in it, so that every walk up is short. */
#define DEEPEST 16
/* What the argv of a worker has in it. execnet starts those of pytest-xdist. */
#define XDIST_WORKER "exec(eval(sys.stdin.readline()))"
#define JEST_WORKER "/jest-worker/"

const char *test_cause_name(enum test_cause cause)
{
	static const char *const names[] = { NULL, "running", "waiting", "child" };

	return names[cause];
}

span_id test_around(const struct spans *spans, span_id id)
{
	for (int depth = 0; id != NO_ID && depth < DEEPEST;
	     depth++, id = spans_at(spans, id)->parent)
		if (spans_at(spans, id)->kind == SPAN_TEST)
			return id;
	return NO_ID;
}

bool test_is_of(const struct span *test, const char *runner)
{
	return test && test->kind == SPAN_TEST &&
	       text_equals(attribute_find(buffer_bytes(&test->attributes), "runner"), runner);
}

bool test_is_in_worker(const struct report *report, span_id id)
{
	const struct span *test = spans_at(report->spans, id);
	const struct process *owner = &report->tree->processes.items[test->owner];

	return test->kind == SPAN_TEST && test->worker == NO_ID && owner->span != id &&
	       (owner->has_execed || owner->parent == NO_ID);
}

process_id test_controller_of(const struct tree *tree, process_id worker)
{
	const struct process *process = &tree->processes.items[worker];
	struct bytes argv = strings_get(tree->strings, process->argv);
	bool is_worker = text_contains(argv, XDIST_WORKER) || text_contains(argv, JEST_WORKER);

	return is_worker && process->parent != NO_ID ? process->parent : worker;
}

bool suite_is_jests(const struct report *report, const struct pool *pool)
{
	vector_for_each(step, &report->of_job->steps.all)
		if (step->group == pool->first_group)
			return test_is_of(spans_at(report->spans, step->span), "jest");
	return false;
}

/* Any other signal may have come from outside, and says nothing of the test. */
static bool has_crashed(const struct process *process)
{
	int64_t signal = status_signal(process->status);

	return signal == SIGSEGV || signal == SIGBUS || signal == SIGABRT || signal == SIGILL ||
	       signal == SIGFPE;
}

void tests_derive_statuses(const struct spans *spans, const struct tree *tree)
{
	const struct process *processes = tree->processes.items;
	AUTO(map_deinit) struct map last_by_name = { 0 };

	for (span_id id = (span_id)spans->all.count; id--;) {
		struct span *test = spans_at(spans, id);

		if (test->kind != SPAN_TEST)
			continue;
		bool ran_again = map_get(&last_by_name, test->texts[TEXT_NAME]) != NO_ID;

		map_put(&last_by_name, test->texts[TEXT_NAME], id);
		if (test->texts[TEXT_STATUS] != NO_ID)
			continue;
		if (test->is_unfinished && has_crashed(&processes[test_process(test)]))
			test->texts[TEXT_STATUS] =
				strings_intern(tree->strings, bytes_of("failed"));
		/* Its set-up either skipped it or failed, and nothing failed. */
		else if (attribute_find(buffer_bytes(&test->attributes), "called").data &&
			 !ran_again && processes[test->owner].has_execed &&
			 !processes[test_controller_of(tree, test->owner)].status)
			test->texts[TEXT_STATUS] =
				strings_intern(tree->strings, bytes_of("skipped"));
	}
}

static void choose_slowest(struct tests *tests, const struct report *report)
{
	heap longest = { 0 };

	vector_for_each(span, &report->spans->all) {
		if (span->kind != SPAN_TEST || span->is_context)
			continue;
		tests->count++;
		tests->failed_count += text_equals(
			strings_get(&report->strings, span->texts[TEXT_STATUS]), "failed");
		heap_push(&longest,
			  -(double)span_length_ns(span) -
				  (span->is_unfinished ? (double)report->job.wall_ns : 0),
			  (span_id)(span - report->spans->all.items));
	}
	while (longest.count && tests->slowest.count < MOST_SLOWEST)
		vector_push(&tests->slowest, (struct slow_test){ heap_pop(&longest), UNKNOWN,
								 UNKNOWN, .cause_ns = UNKNOWN });
	vector_deinit(&longest);
}

static int64_t time_in_any(const struct spans *spans)
{
	heap by_start = { 0 };
	int64_t sum_ns = 0, reached_ns = 0;

	for (span_id id = 0; id < spans->all.count; id++)
		if (spans_at(spans, id)->kind == SPAN_TEST)
			heap_push(&by_start, (double)spans_at(spans, id)->start_ns, id);
	while (by_start.count) {
		const struct span *test = spans_at(spans, heap_pop(&by_start));

		sum_ns += max64(test->end_ns - max64(test->start_ns, reached_ns), 0);
		reached_ns = max64(reached_ns, test->end_ns);
	}
	vector_deinit(&by_start);
	return sum_ns;
}

void tests_init(struct tests *tests, const struct report *report)
{
	*tests = (struct tests){ .wall_ns = time_in_any(report->spans) };
	choose_slowest(tests, report);
	if (!tests->count)
		return;
	const struct gap *dropped = gaps_find(&report->gaps, GAP_TESTS_DROPPED);

	if (dropped && !report_is_narrowed(report))
		tests->count = add_known(tests->count, dropped->count);
	tests_explain(tests, report);
}

void tests_deinit(struct tests *tests)
{
	vector_for_each(test, &tests->slowest)
		free(test->why);
	vector_deinit(&tests->slowest);
}

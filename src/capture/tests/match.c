/*
 * No log has pids, so a test is told by its command. Among those with one command, Meson's are told
 * by the order of their starts, and ctest's by that of their ends and by their lengths.
 */
#include "capture/tests/state.h"

/* How far the order in which ctest reaps may be from that in which it logs. */
#define MOST_OUT_OF_ORDER 64

struct candidate {
	uint64_t command;
	int64_t order_ns;
	const struct test_run *run; /* NULL once it is taken */
};

typedef VECTOR(struct candidate) candidate_list;

static int by_command_and_order(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return compare64((int64_t)a->command, (int64_t)b->command)
		       ?: compare64(a->order_ns, b->order_ns);
}

static int by_start(const void *left, const void *right)
{
	const struct test_result *a = left, *b = right;

	return compare64(a->start_unix_ns, b->start_unix_ns);
}

static int64_t misfit_ns(const struct candidate *candidate, const struct candidate *first,
			 const struct test_result *test)
{
	const struct test_run *run = candidate->run;

	if (is_known(test->start_unix_ns) || !is_known(test->duration_ns))
		return candidate->order_ns - first->order_ns;
	return candidate->order_ns - first->order_ns +
	       llabs(run->end_ns - run->start_ns - test->duration_ns);
}

/* `firsts` leads from a command to its first candidate that may be left. NULL if none is. */
static struct candidate *find_best(const candidate_list *candidates, struct map *firsts,
				   const struct test_result *test)
{
	struct candidate *best = NULL, *first = NULL;
	size_t at = map_get(firsts, test->command);

	for (int tried = 0; at < candidates->count && tried < MOST_OUT_OF_ORDER; at++) {
		struct candidate *candidate = &candidates->items[at];

		if (candidate->command != test->command)
			break;
		if (!candidate->run)
			continue;
		if (!tried++) {
			best = first = candidate;
			map_put(firsts, test->command, (uint32_t)at);
		}
		if (misfit_ns(candidate, first, test) < misfit_ns(best, first, test))
			best = candidate;
	}
	return best;
}

/* Takes each pair that it finds out of both lists. */
static void match(struct tracker *tracker, candidate_list *candidates, struct test_results *results)
{
	AUTO(map_deinit) struct map firsts = { 0 };
	size_t tests_left = 0, candidates_left = 0;

	vector_sort(candidates, by_command_and_order);
	for (size_t i = candidates->count; i--;)
		map_put(&firsts, candidates->items[i].command, (uint32_t)i);
	vector_for_each(test, &results->tests) {
		struct candidate *best = find_best(candidates, &firsts, test);

		if (!best) {
			results->tests.items[tests_left++] = *test;
			continue;
		}
		struct bytes name = strings_get(&results->strings, test->name);

		if (is_known(test->start_unix_ns))
			test_text_add_meson_name(tracker, name);
		else
			test_text_add_masked(tracker, "name", name);
		test_text_add(tracker, "status", test->status);
		test_text_emit(tracker, test_span_event(tracker, EVENT_SPAN_SET, best->run->span));
		best->run = NULL;
	}
	vector_for_each(candidate, candidates)
		if (candidate->run)
			candidates->items[candidates_left++] = *candidate;
	results->tests.count = tests_left;
	candidates->count = candidates_left;
}

void test_runs_match(struct tracker *tracker, const struct result_file *log,
		     struct test_results *results)
{
	bool has_starts = results->tests.count && is_known(results->tests.items[0].start_unix_ns);
	candidate_list candidates = { 0 };

	if (has_starts)
		vector_sort(&results->tests, by_start);
	vector_for_each(run, &tracker->tests->runs)
		if (run->runner == log->writer && run->end_ns >= log->opened_ns &&
		    run->end_ns != INT64_MAX)
			vector_push(&candidates,
				    (struct candidate){ run->command,
							has_starts ? run->start_ns : run->end_ns,
							run });
	match(tracker, &candidates, results);

	/* Meson adds an argument for GoogleTest, and the kernel adds a script's interpreter. */
	if (candidates.count == results->tests.count) {
		for (size_t i = 0; i < candidates.count; i++)
			candidates.items[i].command = results->tests.items[i].command = 0;
		match(tracker, &candidates, results);
	}
	vector_deinit(&candidates);
}

#include "analysis/label/label.h"
#include "analysis/results/suite.h"
#include "base/bytes.h"

/* From a writer down to its workers, through a shell and a wrapper or two. */
#define MOST_GENERATIONS 8
/* From the end of a worker until its runner has written its results. */
#define LONGEST_WRITING_DELAY SECOND
/* How far apart the processes of one pipeline may be in the job's order of births. */
#define PIPELINE_REACH 8

/* What the argv of a worker has in it. */
static const char *const worker_marks[] = {
	"surefirebooter",      "surefire.booter.ForkedBooter", "Gradle Test Executor",
	"jest-worker",	       "mocha/lib/nodejs/worker",      "tinypool",
	"vitest/dist/workers",
};

static bool has_worker_mark(const struct tree *tree, const struct process *process)
{
	struct bytes argv = strings_get(tree->strings, process->argv);

	for (size_t i = 0; i < ARRAY_SIZE(worker_marks); i++)
		if (text_contains(argv, worker_marks[i]))
			return process->has_execed && !label_is_of_shell(argv);
	return false;
}

void executors_init(struct executors *executors, const struct results *results,
		    const struct tree *tree, const struct spans *spans)
{
	*executors = (struct executors){ results, tree, spans, .writer = NO_ID };
	for (process_id id = 0; id < tree->processes.count; id++)
		if (has_worker_mark(tree, &tree->processes.items[id]))
			vector_push(&executors->workers, id);
	for (span_id id = 0; id < spans->all.count; id++)
		if (span_is_test_unit(spans_at(spans, id)) &&
		    spans_at(spans, id)->texts[TEXT_PATH] != NO_ID)
			vector_push(&executors->units, id);
}

void executors_deinit(struct executors *executors)
{
	vector_deinit(&executors->workers);
	vector_deinit(&executors->units);
	vector_deinit(&executors->own_workers);
	vector_deinit(&executors->own_units);
}

static bool is_within(const struct tree *tree, process_id process, process_id ancestor)
{
	for (int i = 0; i < MOST_GENERATIONS && process != NO_ID && process != ancestor; i++)
		process = tree->processes.items[process].parent;
	return process == ancestor;
}

static bool pipes_to(const struct tree *tree, process_id from, process_id to)
{
	tree_for_each_pipe(output, tree, from)
		tree_for_each_pipe(input, tree, to)
			if (output->writes && !input->writes && output->inode == input->inode)
				return true;
	return false;
}

/* As `tee` does, or a program that converts a runner's output. */
static bool reads_from_sibling(const struct tree *tree, process_id writer)
{
	size_t at = writer < PIPELINE_REACH ? 0 : writer - PIPELINE_REACH;

	for (; at < tree->processes.count && at <= (size_t)writer + PIPELINE_REACH; at++)
		if (at != writer &&
		    tree->processes.items[at].parent == tree->processes.items[writer].parent &&
		    pipes_to(tree, (process_id)at, writer))
			return true;
	return false;
}

void executors_choose_writer(struct executors *executors, process_id writer)
{
	if (writer == executors->writer)
		return;
	executors->writer = writer;
	executors->writer_only_relays = reads_from_sibling(executors->tree, writer);
	executors->own_workers.count = executors->own_units.count = 0;
	vector_for_each(worker, &executors->workers)
		if (is_within(executors->tree, *worker, writer))
			vector_push(&executors->own_workers, *worker);
	vector_for_each(unit, &executors->units) {
		process_id owner = spans_at(executors->spans, *unit)->owner;

		if (owner == writer || executors->tree->processes.items[owner].parent == writer)
			vector_push(&executors->own_units, *unit);
	}
}

/* Either may be relative. */
static bool is_same_path(struct bytes a, struct bytes b)
{
	struct bytes shorter = a.size < b.size ? a : b, longer = a.size < b.size ? b : a;
	size_t extra = longer.size - shorter.size;

	return text_same(text_after(longer, extra), shorter) &&
	       (!extra || longer.data[extra - 1] == '/');
}

/* jest-junit names no file, but gives its suite the very length that jest's own results have. */
static bool has_length_of(const struct results *results, span_id unit, const struct suite *suite)
{
	uint32_t test = map_get(&results->test_by_span, unit);

	return test != NO_ID &&
	       results->tests.items[test].duration_ns == suite->tests->suite_duration_ns;
}

span_id executors_find_unit(const struct executors *executors, const struct suite *suite)
{
	const struct strings *strings = executors->tree->strings;
	struct bytes path = strings_get(strings, suite->tests->path);
	span_id found = NO_ID;

	if (executors->own_units.count == 1)
		return executors->own_units.items[0];
	vector_for_each(id, &executors->own_units) {
		const struct span *unit = spans_at(executors->spans, *id);

		if (path.size ? !is_same_path(path, strings_get(strings, unit->texts[TEXT_PATH]))
			      : !has_length_of(executors->results, *id, suite))
			continue;
		if (found != NO_ID)
			return NO_ID;
		found = *id;
	}
	return found;
}

process_id executors_find_process(const struct executors *executors, const struct suite *suite)
{
	int64_t middle_ns = suite->end_ns - suite->length_ns / 2;
	int64_t latest_ns = suite->end_ns - LONGEST_WRITING_DELAY;
	process_id alive = NO_ID, last_to_end = NO_ID;

	if (executors->own_units.count || executors->writer_only_relays)
		return NO_ID;
	if (!executors->own_workers.count)
		return executors->writer;
	vector_for_each(id, &executors->own_workers) {
		const struct process *worker = &executors->tree->processes.items[*id];
		int64_t end_ns = known_or(worker->end_ns, INT64_MAX);

		if (worker->start_ns > suite_start_ns(suite) || end_ns < latest_ns)
			continue;
		if (end_ns >= middle_ns && alive != NO_ID)
			return NO_ID;
		if (end_ns >= middle_ns) {
			alive = *id;
		} else {
			last_to_end = *id;
			latest_ns = end_ns;
		}
	}
	return alive != NO_ID ? alive : last_to_end;
}

#include <limits.h>

#include "capture/launch/user.h"
#include "capture/sources/proc/procfs.h"
#include "capture/tests/state.h"

struct test_watch *test_watch_create(const struct user *user)
{
	struct test_watch *watch = xcalloc(1, sizeof(*watch));

	watch->user = user;
	return watch;
}

void test_watch_destroy(struct test_watch *watch)
{
	if (!watch)
		return;
	vector_for_each(file, &watch->unread)
		free(file->path);
	keyed_vector_deinit(&watch->unread);
	keyed_vector_deinit(&watch->runners);
	vector_deinit(&watch->runs);
	map_deinit(&watch->open_processes);
	map_deinit(&watch->last_files);
	map_deinit(&watch->writers);
	map_deinit(&watch->contents);
	buffer_deinit(&watch->text);
	free(watch);
}

static void move_process(struct tracker *tracker, struct tracked *process, enum event_kind kind,
			 span_number span, int64_t cpu_ns)
{
	struct event event = tracker_event(tracker, kind, process);

	event.membership.span = span == NO_SPAN ? UNKNOWN : span;
	event.membership.cpu_ns = cpu_ns;
	tracker_emit(tracker, &event);
	process->span = span;
}

/* Begins a span with the attributes in the watch's text, and moves the process to it. */
static void begin_run(struct tracker *tracker, struct tracked *process,
		      const struct test_runner *runner, struct test_run run, int64_t cpu_ns)
{
	struct event begin =
		event_of(EVENT_SPAN_BEGIN, tracker->now_ns - tracker->origin_ns, run.runner);

	run.span = private_spans_add(tracker, process->span);
	run.end_ns = INT64_MAX;
	if (run.span == NO_SPAN) {
		tracker->tests->text.size = 0;
		return;
	}
	begin.span.number = run.span;
	begin.span.age_ns = tracker->now_ns - run.start_ns;
	begin.span.parent = process->span == NO_SPAN ? UNKNOWN : process->span;
	test_text_add(tracker, "kind", "test");
	test_text_add(tracker, "runner", runner->name);
	test_text_add(tracker, "unit", runner->unit);
	test_text_emit(tracker, begin);
	move_process(tracker, process, EVENT_SPAN_JOIN, run.span, cpu_ns);
	map_put(runner->runs_files_itself ? &tracker->tests->last_files
					  : &tracker->tests->open_processes,
		process->track, (uint32_t)vector_push(&tracker->tests->runs, run));
}

/* NULL if the process has none. */
static struct test_run *run_in(const struct test_watch *watch, const struct map *runs,
			       const struct tracked *process)
{
	uint32_t index = map_get(runs, process->track);

	return index == NO_ID ? NULL : &watch->runs.items[index];
}

/* `run` may be NULL, or have ended. */
static void end_run(struct tracker *tracker, struct test_run *run, int64_t status)
{
	if (!run || run->end_ns != INT64_MAX)
		return;
	run->end_ns = tracker->now_ns;
	if (run->exit_is_status && is_known(status))
		test_text_add(tracker, "status", status ? "failed" : "ok");
	test_text_emit(tracker, test_span_event(tracker, EVENT_SPAN_END, run->span));
}

/* NULL unless its parent is running tests, and it may yet turn out to be one. */
static const struct test_runner *runner_above(const struct tracker *tracker,
					      const struct tracked *process)
{
	const struct test_watch *watch = tracker->tests;
	const struct running_runner *parent =
		keyed_vector_find(&watch->runners, process->parent_track);

	if (!parent || !parent->is_testing || parent->runner->runs_files_itself ||
	    !process->exec_count || map_get(&watch->open_processes, process->track) != NO_ID ||
	    !tracker_may_name_for(tracker, process))
		return NULL;
	return parent->runner;
}

/* It names a package. Only the probe reports one, and a static program has none. */
static void find_directory(struct tracker *tracker, const struct tracked *process)
{
	char storage[PATH_MAX];

	if (user_can_inspect(tracker->tests->user, process->pid))
		tracker_directory(tracker, process, procfs_link(process->pid, "cwd", storage));
}

static void note_child(struct tracker *tracker, struct tracked *process,
		       const struct test_runner *runner, struct bytes argv)
{
	AUTO(buffer_deinit) struct buffer command = { 0 };
	struct bytes last = { 0 };

	if (!test_runner_child_is_test(runner, argv))
		return;
	for (struct bytes word; text_take_item(&argv, &word); last = word)
		command_append(&command, word);
	struct test_run run = {
		.runner = process->parent_track,
		.command = text_hash(buffer_bytes(&command)),
		.start_ns = process->born_ns,
		.exit_is_status = runner->unit,
	};

	if (runner->unit && !strcmp(runner->unit, "file"))
		test_text_add_masked(tracker, "path", last);
	if (runner->unit && !strcmp(runner->unit, "package"))
		find_directory(tracker, process);
	begin_run(tracker, process, runner, run, 0);
}

/* Go's programs are static, so one may end before its argv is read. Its name has to do. */
void test_watch_note_exec(struct tracker *tracker, struct tracked *process, struct bytes name)
{
	const struct test_runner *runner = tracker->tests ? runner_above(tracker, process) : NULL;

	if (runner && runner->tests)
		note_child(tracker, process, runner, name);
}

void test_watch_note_argv(struct tracker *tracker, struct tracked *process, struct bytes argv)
{
	struct test_watch *watch = tracker->tests;

	if (!watch || !argv.size)
		return;
	const struct test_runner *above = runner_above(tracker, process);
	const struct test_runner *runner = test_runner_of(argv);

	if (above)
		note_child(tracker, process, above, argv);
	keyed_vector_remove(&watch->runners, process->track);
	if (runner)
		keyed_vector_add(&watch->runners, process->track,
				 ((struct running_runner){
					 runner, !test_runner_has_other_work(runner, argv) }));
}

void test_watch_note_change(struct tracker *tracker, const struct tracked *process,
			    const struct file_observation *seen)
{
	if (!tracker->tests || !result_files_note_change(tracker, process, seen))
		return;
	struct running_runner *runner = keyed_vector_find(&tracker->tests->runners, process->track);

	/* ctest renames its log when it is done. */
	if (runner)
		runner->is_testing = seen->use != USE_MOVE;
}

static void begin_file(struct tracker *tracker, struct tracked *process,
		       const struct test_runner *runner, struct bytes snapshots, int64_t cpu_ns)
{
	struct bytes name = text_basename(snapshots);
	struct bytes folder = { snapshots.data, snapshots.size - name.size };
	AUTO_FREE char *path =
		xasprintf("%.*s%.*s", BYTES(text_without_suffix(folder, "__snapshots__/")),
			  BYTES(text_without_suffix(name, ".snap")));
	struct test_run run = { .runner = process->track,
				.command = text_hash(snapshots),
				.start_ns = tracker->now_ns };

	test_text_add(tracker, "inferred", "1");
	test_text_add_masked(tracker, "path", bytes_of(path));
	begin_run(tracker, process, runner, run, cpu_ns);
}

/*
 * jest looks for a file's snapshots before it runs the file, and whenever a test compares one. If
 * there are none, it looks once more at the end.
 */
void test_watch_note_snapshots(struct tracker *tracker, struct tracked *process, struct bytes path,
			       const struct wire_message *message)
{
	struct test_watch *watch = tracker->tests;
	const struct running_runner *jest =
		watch ? keyed_vector_find(&watch->runners, process->track) : NULL;

	if (!jest || !jest->runner->runs_files_itself || !tracker_may_name_for(tracker, process))
		return;
	struct test_run *last = run_in(watch, &watch->last_files, process);
	bool is_same = last && last->command == text_hash(path);

	if (is_same && message->snapshots.exist == 1)
		return;
	if (last && process->span == last->span)
		move_process(tracker, process, EVENT_SPAN_LEAVE,
			     private_spans_node(tracker, last->span)->parent, message->cpu_ns);
	/* A file that is making its first snapshots seems to end at each. */
	if (is_same)
		last->end_ns = INT64_MAX;
	end_run(tracker, last, UNKNOWN);
	if (!is_same)
		begin_file(tracker, process, jest->runner, path, message->cpu_ns);
}

void test_watch_note_end(struct tracker *tracker, const struct tracked *process, int64_t status)
{
	struct test_watch *watch = tracker->tests;

	if (!watch)
		return;
	end_run(tracker, run_in(watch, &watch->last_files, process), status);
	end_run(tracker, run_in(watch, &watch->open_processes, process), status);
	map_remove(&watch->last_files, process->track);
	map_remove(&watch->open_processes, process->track);
	keyed_vector_remove(&watch->runners, process->track);
	result_files_note_end(tracker, process, status);
}

void test_watch_read_files(struct tracker *tracker, bool is_last)
{
	if (tracker->tests && (is_last || tracker->tests->has_closed_files))
		result_files_read(tracker, is_last);
}

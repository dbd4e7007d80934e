/* Collects a run's spans, commands and critical path. */
#include "analysis/diff/collector.h"
#include "analysis/label/label.h"
#include "analysis/label/labeller.h"
#include "base/text.h"

#define MOST_EXAMPLES 8 /* of a label, in a run */
#define LONGEST_EXAMPLE 256

/* An argv is made stable before it is labelled: a label is cut short, and loses folders. */
static struct bytes make_stable(void *context, program_id id, struct bytes text)
{
	struct collector *collector = context;
	const struct tree *tree = collector->report->tree;
	process_id process = programs_get(tree, id).process;

	for (; collector->processes_begun <= process; collector->processes_begun++) {
		int64_t pid = tree->processes.items[collector->processes_begun].pid;

		if (is_known(pid))
			map_put(&collector->pids.latest, (uint64_t)pid, collector->processes_begun);
	}
	collector->pids.time_ns = tree->processes.items[process].start_ns;
	collector->stable.size = 0;
	name_append_stable(&collector->stable, text, &collector->pids);
	return buffer_bytes(&collector->stable);
}

static void keep_example(struct collector *collector, string_id label, program_id id)
{
	uint32_t count = map_get(&collector->example_counts, label) + 1; /* NO_ID becomes 0 */

	if (count == MOST_EXAMPLES)
		return;
	struct bytes argv = make_stable(
		collector, id,
		collector_text(collector, programs_get(collector->report->tree, id).argv));

	if (!argv.size || argv.size > LONGEST_EXAMPLE)
		return;
	map_put(&collector->example_counts, label, count);
	vector_push(
		&collector->set->examples,
		(struct example){ label, collector_intern(collector, argv), collector->run->side });
}

static void name_commands(struct collector *collector)
{
	const struct tree *tree = collector->report->tree;
	AUTO_FREE uint64_t *identities = xcalloc(programs_count(tree), sizeof(*identities));
	AUTO_FREE struct program_name *names = labelling_run(&(struct labelling){
		tree, &collector->set->strings, make_stable, collector, identities });

	collector->processes_begun = 0; /* the examples go through the job again */
	programs_for_each(id, tree) {
		collector->commands[id] = run_set_entry_for(
			collector->set,
			entry_key_for(BREAKDOWN_COMMANDS, ENTRY_COMMAND, names[id].label),
			names[id].command);
		if (programs_model_of(tree, id) != NO_ID)
			continue;
		keep_example(collector, names[id].label, id);
		if (identities[id])
			run_set_note_label(collector->set, identities[id], names[id].label);
	}
}

/* What a slice was before we exported it; empty for any other. */
static struct bytes exported_as(const struct span *span)
{
	struct bytes category = attribute_find(buffer_bytes(&span->attributes), "category");

	return text_starts_with(category, "longpole.") ? text_after(category, strlen("longpole."))
						       : bytes_of("");
}

bool report_is_export(const struct report *report)
{
	vector_for_each(span, &report->spans->all)
		if (span->is_summary && text_equals(exported_as(span), "job"))
			return true;
	return false;
}

/* With the kind that it was recorded with. In a play, processes only repeat the tasks. */
static struct span span_of(const struct collector *collector, span_id id)
{
	struct span span = report_span(collector->report, id);

	if (!collector->run->is_export)
		return span;
	struct bytes kind = exported_as(&span);

	if (text_is_one_of(kind, "user playbook play role item test phase"))
		span.kind = span_kind_named(kind);
	span.is_summary |=
		text_equals(kind, "process") && collector->report->groups->by[BY_TASK].count;
	return span;
}

/*
 * A task that has namesakes is named for which of them it is, and gets its label in the end. Its
 * name ends `at` bytes into `name`.
 */
static string_id intern_name(struct collector *collector, struct bytes name, size_t at,
			     const struct span *task)
{
	if (!task)
		return collector_intern(collector, name);
	uint32_t known = collector->tasks[groups_index_of(collector->report->groups, task)];

	return known_tasks_name(&collector->set->tasks, &collector->set->strings, known, name, at,
				collector_text(collector, task->place));
}

/* "item 2" means nothing without the name of its task. `task` is that, or the span if it is one. */
static string_id span_name(struct collector *collector, const struct span *span,
			   const struct span *task, enum span_text which)
{
	struct buffer *name = &collector->stable;
	string_id id = task ? NO_ID : map_get(&collector->slice_names, span->texts[which]);
	bool is_item = task && span->kind == SPAN_ITEM;
	size_t task_name_size = 0;

	/* A test's id is the same in each run, and a number in it tells it from its siblings. */
	if (span->kind == SPAN_TEST && span->texts[which] != NO_ID)
		id = collector_intern(collector, collector_text(collector, span->texts[which]));
	if (id != NO_ID)
		return id;
	name->size = 0;
	collector->pids.time_ns = span->start_ns;
	if (is_item) {
		name_append_stable(name, collector_text(collector, task->texts[TEXT_NAME]),
				   &collector->pids);
		task_name_size = name->size;
		buffer_append_string(name, " > ");
	}
	name_append_stable(name, collector_text(collector, span->texts[which]), &collector->pids);
	if (!name->size)
		buffer_append_string(name, "(unnamed)");
	id = intern_name(collector, buffer_bytes(name), is_item ? task_name_size : name->size,
			 task);
	/* A trace has millions of slices with few names, and no pids to make one differ. */
	if (collector->report->kind == REPORT_TRACE && !task)
		map_put(&collector->slice_names, span->texts[which], id);
	return id;
}

static bool is_activity(const struct span *span)
{
	return span->kind != SPAN_PLAYBOOK && span->kind != SPAN_PLAY && span->kind != SPAN_ROLE &&
	       span->kind != SPAN_ITEM && span->kind != SPAN_PHASE && !span->is_summary;
}

static span_id activity_span_of(const struct collector *collector, span_id id)
{
	return id == NO_ID ? NO_ID : collector->activity_spans[id];
}

static void collect_part(struct collector *collector, span_id activity_span, enum entry_kind kind,
			 string_id name, const int64_t values[MEASURE_COUNT])
{
	struct entry_key key = entry_key_for(BREAKDOWN_PARTS, kind, name);

	key.activity = collector->activities[activity_span];
	collector_add(collector, key, name, values);
}

static void collect_span(struct collector *collector, span_id id)
{
	const struct span span = span_of(collector, id);

	collector->activity_spans[id] =
		is_activity(&span) ? id : activity_span_of(collector, span.parent);
	if (span.is_summary)
		return;
	const struct span *task = span.kind == SPAN_ITEM || span.task == id
					  ? spans_at(collector->report->spans, span.task)
					  : NULL;
	struct entry_key key = entry_key_for(BREAKDOWN_SPANS, ENTRY_SPAN,
					     span_name(collector, &span, task, TEXT_NAME));
	const int64_t *values =
		VALUES(span_length_ns(&span), span.load.cpu_ns, span.load.process_count,
		       span.load.critical_ns, 1, [MEASURE_UNQUEUED] = collector->unqueued_ns[id]);

	if (span.kind == SPAN_PHASE) {
		if (collector->activity_spans[id] != NO_ID)
			collect_part(collector, collector->activity_spans[id], ENTRY_SPAN, key.name,
				     values);
		return;
	}
	/* An imported task is a slice, and must match one that was recorded. */
	key.span_kind = span.task == id ? SPAN_TASK : span.kind;
	key.qualifier =
		collector_intern(collector, collector_text(collector, span.texts[TEXT_HOST]));
	collector_add(collector, key, key.name, values);
	if (task && span.kind == SPAN_ITEM)
		collect_part(collector, span.task, ENTRY_SPAN,
			     span_name(collector, &span, NULL, TEXT_NAME), values);
	if (!is_activity(&span))
		return;
	key.breakdown = BREAKDOWN_ACTIVITIES;
	collector->activities[id] =
		run_set_entry_for(collector->set, key,
				  span.texts[TEXT_TEMPLATE] == NO_ID
					  ? key.name
					  : span_name(collector, &span, task, TEXT_TEMPLATE));
}

/* When an activity was open inside another. */
struct inner {
	span_id outer;
	int64_t start_ns, end_ns;
};

static int by_outer_and_start(const void *left, const void *right)
{
	const struct inner *a = left, *b = right;

	return compare64(a->outer, b->outer) ?: compare64(a->start_ns, b->start_ns);
}

/* An activity's own time is that in which no activity inside it was open. */
static void collect_own_times(struct collector *collector)
{
	const size_t count = report_span_count(collector->report);
	VECTOR(struct inner) inners = { 0 };
	size_t next = 0;

	for (span_id id = 0; id < count; id++) {
		struct span span = span_of(collector, id);
		span_id outer = activity_span_of(collector, span.parent);

		if (outer != NO_ID && is_activity(&span))
			vector_push(&inners, (struct inner){ outer, span.start_ns, span.end_ns });
	}
	vector_sort(&inners, by_outer_and_start);
	for (span_id id = 0; id < count; id++) {
		struct span span = span_of(collector, id);
		int64_t own_ns = 0, reached_ns = span.start_ns;

		for (; next < inners.count && inners.items[next].outer == id; next++) {
			const struct inner *inner = &inners.items[next];

			own_ns += clamp64(inner->start_ns, reached_ns, span.end_ns) - reached_ns;
			reached_ns = clamp64(inner->end_ns, reached_ns, span.end_ns);
		}
		if (is_activity(&span))
			run_set_measure(
				collector->set, collector->activities[id],
				VALUES(own_ns + span.end_ns - reached_ns, UNKNOWN, 0, 0, 1));
	}
	vector_deinit(&inners);
}

/* With pipelining, the shells around a module do not name it, and are known by how they end. */
static bool wraps_module(struct bytes argv)
{
	struct bytes last = { 0 };

	for (struct bytes rest = argv, word; text_take_item(&rest, &word);)
		last = word;
	return text_contains(argv, "/AnsiballZ_") ||
	       (label_is_of_shell(argv) &&
		(text_ends_with(last, "&& sleep 0") || text_ends_with(last, "&& sleep 0'")));
}

/* To name what Ansible runs for every task as a cause would only repeat the task's name. */
static bool is_ansible_overhead(const struct collector *collector, struct program program)
{
	const struct report *report = collector->report;

	if (!report->of_job || !report->of_job->playbook.parts)
		return false;
	/* A fork is of a kind with its parent until it execs. */
	process_id id = program.is_copy && !program_is_last(&program)
				? report->tree->processes.items[program.process].parent
				: program.process;
	enum part part = report->of_job->playbook.parts[id];

	return part == PART_WORKER || part == PART_TRANSPORT || part == PART_INTERPRETER ||
	       wraps_module(collector_text(collector, program.argv));
}

/* The same goes for the worker that a test runs in. */
static bool is_worker_of(const struct collector *collector, struct program program, span_id id)
{
	const struct span span = span_of(collector, id);

	return span.kind == SPAN_TEST && program.process == test_process(&span);
}

/* Adds what a program, which may be NO_ID, did while it was in a span, which may be too. */
static void charge(struct collector *collector, program_id program, span_id span,
		   const int64_t values[MEASURE_COUNT])
{
	struct run_set *set = collector->set;
	span_id activity_span = activity_span_of(collector, span);

	if (activity_span != NO_ID)
		run_set_measure(set, collector->activities[activity_span],
				VALUES(0, values[MEASURE_CPU], values[MEASURE_PROCESSES],
				       values[MEASURE_PATH],
				       [MEASURE_UNQUEUED] = values[MEASURE_UNQUEUED]));
	if (program == NO_ID || !collector->run->observes[ENTRY_COMMAND])
		return;
	struct entry command = set->entries.items[collector->commands[program]];

	run_set_measure(set, collector->commands[program], values);
	command.key.breakdown = BREAKDOWN_ACTIVITIES;
	if (activity_span == NO_ID)
		collector_add(collector, command.key, command.family, values);
	else if (!is_ansible_overhead(collector, programs_get(collector->report->tree, program)) &&
		 !is_worker_of(collector, programs_get(collector->report->tree, program),
			       activity_span))
		collect_part(collector, activity_span, ENTRY_COMMAND, command.key.name, values);
}

/* What is still to be charged of a process, going back from its end. */
struct remainder {
	int64_t end_ns;
	int64_t cpu_ns;
	uint32_t membership;
};

/* One that moved between spans has its time divided, and is counted in the last. */
static void collect_program(struct collector *collector, program_id id, struct remainder *left)
{
	const struct tree *tree = collector->report->tree;
	struct program program = programs_get(tree, id);
	const struct process *process = &tree->processes.items[program.process];
	program_id previous = programs_previous(tree, id);
	int64_t start_ns = clamp64(previous == NO_ID ? 0 : programs_get(tree, previous).end_ns,
				   process->start_ns, left->end_ns);
	int64_t cpu_before_ns = left->cpu_ns - known_or(program.cpu_ns, 0);
	/* A fork's time lies within that of the run that it is of. */
	bool is_run = programs_model_of(tree, id) == NO_ID;
	int64_t runs = is_run;

	for (bool is_done = false; !is_done; runs = 0) {
		const struct membership *membership =
			left->membership == NO_ID
				? NULL
				: &collector->report->spans->memberships.items[left->membership];

		is_done = !membership || (previous != NO_ID && membership->from_ns < start_ns);

		struct remainder rest = { start_ns, cpu_before_ns, left->membership };

		if (!is_done)
			rest = (struct remainder){
				clamp64(membership->from_ns, start_ns, left->end_ns),
				clamp64(membership->cpu_before_ns, cpu_before_ns, left->cpu_ns),
				membership->earlier,
			};
		charge(collector, id, membership ? membership->span : process->birth_span,
		       VALUES(is_run ? left->end_ns - rest.end_ns : 0,
			      is_known(program.cpu_ns) ? left->cpu_ns - rest.cpu_ns : UNKNOWN, 0, 0,
			      runs));
		*left = rest;
	}
}

static void collect_process(struct collector *collector, process_id id)
{
	const struct tree *tree = collector->report->tree;
	const struct process *process = &tree->processes.items[id];
	int64_t end_ns =
		min64(known_or(process->end_ns, INT64_MAX), collector->report->job.wall_ns);
	struct remainder left = { max64(end_ns, process->start_ns), process->own.cpu_ns,
				  process->latest_membership };
	program_id last = programs_last_of(tree, id);

	charge(collector, last, process->span,
	       VALUES(0, process->unattributed_cpu_ns ?: UNKNOWN, 1));
	for (program_id at = last; at != NO_ID; at = programs_previous(tree, at))
		collect_program(collector, at, &left);
}

static int64_t unqueued_in(const struct segment *segment)
{
	return segment->state == STATE_RUNNABLE ? 0 : segment->end_ns - segment->start_ns;
}

static int64_t *sum_unqueued(const struct report *report)
{
	int64_t *sums = xcalloc(report_span_count(report), sizeof(*sums));

	report_for_each_segment(segment, report)
		if (segment->span != NO_ID)
			sums[segment->span] += unqueued_in(segment);
	for (size_t id = report->spans->all.count; id--;)
		if (report->spans->all.items[id].parent != NO_ID)
			sums[report->spans->all.items[id].parent] += sums[id];
	return sums;
}

void collect_activities(struct collector *collector)
{
	const struct report *report = collector->report;
	AUTO_FREE entry_id *commands = xcalloc(programs_count(report->tree), sizeof(*commands));
	AUTO_FREE span_id *activity_spans =
		xcalloc(report_span_count(report), sizeof(*activity_spans));
	AUTO_FREE entry_id *activities = xcalloc(report_span_count(report), sizeof(*activities));
	AUTO_FREE int64_t *unqueued_ns = sum_unqueued(report);
	AUTO_FREE uint32_t *tasks = known_tasks_pair(&collector->set->tasks, report);

	collector->tasks = tasks;
	collector->unqueued_ns = unqueued_ns;
	collector->commands = commands;
	collector->activity_spans = activity_spans;
	collector->activities = activities;
	if (collector->run->observes[ENTRY_COMMAND])
		name_commands(collector);
	for (span_id id = 0; id < report_span_count(report); id++)
		collect_span(collector, id);
	collect_own_times(collector);
	for (process_id id = 0;
	     id < report->tree->processes.count && collector->run->observes[ENTRY_COMMAND]; id++)
		collect_process(collector, id);
	report_for_each_segment(segment, report)
		charge(collector, programs_id_at(report->tree, segment->thread, segment->start_ns),
		       segment->span,
		       VALUES(0, UNKNOWN, 0, segment->end_ns - segment->start_ns,
			      [MEASURE_UNQUEUED] = unqueued_in(segment)));
}

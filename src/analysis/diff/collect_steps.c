#include "analysis/diff/collect_steps.h"

#include "analysis/process/label.h"
#include "base/text.h"

#define MOST_EXAMPLES 8 /* of a label, in a run */
#define LONGEST_EXAMPLE 256

static void keep_example(struct clerk *clerk, string_id label, struct bytes argv)
{
	uint32_t count = map_get(&clerk->example_counts, label) + 1; /* NO_ID becomes 0 */

	if (label == NO_ID || !argv.size || argv.size > LONGEST_EXAMPLE || count == MOST_EXAMPLES)
		return;
	map_put(&clerk->example_counts, label, count);
	vector_push(&clerk->ledger->examples,
		    (struct example){ label, clerk_keep(clerk, argv), clerk->run->side });
}

/* The argv is steadied before it is labelled, since a label is cut short and loses folders. */
static work_id command_for(struct clerk *clerk, const struct program *program)
{
	struct buffer *label = &clerk->label;

	clerk->steady.size = label->size = 0;
	name_append_steady(&clerk->steady, clerk_text(clerk, program->argv), &clerk->pids);
	size_t program_size = label_append(label, buffer_bytes(&clerk->steady));

	if (!program_size) {
		label->size = 0;
		name_append_steady(label, clerk_text(clerk, program->label), &clerk->pids);
		program_size = label->size;
	}
	struct work_key key =
		work_key_for(BOOK_COMMANDS, WORK_COMMAND, clerk_keep(clerk, buffer_bytes(label)));

	keep_example(clerk, key.name, buffer_bytes(&clerk->steady));
	return ledger_work_for(clerk->ledger, key,
			       clerk_keep(clerk, (struct bytes){ label->data, program_size }));
}

static void name_commands(struct clerk *clerk)
{
	const struct tree *tree = &clerk->report->tree;

	programs_for_each(id, tree) {
		struct program program = programs_get(tree, id);
		const struct process *process = &tree->processes.items[program.process];
		/* Steadying a long argv is slow, and a pool of workers would repeat it for each. */
		program_id model = programs_model_of(tree, id);

		if (is_known(process->pid))
			map_put(&clerk->pids.latest, (uint64_t)process->pid, program.process);
		clerk->pids.time_ns = process->start_ns;
		clerk->commands[id] =
			model == NO_ID ? command_for(clerk, &program) : clerk->commands[model];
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
	vector_for_each(span, &report->spans.all)
		if (span->is_summary && text_equals(exported_as(span), "job"))
			return true;
	return false;
}

/* With the kind that it was recorded with. In a play, processes only repeat the tasks. */
static struct span span_of(const struct clerk *clerk, span_id id)
{
	struct span span = report_span(clerk->report, id);

	if (!clerk->run->is_export)
		return span;
	struct bytes kind = exported_as(&span);

	if (text_is_one_of(kind, "user playbook play role item"))
		span.kind = span_kind_named(kind);
	span.is_summary |= text_equals(kind, "process") && clerk->report->groups.by[BY_TASK].count;
	return span;
}

/* "item 2" means nothing without the name of its task. */
static string_id span_name(struct clerk *clerk, const struct span *span, const struct span *task,
			   enum span_text which)
{
	struct buffer *name = &clerk->steady;
	string_id id = task ? NO_ID : map_get(&clerk->slice_names, span->texts[which]);

	if (id != NO_ID)
		return id;
	name->size = 0;
	clerk->pids.time_ns = span->start_ns;
	if (task) {
		name_append_steady(name, clerk_text(clerk, task->texts[TEXT_NAME]), &clerk->pids);
		buffer_append_string(name, " > ");
	}
	name_append_steady(name, clerk_text(clerk, span->texts[which]), &clerk->pids);
	id = clerk_keep(clerk, name->size ? buffer_bytes(name) : bytes_of("(unnamed)"));
	/* A trace has millions of slices with few names, and no pids to make one differ. */
	if (clerk->report->job.has_only_slices && !task)
		map_put(&clerk->slice_names, span->texts[which], id);
	return id;
}

static bool is_step(const struct span *span)
{
	return span->kind != SPAN_PLAYBOOK && span->kind != SPAN_PLAY && span->kind != SPAN_ROLE &&
	       span->kind != SPAN_ITEM && !span->is_summary;
}

static span_id step_span_of(const struct clerk *clerk, span_id id)
{
	return id == NO_ID ? NO_ID : clerk->step_spans[id];
}

static void enter_part(struct clerk *clerk, span_id step_span, enum work_kind kind, string_id name,
		       const int64_t values[MEASURE_COUNT])
{
	struct work_key key = work_key_for(BOOK_PARTS, kind, name);

	key.step = clerk->steps[step_span];
	ledger_add(clerk->ledger, ledger_work_for(clerk->ledger, key, name), values);
}

static void enter_span(struct clerk *clerk, span_id id)
{
	const struct span span = span_of(clerk, id);

	clerk->step_spans[id] = is_step(&span) ? id : step_span_of(clerk, span.parent);
	if (span.is_summary)
		return;
	const struct span *task =
		span.kind == SPAN_ITEM ? spans_at(&clerk->report->spans, span.task) : NULL;
	struct work_key key =
		work_key_for(BOOK_SPANS, WORK_SPAN, span_name(clerk, &span, task, TEXT_NAME));
	const int64_t *values =
		VALUES(span_length_ns(&span), span.load.cpu_ns, span.load.process_count,
		       span.load.critical_ns, 1, [MEASURE_UNQUEUED] = clerk->unqueued_ns[id]);

	/* An imported task is a slice, and must match one that was recorded. */
	key.span_kind = span.task == id ? SPAN_TASK : span.kind;
	key.place = clerk_keep(clerk, clerk_text(clerk, span.texts[TEXT_HOST]));
	ledger_add(clerk->ledger, ledger_work_for(clerk->ledger, key, key.name), values);
	if (task)
		enter_part(clerk, span.task, WORK_SPAN, span_name(clerk, &span, NULL, TEXT_NAME),
			   values);
	if (!is_step(&span))
		return;
	key.book = BOOK_STEPS;
	clerk->steps[id] = ledger_work_for(clerk->ledger, key,
					   span.texts[TEXT_TEMPLATE] == NO_ID
						   ? key.name
						   : span_name(clerk, &span, NULL, TEXT_TEMPLATE));
}

/* When a step was open inside another. */
struct inner {
	span_id outer;
	int64_t start_ns, end_ns;
};

static int by_outer_and_start(const void *left, const void *right)
{
	const struct inner *a = left, *b = right;

	return compare64(a->outer, b->outer) ?: compare64(a->start_ns, b->start_ns);
}

/* A step's own time is that in which no step inside it was open. */
static void enter_own_times(struct clerk *clerk)
{
	const size_t count = report_span_count(clerk->report);
	VECTOR(struct inner) inners = { 0 };
	size_t next = 0;

	for (span_id id = 0; id < count; id++) {
		struct span span = span_of(clerk, id);
		span_id outer = step_span_of(clerk, span.parent);

		if (outer != NO_ID && is_step(&span))
			vector_push(&inners, (struct inner){ outer, span.start_ns, span.end_ns });
	}
	vector_sort(&inners, by_outer_and_start);
	for (span_id id = 0; id < count; id++) {
		struct span span = span_of(clerk, id);
		int64_t own_ns = 0, reached_ns = span.start_ns;

		for (; next < inners.count && inners.items[next].outer == id; next++) {
			const struct inner *inner = &inners.items[next];

			own_ns += clamp64(inner->start_ns, reached_ns, span.end_ns) - reached_ns;
			reached_ns = clamp64(inner->end_ns, reached_ns, span.end_ns);
		}
		if (is_step(&span))
			ledger_add(clerk->ledger, clerk->steps[id],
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
static bool is_machinery(const struct clerk *clerk, struct program program)
{
	const struct report *report = clerk->report;

	if (!report->playbook.parts)
		return false;
	/* A fork is of a kind with its parent until it execs. */
	process_id id = program.is_copy && !program_is_last(&program)
				? report->tree.processes.items[program.process].parent
				: program.process;
	enum part part = report->playbook.parts[id];

	return part == PART_WORKER || part == PART_TRANSPORT || part == PART_INTERPRETER ||
	       wraps_module(clerk_text(clerk, program.argv));
}

/* Enters what a program, which may be NO_ID, did while it was in a span, which may be too. */
static void charge(struct clerk *clerk, program_id program, span_id span,
		   const int64_t values[MEASURE_COUNT])
{
	struct ledger *ledger = clerk->ledger;
	span_id step_span = step_span_of(clerk, span);

	if (step_span != NO_ID)
		ledger_add(ledger, clerk->steps[step_span],
			   VALUES(0, values[MEASURE_CPU], values[MEASURE_PROCESSES],
				  values[MEASURE_PATH],
				  [MEASURE_UNQUEUED] = values[MEASURE_UNQUEUED]));
	if (program == NO_ID || !clerk->run->sees[WORK_COMMAND])
		return;
	struct work command = ledger->works.items[clerk->commands[program]];

	ledger_add(ledger, clerk->commands[program], values);
	command.key.book = BOOK_STEPS;
	if (step_span == NO_ID)
		ledger_add(ledger, ledger_work_for(ledger, command.key, command.family), values);
	else if (!is_machinery(clerk, programs_get(&clerk->report->tree, program)))
		enter_part(clerk, step_span, WORK_COMMAND, command.key.name, values);
}

/* What is still to be entered of a process, going back from its end. */
struct remainder {
	int64_t end_ns;
	int64_t cpu_ns;
	uint32_t membership;
};

/* One that moved between spans has its time divided, and is counted in the last. */
static void enter_program(struct clerk *clerk, program_id id, struct remainder *left)
{
	const struct tree *tree = &clerk->report->tree;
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
				: &clerk->report->spans.memberships.items[left->membership];

		is_done = !membership || (previous != NO_ID && membership->from_ns < start_ns);

		struct remainder rest = { start_ns, cpu_before_ns, left->membership };

		if (!is_done)
			rest = (struct remainder){
				clamp64(membership->from_ns, start_ns, left->end_ns),
				clamp64(membership->cpu_before_ns, cpu_before_ns, left->cpu_ns),
				membership->earlier,
			};
		charge(clerk, id, membership ? membership->span : process->birth_span,
		       VALUES(is_run ? left->end_ns - rest.end_ns : 0,
			      is_known(program.cpu_ns) ? left->cpu_ns - rest.cpu_ns : UNKNOWN, 0, 0,
			      runs));
		*left = rest;
	}
}

static void enter_process(struct clerk *clerk, process_id id)
{
	const struct tree *tree = &clerk->report->tree;
	const struct process *process = &tree->processes.items[id];
	int64_t end_ns = min64(known_or(process->end_ns, INT64_MAX), clerk->report->job.wall_ns);
	struct remainder left = { max64(end_ns, process->start_ns), process->own.cpu_ns,
				  process->latest_membership };
	program_id last = programs_last_of(tree, id);

	charge(clerk, last, process->span, VALUES(0, process->unattributed_cpu_ns ?: UNKNOWN, 1));
	for (program_id at = last; at != NO_ID; at = programs_previous(tree, at))
		enter_program(clerk, at, &left);
}

static int64_t unqueued_in(const struct segment *segment)
{
	return segment->state == STATE_RUNNABLE ? 0 : segment->end_ns - segment->start_ns;
}

static int64_t *sum_unqueued(const struct report *report)
{
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&report->path);
	int64_t *sums = xcalloc(report_span_count(report), sizeof(*sums));

	for (const struct segment *segment; (segment = spill_reader_next(&reader));)
		if (segment->span != NO_ID)
			sums[segment->span] += unqueued_in(segment);
	for (size_t id = report->spans.all.count; id--;)
		if (report->spans.all.items[id].parent != NO_ID)
			sums[report->spans.all.items[id].parent] += sums[id];
	return sums;
}

void clerk_enter_steps(struct clerk *clerk)
{
	const struct report *report = clerk->report;
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&report->path);
	AUTO_FREE work_id *commands = xcalloc(programs_count(&report->tree), sizeof(*commands));
	AUTO_FREE span_id *step_spans = xcalloc(report_span_count(report), sizeof(*step_spans));
	AUTO_FREE work_id *steps = xcalloc(report_span_count(report), sizeof(*steps));
	AUTO_FREE int64_t *unqueued_ns = sum_unqueued(report);

	clerk->unqueued_ns = unqueued_ns;
	clerk->commands = commands;
	clerk->step_spans = step_spans;
	clerk->steps = steps;
	if (clerk->run->sees[WORK_COMMAND])
		name_commands(clerk);
	for (span_id id = 0; id < report_span_count(report); id++)
		enter_span(clerk, id);
	enter_own_times(clerk);
	for (process_id id = 0; id < report->tree.processes.count && clerk->run->sees[WORK_COMMAND];
	     id++)
		enter_process(clerk, id);
	for (const struct segment *segment; (segment = spill_reader_next(&reader));) {
		charge(clerk, programs_id_at(&report->tree, segment->thread, segment->start_ns),
		       segment->span,
		       VALUES(0, UNKNOWN, 0, segment->end_ns - segment->start_ns,
			      [MEASURE_UNQUEUED] = unqueued_in(segment)));
	}
}

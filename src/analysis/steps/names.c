/* A step is shown by what it made, or else by what it ran. */
#include "analysis/label/label.h"
#include "analysis/steps/passes.h"
#include "base/patterns.h"
#include "base/text.h"

#define BY_PRODUCTS \
	"*.d *.Tpo *.Po *.Plo *.dwo *.gcno *.gcda *.rmeta *.map *.log *.tmp *.lock *.pyc"
/* A file with more writers, such as a log, tells them apart no better than their commands do. */
#define MOST_WRITERS 2

struct fate {
	step_id last_writer;
	uint32_t writer_count;
	bool is_read_elsewhere;
	bool is_removed;
};

static struct fate *trace_fates(const struct steps *steps)
{
	struct fate *fates = xcalloc(steps->files.files.count, sizeof(*fates));

	vector_for_each(access, &steps->files.accesses) {
		step_id step = steps->by_process[access->process];

		if (access->file == NO_ID || step == NO_ID)
			continue;
		struct fate *fate = &fates[access->file];
		bool is_other = !fate->writer_count || fate->last_writer != step;

		fate->is_removed =
			access->use == USE_REMOVE || (fate->is_removed && !use_writes(access->use));
		fate->is_read_elsewhere |=
			access->use == USE_READ && is_other && !steps_at(steps, step)->has_steps;
		if (use_writes(access->use) && is_other && !steps_at(steps, step)->has_steps) {
			fate->writer_count = access->use == USE_MODIFY ? fate->writer_count + 1 : 1;
			fate->last_writer = step;
		}
	}
	return fates;
}

/* How well a file would name its writer; 0 if not at all. */
static int merit_of(const struct fate *fate, struct bytes path)
{
	if (!path.size || fate->writer_count > MOST_WRITERS ||
	    (fate->is_removed && !fate->is_read_elsewhere))
		return 0;
	return 1 + fate->is_read_elsewhere + 2 * !patterns_match(BY_PRODUCTS, path);
}

/* By command. Cargo's files, for one, have hashes in their names. */
static bool *find_self_named(const struct report *report)
{
	bool *is_self_named = xcalloc(report->ranking->commands.count, sizeof(bool));

	for (uint32_t i = 0; i < report->ranking->commands.count; i++)
		is_self_named[i] =
			tool_names_step(strings_get(&report->strings, command_name(report, i)));
	return is_self_named;
}

static void choose_outputs(struct steps *steps, const struct report *report)
{
	const struct strings *strings = &report->strings;
	AUTO_FREE bool *is_self_named = find_self_named(report);
	AUTO_FREE struct fate *fates = trace_fates(steps);
	AUTO_FREE int *merits = xcalloc(steps->all.count, sizeof(*merits));

	vector_for_each(access, &steps->files.accesses) {
		step_id id = steps->by_process[access->process];

		if (id == NO_ID || !use_writes(access->use) || steps_at(steps, id)->has_steps)
			continue;
		if (is_self_named[report->tree->processes.items[steps_at(steps, id)->process]
					  .command])
			continue;
		string_id path = file_log_path(&steps->files, access);
		int merit = merit_of(&fates[access->file], strings_get(strings, path));

		if (merit && merit >= merits[id]) {
			merits[id] = merit;
			steps_at(steps, id)->output = path;
		}
	}
}

/* A process with no children counts by its life, so that a `sleep` beats the shell around it. */
static void choose_busiest(struct steps *steps, const struct report *report)
{
	const struct tree *tree = report->tree;
	AUTO_FREE bool *is_parent = xcalloc(tree->processes.count, sizeof(bool));
	AUTO_FREE int64_t *weights = xcalloc(steps->all.count, sizeof(*weights));

	for (process_id id = (process_id)tree->processes.count; id--;) {
		const struct process *process = &tree->processes.items[id];
		int64_t weight = is_parent[id] ? process->own.cpu_ns : process_life_ns(report, id);
		step_id step = steps->by_process[id];

		if (process->parent != NO_ID)
			is_parent[process->parent] = true;
		if (step != NO_ID && weight >= weights[step]) {
			weights[step] = weight;
			steps_at(steps, step)->busiest = id;
		}
	}
}

/* As make and ninja run their recipes. */
static bool is_inline_script(const struct report *report, struct program program)
{
	struct bytes argv = strings_get(&report->strings, program.argv), rest = argv, word;

	return label_is_of_shell(argv) && text_take_item(&rest, &word) &&
	       text_take_item(&rest, &word) && patterns_match("-*c", word);
}

/* `longpole span NAME -- COMMAND` is a step that has the name of its span. */
static void name_after_spans(struct steps *steps, const struct report *report)
{
	vector_for_each(span, &report->spans->all) {
		if (span->kind != SPAN_USER || span->owner == NO_ID ||
		    span->texts[TEXT_NAME] == NO_ID)
			continue;
		struct step *step = steps_started_as(steps, report->tree, span->owner);
		uint32_t command = programs_main_of(report->tree, span->owner).command;

		if (!step || step->process != step->last_process ||
		    !command_matches(report, command, "longpole*"))
			continue;
		step->span = (span_id)(span - report->spans->all.items);
		step->label = span->texts[TEXT_NAME];
	}
}

/* So has a test that has a process to itself. A step with several such is none of them. */
static void name_after_tests(struct steps *steps, const struct report *report)
{
	AUTO_FREE uint32_t *counts = xcalloc(steps->all.count, sizeof(*counts));
	AUTO_FREE span_id *tests = ids_create(steps->all.count);

	for (span_id id = 0; id < report->spans->all.count; id++) {
		const struct span *test = spans_at(report->spans, id);

		if (test->kind != SPAN_TEST || test->label == NO_ID ||
		    test_is_in_worker(report, id))
			continue;
		step_id step = steps->by_process[test_process(test)];

		if (step != NO_ID && !counts[step]++)
			tests[step] = id;
	}
	for (step_id id = 0; id < steps->all.count; id++) {
		struct step *step = steps_at(steps, id);

		if (counts[id] != 1 ||
		    step->process != test_process(spans_at(report->spans, tests[id])))
			continue;
		step->span = tests[id];
		step->label = spans_at(report->spans, tests[id])->label;
	}
}

static string_id label_of(const struct report *report, const struct step *step, struct buffer *text)
{
	const struct span *task = spans_task_of(report->spans, step->span);

	text->size = 0;
	if (task && task->worker == step->process) {
		buffer_printf(text, "%.*s on %.*s",
			      BYTES(strings_get(&report->strings, task->label)),
			      BYTES(strings_get(&report->strings, task->texts[TEXT_HOST])));
	} else if (step->output != NO_ID) {
		buffer_printf(text, "%.*s", BYTES(steps_short_path(report, step->output)));
	} else {
		struct program own = programs_main_of(report->tree, step->process);
		bool is_wrapper = step->last_process != step->process ||
				  is_inline_script(report, own) ||
				  !report->tree->processes.items[step->process].has_execed;

		return is_wrapper && !step->has_steps
			       ? programs_main_of(report->tree, step->busiest).label
			       : own.label;
	}
	return strings_intern(report->tree->strings, buffer_bytes(text));
}

void steps_name(struct steps *steps, const struct report *report)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	choose_outputs(steps, report);
	choose_busiest(steps, report);
	vector_for_each(step, &steps->all)
		step->label = label_of(report, step, &text);
	name_after_spans(steps, report);
	name_after_tests(steps, report);
}

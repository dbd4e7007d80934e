#include "analysis/steps/selection.h"

#include <fnmatch.h>

#include "analysis/label/labeller.h"
#include "analysis/nearest.h"
#include "analysis/spans/names.h"
#include "base/text.h"

enum form {
	FORM_PLAIN,
	FORM_PATH,
	FORM_FOLDER,
	FORM_ARGV,
	FORM_LABEL, /* without the folders that tell it from others */
	FORM_COUNT
};

struct matcher {
	const struct report *report;
	const char *name;
	uint16_t *tried; /* by string: a bit for each form, and above those whether it matched */
	struct buffer scratch;
	bool has_match;
	bool is_loose; /* nothing has the very name */
};

/* `text` ends in a NUL. A label may hold the characters of a glob, so it is also tried as it is. */
static bool is_named(const char *name, const char *text)
{
	return !strcmp(name, text) || !fnmatch(name, text, 0);
}

/* By any number of its last parts, as in "a.o", "obj/a.o" or "./obj/a.o". */
static bool is_path_named(const char *name, const char *path)
{
	name += strncmp(name, "./", 2) ? 0 : 2;
	for (const char *tail = path; *tail; tail++)
		if ((tail == path || tail[-1] == '/') &&
		    (!strcmp(name, tail) || !fnmatch(name, tail, FNM_PATHNAME)))
			return true;
	return false;
}

/* By its whole path, or by that from the job's folder, so that no name stands for all the job. */
static bool is_in_folder(struct matcher *matcher, string_id path)
{
	struct bytes folder = bytes_of(matcher->name + (strncmp(matcher->name, "./", 2) ? 0 : 2));
	struct bytes text = matcher->name[0] == '/' ? strings_get(&matcher->report->strings, path)
						    : steps_short_path(matcher->report, path);

	folder.size -= text_ends_with(folder, "/");
	return folder.size && text.size > folder.size && text.data[folder.size] == '/' &&
	       text_same((struct bytes){ text.data, folder.size }, folder);
}

static bool compare(struct matcher *matcher, string_id id, enum form form)
{
	struct bytes text = strings_get(&matcher->report->strings, id);

	if (form == FORM_FOLDER)
		return is_in_folder(matcher, id);
	matcher->scratch.size = 0;
	if (form == FORM_LABEL) {
		label_append_plain(&matcher->scratch, text);
		return is_named(matcher->name, buffer_string(&matcher->scratch));
	}
	if (form != FORM_ARGV)
		return (form == FORM_PATH ? is_path_named : is_named)(matcher->name, text.data);
	for (struct bytes word; text_take_item(&text, &word);)
		buffer_printf(&matcher->scratch, "%s%.*s", matcher->scratch.size ? " " : "",
			      BYTES(word));
	/* A glob such as `*.c` is not meant for every command that has such an argument. */
	return !strcmp(matcher->name, buffer_string(&matcher->scratch));
}

static bool matches(struct matcher *matcher, string_id id, enum form form)
{
	if (id == NO_ID)
		return false;
	uint16_t *tried = &matcher->tried[id];

	if (!(*tried & 1 << form))
		*tried |= (uint16_t)(1 << form | compare(matcher, id, form) << (FORM_COUNT + form));
	bool is_match = *tried & 1 << (FORM_COUNT + form);

	matcher->has_match |= is_match;
	return is_match;
}

static void select_writers(struct selection *selection, struct matcher *matcher, enum form form)
{
	const struct steps *steps = &matcher->report->of_job->steps;

	vector_for_each(access, &steps->files.accesses) {
		step_id id = steps->by_process[access->process];

		if (id != NO_ID && use_writes(access->use) && !steps_at(steps, id)->has_steps &&
		    matches(matcher, file_log_path(&steps->files, access), form))
			selection->steps[id] = true;
	}
}

static void select_steps(struct selection *selection, struct matcher *matcher)
{
	const struct steps *steps = &matcher->report->of_job->steps;

	/* A label that is a process's stands for that process, and not for all of its step. */
	vector_for_each(step, &steps->all)
		if (step->output != NO_ID || step->span != NO_ID)
			selection->steps[steps_id(steps, step)] =
				matches(matcher, step->label, FORM_PLAIN);
	select_writers(selection, matcher, FORM_PATH);
}

static bool is_run_of(struct matcher *matcher, struct program program)
{
	return matches(matcher, program.label, FORM_PLAIN) ||
	       (matcher->is_loose && matches(matcher, program.label, FORM_LABEL)) ||
	       matches(matcher, command_name(matcher->report, program.command), FORM_PLAIN) ||
	       matches(matcher, program.argv, FORM_ARGV);
}

static void select_processes_and_spans(struct selection *selection, struct matcher *matcher)
{
	const struct report *report = matcher->report;
	const struct tree *tree = report->tree;

	for (process_id id = 0; id < tree->processes.count; id++)
		selection->processes[id] =
			is_run_of(matcher, programs_main_of(tree, id)) ||
			is_run_of(matcher, programs_get(tree, programs_last_of(tree, id)));
	for (span_id id = 0; id < report->spans->all.count; id++) {
		const struct span *span = spans_at(report->spans, id);
		bool is_meant = span_is_called(report, span, matcher->name, MATCH_LITERAL) ||
				span_is_called(report, span, matcher->name, MATCH_GLOB);

		matcher->has_match |= is_meant;
		selection->spans[id] =
			is_meant || (span->parent != NO_ID && selection->spans[span->parent]);
	}
	vector_for_each(step, &report->of_job->steps.all)
		if (step_is_in_suite(&report->of_job->steps, step))
			selection->steps[steps_id(&report->of_job->steps, step)] |=
				selection->spans[step->span];
}

static struct error *refuse(const struct report *report, const char *name)
{
	struct nearest nearest = { &report->strings, name };

	vector_for_each(command, &report->ranking->commands)
		nearest_offer(&nearest, command->name);
	vector_for_each(span, &report->spans->all)
		nearest_offer(&nearest, span->label);
	vector_for_each(step, &report->of_job->steps.all)
		nearest_offer(&nearest, step->label);
	vector_for_each(process, &report->tree->processes)
		nearest_offer(&nearest, process->label);
	return nearest_advise(
		&nearest, error_create(ERROR_FORMAT,
				       "no step, command, task or file is called \"%s\"", name));
}

struct error *selection_init(struct selection *selection, const struct report *report,
			     const char *name)
{
	AUTO_FREE uint16_t *tried = xcalloc(report->strings.ends.count, sizeof(*tried));
	struct matcher matcher = { report, name, tried };

	*selection = (struct selection){
		xcalloc(report->of_job->steps.all.count, sizeof(bool)),
		xcalloc(report->tree->processes.count, sizeof(bool)),
		xcalloc(report->spans->all.count, sizeof(bool)),
	};
	select_steps(selection, &matcher);
	select_processes_and_spans(selection, &matcher);
	matcher.is_loose = !matcher.has_match;
	if (matcher.is_loose)
		select_processes_and_spans(selection, &matcher);
	if (!matcher.has_match)
		select_writers(selection, &matcher, FORM_FOLDER);
	buffer_deinit(&matcher.scratch);
	return matcher.has_match ? NULL : refuse(report, name);
}

void selection_deinit(struct selection *selection)
{
	free(selection->steps);
	free(selection->processes);
	free(selection->spans);
}

static step_id last_of(const struct steps *steps, const bool *is_chosen, int64_t *count)
{
	step_id last = NO_ID;

	*count = 0;
	for (step_id id = 0; id < steps->all.count; id++) {
		*count += is_chosen[id];
		if (is_chosen[id] &&
		    (last == NO_ID || steps_at(steps, id)->end_ns >= steps_at(steps, last)->end_ns))
			last = id;
	}
	return last;
}

step_id selection_step(const struct selection *selection, const struct report *report,
		       int64_t *count)
{
	const struct steps *steps = &report->of_job->steps;
	step_id named = last_of(steps, selection->steps, count);

	if (named != NO_ID)
		return named;
	AUTO_FREE bool *holds_match = xcalloc(steps->all.count, sizeof(bool));

	for (process_id id = 0; id < report->tree->processes.count; id++) {
		span_id span = report->tree->processes.items[id].span;

		if (steps->by_process[id] != NO_ID)
			holds_match[steps->by_process[id]] |=
				selection->processes[id] ||
				(span != NO_ID && selection->spans[span]);
	}
	return last_of(steps, holds_match, count);
}

/* A program spent long on loading code, before it could start on its work. */
#include "analysis/findings/cpu/work.h"
#include "base/patterns.h"
#include "base/text.h"

/* Most programs need most of what they import. */
#define LEAST_SHARE 0.25
#define SAVED_PERCENT 70
#define MOST_LISTED 3
#define DEEPEST_LOOK 1024

/* clang-format off */
static const struct work_kind loading[] = {
	{ "loading classes",
	  "Archive them with `-XX:SharedArchiveFile`, or keep one JVM running.",
	  IF_IN_ONE_RUN, 60,
	  .functions = "ClassFileParser::* SystemDictionary::* ClassLoader::* Verifier::* "
		       "JVM_DefineClass* InstanceKlass::link_class* "
		       "*java.lang.ClassLoader.loadClass" },
	{ "finding and compiling the modules that it requires",
	  "Require a module only where it is used, or bundle them into one file.",
	  IF_IN_ONE_RUN, 60,
	  .functions = "node::contextify::*CompileFunction* node::fs::InternalModule* "
		       "node::loader::ModuleWrap::New loader:wrapSafe loader:Module._resolveFilename "
		       "utils:compileSourceTextModule translators:moduleStrategy" },
	{ "loading shared libraries",
	  "Link fewer of them, or link them statically.",
	  IF_IN_ONE_RUN, 60,
	  .functions = "_dl_relocate_object _dl_map_object*" },
};
/* clang-format on */

/* Each stack ends in the frame that is meant. */
struct import {
	stack_id importer; /* NO_ID if it is no import */
	stack_id module;   /* its body; NO_ID while it is still being found and read */
};

static bool is_named(const struct report *report, const struct function *function, const char *name)
{
	return text_equals(strings_get(&report->strings, function->name), name);
}

static bool is_own(const struct report *report, stack_id stack)
{
	return stack != NO_ID && function_is_own(report->profile, &report->strings,
						 profile_function_at(report->profile, stack), NULL);
}

/* The innermost import that the user can change: one in, or of, the user's own code. */
static struct import import_in(const struct report *report, stack_id stack)
{
	const struct profile *profile = report->profile;
	stack_id module = NO_ID;
	bool is_importing = false;

	for (int i = 0; i < DEEPEST_LOOK && stack != NO_ID;
	     i++, stack = profile->stacks.items[stack].caller) {
		const struct function *function = profile_function_at(profile, stack);

		if (function->kind != FRAME_PYTHON)
			continue;
		if (patterns_match("<frozen?importlib* */importlib/__init__.py",
				   strings_get(&report->strings, function->file))) {
			is_importing |= is_named(report, function, "_find_and_load");
			continue;
		}
		if (is_importing && (is_own(report, stack) || is_own(report, module)))
			return (struct import){ stack, module };
		is_importing = false;
		if (is_named(report, function, "<module>"))
			module = stack;
	}
	return (struct import){ NO_ID, NO_ID };
}

/* What one line of the user's imported. */
struct costly_line {
	int64_t ns;
	struct import import;
};

struct imports {
	KEYED_VECTOR(struct costly_line) lines; /* by the importer's frame */
	struct consumer running;		/* the part of a consumer that was importing */
	int64_t slept_ns;
	stack_id sleep; /* one at which it slept */
};

static void imports_deinit(struct imports *imports)
{
	keyed_vector_deinit(&imports->lines);
	vector_deinit(&imports->running.samples);
}

static bool imports_add(struct imports *imports, const struct report *report, stack_id stack,
			int64_t ns)
{
	struct import import = import_in(report, stack);

	if (import.importer == NO_ID)
		return false;
	frame_id key = report->profile->stacks.items[import.importer].frame;

	if (!keyed_vector_find(&imports->lines, key))
		keyed_vector_add(&imports->lines, key, (struct costly_line){ 0, import });
	struct costly_line *line = keyed_vector_find(&imports->lines, key);

	line->ns = add_known(line->ns, ns);
	if (line->import.module == NO_ID)
		line->import.module = import.module;
	return true;
}

/* The stack at which a run of `command` slept inside an import, or NO_ID. */
static stack_id sleep_in(const struct report *report, const struct segment *segment,
			 uint32_t command)
{
	if (segment->state != STATE_BLOCKED || segment->reason != WAIT_TIMER ||
	    programs_at(report->tree, segment->thread, segment->start_ns).command != command)
		return NO_ID;
	stack_id stack = wait_stacks_find(&report->of_job->waits.stacks, segment->thread,
					  segment->start_ns, segment->end_ns);

	return import_in(report, stack).importer == NO_ID ? NO_ID : stack;
}

static void imports_gather(struct imports *imports, const struct report *report,
			   const struct consumer *consumer)
{
	vector_for_each(sample, &consumer->samples) {
		if (!imports_add(imports, report, sample->stack, sample->path_ns))
			continue;
		vector_push(&imports->running.samples, *sample);
		imports->running.busy_ns += sample->path_ns;
	}
	if (!report->of_job->waits.stacks.all.count)
		return;
	report_for_each_segment(segment, report) {
		stack_id stack = sleep_in(report, segment, consumer->command);

		if (!imports_add(imports, report, stack, segment->end_ns - segment->start_ns))
			continue;
		imports->slept_ns += segment->end_ns - segment->start_ns;
		imports->sleep = stack;
	}
}

static int by_falling_time(const void *left, const void *right)
{
	const struct costly_line *a = left, *b = right;

	return compare64(b->ns, a->ns) ?: compare64(a->import.importer, b->import.importer);
}

static void list_line(struct buffer *text, const struct report *report,
		      const struct costly_line *line)
{
	const struct profile *profile = report->profile;
	AUTO_FREE char *place =
		stack_describe_line(profile, &report->strings, line->import.importer);

	if (line->import.module == NO_ID) {
		buffer_printf(text, "%s at %s", format_duration(line->ns).text, place);
		return;
	}
	struct bytes file = function_file(profile, &report->strings,
					  profile_function_at(profile, line->import.module));

	file = text_without_suffix(text_without_suffix(file, "/__init__.py"), ".py");
	buffer_printf(text, "%s for `%.*s` at %s", format_duration(line->ns).text, BYTES(file),
		      place);
}

/* What the modules did as they were imported, and the remedy. */
static void explain(struct buffer *text, const struct report *report, const struct imports *imports)
{
	struct work work = work_in_samples(report, &imports->running, known_work);
	bool mostly_slept = imports->slept_ns > imports->running.busy_ns;

	if (mostly_slept)
		work = (struct work){ .place = { imports->sleep, NO_ID, NO_ID } };
	else if (!work.kind)
		work.place = work_hottest_place(report, &imports->running);
	stack_id own =
		work.place.caller != NO_ID
			? work.place.caller
			: own_code_nearest(report->profile, &report->strings, work.place.function);
	bool is_at_import = own != NO_ID && import_in(report, own).importer != NO_ID &&
			    own != import_in(report, work.place.function).importer &&
			    !(work.place.is_inclusive && work.place.caller == NO_ID);
	AUTO_FREE char *place =
		is_at_import ? stack_describe_frame(report->profile, &report->strings, own) : NULL;
	const char *activity = work.kind      ? work.kind->activity
			       : mostly_slept ? "sleeping"
					      : "working";

	if (place)
		buffer_printf(text,
			      ". It spent much of that %s in %s: put that off until it is needed.",
			      activity, place);
	else if (work.kind && work.kind->rule == ALWAYS)
		buffer_printf(text, ". It spent much of that %s. %s", activity, work.kind->remedy);
	else
		buffer_append_string(text, ". If a run does not need a module, import it inside "
					   "the function that uses it.");
}

static bool is_sleep_of(const struct report *report, const struct segment *segment,
			const void *command)
{
	return sleep_in(report, segment, *(const uint32_t *)command) != NO_ID;
}

static void add_imports(const struct report *report, struct findings *findings,
			const struct consumer *consumer)
{
	AUTO(imports_deinit) struct imports imports = { 0 };
	AUTO(buffer_deinit) struct buffer text = { 0 };

	imports_gather(&imports, report, consumer);
	int64_t ns = imports.running.busy_ns + imports.slept_ns;
	int64_t saving_ns = consumer_saving_ns(report, consumer, scale64(ns, SAVED_PERCENT, 100));
	int64_t run_count = report->ranking->commands.items[consumer->command].count;

	/* Where each of many runs imports little, it is the number of starts that costs. */
	if (ratio(ns, report->job.wall_ns) < LEAST_SHARE ||
	    !finding_is_worthwhile(report, saving_ns) || ns / run_count < LEAST_COST)
		return;
	vector_sort(&imports.lines, by_falling_time);
	for (size_t i = 0; i < imports.lines.count && i < MOST_LISTED; i++) {
		if (i && imports.lines.items[i].ns < ns / 10)
			break;
		buffer_append_string(&text, i ? ", " : "");
		list_line(&text, report, &imports.lines.items[i]);
	}
	explain(&text, report, &imports);
	if (run_count > 1)
		buffer_printf(&text,
			      " Each of its %s starts paid that start-up cost, so fewer starts "
			      "would help too.",
			      format_count(run_count).text);
	AUTO_FREE char *name = finding_quote(report, consumer_name(report, consumer));
	struct finding *finding =
		finding_add(findings, ns, "%s spent %s importing modules: %s", name,
			    finding_time(report, ns).text, buffer_string(&text));

	finding->subject = finding_subject(report, consumer_name(report, consumer));
	finding->saving_ns = saving_ns;
	finding_latest_quote(findings)->removed_ns = scale64(ns, SAVED_PERCENT, 100);
	/* Samples are not evenly spaced, so each also claims what its neighbours should have. */
	vector_for_each(sample, &imports.running.samples)
		claims_add(&findings->claims, max64(sample->time_ns - sample->path_ns, 0),
			   add_known(sample->time_ns, sample->path_ns));
	if (imports.slept_ns)
		finding_claim(report, findings, is_sleep_of, &consumer->command);
}

void find_slow_import(const struct report *report, struct findings *findings)
{
	if (!report->profile->stacks.count)
		return;
	AUTO(consumers_deinit) struct consumers consumers;

	consumers_init(&consumers, report, findings);
	vector_for_each(consumer, &consumers.all)
		add_imports(report, findings, consumer);
	work_find_in_samples(report, findings, &consumers,
			     (struct work_table){ loading, ARRAY_SIZE(loading) });
}

#include "analysis/profile/profile.h"

#include <inttypes.h>

#include "analysis/spans/spans.h"
#include "base/bytes.h"
#include "base/text.h"

/* Beyond any that we write. It bounds the cost of a walk to the root. */
#define DEEPEST_STACK 16384
/* A tenth of the path of a job that fills 64 cores has about 25 of these. */
#define LARGEST_SUBSAMPLE 16384

void profile_init(struct profile *profile)
{
	*profile = (struct profile){ .first_in_window = NO_ID, .thinning = 1 };
	spill_init(&profile->samples, sizeof(struct sample));
	spill_init(&profile->subsample, sizeof(struct sample));
}

void profile_deinit(struct profile *profile)
{
	vector_deinit(&profile->sampled);
	vector_deinit(&profile->events);
	vector_deinit(&profile->modules);
	vector_deinit(&profile->functions);
	vector_deinit(&profile->frames);
	vector_deinit(&profile->stacks);
	spill_deinit(&profile->samples);
	spill_deinit(&profile->subsample);
	id_map_deinit(&profile->sampled_numbers);
	id_map_deinit(&profile->module_numbers);
	id_map_deinit(&profile->frame_numbers);
	id_map_deinit(&profile->stack_numbers);
	strings_deinit(&profile->function_keys);
}

/* NO_ID if the next item of the list is empty or missing. */
static string_id take_string(struct strings *strings, struct bytes *list)
{
	return strings_intern_unless_empty(strings, text_take_until(list, '\0'));
}

static void add_sampled(struct profile *profile, struct strings *strings, const struct event *event)
{
	if (id_map_add(&profile->sampled_numbers, event->sampled.number))
		vector_push(&profile->sampled, (struct sampled){ 0 });
	uint32_t index = id_map_find(&profile->sampled_numbers, event->sampled.number);

	if (index == NO_ID)
		return;
	struct sampled *sampled = &profile->sampled.items[index];

	sampled->name = strings_intern(strings, event->text);
	sampled->interval_ns = event->sampled.interval_ns;
	sampled->is_clock = event->sampled.is_clock == 1;
	sampled->is_user_only = event->sampled.is_user_only == 1;
	sampled->is_by_cpu = event->sampled.is_by_cpu == 1;
}

static void add_module(struct profile *profile, struct strings *strings, const struct event *event)
{
	struct bytes list = event->text;
	string_id path = take_string(strings, &list);

	if (path != NO_ID && id_map_add(&profile->module_numbers, event->module.number))
		vector_push(&profile->modules,
			    (struct module){ path, take_string(strings, &list) });
}

static string_id name_by_address(const struct profile *profile, struct strings *strings,
				 const struct function *function)
{
	if (function->module == NO_ID)
		return strings_intern(strings, bytes_of("[unknown]"));
	struct bytes module =
		text_basename(strings_get(strings, profile->modules.items[function->module].path));
	AUTO_FREE char *name =
		is_known(function->address)
			? xasprintf("%.*s+0x%" PRIx64, BYTES(module), (uint64_t)function->address)
			: xasprintf("%.*s", BYTES(module));

	return strings_intern(strings, bytes_of(name));
}

static function_id intern_function(struct profile *profile, const struct function *function,
				   string_id file, int64_t line)
{
	uint32_t key[] = { function->kind, function->name, file, function->module,
			   /* Its line is where it starts, which is all that tells many apart. */
			   function->kind == FRAME_NODE ? (uint32_t)line : 0 };
	function_id id =
		strings_intern(&profile->function_keys, (struct bytes){ (char *)key, sizeof(key) });

	if (id == profile->functions.count)
		vector_push(&profile->functions, *function);
	else if (profile->functions.items[id].file == NO_ID)
		profile->functions.items[id].file = function->file;
	return id;
}

/*
 * In a binary, only some of a function's frames may have a file, and its units may reach a header
 * by different paths. So a file of another name is what shows a second function, as a static one
 * is.
 */
static function_id function_of_frame(struct profile *profile, struct strings *strings,
				     const struct function *function, int64_t line)
{
	function_id id = intern_function(profile, function,
					 function->module == NO_ID ? function->file : NO_ID, line);

	if (function->kind != FRAME_NATIVE || function->file == NO_ID)
		return id;
	struct bytes name = text_basename(strings_get(strings, function->file));

	if (text_same(name, text_basename(strings_get(strings, profile->functions.items[id].file))))
		return id;
	AUTO_FREE char *copy = xasprintf("%.*s", BYTES(name)); /* interning may move it */

	return intern_function(profile, function, strings_intern(strings, bytes_of(copy)), line);
}

static void add_frame(struct profile *profile, struct strings *strings, const struct event *event)
{
	struct bytes list = event->text;
	bool has_kind = is_known(event->frame.kind) && event->frame.kind < FRAME_KIND_END;
	struct function function = {
		.kind = has_kind ? (enum frame_kind)event->frame.kind : FRAME_NATIVE,
		.name = take_string(strings, &list),
		.module = id_map_find(&profile->module_numbers, event->frame.module),
		.address = UNKNOWN,
	};

	function.file = take_string(strings, &list);
	if (function.name == NO_ID) {
		function.address = event->frame.address;
		function.name = name_by_address(profile, strings, &function);
	}
	if (id_map_add(&profile->frame_numbers, event->frame.number))
		vector_push(&profile->frames, (struct frame){ 0 });
	else if (function.kind != FRAME_JIT) /* only such a frame is ever defined again */
		return;
	uint32_t index = id_map_find(&profile->frame_numbers, event->frame.number);

	if (index != NO_ID)
		profile->frames.items[index] = (struct frame){
			function_of_frame(profile, strings, &function, event->frame.line),
			function.file, event->frame.line, event->frame.is_inlined == 1
		};
}

static void add_stack(struct profile *profile, const struct event *event)
{
	struct stack stack = {
		.caller = id_map_find(&profile->stack_numbers, event->stack.caller),
		.frame = id_map_find(&profile->frame_numbers, event->stack.frame),
	};

	stack.depth = stack.caller == NO_ID ? 1 : profile->stacks.items[stack.caller].depth + 1;
	if (stack.frame != NO_ID && stack.depth <= DEEPEST_STACK &&
	    (stack.caller != NO_ID || event->stack.caller <= 0) &&
	    id_map_add(&profile->stack_numbers, event->stack.number))
		vector_push(&profile->stacks, stack);
}

static void add_sample(struct profile *profile, const struct event *event, thread_id thread)
{
	struct sample sample = {
		.time_ns = max64(event->time - known_or(event->sample.age_ns, 0), 0),
		.period = known_or(event->sample.period, 1),
		.thread = thread,
		.stack = id_map_find(&profile->stack_numbers, event->sample.stack),
		.sampled = id_map_find(&profile->sampled_numbers, event->sample.sampled),
		.span = NO_ID,
	};

	if (sample.stack == NO_ID || sample.sampled == NO_ID) {
		profile->undefined_count++;
		return;
	}
	struct sampled *sampled = &profile->sampled.items[sample.sampled];

	if (profile->first_in_window == NO_ID)
		profile->first_in_window = sample.sampled;
	if (profile->first_in_window != sample.sampled) {
		profile->sampled.items[profile->first_in_window].shared_a_window = true;
		sampled->shared_a_window = true;
	}
	sampled->samples++;
	sampled->period = add_known(sampled->period, sample.period);
	profile->sample_count++;
	profile->complete_count += event->sample.is_complete == 1;
	spill_push(&profile->samples, &sample);
}

void profile_add(struct profile *profile, struct strings *strings, const struct event *event,
		 thread_id thread)
{
	if (event->kind == EVENT_SAMPLE)
		add_sample(profile, event, thread);
	else if (event->kind == EVENT_STACK)
		add_stack(profile, event);
	else if (event->kind == EVENT_FRAME)
		add_frame(profile, strings, event);
	else if (event->kind == EVENT_MODULE)
		add_module(profile, strings, event);
	else if (event->kind == EVENT_SAMPLED)
		add_sampled(profile, strings, event);
	else if (event->kind == EVENT_WINDOW)
		profile->first_in_window = NO_ID;
}

/* A fixed stride would keep the same few of the threads whose samples take turns. */
void profile_thin(struct profile *profile)
{
	unsigned short seed[3] = { 0 };
	int64_t to_skip = 0;

	profile->thinning = 1 + profile->sample_count / LARGEST_SUBSAMPLE;
	if (profile->thinning == 1)
		return;
	spill_for_each(struct sample, sample, &profile->samples) {
		if (to_skip--)
			continue;
		spill_push(&profile->subsample, sample);
		to_skip = nrand48(seed) % (2 * profile->thinning - 1);
	}
}

uint32_t profile_main_sampled(const struct profile *profile)
{
	const struct sampled *all = profile->sampled.items;
	uint32_t most = NO_ID;

	for (uint32_t i = 0; i < profile->sampled.count; i++)
		if (most == NO_ID || all[i].samples > all[most].samples)
			most = i;
	return most;
}

uint32_t profile_cpu_sampled(const struct profile *profile)
{
	const struct sampled *all = profile->sampled.items;
	uint32_t most = profile_main_sampled(profile);

	for (uint32_t i = 0; i < profile->sampled.count; i++)
		if (sampled_is_cpu(&all[i]) &&
		    all[i].samples > (sampled_is_cpu(&all[most]) ? all[most].samples : 0))
			most = i;
	return most;
}

void profile_list_stack(const struct profile *profile, const struct strings *strings,
			stack_id stack, struct buffer *list)
{
	for (; stack != NO_ID; stack = profile->stacks.items[stack].caller) {
		const struct function *function = profile_function_at(profile, stack);
		struct bytes name = strings_get(strings, function->name);

		if (function->kind == FRAME_THREAD)
			continue;
		buffer_append(list, name.data, name.size);
		buffer_append_byte(list, '\0');
	}
}

void sample_reader_init(struct sample_reader *reader, const struct profile *profile,
			const struct tree *tree, const struct spans *spans)
{
	*reader = (struct sample_reader){ spill_read(&profile->samples), tree, spans };
	if (spans && spans->all.count && profile->sample_count)
		reader->memberships = spans_start_cursors(tree);
}

void sample_reader_deinit(struct sample_reader *reader)
{
	spill_reader_deinit(&reader->spill);
	free(reader->memberships);
}

bool sample_reader_next(struct sample_reader *reader, struct sample *sample)
{
	const struct sample *next = spill_reader_next(&reader->spill);

	if (!next)
		return false;
	*sample = *next;
	if (!reader->memberships || sample->thread == NO_ID)
		return true;
	process_id process = reader->tree->threads.items[sample->thread].process;

	sample->span = spans_membership_at(reader->spans, reader->tree, reader->memberships,
					   process, sample->time_ns)
			       .span;
	return true;
}

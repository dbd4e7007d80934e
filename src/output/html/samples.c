/* What the page's flame graph is made from: a tree of calls, and samples that point into it. */
#include "base/bytes.h"
#include "output/html/sections.h"

#define MOST_CALLS 20000
#define MOST_SAMPLES 25000

struct page_call {
	function_id function;
	bool is_in_several_folders;
};

/*
 * Stacks that differ only in their lines, or in the folders of their sources, are one call: Ansible
 * runs each module from a new temporary folder.
 */
struct page_calls {
	struct forest forest;
	VECTOR(struct page_call) all;
	uint32_t *by_stack; /* only for stacks that were sampled, and their callers */
};

static void page_calls_deinit(struct page_calls *calls)
{
	forest_deinit(&calls->forest);
	vector_deinit(&calls->all);
	free(calls->by_stack);
}

/* The samples in each stack and in all that it calls. */
static int64_t *weigh_stacks(const struct profile *profile, uint32_t sampled)
{
	int64_t *weights = xcalloc(profile->stacks.count, sizeof(*weights));

	spill_for_each(struct sample, sample, &profile->samples)
		weights[sample->stack] += sample->sampled == sampled;
	for (size_t id = profile->stacks.count; id--;)
		if (profile->stacks.items[id].caller != NO_ID)
			weights[profile->stacks.items[id].caller] += weights[id];
	return weights;
}

static struct bytes file_name_of(const struct report *report, const struct function *function)
{
	return function->file == NO_ID
		       ? bytes_of("")
		       : text_basename(strings_get(&report->strings, function->file));
}

/* `keys` numbers the calls. */
static uint32_t call_for(struct page_calls *calls, struct strings *keys,
			 const struct report *report, const struct stack *stack)
{
	function_id function_index = report->profile->frames.items[stack->frame].function;
	const struct function *function = &report->profile->functions.items[function_index];
	uint32_t caller = stack->caller == NO_ID ? NO_ID : calls->by_stack[stack->caller];
	uint32_t numbers[] = { caller, function->kind, function->name, function->module };
	struct bytes file = file_name_of(report, function);
	AUTO(buffer_deinit) struct buffer key = { 0 };

	buffer_append(&key, numbers, sizeof(numbers));
	buffer_append(&key, file.data, file.size);
	uint32_t id = strings_intern(keys, buffer_bytes(&key));

	if (id >= calls->forest.nodes.count) {
		vector_push(&calls->all, (struct page_call){ function_index });
		vector_push(&calls->forest.nodes, (struct forest_node){ caller });
	}
	calls->all.items[id].is_in_several_folders |=
		calls->all.items[id].function != function_index;
	return id;
}

static void page_calls_init(struct page_calls *calls, const struct report *report, uint32_t sampled)
{
	const struct profile *profile = report->profile;
	AUTO_FREE int64_t *weights = weigh_stacks(profile, sampled);
	AUTO(strings_deinit) struct strings keys = { 0 };

	*calls =
		(struct page_calls){ .by_stack = xcalloc(profile->stacks.count, sizeof(uint32_t)) };
	for (stack_id id = 0; id < profile->stacks.count; id++) {
		if (!weights[id])
			continue;
		calls->by_stack[id] = call_for(calls, &keys, report, &profile->stacks.items[id]);
		calls->forest.nodes.items[calls->by_stack[id]].weight += weights[id];
	}
	forest_thin(&calls->forest, MOST_CALLS);
}

/* Its source, or else its binary. */
static struct cell location_cell(const struct report *report, const struct page_call *call)
{
	const struct function *function = &report->profile->functions.items[call->function];

	if (call->is_in_several_folders)
		return (struct cell){ CELL_TEXT, .text = file_name_of(report, function) };
	if (function->file == NO_ID && function->module != NO_ID)
		return cell_text(report, report->profile->modules.items[function->module].path);
	return cell_text(report, function->file);
}

/* The kernel cuts a thread's name to 15 bytes, as in "ansible-playboo". */
static string_id whole_name(const struct report *report, const struct function *function)
{
	struct bytes name = strings_get(&report->strings, function->name);

	if (function->kind != FRAME_THREAD || name.size != 15)
		return function->name;
	string_id whole = NO_ID;

	vector_for_each(command, &report->ranking->commands) {
		if (!text_starts_with(strings_get(&report->strings, command->name), name.data))
			continue;
		if (whole != NO_ID)
			return function->name;
		whole = command->name;
	}
	return whole == NO_ID ? function->name : whole;
}

static void add_calls(struct html_data *data, const struct report *report,
		      const struct page_calls *calls)
{
	const struct forest *forest = &calls->forest;
	uint32_t id = 0;

	html_data_begin(data, "calls", COLUMNS("id", "parent", "name", "kind", "place"));
	for (; id < forest->nodes.count; id++) {
		const struct page_call *call = &calls->all.items[id];
		const struct function *function = &report->profile->functions.items[call->function];

		if (forest_keeps(forest, id))
			ADD_ROW(&data->sink, cell_id(id), cell_id(forest->nodes.items[id].parent),
				cell_text(report, whole_name(report, function)),
				cell_string(frame_kinds[function->kind].name),
				location_cell(report, call));
	}
	vector_for_each(bundle, &forest->bundles)
		ADD_ROW(&data->sink, cell_id(id++), cell_id(bundle->parent),
			cell_string("(rare calls)"), cell_string("merged"), cell_string(NULL));
	if (forest->merged_count)
		html_data_note_merge(
			data,
			"Of %s frames in the flame graph, the %s rarest are merged into "
			"\"(rare calls)\" under their callers.",
			format_count((int64_t)forest->nodes.count).text,
			format_count(forest->merged_count).text);
}

/*
 * Consecutive samples of one call, which go on the page as one. That keeps the whole job's graph
 * exact. They take the time and place of a member chosen at random, so a selection is not biased.
 */
struct batch_of_samples {
	struct sample chosen;
	struct weight weight;
};

static void end_batch(struct html_data *data, const struct report *report,
		      const struct timeline_forests *forests, uint32_t call,
		      struct batch_of_samples *batch)
{
	if (!batch->weight.samples)
		return;
	const struct sample *chosen = &batch->chosen;

	ADD_ROW(&data->sink, cell_number(chosen->time_ns),
		cell_id(forest_stand_in(&forests->processes, process_of(report, chosen->thread))),
		cell_id(forest_stand_in(&forests->spans, chosen->span)), cell_id(call),
		cell_number(batch->weight.samples), cell_number(batch->weight.period));
	batch->weight = (struct weight){ 0 };
}

static void add_batches(struct html_data *data, const struct report *report,
			const struct timeline_forests *forests, const struct page_calls *calls,
			uint32_t sampled)
{
	int64_t count = report->profile->sampled.items[sampled].samples;
	int64_t size = (count + MOST_SAMPLES - 1) / MOST_SAMPLES;
	AUTO_FREE struct batch_of_samples *batches =
		xcalloc(forest_id_count(&calls->forest), sizeof(*batches));
	AUTO(sample_reader_deinit) struct sample_reader reader;
	unsigned short seed[3] = { 0 }; /* the same recording always gives the same page */

	sample_reader_init(&reader, report->profile, report->tree, report->spans);
	html_data_begin(data, "samples",
			COLUMNS("time_ns", "process", "span", "call", "count", "period"));
	for (struct sample sample; sample_reader_next(&reader, &sample);) {
		if (sample.sampled != sampled)
			continue;
		uint32_t call = calls->forest.stand_ins[calls->by_stack[sample.stack]];
		struct batch_of_samples *batch = &batches[call];

		if (erand48(seed) * (double)++batch->weight.samples < 1)
			batch->chosen = sample;
		batch->weight.period = add_known(batch->weight.period, sample.period);
		if (batch->weight.samples == size)
			end_batch(data, report, forests, call, batch);
	}
	for (uint32_t call = 0; call < forest_id_count(&calls->forest); call++)
		end_batch(data, report, forests, call, &batches[call]);
	if (size > 1)
		html_data_note_merge(
			data,
			"The %s samples are merged, up to %s of one stack at a time. The flame "
			"graph is exact for the whole job, and an estimate for a selection.",
			format_count(count).text, format_count(size).text);
}

void html_add_samples(struct html_data *data, const struct report *report,
		      const struct timeline_forests *forests)
{
	const struct profile *profile = report->profile;

	if (!report_has_samples(report))
		return;
	uint32_t index = profile_main_sampled(profile);
	const struct sampled *sampled = &profile->sampled.items[index];
	AUTO(page_calls_deinit) struct page_calls calls;

	html_data_begin(data, "profile",
			COLUMNS("event", "samples", "is_clock", "user_only", "other_samples",
				"unsampled_cpu_ns"));
	ADD_ROW(&data->sink, cell_text(report, sampled->name), cell_number(sampled->samples),
		cell_boolean(sampled->is_clock), cell_boolean(sampled->is_user_only),
		cell_number(profile->sample_count - sampled->samples),
		cell_number(report->hotspots->unsampled_cpu_ns));
	page_calls_init(&calls, report, index);
	add_calls(data, report, &calls);
	add_batches(data, report, forests, &calls, index);
}

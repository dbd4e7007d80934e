#include "import/filters/late_symbols.h"

#include "base/bytes.h"
#include "base/containers/id_map.h"
#include "base/units.h"
#include "import/filters/stack_numbers.h"
#include "symbols/symbolize.h"

#define READ_LIMIT (1024 * MIB)

struct module {
	struct binary *binary;
	bool is_counted; /* in a gap */
};

/* One frame may become several, so all frames and stacks are numbered afresh. */
struct filter {
	struct source source;
	struct source *recording;
	struct symbolizer symbolizer;
	struct id_map module_numbers;
	VECTOR(struct module) modules;

	struct event_queue out;
	struct stack_table table;
	struct stack_numbers numbers;
	struct map first_inlined_by_frame;
	VECTOR(uint32_t) inlined; /* lists of our frames, from the outermost, that end in 0 */
};

static void add_module(struct filter *filter, const struct event *event)
{
	struct bytes list = event->text, path = text_take_until(&list, '\0');
	struct bytes id = text_take_until(&list, '\0');

	if (!path.size || !id_map_add(&filter->module_numbers, event->module.number))
		return;
	struct binary *binary = binary_create(BINARY_FILE, path, 0);
	char *text = binary->build_id.text;

	if (id.size && id.size < sizeof(binary->build_id.text))
		memcpy(text, id.data, id.size);
	/* It goes into paths and URLs. */
	text[strspn(text, "0123456789abcdef")] = '\0';
	vector_push(&filter->modules, (struct module){ binary });
	stack_numbers_define(&filter->numbers, &filter->table, event);
}

static void note_missing(struct filter *filter, struct module *module)
{
	const struct binary *binary = module->binary;

	if (module->is_counted || binary->symbols.symbols.count ||
	    !filter->symbolizer.search.folders)
		return;
	module->is_counted = true;
	event_queue_add_gap_as(
		&filter->out, filter->table.time, GAP_SYMBOLS_MISSING, 1,
		"the names in stripped binaries for which --symbols has no whole file, such as %s, "
		"with build id %s",
		binary->path, binary->build_id.text[0] ? binary->build_id.text : "none");
}

static void note_unread(struct filter *filter, struct module *module)
{
	if (module->is_counted)
		return;
	module->is_counted = true;
	event_queue_add_gap_as(&filter->out, filter->table.time, GAP_DEBUG_INFO_UNREAD, 1,
			       "some lines and inlined functions of binaries whose debug files are "
			       "damaged or too large, such as %s",
			       module->binary->path);
}

/* Leaves its frames in the symbolizer. False if that has nothing new to say. */
static bool symbolize(struct filter *filter, const struct event *event)
{
	struct symbolizer *symbolizer = &filter->symbolizer;
	uint32_t index = id_map_find(&filter->module_numbers, event->frame.module);
	int64_t address = known_or(event->frame.pc, event->frame.address);
	bool has_name = event->text.size && event->text.data[0];

	if (index == NO_ID || !is_known(address) || event->frame.is_offset == 1)
		return false;
	struct module *module = &filter->modules.items[index];

	if (module->binary->state == BINARY_UNREAD)
		binary_read_symbols(module->binary, &symbolizer->search, READ_LIMIT);
	if (!has_name)
		note_missing(filter, module);
	enum source_lookup lookup = symbolize_address(symbolizer, module->binary, (uint64_t)address,
						      is_known(event->frame.pc));

	if (lookup == SOURCE_DEFERRED || lookup == SOURCE_UNREADABLE)
		note_unread(filter, module);
	return symbolizer->frames.items[symbolizer->frames.count - 1].function.size;
}

static void add_frame(struct filter *filter, const struct event *event)
{
	if (!symbolize(filter, event)) {
		stack_numbers_define(&filter->numbers, &filter->table, event);
		return;
	}
	uint32_t module = number_for(&filter->numbers.modules, event->frame.module);
	size_t count = filter->symbolizer.frames.count - 1;
	uint64_t theirs = (uint64_t)event->frame.number;

	map_put(&filter->numbers.frames, theirs,
		stack_table_frame(&filter->table,
				  symbolizer_frame(&filter->symbolizer, count, module)));
	map_put(&filter->first_inlined_by_frame, theirs, (uint32_t)filter->inlined.count);
	while (count--)
		vector_push(&filter->inlined,
			    stack_table_frame(&filter->table, symbolizer_frame(&filter->symbolizer,
									       count, module)));
	vector_push(&filter->inlined, 0);
}

static void add_stack(struct filter *filter, const struct event *event)
{
	uint32_t at = map_get(&filter->first_inlined_by_frame, (uint64_t)event->stack.frame);

	stack_numbers_define(&filter->numbers, &filter->table, event);
	uint32_t stack = number_for(&filter->numbers.stacks, event->stack.number);

	if (at == NO_ID || !stack)
		return;
	for (; filter->inlined.items[at]; at++)
		stack = stack_table_call(&filter->table, stack, filter->inlined.items[at]);
	map_put(&filter->numbers.stacks, (uint64_t)event->stack.number, stack);
}

static void add_event(struct filter *filter, struct event event)
{
	filter->table.time = event.time;
	if (event.kind == EVENT_MODULE) {
		add_module(filter, &event);
	} else if (event.kind == EVENT_FRAME) {
		add_frame(filter, &event);
	} else if (event.kind == EVENT_STACK) {
		add_stack(filter, &event);
	} else {
		if (event.kind == EVENT_SAMPLE || event.kind == EVENT_WAIT_STACK)
			event.sample.stack =
				number_for(&filter->numbers.stacks, event.sample.stack);
		event_queue_add(&filter->out, &event);
	}
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct filter *filter = CONTAINER_OF(source, struct filter, source);
	struct error *error;
	struct batch theirs;

	/* A batch may define nothing new, and an empty one would end the stream. */
	do {
		error = filter->recording->read(filter->recording, &theirs);
		for (size_t i = 0; !error && i < theirs.count; i++)
			add_event(filter, theirs.events[i]);
		*batch = event_queue_take(&filter->out);
	} while (!error && theirs.count && !batch->count);
	return error;
}

static void destroy(struct source *source)
{
	struct filter *filter = CONTAINER_OF(source, struct filter, source);

	source_destroy(filter->recording);
	symbolizer_deinit(&filter->symbolizer);
	id_map_deinit(&filter->module_numbers);
	vector_for_each(module, &filter->modules)
		binary_release(module->binary);
	vector_deinit(&filter->modules);
	event_queue_deinit(&filter->out);
	stack_table_deinit(&filter->table);
	stack_numbers_deinit(&filter->numbers);
	map_deinit(&filter->first_inlined_by_frame);
	vector_deinit(&filter->inlined);
	free(filter);
}

struct source *source_with_symbols(struct source *source, struct symbol_hints hints)
{
	source->hints = hints;
	/* An importer finds its own symbols. */
	if (strcmp(source->format, "longpole") != 0 ||
	    (!hints.folders && !*(getenv("DEBUGINFOD_URLS") ?: "")))
		return source;
	struct filter *filter = xcalloc(1, sizeof(*filter));

	filter->source = *source;
	filter->source.read = read_batch;
	filter->source.destroy = destroy;
	filter->recording = source;
	filter->symbolizer = (struct symbolizer){ { hints.folders, .looks_everywhere = true },
						  READ_LIMIT,
						  PATIENT_CREDIT };
	filter->table.out = &filter->out;
	return &filter->source;
}

#include "model/stack_table.h"

#include "base/bytes.h"

/* At this many, all are forgotten, and defined again when next met. Their map takes 16 MiB. */
#define MOST_REMEMBERED_STACKS 750000
/* They take about 8 MiB here, and each makes the stacks through it distinct. */
#define MOST_PROVISIONAL_FRAMES 200000

void stack_table_deinit(struct stack_table *table)
{
	strings_deinit(&table->modules);
	strings_deinit(&table->frames);
	map_deinit(&table->stacks);
	vector_deinit(&table->previous);
	buffer_deinit(&table->key);
}

static void append_item(struct buffer *list, struct bytes item)
{
	item = text_take_until(&item, '\0');
	buffer_append(list, item.data, item.size);
	buffer_append_byte(list, '\0');
}

/* The key starts with the event's text, and the event's first value is its number. */
static uint32_t define(struct stack_table *table, struct strings *known, struct event *event)
{
	size_t count = known->ends.count;
	uint32_t number = strings_intern(known, buffer_bytes(&table->key)) + 1;

	event->values[0] = number;
	event->text.data = table->key.data;
	if (known->ends.count > count)
		event_queue_add(table->out, event);
	return number;
}

uint32_t stack_table_module(struct stack_table *table, struct bytes path, const char *build_id)
{
	struct event event = event_of(EVENT_MODULE, table->time, TRACK_JOB);

	table->key.size = 0;
	append_item(&table->key, path);
	append_item(&table->key, bytes_of(build_id));
	event.text.size = table->key.size;
	return define(table, &table->modules, &event);
}

/* It leaves its key in the table. */
static struct event frame_event(struct stack_table *table, struct frame_description frame)
{
	struct event event = event_of(EVENT_FRAME, table->time, TRACK_JOB);

	event.frame.kind = frame.kind;
	event.frame.module = frame.module ? frame.module : UNKNOWN;
	event.frame.line = frame.line;
	event.frame.address = frame.address;
	event.frame.is_offset = frame.is_offset ? 1 : UNKNOWN;
	event.frame.is_inlined = frame.is_inlined ? 1 : UNKNOWN;
	event.frame.pc = frame.pc > 0 ? frame.pc : UNKNOWN;
	table->key.size = 0;
	append_item(&table->key, frame.function);
	append_item(&table->key, frame.file);
	event.text.size = table->key.size;
	for (size_t i = 0; i < sizeof(event.frame) / sizeof(int64_t); i++)
		buffer_append_signed(&table->key, event.values[i]);
	return event;
}

uint32_t stack_table_frame(struct stack_table *table, struct frame_description frame)
{
	struct event event = frame_event(table, frame);

	return define(table, &table->frames, &event);
}

uint32_t stack_table_provisional_frame(struct stack_table *table, struct frame_description frame)
{
	if (table->provisional_count == MOST_PROVISIONAL_FRAMES)
		return 0;
	struct event event = frame_event(table, frame);

	event.frame.is_provisional = true;
	buffer_append_signed(&table->key, ++table->provisional_count);
	return define(table, &table->frames, &event);
}

void stack_table_redefine_frame(struct stack_table *table, uint32_t provisional,
				struct frame_description frame)
{
	struct event event = frame_event(table, frame);

	event.frame.number = provisional;
	event.text.data = table->key.data;
	event_queue_add(table->out, &event);
}

uint32_t stack_table_call(struct stack_table *table, uint32_t caller, uint32_t frame)
{
	uint64_t key = (uint64_t)caller << 32 | frame;
	uint32_t number = map_get(&table->stacks, key);

	if (number != NO_ID)
		return number;
	struct event event = event_of(EVENT_STACK, table->time, TRACK_JOB);

	event.stack.number = ++table->stack_count;
	event.stack.caller = caller;
	event.stack.frame = frame;
	event_queue_add(table->out, &event);
	if (table->stacks.count == MOST_REMEMBERED_STACKS)
		map_deinit(&table->stacks);
	map_put(&table->stacks, key, table->stack_count);
	return table->stack_count;
}

uint32_t stack_table_stack(struct stack_table *table, const uint32_t *frames, size_t count)
{
	size_t shared = 0;
	uint32_t stack = 0;

	/* One sample is much like the one before, and each lookup may miss the CPU's cache. */
	while (shared < count && shared < table->previous.count &&
	       table->previous.items[shared].frame == frames[count - 1 - shared])
		stack = table->previous.items[shared++].stack;
	table->previous.count = shared;
	for (size_t i = count - shared; i--;) {
		stack = stack_table_call(table, stack, frames[i]);
		vector_push(&table->previous, (struct stack_level){ frames[i], stack });
	}
	return stack;
}

#include "import/filters/stack_numbers.h"

#include "base/bytes.h"

void stack_numbers_deinit(struct stack_numbers *numbers)
{
	map_deinit(&numbers->modules);
	map_deinit(&numbers->frames);
	map_deinit(&numbers->provisional_frames);
	map_deinit(&numbers->stacks);
}

static void add_module(struct stack_numbers *numbers, struct stack_table *table,
		       const struct event *event)
{
	struct bytes list = event->text, path = text_take_until(&list, '\0');
	AUTO_FREE char *build_id = xasprintf("%.*s", (int)list.size, list.size ? list.data : "");

	map_put(&numbers->modules, (uint64_t)event->module.number,
		stack_table_module(table, path, build_id));
}

static void add_frame(struct stack_numbers *numbers, struct stack_table *table,
		      const struct event *event)
{
	struct bytes list = event->text, function = text_take_until(&list, '\0');
	struct frame_description frame = {
		.kind = (enum frame_kind)clamp64(event->frame.kind, 0, FRAME_KIND_END),
		.module = number_for(&numbers->modules, event->frame.module),
		.function = function,
		.file = list,
		.line = event->frame.line,
		.address = event->frame.address,
		.is_offset = event->frame.is_offset == 1,
		.is_inlined = event->frame.is_inlined == 1,
		.pc = event->frame.pc,
	};
	uint32_t provisional = number_for(&numbers->provisional_frames, event->frame.number);

	if (provisional) {
		stack_table_redefine_frame(table, provisional, frame);
		return;
	}
	if (event->frame.is_provisional == 1)
		provisional = stack_table_provisional_frame(table, frame);
	if (provisional)
		map_put(&numbers->provisional_frames, (uint64_t)event->frame.number, provisional);
	map_put(&numbers->frames, (uint64_t)event->frame.number,
		provisional ?: stack_table_frame(table, frame));
}

static void add_stack(struct stack_numbers *numbers, struct stack_table *table,
		      const struct event *event)
{
	uint32_t caller = number_for(&numbers->stacks, event->stack.caller);
	uint32_t frame = number_for(&numbers->frames, event->stack.frame);

	if (frame && (caller || event->stack.caller <= 0))
		map_put(&numbers->stacks, (uint64_t)event->stack.number,
			stack_table_call(table, caller, frame));
}

void stack_numbers_define(struct stack_numbers *numbers, struct stack_table *table,
			  const struct event *event)
{
	if (event->kind == EVENT_MODULE)
		add_module(numbers, table, event);
	else if (event->kind == EVENT_FRAME)
		add_frame(numbers, table, event);
	else
		add_stack(numbers, table, event);
}

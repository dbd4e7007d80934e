#include "perf/frame_list.h"

void frame_list_deinit(struct frame_list *list)
{
	vector_deinit(&list->frames);
	vector_deinit(&list->ids);
	vector_deinit(&list->is_in_stack);
}

static void push(struct frame_list *list, struct frame_description frame)
{
	uint32_t id = stack_table_frame(list->stack_table, frame);

	vector_push(&list->frames, (struct native_frame){ id });
}

void frame_list_push_named(struct frame_list *list, enum frame_kind kind, const char *name)
{
	push(list, FRAME_OF(.kind = kind, .function = bytes_of(name)));
}

void frame_list_drop_wrappers(struct frame_list *list, size_t first_user)
{
	struct native_frame *frames = list->frames.items;
	bool has_passed_on = false;
	size_t kept = first_user;

	for (size_t i = first_user; i < list->frames.count; i++) {
		struct native_frame frame = frames[i];

		if (!frame.is_in_probe || !has_passed_on)
			frames[kept++] = frame;
		has_passed_on = !frame.is_in_probe;
	}
	list->frames.count = kept;
}

void frame_list_fold_service(struct frame_list *list, const struct runtime *runtime)
{
	struct native_frame *frames = list->frames.items;
	size_t inner_count = list->frames.count;

	do {
		if (!inner_count--)
			return;
	} while (!frames[inner_count].service ||
		 frames[inner_count].interpreter != runtime->frame_kind);
	const char *name = runtime->services[frames[inner_count].service - 1].name;
	size_t kept_count = list->frames.count - inner_count;

	frame_list_push_named(list, runtime->frame_kind, name);
	frames = list->frames.items;
	struct native_frame folded = frames[list->frames.count - 1];

	memmove(frames + 1, frames + inner_count, kept_count * sizeof(*frames));
	frames[0] = folded;
	list->frames.count = 1 + kept_count;
}

/* Makes room for the runtime's frames. False if the thread was not running its code. */
static bool drop_interpreter(struct frame_list *list, const struct runtime *runtime,
			     size_t first_user, bool is_complete)
{
	enum frame_kind kind = runtime->frame_kind;
	struct native_frame *frames = list->frames.items;
	size_t loop = first_user, kept = first_user;

	while (loop < list->frames.count &&
	       !(frames[loop].is_interpreter_loop && frames[loop].interpreter == kind))
		loop++;
	if (loop == list->frames.count && is_complete)
		return false;
	for (size_t i = first_user; i < loop; i++)
		if (runtime->compiles || frames[i].interpreter != kind)
			frames[kept++] = frames[i];
	list->frames.count = kept;
	return true;
}

/* The outermost of the runtime's services that the thread is in, or NULL. */
static const struct runtime_service *
service_of(struct frame_list *list, const struct runtime *runtime, const char *thread_name)
{
	const struct runtime_service *service = NULL;

	vector_for_each(frame, &list->frames) {
		if (frame->interpreter == runtime->frame_kind && frame->is_interpreter_loop)
			break;
		if (frame->interpreter == runtime->frame_kind && frame->service)
			service = &runtime->services[frame->service - 1];
	}
	return service ?: runtime_service_of_thread(runtime, bytes_of(thread_name));
}

static void push_runtime(struct frame_list *list, struct runtime_stack stack, bool hides_files)
{
	for (struct runtime_frame frame; runtime_frame_take(&stack.frames, &frame);) {
		struct frame_description description =
			FRAME_OF(.kind = stack.runtime->frame_kind, .function = frame.function,
				 .file = frame.file);

		if (frame.line)
			description.line = frame.line;
		if (hides_files)
			description.file.size = 0;
		push(list, description);
	}
}

bool frame_list_merge_runtime(struct frame_list *list, struct runtime_stack stack,
			      const char *thread_name, bool hides_files, size_t first_user,
			      bool is_complete)
{
	const struct runtime_service *service = service_of(list, stack.runtime, thread_name);
	bool is_in_runtime =
		stack.frames.size && drop_interpreter(list, stack.runtime, first_user, is_complete);

	if (service) {
		list->frames.count = 0;
		frame_list_push_named(list, stack.runtime->frame_kind, service->name);
	}
	if (!is_in_runtime)
		return is_complete;
	push_runtime(list, stack, hides_files);
	return stack.is_complete;
}

uint32_t frame_list_intern(struct frame_list *list)
{
	while (list->is_in_stack.count <= list->stack_table->frames.ends.count)
		vector_push(&list->is_in_stack, false);
	bool *is_in_stack = list->is_in_stack.items;

	list->ids.count = 0;
	vector_for_each(frame, &list->frames) {
		vector_push(&list->ids,
			    is_in_stack[frame->function_id] ? frame->function_id : frame->id);
		is_in_stack[frame->function_id] = frame->function_id != 0;
	}
	vector_for_each(frame, &list->frames)
		is_in_stack[frame->function_id] = false;
	return stack_table_stack(list->stack_table, list->ids.items, list->ids.count);
}

#include "support/python_heap.h"

enum row {
	RUNTIME,
	INTERPRETER,
	STATE,
	CFRAME,
	FRAME,
	MARKER,
	CODE,
	NAME,
	LINES,
	TYPE,
	TYPE_NAME,
};

void python_heap_build(struct python_heap *heap, uint64_t address,
		       const struct python_layout *layout)
{
	uint64_t at[HEAP_ROW_COUNT];

	*heap = (struct python_heap){ 0 };
	for (size_t row = 0; row < HEAP_ROW_COUNT; row++)
		at[row] = address + row * sizeof(*heap->rows);
	const struct {
		enum row row;
		size_t offset;
		uint64_t value;
	} fields[] = {
		{ RUNTIME, layout->runtime_interpreters, at[INTERPRETER] },
		{ INTERPRETER, layout->interpreter.threads, at[STATE] },
		{ STATE, layout->thread.native_id, HEAP_THREAD },
		{ STATE, layout->thread.frame, at[layout->minor < 13 ? CFRAME : FRAME] },
		{ CFRAME, layout->thread.cframe, at[FRAME] },
		{ FRAME, layout->frame.code, at[CODE] },
		{ FRAME, layout->frame.instruction, at[CODE] + layout->code.instructions },
		{ FRAME, layout->frame.previous, at[MARKER] },
		{ MARKER, layout->frame.is_entry, layout->minor == 11 },
		{ MARKER, layout->frame.owner, 3 },
		{ CODE, 0, 1 },
		{ CODE, layout->object.type, at[TYPE] },
		{ CODE, layout->object.size, 1 },
		{ CODE, layout->code.first_line, 5 },
		{ CODE, layout->code.name, at[NAME] },
		{ CODE, layout->code.file, at[NAME] },
		{ CODE, layout->code.lines, at[LINES] },
		{ NAME, layout->object.type, at[TYPE] },
		{ NAME, layout->string.length, 1 },
		{ NAME, layout->string.state, 0x64 },
		{ NAME, layout->string.ascii_data, 'f' },
		{ LINES, layout->object.type, at[TYPE] },
		{ LINES, layout->object.size, 2 },
		{ LINES, layout->bytes_data, 0x80 },
		{ TYPE, layout->object.type, at[TYPE] },
		{ TYPE, layout->type.name, at[TYPE_NAME] },
		{ TYPE, layout->type.flags, UINT32_MAX },
	};

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (fields[i].offset + 8 <= sizeof(*heap->rows))
			memcpy((char *)heap->rows[fields[i].row] + fields[i].offset,
			       &fields[i].value, 8);
	memcpy(heap->rows[TYPE_NAME], "code", sizeof("code"));
}

static bool has_thread(pid_t tid, pid_t ns_tid)
{
	return ns_tid % 2;
}

struct runtime_target python_target_of(struct python_process *process, pid_t pid)
{
	return (struct runtime_target){
		.memory.tid = pid,
		.cache = xcalloc(1, python_runtime.cache_size),
		.process = process,
		.thread = xcalloc(1, python_runtime.thread_size),
		.ns_tid = HEAP_THREAD,
		.is_main = true,
		.has_thread = has_thread,
	};
}

void python_target_deinit(struct runtime_target *target)
{
	python_runtime.cache_deinit(target->cache);
	free(target->cache);
	free(target->thread);
}

#include "runtimes/python/reader.h"

#define MAX_ATTEMPTS 8

void python_reader_deinit(struct python_reader *reader)
{
	python_names_deinit(&reader->names);
	python_snapshot_deinit(&reader->snapshot);
	vector_deinit(&reader->states.list);
	vector_deinit(&reader->frames);
	buffer_deinit(&reader->stack);
}

/*
 * The state of a thread that forked may keep the id that it had in the parent. So a main thread
 * with no state takes the one that belongs to no thread, unless there are several to choose from.
 */
static uint64_t id_in_states(const struct python_reader *reader, const struct python_memory *memory,
			     const struct python_thread *thread)
{
	uint64_t orphan = 0;

	if (!thread->is_main)
		return thread->native_id;
	vector_for_each(state, &reader->states.list)
		if (state->native_id == thread->native_id)
			return thread->native_id;
	vector_for_each(state, &reader->states.list) {
		if (!state->native_id || state->native_id == orphan ||
		    reader->has_thread(memory->tid, state->native_id))
			continue;
		if (orphan)
			return thread->native_id;
		orphan = state->native_id;
	}
	return orphan ? orphan : thread->native_id;
}

/* A sub-interpreter's frames come first, and then those of the code that entered it. */
static enum python_walk walk_all(struct python_reader *reader, const struct python_layout *layout,
				 struct python_memory *memory, struct python_thread *thread)
{
	uint64_t native_id = id_in_states(reader, memory, thread);

	thread->only_interpreter = 0;
	python_snapshot_take(&reader->snapshot, memory, &thread->trail);
	vector_for_each(state, &reader->states.list) {
		if (state->native_id != native_id)
			continue;
		size_t before = reader->frames.count;
		enum python_walk walk =
			python_walk(layout, &reader->snapshot, *state, &reader->frames);

		if (reader->frames.count > before) {
			thread->state = *state;
			thread->only_interpreter = before ? 0 : reader->states.only_interpreter;
		}
		if (walk == PYTHON_WALK_TORN || walk == PYTHON_WALK_TOO_DEEP)
			return walk;
	}
	return PYTHON_WALK_WHOLE;
}

/* The usual case: the thread has the state that it had, and there is no other interpreter. */
static enum python_walk walk_known(struct python_reader *reader,
				   const struct python_runtime *runtime,
				   struct python_memory *memory, struct python_thread *thread)
{
	const struct python_layout *layout = &runtime->layout;
	uint64_t newest;

	if (!thread->only_interpreter)
		return PYTHON_WALK_NO_STATE;
	python_snapshot_take(&reader->snapshot, memory, &thread->trail);
	if (!python_snapshot_read(&reader->snapshot,
				  runtime->address + layout->runtime_interpreters, &newest,
				  sizeof(newest)) ||
	    newest != thread->only_interpreter)
		return PYTHON_WALK_NO_STATE;
	enum python_walk walk =
		python_walk(layout, &reader->snapshot, thread->state, &reader->frames);

	/* A thread that C code owns may get a new state for each call. */
	return walk == PYTHON_WALK_WHOLE && !reader->frames.count ? PYTHON_WALK_NO_STATE : walk;
}

enum python_reading python_reader_read(struct python_reader *reader, struct python_runtime *runtime,
				       struct python_memory *memory, struct python_thread *thread)
{
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		reader->frames.count = reader->stack.size = 0;
		enum python_walk walk = walk_known(reader, runtime, memory, thread);

		if (walk == PYTHON_WALK_NO_STATE) {
			if (!python_list_states(runtime, memory, &reader->states))
				return PYTHON_READ_NO_RUNTIME;
			walk = walk_all(reader, &runtime->layout, memory, thread);
		}
		if (walk == PYTHON_WALK_TORN ||
		    !python_names_append(&reader->names, runtime, memory, &reader->frames,
					 &reader->stack))
			continue;
		if (!reader->stack.size)
			return PYTHON_READ_NO_FRAMES;
		return walk == PYTHON_WALK_WHOLE ? PYTHON_READ_WHOLE : PYTHON_READ_TOO_DEEP;
	}
	/* The state itself may have been freed. */
	thread->only_interpreter = 0;
	return PYTHON_READ_TORN;
}

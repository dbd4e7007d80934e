/* CPython as a runtime: finds the state of a thread, walks its frames and names them. */
#include "runtimes/python/walk.h"

#define MAX_ATTEMPTS 8

/* Only hints, which are checked on use. */
struct python_thread {
	struct python_state state;
	uint64_t only_interpreter;
	struct block_list prefetch;
};

struct python_reader {
	struct python_finder finder;
	struct python_code_cache code;
	struct remote_snapshot snapshot;
	struct python_states states;
	python_frame_list frames;
};

static void reader_deinit(void *cache)
{
	struct python_reader *reader = cache;

	python_code_cache_deinit(&reader->code);
	remote_batch_deinit(&reader->snapshot.blocks);
	vector_deinit(&reader->states.list);
	vector_deinit(&reader->frames);
}

static enum runtime_match recognise(struct runtime_target *target, struct bytes maps,
				    struct runtime_version *version)
{
	struct python_reader *reader = target->cache;

	return python_find(&reader->finder, &target->memory, maps, target->process, version);
}

/*
 * The state of a thread that forked may keep the id that it had in the parent. So a main thread
 * with no state takes the one that belongs to no thread, unless there are several to choose from.
 */
static uint64_t id_in_states(const struct python_reader *reader,
			     const struct runtime_target *target)
{
	uint64_t own = (uint64_t)target->ns_tid, orphan = 0;

	if (!target->is_main)
		return own;
	vector_for_each(state, &reader->states.list)
		if (state->native_id == own)
			return own;
	vector_for_each(state, &reader->states.list) {
		if (!state->native_id || state->native_id == orphan ||
		    target->has_thread(target->memory.tid, (pid_t)state->native_id))
			continue;
		if (orphan)
			return own;
		orphan = state->native_id;
	}
	return orphan ? orphan : own;
}

/* A sub-interpreter's frames come first, and then those of the code that entered it. */
static enum python_walk walk_all(struct python_reader *reader, const struct python_layout *layout,
				 struct runtime_target *target)
{
	struct python_thread *thread = target->thread;
	uint64_t native_id = id_in_states(reader, target);

	thread->only_interpreter = 0;
	remote_snapshot_take(&reader->snapshot, &target->memory, &thread->prefetch);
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
				   const struct python_process *process,
				   struct remote_memory *memory, struct python_thread *thread)
{
	const struct python_layout *layout = &process->layout;
	uint64_t newest;

	if (!thread->only_interpreter)
		return PYTHON_WALK_NO_STATE;
	remote_snapshot_take(&reader->snapshot, memory, &thread->prefetch);
	if (!remote_snapshot_read(&reader->snapshot,
				  process->address + layout->runtime_interpreters, &newest,
				  sizeof(newest)) ||
	    newest != thread->only_interpreter)
		return PYTHON_WALK_NO_STATE;
	enum python_walk walk =
		python_walk(layout, &reader->snapshot, thread->state, &reader->frames);

	/* A thread that C code owns may get a new state for each call. */
	return walk == PYTHON_WALK_WHOLE && !reader->frames.count ? PYTHON_WALK_NO_STATE : walk;
}

/* The flag is the interpreter's, so it speaks of a thread only if there is no other. */
static bool is_collecting_garbage(struct python_reader *reader, const struct python_layout *layout,
				  const struct python_thread *thread)
{
	uint64_t interpreter = thread->only_interpreter, first, next;
	uint32_t is_collecting;

	return interpreter &&
	       remote_snapshot_read(&reader->snapshot,
				    interpreter + layout->interpreter.gc +
					    layout->interpreter.gc_collecting,
				    &is_collecting, sizeof(is_collecting)) &&
	       is_collecting == 1 &&
	       remote_snapshot_read(&reader->snapshot, interpreter + layout->interpreter.threads,
				    &first, sizeof(first)) &&
	       first == thread->state.address &&
	       remote_snapshot_read(&reader->snapshot, first + layout->thread.next, &next,
				    sizeof(next)) &&
	       !next;
}

static enum runtime_reading read_stack(struct runtime_target *target, struct buffer *out)
{
	struct python_reader *reader = target->cache;
	struct python_process *process = target->process;
	struct python_thread *thread = target->thread;
	struct remote_memory *memory = &target->memory;

	process->serial = target->serial;
	for (int attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
		reader->frames.count = out->size = 0;
		enum python_walk walk = walk_known(reader, process, memory, thread);

		if (walk == PYTHON_WALK_NO_STATE) {
			if (!python_list_states(process, memory, &reader->states))
				return RUNTIME_READ_GONE;
			walk = walk_all(reader, &process->layout, target);
		}
		if (reader->frames.count && is_collecting_garbage(reader, &process->layout, thread))
			runtime_frame_append(
				out, (struct runtime_frame){ bytes_of("<GC>"), bytes_of("") });
		if (walk == PYTHON_WALK_TORN ||
		    !python_code_cache_name_frames(&reader->code, process, memory, &reader->frames,
						   out))
			continue;
		if (!out->size)
			return RUNTIME_READ_NO_FRAMES;
		return walk == PYTHON_WALK_WHOLE ? RUNTIME_READ_WHOLE : RUNTIME_READ_TOO_DEEP;
	}
	/* The state itself may have been freed. */
	thread->only_interpreter = 0;
	return RUNTIME_READ_TORN;
}

const struct runtime python_runtime = {
	.frame_kind = FRAME_PYTHON,
	.programs = "python platform-python",
	.own_function = "_PyEval_EvalFrameDefault",
	.interpreter_loop = "_PyEval_EvalFrameDefault",
	.cache_size = sizeof(struct python_reader),
	.process_size = sizeof(struct python_process),
	.thread_size = sizeof(struct python_thread),
	.cache_deinit = reader_deinit,
	.recognise = recognise,
	.read_stack = read_stack,
};

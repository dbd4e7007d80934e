#include "runtimes/python/walk.h"

/* Lists may be circular while they change. */
enum {
	MAX_INTERPRETERS = 256,
	MAX_STATES = 4096,
	MAX_STEPS = 2 * PYTHON_MAX_DEPTH + 2,
};

/* In bytes of the data stack: a few frames. */
#define MAX_LOOK_AHEAD 768

enum owner {
	OWNED_BY_THREAD,
	OWNED_BY_GENERATOR,
	OWNED_BY_FRAME_OBJECT,
	OWNED_BY_INTERPRETER, /* from 3.12: marks a call from C, and has no code */
	OWNED_BY_C_STACK,
};

static size_t state_size(const struct python_layout *layout)
{
	return 8 + (size_t)max64(layout->thread.native_id,
				 max64(layout->thread.next, layout->thread.frame));
}

bool python_list_states(const struct python_process *process, struct remote_memory *memory,
			struct python_states *states)
{
	const struct python_layout *layout = &process->layout;
	char data[PYTHON_MAX_STRUCT];
	struct bytes state = { data, state_size(layout) };
	uint64_t interpreter;

	states->list.count = states->only_interpreter = 0;
	if (!remote_memory_read(memory, process->address + layout->runtime_interpreters,
				&interpreter, 8))
		return false;
	for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
		uint64_t address =
			remote_memory_word(memory, interpreter + layout->interpreter.threads);

		while (address && states->list.count < MAX_STATES &&
		       remote_memory_read(memory, address, data, state.size)) {
			uint64_t native_id = field_at(state, layout->thread.native_id, 8);

			vector_push(&states->list, (struct python_state){ address, native_id });
			address = field_at(state, layout->thread.next, 8);
		}
		states->only_interpreter = i ? 0 : interpreter;
		interpreter = remote_memory_word(memory, interpreter + layout->interpreter.next);
	}
	return true;
}

struct link {
	struct python_frame frame;
	uint64_t previous;
	uint64_t owner;
	bool is_from_c;	   /* its caller is not the interpreter's own loop */
	bool is_executing; /* as against waiting for a call that the loop made; false if unknown */
};

static bool read_link(const struct python_layout *layout, struct remote_snapshot *snapshot,
		      uint64_t address, struct link *link)
{
	char data[PYTHON_MAX_STRUCT];
	struct bytes frame = { data, layout->frame.size };

	if (address % 8 || !remote_snapshot_read(snapshot, address, data, frame.size))
		return false;
	*link = (struct link){
		/* From 3.14 the low bits say whether the reference is counted. */
		.frame.code = field_at(frame, layout->frame.code, 8) & ~UINT64_C(3),
		.frame.instruction = field_at(frame, layout->frame.instruction, 8),
		.frame.function = field_at(frame, layout->frame.function, 8),
		.frame.globals = field_at(frame, layout->frame.function + 8, 8),
		.previous = field_at(frame, layout->frame.previous, 8),
		.owner = field_at(frame, layout->frame.owner, 1),
	};
	if (layout->frame.copy_index)
		link->frame.copy_index = (uint32_t)field_at(frame, layout->frame.copy_index, 4);
	link->is_from_c = layout->frame.is_entry ? field_at(frame, layout->frame.is_entry, 1)
						 : link->owner >= OWNED_BY_INTERPRETER;
	link->is_executing = layout->frame.stack_top && link->owner < OWNED_BY_INTERPRETER &&
			     (int32_t)field_at(frame, layout->frame.stack_top, 4) == -1;
	return true;
}

/*
 * The thread may have made calls since its state was read. Missing those, while dropping frames
 * that have returned, would move the time of short functions to their callers.
 */
static uint64_t find_innermost(const struct python_layout *layout, struct remote_snapshot *snapshot,
			       uint64_t current)
{
	struct link link;

	if (!current || !layout->frame.stack_top || !read_link(layout, snapshot, current, &link) ||
	    link.is_executing || link.owner != OWNED_BY_THREAD)
		return current;
	for (uint64_t at = current + layout->frame.size;
	     at < current + MAX_LOOK_AHEAD && read_link(layout, snapshot, at, &link); at += 8)
		if (link.is_executing && link.owner == OWNED_BY_THREAD && !link.is_from_c &&
		    link.previous >= current && link.previous < at)
			return at;
	return current;
}

static enum python_walk follow(const struct python_layout *layout, struct remote_snapshot *snapshot,
			       uint64_t address, python_frame_list *frames)
{
	size_t first = frames->count;
	struct link callee = { .is_from_c = true };
	/* It is moved at each power of two, so that any cycle comes back to it. */
	uint64_t checkpoint = 0;

	for (int step = 0; address; step++) {
		struct link link;

		if (step == MAX_STEPS || address == checkpoint ||
		    !read_link(layout, snapshot, address, &link) || link.owner > OWNED_BY_C_STACK)
			return PYTHON_WALK_TORN;
		if (!(step & (step - 1)))
			checkpoint = address;
		bool has_code = link.owner < OWNED_BY_INTERPRETER;

		/*
		 * Frames that returned since the thread's state was read are still there, perhaps
		 * above another caller. Up to 3.13 the caller shows it. In later versions a frame
		 * loses its code.
		 */
		if ((has_code && !link.frame.code) ||
		    (link.is_executing && !callee.is_from_c && callee.owner == OWNED_BY_THREAD))
			frames->count = first;
		if (has_code && link.frame.code) {
			if (frames->count == PYTHON_MAX_DEPTH)
				return PYTHON_WALK_TOO_DEEP;
			vector_push(frames, link.frame);
		}
		callee = link;
		address = link.previous;
	}
	/* A generator that has just yielded has no caller either, but is not the outermost. */
	return callee.is_from_c && callee.owner != OWNED_BY_GENERATOR ? PYTHON_WALK_WHOLE
								      : PYTHON_WALK_TORN;
}

enum python_walk python_walk(const struct python_layout *layout, struct remote_snapshot *snapshot,
			     struct python_state state, python_frame_list *frames)
{
	char data[PYTHON_MAX_STRUCT];
	struct bytes fields = { data, state_size(layout) };

	if (!remote_snapshot_read(snapshot, state.address, data, fields.size) ||
	    field_at(fields, layout->thread.native_id, 8) != state.native_id)
		return PYTHON_WALK_NO_STATE;
	uint64_t frame = field_at(fields, layout->thread.frame, 8);

	if (layout->minor < 13 && frame &&
	    !remote_snapshot_read(snapshot, frame + layout->thread.cframe, &frame, 8))
		return PYTHON_WALK_TORN;
	return follow(layout, snapshot, find_innermost(layout, snapshot, frame), frames);
}

#include "perf/jit_frames.h"

#include "base/clock.h"
#include "base/units.h"

#define REFRESH_INTERVAL (100 * MILLISECOND)
#define MOST_UNNAMED 65536

void jit_frames_deinit(struct jit_frames *frames)
{
	jit_file_deinit(&frames->file);
	jit_map_deinit(&frames->map);
	keyed_vector_deinit(&frames->unnamed);
}

static struct frame_description frame_named(const char *name)
{
	return FRAME_OF(.kind = FRAME_JIT, .function = bytes_of(name ?: "[jit]"));
}

static void name_late(struct jit_frames *frames)
{
	for (size_t i = frames->unnamed.count; i--;) {
		struct unnamed_address unnamed = frames->unnamed.items[i];
		const char *name = jit_map_find(&frames->map, unnamed.address);

		if (!name)
			continue;
		stack_table_redefine_frame(frames->stack_table, unnamed.frame, frame_named(name));
		keyed_vector_remove(&frames->unnamed, unnamed.address);
	}
}

static void refresh(struct jit_frames *frames, bool is_running)
{
	int64_t start_unix_ns =
		frames->is_live && frames->start_ns
			? frames->start_ns + clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_MONOTONIC)
			: 0;

	if (is_running)
		jit_file_locate(&frames->file, frames->pid);
	AUTO_CLOSE int fd = jit_file_open(&frames->file, frames->pid, start_unix_ns);

	if (fd >= 0 && jit_map_refresh(&frames->map, fd, is_running))
		name_late(frames);
	frames->due_ns = is_running ? frames->stack_table->time + REFRESH_INTERVAL : INT64_MAX;
}

/* A server that was running before us, and has no map by now, is unlikely to write one. */
static bool may_be_named_later(const struct jit_frames *frames)
{
	return frames->is_live && (frames->start_ns || frames->map.entries.count) &&
	       frames->unnamed.count < MOST_UNNAMED;
}

static void note_lack_of_map(struct jit_frames *frames)
{
	if (frames->has_gap || !frames->needs_map || frames->map.entries.count)
		return;
	frames->has_gap = true;
	event_queue_add_gap(frames->stack_table->out, frames->stack_table->time, GAP_JIT_UNNAMED,
			    1);
}

uint32_t jit_frames_find(struct jit_frames *frames, uint64_t address)
{
	if (frames->stack_table->time >= frames->due_ns)
		refresh(frames, frames->is_live);
	const char *name = jit_map_find(&frames->map, address);
	const struct unnamed_address *known =
		name ? NULL : keyed_vector_find(&frames->unnamed, address);

	if (known)
		return known->frame;
	uint32_t frame =
		!name && may_be_named_later(frames)
			? stack_table_provisional_frame(frames->stack_table, frame_named(NULL))
			: 0;

	if (frame)
		keyed_vector_add(&frames->unnamed, address,
				 (struct unnamed_address){ address, frame });
	else if (!frames->unnamed.count)
		note_lack_of_map(frames);
	return frame ?: stack_table_frame(frames->stack_table, frame_named(name));
}

void jit_frames_finish(struct jit_frames *frames, bool has_ended)
{
	if (frames->unnamed.count)
		refresh(frames, !has_ended);
	note_lack_of_map(frames);
}

#include "capture/attach/synthesize.h"

#include <stdio.h>

#include "base/units.h"
#include "capture/sources/proc/procfs.h"
#include "symbols/proc.h"

/* One read serves all the threads of a pool whose stacks are taken together. */
#define MAPPINGS_LIFETIME (10 * MILLISECOND)

void synthesizer_deinit(struct synthesizer *synthesizer)
{
	map_deinit(&synthesizer->known_processes);
	map_deinit(&synthesizer->known_threads);
}

/* The name is empty if the thread is gone. */
static struct perf_record name_of(int32_t pid, int32_t tid, int64_t time_ns)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct perf_record record = { time_ns, PERF_NAME, -1, pid, tid };

	memset(record.name, 0, sizeof(record.name));
	if (procfs_read(pid, tid, "comm", &text) && text.size)
		snprintf(record.name, sizeof(record.name), "%.*s", (int)text.size - 1, text.data);
	return record;
}

static bool is_unknown(const struct map *known, int32_t id)
{
	return id > 0 && map_get(known, (uint64_t)id) == NO_ID;
}

static void mark_known(struct map *known, int32_t id)
{
	map_put(known, (uint64_t)id, true);
}

static void synthesize_thread(struct synthesizer *synthesizer, int32_t pid, int32_t tid,
			      int64_t time_ns)
{
	if (!is_unknown(&synthesizer->known_threads, tid))
		return;
	struct perf_record name = name_of(pid, tid, time_ns);

	if (!name.name[0])
		return;
	mark_known(&synthesizer->known_threads, tid);
	synthesizer->handler(synthesizer->context, &name, NULL);
}

static struct perf_map map_of(const struct maps_line *line)
{
	return (struct perf_map){
		.start = line->start,
		.size = line->end - line->start,
		.offset = line->offset,
		.device = line->device,
		.inode = line->inode,
		.path = line->path.size ? line->path : bytes_of("//anon"),
	};
}

/* Never NO_ID. */
static uint32_t hash_of_code(struct bytes maps)
{
	uint64_t hash = 0;

	for (struct maps_line line; proc_maps_take(&maps, &line);)
		if (line.is_executable)
			hash = 31 * hash + (line.start ^ line.end << 1 ^ line.inode);
	return (uint32_t)(hash % NO_ID);
}

static void synthesize_mappings(struct synthesizer *synthesizer, int32_t pid, int32_t tid,
				int64_t time_ns)
{
	AUTO(buffer_deinit) struct buffer maps = { 0 };
	struct perf_record record = { time_ns, PERF_MAP, -1, pid, tid };
	struct maps_line line;

	/* The thread itself may have ended by now. */
	procfs_read_through_any_thread(pid, "maps", &maps);
	uint32_t hash = hash_of_code(buffer_bytes(&maps));

	if (map_get(&synthesizer->known_processes, (uint64_t)pid) == hash)
		return;
	map_put(&synthesizer->known_processes, (uint64_t)pid, hash);
	for (struct bytes lines = buffer_bytes(&maps); proc_maps_take(&lines, &line);) {
		struct perf_map map = map_of(&line);

		if (line.is_executable)
			synthesizer->handler(synthesizer->context, &record, &map);
	}
}

static void synthesize_process(struct synthesizer *synthesizer, int32_t pid, int32_t tid,
			       int64_t time_ns)
{
	synthesize_thread(synthesizer, pid, tid, time_ns);
	if (!is_unknown(&synthesizer->known_processes, pid))
		return;
	synthesize_thread(synthesizer, pid, pid, time_ns);
	synthesize_mappings(synthesizer, pid, tid, time_ns);
}

void synthesizer_refresh(struct synthesizer *synthesizer, const struct perf_record *sample)
{
	map_remove(&synthesizer->known_threads, (uint64_t)sample->tid);
	synthesize_thread(synthesizer, sample->pid, sample->tid, sample->time_ns);
	if (sample->pid == synthesizer->refreshed.pid &&
	    sample->time_ns - synthesizer->refreshed.time_ns < MAPPINGS_LIFETIME)
		return;
	synthesizer->refreshed = *sample;
	synthesize_mappings(synthesizer, sample->pid, sample->tid, sample->time_ns);
}

void synthesizer_prepare_for(struct synthesizer *synthesizer, const struct perf_record *record)
{
	if (record->kind == PERF_SAMPLE)
		synthesize_process(synthesizer, record->pid, record->tid, record->time_ns);
	if (record->kind == PERF_FORK)
		synthesize_process(synthesizer, record->parent_pid, record->parent_tid,
				   record->time_ns);
	if (record->kind == PERF_FORK || record->kind == PERF_EXEC) {
		mark_known(&synthesizer->known_processes, record->pid);
		/* A creator that was gone before we asked has no name to hand down. */
		if (record->kind == PERF_EXEC ||
		    !is_unknown(&synthesizer->known_threads, record->parent_tid))
			mark_known(&synthesizer->known_threads, record->tid);
	} else if (record->kind == PERF_EXIT) {
		map_remove(&synthesizer->known_threads, (uint64_t)record->tid);
		map_remove(&synthesizer->known_processes, (uint64_t)record->tid);
	}
}

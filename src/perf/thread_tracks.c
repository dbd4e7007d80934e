#include "perf/thread_tracks.h"

void thread_tracks_deinit(struct thread_tracks *tracks)
{
	map_deinit(&tracks->track_by_tid);
	map_deinit(&tracks->name_by_tid);
	strings_deinit(&tracks->names);
}

static void announce_name(const struct thread_tracks *tracks, int32_t pid, int64_t time,
			  struct event_queue *out)
{
	struct event event =
		event_of(EVENT_EXEC, time, map_get(&tracks->track_by_tid, (uint32_t)pid));

	event.text = pid ? strings_get(&tracks->names, map_get(&tracks->name_by_tid, (uint32_t)pid))
			 : bytes_of("swapper");
	if (event.track != NO_ID)
		event_queue_add(out, &event);
}

void thread_tracks_follow(struct thread_tracks *tracks, const struct perf_record *record,
			  int64_t time, struct event_queue *out)
{
	uint32_t tid = (uint32_t)record->tid;

	if (record->kind == PERF_FORK) {
		map_remove(&tracks->track_by_tid, tid);
		map_put(&tracks->name_by_tid, tid,
			map_get(&tracks->name_by_tid, (uint32_t)record->parent_tid));
	} else if (record->kind != PERF_EXIT) {
		map_put(&tracks->name_by_tid, tid,
			strings_intern(&tracks->names, bytes_of(record->name)));
		if (record->pid == record->tid)
			announce_name(tracks, record->pid, time, out);
	}
}

static track_id announce(struct thread_tracks *tracks, enum event_kind kind, int32_t id,
			 int64_t creator, int64_t time, struct event_queue *out)
{
	struct event event = event_of(kind, time, ++tracks->last_track);

	event.start.creator = creator;
	event.start.kernel_id = id;
	event_queue_add(out, &event);
	map_put(&tracks->track_by_tid, (uint32_t)id, event.track);
	return event.track;
}

track_id thread_tracks_get(struct thread_tracks *tracks, const struct perf_record *sample,
			   int64_t time, struct event_queue *out)
{
	track_id process = map_get(&tracks->track_by_tid, (uint32_t)sample->pid);

	if (process == NO_ID) {
		process = announce(tracks, EVENT_PROCESS_START, sample->pid, UNKNOWN, time, out);
		announce_name(tracks, sample->pid, time, out);
	}
	track_id thread = map_get(&tracks->track_by_tid, (uint32_t)sample->tid);

	return thread != NO_ID
		       ? thread
		       : announce(tracks, EVENT_THREAD_START, sample->tid, process, time, out);
}

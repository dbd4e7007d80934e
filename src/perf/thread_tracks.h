/*
 * Gives tracks to the threads that samples fall in, where there is no job to follow. A process is
 * announced only when it is first sampled, and by the kernel's name for it. A zeroed set is empty.
 */
#pragma once

#include "model/event_queue.h"
#include "model/strings.h"
#include "perf/record.h"

struct thread_tracks {
	struct map track_by_tid;
	struct map name_by_tid;
	struct strings names;
	track_id last_track;
};

void thread_tracks_deinit(struct thread_tracks *tracks);

/* A fork, an exec or a name. Events go to `out`, at `time`. */
void thread_tracks_follow(struct thread_tracks *tracks, const struct perf_record *record,
			  int64_t time, struct event_queue *out);
track_id thread_tracks_get(struct thread_tracks *tracks, const struct perf_record *sample,
			   int64_t time, struct event_queue *out);

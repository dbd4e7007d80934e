#include "store/budget.h"

#include "base/units.h"
#include "model/event_queue.h"

#define RECORDING_LIMIT (4 * MIB)
#define LONGEST_TEXT (16 * KIB)
#define ROOT_TRACK 1

static const struct {
	int64_t share_bytes;
	int64_t until_bytes; /* of the whole recording */
} limits[DETAIL_COUNT] = {
	[DETAIL_STACKS] = { MIB, 2 * MIB },
	[DETAIL_WAITS] = { 3 * MIB / 2, 3 * MIB },
	[DETAIL_READINGS] = { MIB, 3 * MIB },
	[DETAIL_PROCESSES] = { RECORDING_LIMIT, 7 * MIB / 2 },
	[DETAIL_ENDS] = { RECORDING_LIMIT, RECORDING_LIMIT - 4 * LONGEST_TEXT },
};

static enum detail detail_of_kind(enum event_kind kind)
{
	switch (kind) {
	case EVENT_SAMPLED:
	case EVENT_FRAME:
	case EVENT_STACK:
	case EVENT_SAMPLE:
	case EVENT_WAIT_STACK:
		return DETAIL_STACKS;
	case EVENT_WAIT:
	case EVENT_SEEN_WAITING:
	case EVENT_CALLS:
	case EVENT_OBJECT:
	case EVENT_PEER:
	case EVENT_KILL:
		return DETAIL_WAITS;
	case EVENT_USAGE:
	case EVENT_THREAD_USAGE:
	case EVENT_RESOURCES:
	case EVENT_IO:
		return DETAIL_READINGS;
	case EVENT_EXIT:
	case EVENT_GONE:
	case EVENT_THREAD_END:
	case EVENT_REAP:
	case EVENT_GAP:
		return DETAIL_ENDS;
	case EVENT_TICK:
	case EVENT_TRACE_PARENT:
	case EVENT_FILE:
	case EVENT_FILE_USE:
	case EVENT_RECIPE_LINE:
		return DETAIL_UNUSED;
	default:
		return DETAIL_PROCESSES;
	}
}

void budget_deinit(struct budget *budget)
{
	map_deinit(&budget->is_waiting);
}

static enum detail detail_of(const struct budget *budget, const struct event *event)
{
	bool ends_wait = event->kind == EVENT_WAIT && event->wait.reason == WAIT_UNKNOWN &&
			 map_get(&budget->is_waiting, event->track) != NO_ID;
	bool is_final_usage = event->kind == EVENT_USAGE && event->usage.is_final == 1;

	return ends_wait || is_final_usage ? DETAIL_ENDS : detail_of_kind(event->kind);
}

static bool starts_track(const struct event *event)
{
	return event->kind == EVENT_PROCESS_START || event->kind == EVENT_THREAD_START;
}

static bool has_room(const struct budget *budget, const struct event *event, enum detail detail)
{
	bool is_reap = event->kind == EVENT_REAP;

	if (is_reap && event->track == TRACK_JOB && event->reap.child == ROOT_TRACK)
		return true;
	if (!starts_track(event) && (event->track > budget->last_track ||
				     (is_reap && event->reap.child > budget->last_track)))
		return false;
	return budget->spent_bytes[detail] < limits[detail].share_bytes &&
	       budget->counted_bytes < limits[detail].until_bytes;
}

/* Only whole strings stay. The controller has yet to mask, and would not know half a secret. */
static void cut_text(struct budget *budget, struct event *event)
{
	const char *last = memrchr(event->text.data, '\0', LONGEST_TEXT);

	event->text.size = last ? (size_t)(last + 1 - event->text.data) : 0;
	budget->dropped++;
}

static void note_kept(struct budget *budget, const struct event *event, enum detail detail)
{
	budget->last_kept = detail;
	if (starts_track(event))
		budget->last_track = event->track;
	if (event->kind == EVENT_WAIT && event->wait.reason != WAIT_UNKNOWN)
		map_put(&budget->is_waiting, event->track, 1);
	else if (event->kind == EVENT_WAIT)
		map_remove(&budget->is_waiting, event->track);
}

static void write_gap(struct budget *budget, int64_t time_ns)
{
	AUTO(event_queue_deinit) struct event_queue gaps = { 0 };

	budget->is_ending = true;
	event_queue_add_gap(&gaps, time_ns, GAP_DETAIL_DROPPED, budget->dropped);
	writer_add_batch(budget->writer, event_queue_take(&gaps));
}

bool budget_admit(void *context, struct event *event)
{
	struct budget *budget = context;
	enum detail detail = detail_of(budget, event);
	int64_t size = writer_size(budget->writer);

	/* So a chunk's headers are charged to its last record. */
	budget->spent_bytes[budget->last_kept] += size - budget->counted_bytes;
	budget->counted_bytes = size;
	if (event->kind == EVENT_JOB_END)
		write_gap(budget, event->time);
	if (budget->is_ending || detail == DETAIL_UNUSED)
		return budget->is_ending;
	if (!has_room(budget, event, detail)) {
		budget->dropped++;
		return false;
	}
	if (event->text.size > LONGEST_TEXT)
		cut_text(budget, event);
	note_kept(budget, event, detail);
	return true;
}

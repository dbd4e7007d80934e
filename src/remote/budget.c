#include "remote/budget.h"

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

static const enum detail details[EVENT_KIND_END] = {
	[EVENT_SAMPLED] = DETAIL_STACKS,     [EVENT_MODULE] = DETAIL_STACKS,
	[EVENT_FRAME] = DETAIL_STACKS,	     [EVENT_STACK] = DETAIL_STACKS,
	[EVENT_SAMPLE] = DETAIL_STACKS,	     [EVENT_WAIT_STACK] = DETAIL_STACKS,

	[EVENT_WAIT] = DETAIL_WAITS,	     [EVENT_SEEN_WAITING] = DETAIL_WAITS,
	[EVENT_CALLS] = DETAIL_WAITS,	     [EVENT_OBJECT] = DETAIL_WAITS,
	[EVENT_PEER] = DETAIL_WAITS,	     [EVENT_KILL] = DETAIL_WAITS,

	[EVENT_USAGE] = DETAIL_READINGS,     [EVENT_THREAD_USAGE] = DETAIL_READINGS,
	[EVENT_RESOURCES] = DETAIL_READINGS, [EVENT_IO] = DETAIL_READINGS,
	[EVENT_CPU_QUOTA] = DETAIL_READINGS, [EVENT_MEMORY_LIMIT] = DETAIL_READINGS,

	[EVENT_EXIT] = DETAIL_ENDS,	     [EVENT_GONE] = DETAIL_ENDS,
	[EVENT_THREAD_END] = DETAIL_ENDS,    [EVENT_REAP] = DETAIL_ENDS,
	[EVENT_GAP] = DETAIL_ENDS,	     [EVENT_MACHINE] = DETAIL_ENDS,

	[EVENT_TICK] = DETAIL_UNUSED,	     [EVENT_TRACE_PARENT] = DETAIL_UNUSED,
	[EVENT_FILE] = DETAIL_UNUSED,	     [EVENT_FILE_USE] = DETAIL_UNUSED,
	[EVENT_RECIPE_LINE] = DETAIL_UNUSED,
};

void budget_deinit(struct budget *budget)
{
	map_deinit(&budget->is_waiting);
	buffer_deinit(&budget->text);
}

static enum detail detail_of(const struct budget *budget, const struct event *event)
{
	bool ends_wait = event->kind == EVENT_WAIT && event->wait.reason == WAIT_UNKNOWN &&
			 map_get(&budget->is_waiting, event->track) != NO_ID;
	bool is_final_usage = event->kind == EVENT_USAGE && event->usage.is_final == 1;

	return ends_wait || is_final_usage ? DETAIL_ENDS : details[event->kind];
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

/* It has been masked by now, so a cut cannot expose a part of a secret. */
static void cut_text(struct budget *budget, struct event *event)
{
	budget->text.size = 0;
	buffer_append(&budget->text, event->text.data, LONGEST_TEXT - 1);
	buffer_append_byte(&budget->text, '\0');
	event->text = buffer_bytes(&budget->text);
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

#include "import/filters/renumber.h"

#include <inttypes.h>

#include "base/bytes.h"

void renumber_next(struct renumber *renumber, int64_t offset_ns)
{
	struct renumber_part *part = &renumber->part;

	map_deinit(&part->sampled);
	stack_numbers_deinit(&part->stacks);
	map_deinit(&part->process_by_track);
	vector_deinit(&part->processes);
	*part = (struct renumber_part){ offset_ns };
}

void renumber_deinit(struct renumber *renumber)
{
	renumber_next(renumber, 0);
	stack_table_deinit(&renumber->stack_table);
	strings_deinit(&renumber->names);
	strings_deinit(&renumber->sampled);
	strings_deinit(&renumber->processes);
}

static void add_sampled(struct renumber *renumber, struct event event)
{
	/* Only a clock's samples say themselves how much time they stand for. */
	AUTO_FREE char *key =
		xasprintf("%.*s %" PRId64, BYTES(event.text),
			  event.sampled.is_clock == 1 ? 0 : event.sampled.interval_ns);
	uint32_t number = strings_intern(&renumber->sampled, bytes_of(key)) + 1;

	map_put(&renumber->part.sampled, (uint64_t)event.sampled.number, number);
	event.sampled.number = number;
	event_queue_add(renumber->stack_table.out, &event);
}

/* NULL if the track's start was lost. */
static struct renumber_process *process_on(struct renumber *renumber, track_id track)
{
	uint32_t index = map_get(&renumber->part.process_by_track, track);

	return index == NO_ID ? NULL : &renumber->part.processes.items[index];
}

static void add_start(struct renumber_part *part, const struct event *event)
{
	uint32_t index =
		event->kind == EVENT_THREAD_START
			? map_get(&part->process_by_track, (uint64_t)event->start.creator)
			: (uint32_t)vector_push(&part->processes,
						(struct renumber_process){ event->start.kernel_id,
									   NO_ID, NO_ID });

	map_put(&part->process_by_track, event->track, index);
}

static void add_name(struct renumber *renumber, const struct event *event)
{
	struct renumber_process *process = process_on(renumber, event->track);

	if (process)
		*(event->kind == EVENT_EXEC ? &process->name : &process->cgroup) =
			strings_intern(&renumber->names, event->text);
}

static void announce_name(struct renumber *renumber, enum event_kind kind, track_id track,
			  string_id name)
{
	struct event event = event_of(kind, renumber->stack_table.time, track);

	event.text = strings_get(&renumber->names, name);
	event_queue_add(renumber->stack_table.out, &event);
}

/* A process is announced with its first sample. Its threads share its track. */
static track_id track_for(struct renumber *renumber, const struct renumber_process *process)
{
	size_t known_count = renumber->processes.ends.count;
	track_id track =
		1 + strings_intern(&renumber->processes,
				   (struct bytes){ (const char *)process, sizeof(*process) });

	if (track > known_count) {
		struct event start =
			event_of(EVENT_PROCESS_START, renumber->stack_table.time, track);

		start.start.kernel_id = process->pid;
		event_queue_add(renumber->stack_table.out, &start);
		announce_name(renumber, EVENT_EXEC, track, process->name);
		announce_name(renumber, EVENT_CGROUP, track, process->cgroup);
	}
	return track;
}

static void add_sample(struct renumber *renumber, struct event event)
{
	const struct renumber_process *process = process_on(renumber, event.track);

	event.track = process ? track_for(renumber, process) : TRACK_JOB;
	event.sample.sampled = number_for(&renumber->part.sampled, event.sample.sampled);
	event.sample.stack = number_for(&renumber->part.stacks.stacks, event.sample.stack);
	event_queue_add(renumber->stack_table.out, &event);
}

bool renumber_add(struct renumber *renumber, const struct event *original)
{
	struct event event = *original;

	event.time = renumber->stack_table.time = add_known(event.time, renumber->part.offset_ns);
	switch (event.kind) {
	case EVENT_JOB_START:
	case EVENT_JOB_END:
	case EVENT_TICK:
		break;
	case EVENT_PROCESS_START:
	case EVENT_THREAD_START:
		add_start(&renumber->part, &event);
		break;
	case EVENT_EXEC:
	case EVENT_CGROUP:
		add_name(renumber, &event);
		break;
	case EVENT_SAMPLED:
		add_sampled(renumber, event);
		break;
	case EVENT_MODULE:
	case EVENT_FRAME:
	case EVENT_STACK:
		stack_numbers_define(&renumber->part.stacks, &renumber->stack_table, &event);
		break;
	case EVENT_SAMPLE:
		add_sample(renumber, event);
		break;
	case EVENT_COUNT:
		if (is_known(event.count.end_ns))
			event.count.end_ns =
				add_known(event.count.end_ns, renumber->part.offset_ns);
		/* fall through */
	case EVENT_GAP:
		event_queue_add(renumber->stack_table.out, &event);
		break;
	default:
		return false;
	}
	return true;
}

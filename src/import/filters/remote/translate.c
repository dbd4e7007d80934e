#include "import/filters/remote/translate.h"

#include "base/bytes.h"

/* Above every inode of a local pipe. */
#define FIRST_REMOTE_PIPE (INT64_C(1) << 48)
/* Whatever a host says, a command used no more than so many of its cores. */
#define MOST_HOST_CORES 4096

enum meaning {
	TRACK, /* 0 stays so */
	OBJECT,
	STACK,
	PIPE,
	AGE,
	CPU_TIME,
};

#define VALUE(kind, field, meaning)                                                        \
	{                                                                                  \
		EVENT_##kind,                                                              \
			(offsetof(struct event, field) - offsetof(struct event, values)) / \
				sizeof(int64_t),                                           \
			meaning                                                            \
	}

/* Every value that means something else in another part. */
static const struct {
	enum event_kind kind;
	unsigned index;
	enum meaning meaning;
} values[] = {
	VALUE(PROCESS_START, start.creator, TRACK),
	VALUE(PROCESS_START, start.age_ns, AGE),
	VALUE(THREAD_START, start.creator, TRACK),
	VALUE(THREAD_START, start.age_ns, AGE),
	VALUE(PIPE, pipe.inode, PIPE),
	VALUE(USAGE, usage.own.cpu_ns, CPU_TIME),
	VALUE(USAGE, usage.runqueue_ns, CPU_TIME),
	VALUE(USAGE, usage.children.cpu_ns, CPU_TIME),
	VALUE(THREAD_USAGE, thread_usage.cpu_ns, CPU_TIME),
	VALUE(EXIT, exit.ender, TRACK),
	VALUE(EXIT, exit.age_ns, AGE),
	VALUE(SCHED, sched.waker, TRACK),
	VALUE(SEEN_WAITING, wait.object, OBJECT),
	VALUE(SEEN_WAITING, wait.age_ns, AGE),
	VALUE(REAP, reap.child, TRACK),
	VALUE(REAP, reap.total.cpu_ns, CPU_TIME),
	VALUE(KILL, kill.target, TRACK),
	VALUE(SAMPLE, sample.stack, STACK),
	VALUE(SAMPLE, sample.period, CPU_TIME),
	VALUE(SAMPLE, sample.age_ns, AGE),
	VALUE(WAIT_STACK, sample.stack, STACK),
	VALUE(WAIT_STACK, sample.age_ns, AGE),
	VALUE(OBJECT, object.number, OBJECT),
	VALUE(OBJECT, object.inode, PIPE),
	VALUE(PEER, peer.object, OBJECT),
	VALUE(PEER, peer.track, TRACK),
	VALUE(CALLS, calls.object, OBJECT),
	VALUE(CALLS, calls.age_ns, AGE),
	VALUE(CALLS, calls.cpu_ns, CPU_TIME),
	VALUE(CALLS, calls.waker, TRACK),
	VALUE(CALLS, calls.wake_age_ns, AGE),
};

void part_deinit(struct part *part)
{
	map_deinit(&part->tracks);
	map_deinit(&part->objects);
	map_deinit(&part->pipes);
	stack_numbers_deinit(&part->stacks);
	vector_deinit(&part->processes);
	map_deinit(&part->ended);
}

static int64_t on_our_clock(const struct remote_call *call, int64_t length_ns)
{
	return scale64(length_ns, call->end_ns - call->start_ns, call->length_ns);
}

int64_t part_time_of(const struct part *part, int64_t time)
{
	return part->call ? part->call->start_ns + on_our_clock(part->call, time) : time;
}

static int64_t find(const struct map *numbers, int64_t theirs)
{
	return (int64_t)number_for(numbers, theirs) ?: UNKNOWN;
}

/* Returns ours, which is the next if theirs is new. */
static uint32_t define(struct map *numbers, int64_t theirs, uint32_t *last)
{
	if (!number_for(numbers, theirs) && *last < NO_ID - 1)
		map_put(numbers, (uint64_t)theirs, ++*last);
	return number_for(numbers, theirs);
}

static int64_t translate_value(struct part *part, struct numbering *numbering, int64_t time,
			       enum meaning meaning, int64_t value)
{
	const struct remote_call *call = part->call;

	if (meaning == OBJECT || meaning == STACK)
		return find(meaning == OBJECT ? &part->objects : &part->stacks.stacks, value);
	if (!call)
		return value;
	switch (meaning) {
	case TRACK:
		return value == TRACK_JOB ? value : find(&part->tracks, value);
	case PIPE:
		return FIRST_REMOTE_PIPE + define(&part->pipes, value, &numbering->last_pipe);
	case AGE:
		return min64(on_our_clock(call, value), time - call->start_ns);
	default:
		return min64(value, scale64(call->end_ns - call->start_ns + 1, MOST_HOST_CORES, 1));
	}
}

/* The first process hangs from the local ssh, and one whose parent is unknown from the first. */
static void place_process(struct part *part, struct event *event)
{
	bool is_first = !part->processes.count;

	if (is_first || event->start.creator <= TRACK_JOB) {
		event->start.creator = is_first ? part->call->ssh : part->processes.items[0];
		event->start.seen_from_birth = 0;
	}
	event->start.is_remote = 1;
	event->start.is_command = is_first;
	event->text = part->host;
	vector_push(&part->processes, event->track);
}

/* False if nothing is left of it. */
static bool adopt(struct part *part, struct numbering *numbering, struct event *event)
{
	bool is_start = event->kind == EVENT_PROCESS_START || event->kind == EVENT_THREAD_START;
	const struct event *sampled = &numbering->sampled;

	if (is_start && (event->track == TRACK_JOB || number_for(&part->tracks, event->track)))
		return false;
	event->track = is_start ? define(&part->tracks, event->track, &numbering->last_track)
				: number_for(&part->tracks, event->track);
	if (event->track == TRACK_JOB && event->kind != EVENT_OBJECT && event->kind != EVENT_REAP)
		return false;
	if (event->kind == EVENT_PROCESS_START)
		place_process(part, event);
	if (event->kind == EVENT_REAP || event->kind == EVENT_GONE || event->kind == EVENT_EXIT)
		map_put(&part->ended,
			event->kind == EVENT_REAP ? (uint64_t)event->reap.child : event->track, 1);
	if (event->kind == EVENT_SAMPLE) {
		event->sample.sampled = sampled->sampled.number;
		if (sampled->sampled.is_clock != 1)
			event->sample.period =
				scale64(known_or(event->sample.period, 0), numbering->mean_period,
					sampled->sampled.interval_ns);
	}
	return true;
}

/* A flame graph then shows the hosts' work apart from ours. */
static void define_frame(struct part *part, struct stack_table *table, struct event event)
{
	AUTO(buffer_deinit) struct buffer name = { 0 };

	if (part->call && event.frame.kind <= FRAME_THREAD) {
		struct bytes thread = text_take_until(&event.text, '\0');

		buffer_append(&name, thread.data, thread.size);
		buffer_append_string(&name, " (remote)");
		event.text = buffer_bytes(&name);
	}
	stack_numbers_define(&part->stacks, table, &event);
}

void part_translate(struct part *part, struct numbering *numbering, struct event event)
{
	int64_t *now_ns = &numbering->stack_table.time;

	event.time = *now_ns = max64(part_time_of(part, event.time), *now_ns);
	if (event.kind == EVENT_FRAME) {
		define_frame(part, &numbering->stack_table, event);
		return;
	}
	if (event.kind == EVENT_MODULE || event.kind == EVENT_STACK) {
		stack_numbers_define(&part->stacks, &numbering->stack_table, &event);
		return;
	}
	if (event.kind == EVENT_OBJECT)
		define(&part->objects, event.object.number, &numbering->last_object);
	for (size_t i = 0; i < ARRAY_SIZE(values); i++) {
		int64_t *value = &event.values[values[i].index];

		if (values[i].kind == event.kind && is_known(*value))
			*value = translate_value(part, numbering, event.time, values[i].meaning,
						 *value);
	}
	if (!part->call || adopt(part, numbering, &event))
		event_queue_add(numbering->stack_table.out, &event);
}

void part_end(const struct part *part, struct numbering *numbering)
{
	vector_for_each(track, &part->processes) {
		struct event last =
			event_of(EVENT_REMOTE_COMMAND, numbering->stack_table.time, *track);

		if (!number_for(&part->ended, *track))
			event_queue_add(numbering->stack_table.out, &last);
	}
}

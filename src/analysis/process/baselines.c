#include "analysis/process/baselines.h"

/* Deeper than any real tree. It bounds the cost of a damaged one. */
#define MOST_ANCESTORS 64

#define INDEX_OF(field) \
	((offsetof(struct event, field) - offsetof(struct event, values)) / sizeof(int64_t))
/* The bits of a run of an event's values. */
#define FIELDS(first, last) ((2U << INDEX_OF(last)) - (1U << INDEX_OF(first)))

/* The values of each kind of reading that only ever grow. */
static const struct {
	enum event_kind kind;
	unsigned totals;
} readings[] = {
	{ EVENT_USAGE, FIELDS(usage.own.cpu_ns, usage.children.major_faults) },
	{ EVENT_THREAD_USAGE, FIELDS(thread_usage.cpu_ns, thread_usage.runqueue_ns) },
	{ EVENT_RESOURCES,
	  FIELDS(resources.system_ns, resources.system_ns) |
		  FIELDS(resources.voluntary_switches, resources.involuntary_switches) },
	{ EVENT_IO, FIELDS(io.read_count, io.disk_written_bytes) },
};
enum {
	OF_PROCESS,
	OF_THREAD
};

struct baseline {
	int64_t creator;			  /* a track */
	struct event first[ARRAY_SIZE(readings)]; /* of kind 0 until there is one */
};

void baselines_deinit(struct baselines *baselines)
{
	keyed_vector_deinit(&baselines->by_track);
}

static struct usage usage_sum(struct usage a, struct usage b)
{
	return (struct usage){ add_known(a.cpu_ns, b.cpu_ns),
			       add_known(a.minor_faults, b.minor_faults),
			       add_known(a.major_faults, b.major_faults) };
}

/* What a process has used so far will reach its ancestors' accounts when it is reaped. */
static void add_to_ancestors(struct baselines *baselines, const struct baseline *baseline,
			     struct usage total)
{
	for (int depth = 0; baseline && depth < MOST_ANCESTORS; depth++) {
		struct baseline *parent =
			keyed_vector_find(&baselines->by_track, (uint64_t)baseline->creator);
		struct event *first = parent ? &parent->first[OF_PROCESS] : NULL;

		if (first)
			first->usage.children = usage_sum(first->usage.children, total);
		baseline = parent;
	}
}

/* A lone thread has no readings of its own until it gets a sibling. */
static void stand_in_for_thread(struct event *of_thread, const struct event *of_process)
{
	of_thread->kind = EVENT_THREAD_USAGE;
	of_thread->thread_usage.cpu_ns = of_process->usage.own.cpu_ns;
	of_thread->thread_usage.runqueue_ns = of_process->usage.runqueue_ns;
}

static void set_first(struct baselines *baselines, struct baseline *baseline, size_t row,
		      const struct event *event)
{
	baseline->first[row] = *event;
	if (row != OF_PROCESS)
		return;
	add_to_ancestors(baselines, baseline, usage_sum(event->usage.own, event->usage.children));
	if (!baseline->first[OF_THREAD].kind)
		stand_in_for_thread(&baseline->first[OF_THREAD], event);
}

const struct event *baselines_apply(struct baselines *baselines, const struct event *event,
				    struct event *copy)
{
	struct baseline *baseline = baselines->by_track.count
					    ? keyed_vector_find(&baselines->by_track, event->track)
					    : NULL;
	bool is_start = event->kind == EVENT_PROCESS_START || event->kind == EVENT_THREAD_START;
	size_t row = 0;

	if (!baseline && is_start && !event->time && event->start.age_ns > 0)
		keyed_vector_add(&baselines->by_track, event->track,
				 (struct baseline){ event->start.creator });
	if (!baseline)
		return event;
	while (readings[row].kind != event->kind)
		if (++row == ARRAY_SIZE(readings))
			return event;
	if (!baseline->first[row].kind)
		set_first(baselines, baseline, row, event);
	*copy = *event;
	for (int i = 0; i < EVENT_MAX_VALUES; i++)
		if (readings[row].totals >> i & 1 && is_known(event->values[i]))
			copy->values[i] = max64(
				event->values[i] - known_or(baseline->first[row].values[i], 0), 0);
	return copy;
}

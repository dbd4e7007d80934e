#include "capture/sources/proc/limits.h"

#include "base/bytes.h"
#include "base/units.h"
#include "capture/machine/fields.h"
#include "capture/machine/load.h"
#include "capture/sources/proc/source.h"

#define MOST_WATCHED 64
/* Only the last reading is used. The others are for a recording that is read before its end. */
#define MACHINE_INTERVAL SECOND

struct watched_limit {
	struct cgroup cgroup;
	int64_t number;
	struct event first;
	int64_t reported; /* the count that says whether there is anything new */
};

void limits_deinit(struct limits *limits)
{
	vector_for_each(limit, &limits->watched)
		free(limit->cgroup.folder);
	vector_deinit(&limits->watched);
}

static bool read_limit(const struct watched_limit *limit, struct event *event)
{
	if (limit->cgroup.controller == CONTROLLER_CPU) {
		*event = event_of(EVENT_CPU_QUOTA, 0, TRACK_JOB);
		event->quota.number = limit->number;
		return cgroup_read_quota(&limit->cgroup, &event->quota);
	}
	*event = event_of(EVENT_MEMORY_LIMIT, 0, TRACK_JOB);
	event->memory_limit.number = limit->number;
	return cgroup_read_memory_limit(&limit->cgroup, limit->reported, &event->memory_limit);
}

static int64_t times_reached(const struct event *event)
{
	return event->kind == EVENT_CPU_QUOTA ? event->quota.throttled_count
					      : event->memory_limit.hit_count;
}

static bool is_watched(const struct limits *limits, const struct cgroup *cgroup)
{
	vector_for_each(limit, &limits->watched)
		if (limit->cgroup.controller == cgroup->controller &&
		    !strcmp(limit->cgroup.folder, cgroup->folder))
			return true;
	return false;
}

static void watch(struct limits *limits, struct bytes membership)
{
	AUTO(cgroup_chain_deinit) cgroup_chain cgroups = cgroup_chain_parse(membership);

	vector_for_each(cgroup, &cgroups) {
		struct watched_limit limit = { *cgroup, limits->last_number + 1,
					       .reported = UNKNOWN };

		if (limits->watched.count == MOST_WATCHED || is_watched(limits, cgroup) ||
		    !read_limit(&limit, &limit.first))
			continue;
		limit.reported = times_reached(&limit.first);
		limits->last_number++;
		vector_push(&limits->watched, limit);
		cgroup->folder = NULL;
	}
}

void limits_begin(struct limits *limits)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	procfs_read(getpid(), 0, "cgroup", &text);
	limits->own_membership = text_hash(buffer_bytes(&text));
	watch(limits, buffer_bytes(&text));
	limits->first = load_read();
	limits->machine_read_ns = clock_ns(CLOCK_MONOTONIC);
}

void limits_follow(struct limits *limits, pid_t pid)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	if (procfs_read(pid, 0, "cgroup", &text) &&
	    text_hash(buffer_bytes(&text)) != limits->own_membership)
		watch(limits, buffer_bytes(&text));
}

static void count_from(struct event *event, const struct event *first)
{
	struct quota_figures *quota = &event->quota;
	struct memory_limit_figures *memory = &event->memory_limit;

	if (event->kind == EVENT_CPU_QUOTA) {
		quota->throttled_count =
			fields_gain(quota->throttled_count, first->quota.throttled_count);
		quota->throttled_ns = fields_gain(quota->throttled_ns, first->quota.throttled_ns);
		return;
	}
	memory->hit_count = fields_gain(memory->hit_count, first->memory_limit.hit_count);
	memory->oom_kill_count =
		fields_gain(memory->oom_kill_count, first->memory_limit.oom_kill_count);
	memory->refaulted_bytes =
		fields_gain(memory->refaulted_bytes, first->memory_limit.refaulted_bytes);
	memory->stall_ns = fields_gain(memory->stall_ns, first->memory_limit.stall_ns);
}

/* False once it is gone. */
static bool scan_limit(struct watched_limit *limit, struct sources *sources)
{
	struct event event;

	if (!read_limit(limit, &event))
		return false;
	if (times_reached(&event) == limit->reported)
		return true;
	limit->reported = times_reached(&event);
	count_from(&event, &limit->first);
	event.text = cgroup_name(&limit->cgroup);
	proc_source_push_event(sources, 0, clock_ns(CLOCK_MONOTONIC), event);
	return true;
}

void limits_scan(struct limits *limits, struct sources *sources)
{
	size_t kept = 0;

	vector_for_each(limit, &limits->watched) {
		if (scan_limit(limit, sources))
			limits->watched.items[kept++] = *limit;
		else
			free(limit->cgroup.folder);
	}
	limits->watched.count = kept;
}

void limits_scan_machine(struct limits *limits, struct sources *sources, bool is_last)
{
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct event event = event_of(EVENT_MACHINE, 0, TRACK_JOB);

	if (!limits->machine_read_ns ||
	    (!is_last && now_ns - limits->machine_read_ns < MACHINE_INTERVAL))
		return;
	limits->machine_read_ns = now_ns;
	event.machine = load_read_since(&limits->first);
	proc_source_push_event(sources, 0, now_ns, event);
}

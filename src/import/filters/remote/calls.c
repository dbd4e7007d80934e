#include "import/filters/remote/calls.h"

/* A call is reported as it ends, so its ssh is among its caller's last children. */
#define MOST_CHILDREN_TRIED 8

struct caller {
	track_id track;
	uint32_t latest_child;
	uint32_t earlier_sibling;
	int64_t start_ns; /* of its last program */
	int64_t end_ns;
};

void callers_deinit(struct callers *callers)
{
	map_deinit(&callers->process_by_track);
	vector_deinit(&callers->processes);
}

static struct caller *caller_at(const struct callers *callers, uint32_t index)
{
	return index == NO_ID ? NULL : &callers->processes.items[index];
}

static struct caller *caller_on(const struct callers *callers, int64_t track)
{
	return caller_at(callers, map_get(&callers->process_by_track, (uint64_t)track));
}

static void add_start(struct callers *callers, const struct event *event)
{
	uint32_t index = map_get(&callers->process_by_track, (uint64_t)event->start.creator);

	if (event->kind == EVENT_PROCESS_START) {
		struct caller *parent = caller_at(callers, index);
		struct caller process = { event->track, NO_ID,
					  parent ? parent->latest_child : NO_ID, event->time,
					  INT64_MAX };

		index = (uint32_t)callers->processes.count;
		if (parent)
			parent->latest_child = index;
		vector_push(&callers->processes, process);
	}
	if (index != NO_ID)
		map_put(&callers->process_by_track, event->track, index);
}

void callers_add(struct callers *callers, const struct event *event)
{
	struct caller *process = NULL;

	if (event->kind == EVENT_PROCESS_START || event->kind == EVENT_THREAD_START)
		add_start(callers, event);
	else if (event->kind == EVENT_EXIT || event->kind == EVENT_EXEC)
		process = caller_on(callers, event->track);
	else if (event->kind == EVENT_REAP)
		process = caller_on(callers, event->reap.child);
	if (process && event->kind == EVENT_EXEC)
		process->start_ns = event->time;
	else if (process)
		process->end_ns = min64(process->end_ns, event->time);
}

struct remote_call callers_find_call(const struct callers *callers, const struct event *event)
{
	const struct caller *caller = caller_on(callers, event->track);
	const struct caller *child = caller ? caller_at(callers, caller->latest_child) : NULL;
	int64_t end_ns = max64(event->time - known_or(event->remote_command.age_ns, 0), 0);
	int64_t start_ns = max64(end_ns - known_or(event->remote_command.call_ns, 0), 0);

	for (int i = 0; child && child->start_ns > end_ns && i < MOST_CHILDREN_TRIED; i++)
		child = caller_at(callers, child->earlier_sibling);
	if (child && child->start_ns >= start_ns && child->start_ns <= end_ns)
		caller = child;
	if (!caller)
		return (struct remote_call){ NO_ID, TRACK_JOB, start_ns, end_ns };
	start_ns = max64(start_ns, caller->start_ns);
	return (struct remote_call){ NO_ID, caller->track, start_ns,
				     clamp64(caller->end_ns, start_ns, end_ns) };
}

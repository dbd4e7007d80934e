#include "capture/attach/cgroups.h"

#include "base/bytes.h"
#include "capture/sources/proc/procfs.h"

void attach_cgroups_deinit(struct attach_cgroups *cgroups)
{
	strings_deinit(&cgroups->names);
	map_deinit(&cgroups->name_by_pid);
	map_deinit(&cgroups->is_current);
	map_deinit(&cgroups->name_by_track);
}

/*
 * Lines are "ID:CONTROLLERS:PATH". v1's perf_event comes first, as it does for -G; but systemd
 * leaves its services in that hierarchy's root, and then v2 says more.
 */
static struct bytes cgroup_named_in(struct bytes lines)
{
	struct bytes name = { 0 };

	while (lines.size) {
		struct bytes path = text_take_until(&lines, '\n');

		text_take_until(&path, ':');
		struct bytes controllers = text_take_until(&path, ':');
		bool is_for_perf = text_contains(controllers, "perf_event");

		if (!is_for_perf && controllers.size)
			continue;
		name = path.size > 1 ? text_after(path, 1) : path;
		if (is_for_perf && path.size > 1)
			break;
	}
	return name;
}

static void look_up(struct attach_cgroups *cgroups, uint32_t pid)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	if (map_get(&cgroups->is_current, pid) != NO_ID)
		return;
	map_put(&cgroups->is_current, pid, true);
	if (!procfs_read((pid_t)pid, 0, "cgroup", &text))
		return;
	struct bytes name = cgroup_named_in(buffer_bytes(&text));

	if (name.size)
		map_put(&cgroups->name_by_pid, pid, strings_intern(&cgroups->names, name));
}

void attach_cgroups_follow(struct attach_cgroups *cgroups, const struct perf_record *record)
{
	uint32_t pid = (uint32_t)record->pid;

	if (record->kind == PERF_SAMPLE) {
		look_up(cgroups, pid);
	} else if (record->kind == PERF_EXEC) {
		map_remove(&cgroups->is_current, pid);
	} else if (record->kind == PERF_FORK && record->pid == record->tid) {
		/* Its parent's stands if it is gone by the time that we ask. */
		look_up(cgroups, (uint32_t)record->parent_pid);
		map_put(&cgroups->name_by_pid, pid,
			map_get(&cgroups->name_by_pid, (uint32_t)record->parent_pid));
		map_remove(&cgroups->is_current, pid);
	}
}

void attach_cgroups_emit(struct attach_cgroups *cgroups, pid_t pid, track_id track, int64_t time,
			 struct event_queue *out)
{
	string_id name = map_get(&cgroups->name_by_pid, (uint32_t)pid);
	struct event event = event_of(EVENT_CGROUP, time, track);

	if (name == NO_ID || name == map_get(&cgroups->name_by_track, track))
		return;
	map_put(&cgroups->name_by_track, track, name);
	event.text = strings_get(&cgroups->names, name);
	event_queue_add(out, &event);
}

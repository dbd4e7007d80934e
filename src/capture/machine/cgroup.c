#include "capture/machine/cgroup.h"

#include <fcntl.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/units.h"
#include "capture/machine/fields.h"

#define MOUNT "/sys/fs/cgroup"
/* v1 gives no limit as the greatest multiple of a page. */
#define NO_MEMORY_LIMIT (INT64_C(1) << 62)
#define MOST_CGROUPS 256

static const char *const controller_names[CONTROLLER_COUNT] = { "cpu", "memory" };

void cgroup_chain_deinit(cgroup_chain *chain)
{
	vector_for_each(cgroup, chain)
		free(cgroup->folder);
	vector_deinit(chain);
}

static void add_with_ancestors(cgroup_chain *chain, struct cgroup cgroup, struct bytes path)
{
	path = text_without_suffix(path, "/");
	for (const char *end = path.data + path.size; end && chain->count < MOST_CGROUPS;
	     end = memrchr(path.data, '/', path.size)) {
		path.size = (size_t)(end - path.data);
		cgroup.folder =
			cgroup.is_v1 ? xasprintf(MOUNT "/%s%.*s",
						 controller_names[cgroup.controller], BYTES(path))
				     : xasprintf(MOUNT "%.*s", BYTES(path));
		vector_push(chain, cgroup);
	}
}

static bool has_controller(struct bytes controllers, enum controller controller)
{
	while (controllers.size)
		if (text_equals(text_take_until(&controllers, ','), controller_names[controller]))
			return true;
	return false;
}

/* Lines are "ID:CONTROLLERS:PATH", and v2's has no controllers. */
cgroup_chain cgroup_chain_parse(struct bytes membership)
{
	cgroup_chain chain = { 0 };

	while (membership.size) {
		struct bytes path = text_take_until(&membership, '\n');

		text_take_until(&path, ':');
		struct bytes controllers = text_take_until(&path, ':');

		/* The second is a cgroup outside our namespace. */
		if (!text_starts_with(path, "/") || text_starts_with(path, "/.."))
			continue;
		for (enum controller each = 0; each < CONTROLLER_COUNT; each++)
			if (!controllers.size || has_controller(controllers, each))
				add_with_ancestors(&chain,
						   (struct cgroup){ each, controllers.size > 0 },
						   path);
	}
	return chain;
}

bool cgroup_is_mounted(void)
{
	return !access(MOUNT "/cgroup.procs", F_OK) || !access(MOUNT "/cpu/cgroup.procs", F_OK);
}

/* The result is empty if the file cannot be read. */
static struct bytes read_file(const struct cgroup *cgroup, const char *name, struct buffer *text)
{
	AUTO_FREE char *path = xasprintf("%s/%s", cgroup->folder, name);

	file_read_at(AT_FDCWD, path, text);
	return buffer_bytes(text);
}

/* UNKNOWN for "max" and "-1", which stand for no limit. */
static int64_t read_number(const struct cgroup *cgroup, const char *name, int column)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct bytes words = read_file(cgroup, name, &text);

	while (column--)
		text_take_word(&words);
	return text_to_number(text_take_word(&words));
}

bool cgroup_read_quota(const struct cgroup *cgroup, struct quota_figures *quota)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	int64_t quota_us = read_number(cgroup, cgroup->is_v1 ? "cpu.cfs_quota_us" : "cpu.max", 0);

	if (quota_us <= 0)
		return false;
	int64_t period_us = cgroup->is_v1 ? read_number(cgroup, "cpu.cfs_period_us", 0)
					  : read_number(cgroup, "cpu.max", 1);
	struct bytes stat = read_file(cgroup, "cpu.stat", &text);

	quota->quota_ns = fields_scale(quota_us, MICROSECOND);
	quota->period_ns = fields_scale(period_us, MICROSECOND);
	quota->throttled_count = fields_number(stat, "nr_throttled");
	quota->throttled_ns =
		cgroup->is_v1 ? fields_number(stat, "throttled_time")
			      : fields_scale(fields_number(stat, "throttled_usec"), MICROSECOND);
	return period_us > 0;
}

static int64_t read_limit_bytes(const struct cgroup *cgroup)
{
	if (cgroup->is_v1)
		return known_or(read_number(cgroup, "memory.limit_in_bytes", 0), NO_MEMORY_LIMIT);
	return min64(known_or(read_number(cgroup, "memory.max", 0), NO_MEMORY_LIMIT),
		     known_or(read_number(cgroup, "memory.high", 0), NO_MEMORY_LIMIT));
}

/* v2's memory.events would count the limits of the cgroups below as well. */
static int64_t read_hit_count(const struct cgroup *cgroup, struct buffer *text)
{
	if (cgroup->is_v1)
		return add_known(read_number(cgroup, "memory.failcnt", 0),
				 read_number(cgroup, "memory.memsw.failcnt", 0));
	struct bytes events = read_file(cgroup, "memory.events.local", text);

	return add_known(fields_number(events, "high"), fields_number(events, "max"));
}

bool cgroup_read_memory_limit(const struct cgroup *cgroup, int64_t known_hit_count,
			      struct memory_limit_figures *limit)
{
	static const char *const refault_names[2][2] = {
		{ "workingset_refault_anon", "workingset_refault_file" },
		{ "total_workingset_refault_anon", "total_workingset_refault_file" },
	};
	AUTO(buffer_deinit) struct buffer text = { 0 };
	const char *const *refaults = refault_names[cgroup->is_v1];

	limit->limit_bytes = read_limit_bytes(cgroup);
	if (limit->limit_bytes >= NO_MEMORY_LIMIT)
		return false;
	limit->hit_count = read_hit_count(cgroup, &text);
	if (limit->hit_count == known_hit_count)
		return true;
	struct bytes stat = read_file(cgroup, "memory.stat", &text);

	limit->refaulted_bytes = fields_scale(
		add_known(fields_number(stat, refaults[0]), fields_number(stat, refaults[1])),
		getpagesize());
	limit->oom_kill_count = fields_number(
		read_file(cgroup, cgroup->is_v1 ? "memory.oom_control" : "memory.events", &text),
		"oom_kill");
	limit->stall_ns = fields_stall_ns(read_file(cgroup, "memory.pressure", &text));
	return true;
}

struct bytes cgroup_name(const struct cgroup *cgroup)
{
	size_t mount_size = strlen(MOUNT) +
			    (cgroup->is_v1 ? 1 + strlen(controller_names[cgroup->controller]) : 0);

	return text_basename(text_after(bytes_of(cgroup->folder), mount_size));
}

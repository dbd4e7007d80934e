#include "agent/window/counts.h"

#include <sys/resource.h>

#include "base/system/rlimit.h"
#include "counters/counts.h"
#include "perf/count_events.h"

#define PROCESS_SCOPE "pid-"
/* For the binaries that samples fall in. */
#define MOST_SPARE_DESCRIPTORS 512
/* We cancel it ourselves. With no end, it would keep reading each cgroup to see if it is gone. */
#define NEVER_REACHED (INT64_MAX / 2)

struct error *window_counts_start(const struct attach_scope *scope, const char *events,
				  struct longpole_sampler **result)
{
	struct longpole_request request = {
		.size = sizeof(request),
		.events = events,
		.pids = scope->pids,
		.pid_count = scope->pid_count,
		.cgroups = (const char *const *)scope->cgroups,
		.cgroup_count = scope->cgroup_count,
		.whole_host = !scope->pid_count && !scope->cgroup_count,
		.options = LONGPOLE_SKIP_TARGETS,
		.duration_ns = NEVER_REACHED,
	};
	struct longpole_error cause;
	struct rlimit limit;

	if (!getrlimit(RLIMIT_NOFILE, &limit)) {
		limit.rlim_cur = limit.rlim_max - (rlim_t)min64((int64_t)(limit.rlim_max / 4),
								MOST_SPARE_DESCRIPTORS);
		setrlimit(RLIMIT_NOFILE, &limit);
	}
	int errnum = longpole_sampler_start(&request, result, &cause);

	rlimit_raise(RLIMIT_NOFILE);
	return errnum ? error_from_library(errnum, &cause, NULL) : NULL;
}

static void add_to(struct longpole_count *sum, const struct longpole_count *count)
{
	sum->time_ns = max64(sum->time_ns, count->time_ns);
	sum->duration_ns = max64(sum->duration_ns, count->duration_ns);
	if (count->state != LONGPOLE_COUNTED)
		return;
	if (sum->state != LONGPOLE_COUNTED || count->running_fraction < sum->running_fraction)
		sum->running_fraction = count->running_fraction;
	sum->state = LONGPOLE_COUNTED;
	sum->value = add_known(sum->value, count->value);
	sum->running_ns = add_known(sum->running_ns, count->running_ns);
}

static pid_t pid_of(const struct longpole_count *count)
{
	if (!count->scope || !text_starts_with(bytes_of(count->scope), PROCESS_SCOPE))
		return 0;
	return (pid_t)strtol(count->scope + strlen(PROCESS_SCOPE), NULL, 10);
}

/* Roots come first, and every target has the same events in the same order. */
static bool fold_into_root(struct longpole_counts *counts, size_t index,
			   const struct root_trees *trees, struct map *first_row_by_pid)
{
	const struct longpole_count *count = longpole_counts_at(counts, index);
	uint32_t pid = count ? (uint32_t)pid_of(count) : 0;

	if (!pid)
		return false;
	if (map_get(first_row_by_pid, pid) == NO_ID)
		map_put(first_row_by_pid, pid, (uint32_t)index);
	uint32_t root = map_get(&trees->root_by_pid, pid);
	uint32_t root_row = map_get(first_row_by_pid, root);

	if (root != pid && root_row != NO_ID)
		add_to(counts_edit(counts, root_row + index - map_get(first_row_by_pid, pid)),
		       count);
	return root != pid;
}

struct error *window_counts_end(struct longpole_sampler *sampler, const struct root_trees *trees,
				int64_t time, struct event_queue *out)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	AUTO(map_deinit) struct map first_row_by_pid = { 0 };
	struct longpole_counts *counts;
	struct longpole_error cause;
	struct event event;

	longpole_sampler_cancel(sampler);
	int errnum = longpole_sampler_read(sampler, &counts, &cause);

	if (errnum)
		return error_from_library(errnum, &cause, NULL);
	size_t count = counts_size(counts);
	AUTO_FREE bool *is_folded = xcalloc(count + 1, sizeof(*is_folded));

	for (size_t i = 0; i < count; i++)
		is_folded[i] = fold_into_root(counts, i, trees, &first_row_by_pid);
	for (size_t i = 0; count_event_at(counts, i, time, &text, &event); i++)
		if (i >= count || !is_folded[i])
			event_queue_add(out, &event);
	longpole_counts_free(counts);
	return NULL;
}

#include "counters/targets/perf_counters.h"

#include <errno.h>
#include <sys/syscall.h>

#include "base/system/seccomp.h"

int perf_counters_init(struct perf_counters *counters, const struct event_list *events)
{
	*counters = (struct perf_counters){ events,
					    calloc(events->count, sizeof(struct perf_counter)) };
	return counters->items ? 0 : ENOMEM;
}

void perf_counters_deinit(struct perf_counters *counters)
{
	perf_counters_close_on(counters, -1);
	for (size_t i = 0; counters->items && i < counters->events->count; i++)
		free(counters->items[i].fds);
	free(counters->items);
	counters->items = NULL;
}

int perf_counters_last_cpu(const struct perf_counters *counters)
{
	int cpu = -1;

	for (size_t i = 0; counters->items && i < counters->events->count; i++) {
		const struct perf_counter *counter = &counters->items[i];

		if (counter->fd_count && counter->fds[counter->fd_count - 1].cpu > cpu)
			cpu = counter->fds[counter->fd_count - 1].cpu;
	}
	return cpu;
}

void perf_counters_close_on(struct perf_counters *counters, int cpu)
{
	for (size_t i = 0; counters->items && i < counters->events->count; i++) {
		struct perf_counter *counter = &counters->items[i];

		while (counter->fd_count && counter->fds[counter->fd_count - 1].cpu >= cpu)
			close(counter->fds[--counter->fd_count].fd);
	}
}

/* With the kernel left out, these would read 0 whatever happened. */
static bool happens_only_in_kernel(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_TRACEPOINT ||
	       (attr->type == PERF_TYPE_SOFTWARE &&
		(attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		 attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
		 attr->config == PERF_COUNT_SW_CGROUP_SWITCHES));
}

static int open_counter(struct perf_event_attr attr, struct site site, int leader,
			bool is_user_only)
{
	attr.size = sizeof(attr);
	attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
	attr.inherit = site.cpu < 0;
	attr.disabled = attr.enable_on_exec = site.waits_for_exec && leader < 0;
	attr.exclude_kernel |= is_user_only;
	attr.exclude_hv |= is_user_only;
	return (int)seccomp_syscall(SYS_perf_event_open, &attr, site.pid, site.cpu, leader,
				    PERF_FLAG_FD_CLOEXEC |
					    (site.is_cgroup ? PERF_FLAG_PID_CGROUP : 0));
}

/* Gives the descriptor, or minus an errno value. */
static int open_permitted(struct perf_counter *counter, const struct event_spec *spec,
			  const struct perf_event_attr *attr, struct site site, int leader)
{
	counter->level = site.cpu >= 0		? PARANOID_CPUS
			 : attr->exclude_kernel ? PARANOID_OWN_PROCESSES
						: PARANOID_KERNEL;
	if (attr->exclude_kernel && happens_only_in_kernel(attr))
		return -EOPNOTSUPP;
	int fd = open_counter(*attr, site, leader, counter->is_user_only);

	if (fd < 0 && errno == EACCES && counter->level == PARANOID_KERNEL && !spec->names_levels &&
	    !happens_only_in_kernel(attr)) {
		counter->level = PARANOID_OWN_PROCESSES;
		counter->is_user_only = true;
		fd = open_counter(*attr, site, leader, true);
		/* Some PMUs cannot leave the kernel out, so the first refusal is the cause. */
		if (fd < 0 && errno == EINVAL) {
			counter->level = PARANOID_KERNEL;
			return -EACCES;
		}
	}
	return fd < 0 ? -errno : fd;
}

static bool covers(const struct pmu *pmu, struct site site)
{
	return !pmu || !pmu->has_cpus || site.cpu < 0 || cpu_set_has(&pmu->cpus, site.cpu);
}

/* Opens the events from `first` up to `end` as a group. A NULL `core_type` is any core. */
static int open_group(struct perf_counters *counters, size_t first, size_t end,
		      const struct pmu *core_type, struct site site)
{
	int leader = -1;

	for (size_t i = first; i < end && covers(core_type, site); i++) {
		const struct event_spec *spec = &counters->events->specs[i];
		struct perf_counter *counter = &counters->items[i];
		struct perf_event_attr attr = spec->attr;

		if (counter->refusal || !covers(&spec->pmu, site))
			continue;
		if (!array_grow(&counter->fds, counter->fd_count, sizeof(*counter->fds)))
			return ENOMEM;
		if (core_type)
			pmu_confine(core_type, &attr);
		int fd = open_permitted(counter, spec, &attr, site, leader);

		if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM || fd == -ESRCH)
			return -fd;
		if (fd < 0) {
			counter->refusal = -fd;
			continue;
		}
		counter->fds[counter->fd_count++] =
			(struct counter_fd){ fd, counters->site_count, site.cpu };
		leader = leader < 0 ? fd : leader;
	}
	return 0;
}

/*
 * A software counter runs for just as long as its target does, so task-clock can do without
 * counters of its own. That spares the kernel's work for one event, at every site and switch.
 */
static const struct perf_counter *find_time_source(const struct perf_counters *counters)
{
	for (size_t i = 0; i < counters->events->count; i++) {
		const struct event_spec *spec = &counters->events->specs[i];

		if (spec->attr.type == PERF_TYPE_SOFTWARE && !spec->is_grouped &&
		    counters->items[i].fd_count && !counters->items[i].refusal)
			return &counters->items[i];
	}
	return NULL;
}

static bool needs_no_counter(const struct event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_SOFTWARE &&
	       spec->attr.config == PERF_COUNT_SW_TASK_CLOCK && !spec->is_grouped;
}

static int open_clock(struct perf_counters *counters, size_t index, struct site site)
{
	struct perf_counter *clock = &counters->items[index];

	if (!clock->fd_count && !clock->refusal)
		clock->time_source = clock->time_source ?: find_time_source(counters);
	if (!clock->time_source)
		return open_group(counters, index, index + 1, NULL, site);
	clock->refusal = clock->time_source->refusal;
	clock->level = clock->time_source->level;
	return 0;
}

int perf_counters_open_at(struct perf_counters *counters, struct site site)
{
	const struct event_list *events = counters->events;
	int result = 0;

	counters->site_count++;
	for (size_t first = 0, end = 0; first < events->count && !result; first = end) {
		bool is_for_any_core = false, names_pmu = false;

		do {
			names_pmu |= events->specs[end].names_pmu;
			is_for_any_core |= pmu_is_for_any_core(&events->specs[end].attr);
		} while (++end < events->count && events->specs[end].joins_previous);

		if (needs_no_counter(&events->specs[first]))
			continue;
		if (!is_for_any_core || names_pmu || !events->core_type_count) {
			result = open_group(counters, first, end, NULL, site);
			continue;
		}
		for (int type = 0; type < events->core_type_count && !result; type++)
			result = open_group(counters, first, end, &events->core_types[type], site);
	}
	for (size_t i = 0; i < events->count && !result; i++)
		if (needs_no_counter(&events->specs[i]))
			result = open_clock(counters, i, site);
	return result;
}

void perf_counters_read(struct perf_counters *counters)
{
	for (size_t i = 0; i < counters->events->count; i++) {
		struct perf_counter *counter = &counters->items[i];

		for (size_t k = 0; k < counter->fd_count; k++) {
			struct reading reading;

			/* A pinned event that lost its counter reads as empty. */
			if (read(counter->fds[k].fd, &reading, sizeof(reading)) == sizeof(reading))
				counter->fds[k].latest = reading;
		}
	}
}

struct estimate perf_counter_estimate(const struct perf_counter *counter)
{
	struct estimate estimate = { 0 };
	bool is_derived = counter->time_source;

	counter = counter->time_source ?: counter;
	for (size_t k = 0; k < counter->fd_count; k++) {
		estimate_add(&estimate, counter->fds[k].base, counter->fds[k].latest);
		if (k + 1 == counter->fd_count || counter->fds[k + 1].site != counter->fds[k].site)
			estimate_end_site(&estimate);
	}
	if (is_derived)
		estimate.scaled = estimate.running_ns;
	return estimate;
}

void perf_counters_start_interval(struct perf_counters *counters)
{
	for (size_t i = 0; i < counters->events->count; i++)
		for (size_t k = 0; k < counters->items[i].fd_count; k++)
			counters->items[i].fds[k].base = counters->items[i].fds[k].latest;
}

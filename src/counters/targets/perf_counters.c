#include "counters/targets/perf_counters.h"
#include "base/seccomp.h"

#include <errno.h>
#include <sys/syscall.h>

int meters_init(struct meters *meters, const struct event_list *events)
{
	*meters = (struct meters){ events, calloc(events->count, sizeof(struct meter)) };
	return meters->items ? 0 : ENOMEM;
}

void meters_deinit(struct meters *meters)
{
	for (size_t i = 0; meters->items && i < meters->events->count; i++) {
		for (size_t k = 0; k < meters->items[i].fd_count; k++)
			close(meters->items[i].fds[k].fd);
		free(meters->items[i].fds);
	}
	free(meters->items);
	meters->items = NULL;
}

int meters_last_cpu(const struct meters *meters)
{
	int cpu = -1;

	for (size_t i = 0; meters->items && i < meters->events->count; i++) {
		const struct meter *meter = &meters->items[i];

		if (meter->fd_count && meter->fds[meter->fd_count - 1].cpu > cpu)
			cpu = meter->fds[meter->fd_count - 1].cpu;
	}
	return cpu;
}

void meters_close_on(struct meters *meters, int cpu)
{
	for (size_t i = 0; meters->items && i < meters->events->count; i++) {
		struct meter *meter = &meters->items[i];

		while (meter->fd_count && meter->fds[meter->fd_count - 1].cpu >= cpu)
			close(meter->fds[--meter->fd_count].fd);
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
static int open_permitted(struct meter *meter, const struct event_spec *spec,
			  const struct perf_event_attr *attr, struct site site, int leader)
{
	meter->reach = site.cpu >= 0	      ? REACH_CPUS
		       : attr->exclude_kernel ? REACH_OWN_PROCESSES
					      : REACH_KERNEL;
	if (attr->exclude_kernel && happens_only_in_kernel(attr))
		return -EOPNOTSUPP;
	int fd = open_counter(*attr, site, leader, meter->is_user_only);

	if (fd < 0 && errno == EACCES && meter->reach == REACH_KERNEL && !spec->names_levels &&
	    !happens_only_in_kernel(attr)) {
		meter->reach = REACH_OWN_PROCESSES;
		meter->is_user_only = true;
		fd = open_counter(*attr, site, leader, true);
		/* Some PMUs cannot leave the kernel out, so the first refusal is the cause. */
		if (fd < 0 && errno == EINVAL) {
			meter->reach = REACH_KERNEL;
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
static int open_group(struct meters *meters, size_t first, size_t end, const struct pmu *core_type,
		      struct site site)
{
	int leader = -1;

	for (size_t i = first; i < end && covers(core_type, site); i++) {
		const struct event_spec *spec = &meters->events->specs[i];
		struct meter *meter = &meters->items[i];
		struct perf_event_attr attr = spec->attr;

		if (meter->refusal || !covers(&spec->pmu, site))
			continue;
		if (!grow(&meter->fds, meter->fd_count, sizeof(*meter->fds)))
			return ENOMEM;
		if (core_type)
			pmu_confine(core_type, &attr);
		int fd = open_permitted(meter, spec, &attr, site, leader);

		if (fd == -EMFILE || fd == -ENFILE || fd == -ENOMEM || fd == -ESRCH)
			return -fd;
		if (fd < 0) {
			meter->refusal = -fd;
			continue;
		}
		meter->fds[meter->fd_count++] =
			(struct counter_fd){ fd, meters->site_count, site.cpu };
		leader = leader < 0 ? fd : leader;
	}
	return 0;
}

/*
 * A software counter runs for just as long as its target does, so task-clock can do without
 * counters of its own. That spares the kernel's work for one event, at every site and switch.
 */
static const struct meter *find_lender(const struct meters *meters)
{
	for (size_t i = 0; i < meters->events->count; i++) {
		const struct event_spec *spec = &meters->events->specs[i];

		if (spec->attr.type == PERF_TYPE_SOFTWARE && !spec->is_grouped &&
		    meters->items[i].fd_count && !meters->items[i].refusal)
			return &meters->items[i];
	}
	return NULL;
}

static bool may_borrow(const struct event_spec *spec)
{
	return spec->attr.type == PERF_TYPE_SOFTWARE &&
	       spec->attr.config == PERF_COUNT_SW_TASK_CLOCK && !spec->is_grouped;
}

static int open_clock(struct meters *meters, size_t index, struct site site)
{
	struct meter *clock = &meters->items[index];

	if (!clock->fd_count && !clock->refusal)
		clock->lender = clock->lender ?: find_lender(meters);
	if (!clock->lender)
		return open_group(meters, index, index + 1, NULL, site);
	clock->refusal = clock->lender->refusal;
	clock->reach = clock->lender->reach;
	return 0;
}

int meters_open_at(struct meters *meters, struct site site)
{
	const struct event_list *events = meters->events;
	int result = 0;

	meters->site_count++;
	for (size_t first = 0, end = 0; first < events->count && !result; first = end) {
		bool is_for_any_core = false, names_pmu = false;

		do {
			names_pmu |= events->specs[end].names_pmu;
			is_for_any_core |= pmu_is_for_any_core(&events->specs[end].attr);
		} while (++end < events->count && events->specs[end].joins_previous);

		if (may_borrow(&events->specs[first]))
			continue;
		if (!is_for_any_core || names_pmu || !events->core_type_count) {
			result = open_group(meters, first, end, NULL, site);
			continue;
		}
		for (int type = 0; type < events->core_type_count && !result; type++)
			result = open_group(meters, first, end, &events->core_types[type], site);
	}
	for (size_t i = 0; i < events->count && !result; i++)
		if (may_borrow(&events->specs[i]))
			result = open_clock(meters, i, site);
	return result;
}

void meters_read(struct meters *meters)
{
	for (size_t i = 0; i < meters->events->count; i++) {
		struct meter *meter = &meters->items[i];

		for (size_t k = 0; k < meter->fd_count; k++) {
			struct reading reading;

			/* A pinned event that lost its counter reads as empty. */
			if (read(meter->fds[k].fd, &reading, sizeof(reading)) == sizeof(reading))
				meter->fds[k].latest = reading;
		}
	}
}

struct estimate meter_estimate(const struct meter *meter)
{
	struct estimate estimate = { 0 };
	bool is_borrowed = meter->lender;

	meter = meter->lender ?: meter;
	for (size_t k = 0; k < meter->fd_count; k++) {
		estimate_add(&estimate, meter->fds[k].base, meter->fds[k].latest);
		if (k + 1 == meter->fd_count || meter->fds[k + 1].site != meter->fds[k].site)
			estimate_end_site(&estimate);
	}
	if (is_borrowed)
		estimate.scaled = estimate.running_ns;
	return estimate;
}

void meters_start_interval(struct meters *meters)
{
	for (size_t i = 0; i < meters->events->count; i++)
		for (size_t k = 0; k < meters->items[i].fd_count; k++)
			meters->items[i].fds[k].base = meters->items[i].fds[k].latest;
}

#include "counters/targets/target.h"

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/syscall.h>

#include "base/system/seccomp.h"
#include "base/units.h"

#define ATTACH_ATTEMPTS 4
/* A move to another CPU may have to queue for it. */
#define FEWEST_TARGETS_TO_PIN 16

/*
 * The calling thread is pinned to each CPU in turn. To open or close another CPU's counter, the
 * kernel must interrupt that CPU and spin until it answers, which costs more than all the rest.
 */
struct cpu_affinity {
	bool is_saved;
	cpu_set_t saved;
};

/* The thread stays where it is if it is not allowed on that CPU. */
static void cpu_affinity_pin(struct cpu_affinity *affinity, int cpu)
{
	cpu_set_t only;

	affinity->is_saved = affinity->is_saved ||
			     !sched_getaffinity(0, sizeof(affinity->saved), &affinity->saved);
	if (!affinity->is_saved || !CPU_ISSET(cpu, &affinity->saved))
		return;
	CPU_ZERO(&only);
	CPU_SET(cpu, &only);
	sched_setaffinity(0, sizeof(only), &only);
}

static void cpu_affinity_restore(struct cpu_affinity *affinity)
{
	cpu_set_t widest;

	if (!affinity->is_saved)
		return;
	/* A thread that only its cpuset confined must go on growing with that. */
	memset(&widest, 0xff, sizeof(widest));
	if (sched_setaffinity(0, sizeof(widest), &widest) ||
	    sched_getaffinity(0, sizeof(widest), &widest) || !CPU_EQUAL(&widest, &affinity->saved))
		sched_setaffinity(0, sizeof(affinity->saved), &affinity->saved);
}

static int open_cgroup(struct target *target)
{
	target->cgroup_fd = cgroup_open(&target->context->mounts, target->cgroup);
	if (target->cgroup_fd < 0)
		return errno;
	if (target->cgroup->hierarchy != HIERARCHY_PERF)
		for (size_t i = 0; i < target->context->events.count; i++)
			target->counters.items[i].refusal = ENOENT;
	return 0;
}

/* Both lists are in order of age. */
static bool has_new_thread(const struct id_list *before, const struct id_list *after)
{
	size_t known = 0;

	for (size_t i = 0; known < after->count && i < before->count; i++)
		known += before->ids[i] == after->ids[known];
	return known < after->count;
}

static int open_threads(struct target *target)
{
	struct id_list before, after = { 0 };
	int result = process_list_threads(target->pid, &before);
	bool has_live_thread = false;

	for (size_t i = 0; i < before.count && !result; i++) {
		result = perf_counters_open_at(
			&target->counters,
			(struct site){ before.ids[i], -1,
				       .waits_for_exec = target->kind == TARGET_CHILD });
		has_live_thread |= !result;
		result = result == ESRCH ? 0 : result;
	}
	result = result ?: has_live_thread ? process_list_threads(target->pid, &after) : ESRCH;
	target->may_miss_threads = has_new_thread(&before, &after);
	free(before.ids);
	free(after.ids);
	return result;
}

/*
 * A thread that is born while we attach has inherited counters or not, depending on whether we had
 * reached its creator. There is no telling which, so we start again.
 */
static int open_process(struct target *target)
{
	int result = open_threads(target);

	for (int attempt = 1; attempt < ATTACH_ATTEMPTS && !result && target->may_miss_threads;
	     attempt++) {
		perf_counters_deinit(&target->counters);
		result = perf_counters_init(&target->counters, &target->context->events)
				 ?: open_threads(target);
	}
	if (!result && target->kind == TARGET_PROCESS)
		target->exit_fd = (int)seccomp_syscall(SYS_pidfd_open, target->pid, 0);
	return result;
}

bool target_uses_perf(const struct target *target)
{
	for (size_t i = 0; i < target->context->events.count; i++)
		if (target->counters.items[i].fd_count && !target->counters.items[i].refusal)
			return true;
	return false;
}

/* That of a process is also what shows that perf has lost sight of it. */
static struct accounting read_accounting(struct target *target)
{
	if (target->pid && (target->uses_accounting || target_uses_perf(target)))
		return tree_accounting_read(&target->tree);
	if (!target->uses_accounting)
		return ACCOUNTING_UNKNOWN;
	return target->cgroup ? accounting_of_cgroup(&target->context->mounts, target->cgroup)
			      : accounting_of_host();
}

static int prepare(struct target *target)
{
	target->exit_fd = target->cgroup_fd = -1;
	target->ended_ns = target->reaped_cpu_ns = UNKNOWN;
	int result = perf_counters_init(&target->counters, &target->context->events);

	if (result || target->kind == TARGET_HOST)
		return result;
	return target->kind == TARGET_CGROUP ? open_cgroup(target) : open_process(target);
}

static int open_on_cpu(struct target *target, int cpu)
{
	return perf_counters_open_at(
		&target->counters,
		(struct site){ target->cgroup_fd, cpu, .is_cgroup = target->cgroup });
}

static void begin(struct target *target)
{
	const struct event_list *events = &target->context->events;

	target->tree.root = target->pid;
	for (size_t i = 0; i < events->count; i++) {
		enum accounting_field field =
			target->counters.items[i].refusal
				? accounting_field_for(event_spec_code(&events->specs[i]))
				: NO_ACCOUNTING_FIELD;

		target->uses_accounting |= field != NO_ACCOUNTING_FIELD;
		target->tree.wants_switches |= field == ACCOUNTING_SWITCHES;
	}
	target->first = target->base = read_accounting(target);
	target->latest = ACCOUNTING_UNKNOWN;
	target->interval_start_ns = target->seen_ns = clock_ns(CLOCK_MONOTONIC);
}

void target_open_each(struct target *first, size_t count)
{
	const struct cpu_set *online = &first->context->online;
	bool is_worth_pinning = count >= FEWEST_TARGETS_TO_PIN;
	struct target *end = first + count;
	struct cpu_affinity affinity = { 0 };

	for (struct target *target = first; target < end; target++)
		target->failure = prepare(target);
	for (int cpu = cpu_set_next(online, 0); cpu >= 0; cpu = cpu_set_next(online, cpu + 1)) {
		if (is_worth_pinning)
			cpu_affinity_pin(&affinity, cpu);
		for (struct target *target = first; target < end; target++)
			target->failure = target->failure ?: open_on_cpu(target, cpu);
	}
	cpu_affinity_restore(&affinity);
	for (struct target *target = first; target < end; target++) {
		close_at(&target->cgroup_fd);
		/* perf refuses a removed cgroup just as it does an event that does not exist. */
		if (!target->failure && target->cgroup &&
		    cgroup_is_gone(&target->context->mounts, target->cgroup))
			target->failure = ENOENT;
		if (target->failure)
			continue;
		/* Its first CPU has been counting for as long as all the others took. */
		if (count > 1) {
			perf_counters_read(&target->counters);
			perf_counters_start_interval(&target->counters);
		}
		begin(target);
	}
}

void target_close_each(struct target *first, size_t count)
{
	struct cpu_affinity affinity = { 0 };

	for (int cpu; count >= FEWEST_TARGETS_TO_PIN &&
		      (cpu = perf_counters_last_cpu(&first->counters)) >= 0;) {
		cpu_affinity_pin(&affinity, cpu);
		for (size_t i = 0; i < count; i++)
			perf_counters_close_on(&first[i].counters, cpu);
	}
	cpu_affinity_restore(&affinity);
	for (size_t i = 0; i < count; i++)
		target_close(&first[i]);
}

void target_close(struct target *target)
{
	perf_counters_deinit(&target->counters);
	tree_accounting_deinit(&target->tree);
	close_at(&target->exit_fd);
}

static bool is_gone(const struct target *target)
{
	struct kernel_file file;

	if (target->kind == TARGET_CGROUP)
		return cgroup_is_gone(&target->context->mounts, target->cgroup);
	if (target->exit_fd >= 0)
		return poll(&(struct pollfd){ .fd = target->exit_fd, .events = POLLIN }, 1, 0) > 0;
	if (target->kind != TARGET_PROCESS)
		return false;
	/* Before Linux 5.3. A process that has exited has no memory, even as a zombie. */
	struct bytes sizes = kernel_file_read(&file, "/proc/%d/statm", target->pid);

	return sizes.data ? text_starts_with(sizes, "0 ") : errno == ENOENT || errno == ESRCH;
}

/* What wait4() gives lacks the orphans, so it can be less than was seen before. */
static void raise_accounting(struct target *target, struct accounting reading)
{
	target->last_try = reading;
	for (enum accounting_field field = 0; field < ACCOUNTING_FIELD_COUNT; field++)
		if (is_known(reading.of[field]))
			target->latest.of[field] =
				max64(max64(target->base.of[field], target->latest.of[field]),
				      reading.of[field]);
}

int64_t target_activity_ns(const struct target *target)
{
	int64_t activity_ns = 0;

	for (size_t i = 0; i < target->context->events.count; i++)
		activity_ns = max64(activity_ns,
				    perf_counter_estimate(&target->counters.items[i]).enabled_ns);
	return activity_ns;
}

void target_read(struct target *target)
{
	bool was_there = !is_known(target->ended_ns);
	bool has_accounting = was_there && !is_known(target->reaped_cpu_ns);
	/* Before perf's counters, so that those never seem to lag. */
	struct accounting reading = has_accounting ? read_accounting(target) : ACCOUNTING_UNKNOWN;
	bool has_gone = was_there && is_gone(target);

	perf_counters_read(&target->counters);
	/* A zombie still has its accounting. A cgroup's name may be another's by now. */
	if (has_accounting && !(has_gone && target->cgroup))
		raise_accounting(target, reading);
	target->read_ns = clock_ns(CLOCK_MONOTONIC);
	if (has_gone) {
		target->ended_ns = target->read_ns;
		target->activity_at_end_ns = target_activity_ns(target);
		close_at(&target->exit_fd);
	} else if (was_there) {
		target->seen_ns = target->read_ns;
	}
}

void target_start_interval(struct target *target)
{
	target->earlier_activity_ns += target_activity_ns(target);
	perf_counters_start_interval(&target->counters);
	for (enum accounting_field field = 0; field < ACCOUNTING_FIELD_COUNT; field++)
		target->base.of[field] =
			is_known(target->last_try.of[field]) ? target->latest.of[field] : UNKNOWN;
	target->latest = ACCOUNTING_UNKNOWN;
	target->interval_start_ns = target->read_ns;
	target->activity_at_end_ns = 0;
}

void target_set_reaped(struct target *target, const struct rusage *usage)
{
	struct accounting accounting = accounting_from_rusage(usage);

	raise_accounting(target, accounting);
	target->reaped_cpu_ns = accounting.of[ACCOUNTING_CPU_NS];
}

bool target_needs_watching(const struct target *target, bool has_early_results)
{
	if (is_known(target->ended_ns) || target->kind == TARGET_HOST)
		return false;
	if (target->kind == TARGET_CHILD)
		return has_early_results && target->tree.wants_switches;
	return target->uses_accounting || (target->kind == TARGET_PROCESS && target->exit_fd < 0);
}

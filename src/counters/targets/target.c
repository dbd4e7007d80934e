#include "counters/targets/target.h"

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>

#include "base/seccomp.h"
#include "base/units.h"
#include "counters/targets/cpu_affinity.h"

#define ATTACH_ATTEMPTS 4
/* A move may have to queue for a busy CPU. */
#define FEWEST_TARGETS_FOR_TOUR 16

static int open_cgroup(struct target *target)
{
	target->cgroup_fd = cgroup_open(&target->setting->mounts, target->cgroup);
	if (target->cgroup_fd < 0)
		return errno;
	if (target->cgroup->hierarchy != HIERARCHY_PERF)
		for (size_t i = 0; i < target->setting->events.count; i++)
			target->meters.items[i].refusal = ENOENT;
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
		result = meters_open_at(
			&target->meters,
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
		meters_deinit(&target->meters);
		result = meters_init(&target->meters, &target->setting->events)
				 ?: open_threads(target);
	}
	if (!result && target->kind == TARGET_PROCESS)
		target->exit_fd = (int)seccomp_syscall(SYS_pidfd_open, target->pid, 0);
	return result;
}

bool target_uses_perf(const struct target *target)
{
	for (size_t i = 0; i < target->setting->events.count; i++)
		if (target->meters.items[i].fd_count && !target->meters.items[i].refusal)
			return true;
	return false;
}

/* Those of a process are also what shows that perf has lost sight of it. */
static struct accounts read_accounts(struct target *target)
{
	if (target->pid && (target->uses_accounts || target_uses_perf(target)))
		return lineage_read(&target->lineage);
	if (!target->uses_accounts)
		return ACCOUNTS_UNKNOWN;
	return target->cgroup ? accounts_of_cgroup(&target->setting->mounts, target->cgroup)
			      : accounts_of_host();
}

static int prepare(struct target *target)
{
	target->exit_fd = target->cgroup_fd = -1;
	target->ended_ns = target->reaped_cpu_ns = UNKNOWN;
	int result = meters_init(&target->meters, &target->setting->events);

	if (result || target->kind == TARGET_HOST)
		return result;
	return target->kind == TARGET_CGROUP ? open_cgroup(target) : open_process(target);
}

static int open_on_cpu(struct target *target, int cpu)
{
	return meters_open_at(&target->meters,
			      (struct site){ target->cgroup_fd, cpu, .is_cgroup = target->cgroup });
}

static void begin(struct target *target)
{
	const struct event_list *events = &target->setting->events;

	target->lineage.root = target->pid;
	for (size_t i = 0; i < events->count; i++) {
		enum account account = target->meters.items[i].refusal
					       ? account_for(event_spec_code(&events->specs[i]))
					       : NO_ACCOUNT;

		target->uses_accounts |= account != NO_ACCOUNT;
		target->lineage.wants_switches |= account == ACCOUNT_SWITCHES;
	}
	target->first = target->base = read_accounts(target);
	target->latest = ACCOUNTS_UNKNOWN;
	target->interval_start_ns = target->seen_ns = clock_ns(CLOCK_MONOTONIC);
}

void target_open_each(struct target *first, size_t count)
{
	const struct cpu_set *online = &first->setting->online;
	bool is_worth_tour = count >= FEWEST_TARGETS_FOR_TOUR;
	struct target *end = first + count;
	struct tour tour = { 0 };

	for (struct target *target = first; target < end; target++)
		target->failure = prepare(target);
	for (int cpu = cpu_set_next(online, 0); cpu >= 0; cpu = cpu_set_next(online, cpu + 1)) {
		if (is_worth_tour)
			tour_visit(&tour, cpu);
		for (struct target *target = first; target < end; target++)
			target->failure = target->failure ?: open_on_cpu(target, cpu);
	}
	tour_end(&tour);
	for (struct target *target = first; target < end; target++) {
		close_at(&target->cgroup_fd);
		/* perf refuses a removed cgroup just as it does an event that does not exist. */
		if (!target->failure && target->cgroup &&
		    cgroup_is_gone(&target->setting->mounts, target->cgroup))
			target->failure = ENOENT;
		if (target->failure)
			continue;
		/* Its first CPU has been counting for as long as all the others took. */
		if (count > 1) {
			meters_read(&target->meters);
			meters_start_interval(&target->meters);
		}
		begin(target);
	}
}

void target_close_each(struct target *first, size_t count)
{
	struct tour tour = { 0 };

	for (int cpu;
	     count >= FEWEST_TARGETS_FOR_TOUR && (cpu = meters_last_cpu(&first->meters)) >= 0;) {
		tour_visit(&tour, cpu);
		for (size_t i = 0; i < count; i++)
			meters_close_on(&first[i].meters, cpu);
	}
	tour_end(&tour);
	for (size_t i = 0; i < count; i++)
		target_close(&first[i]);
}

void target_close(struct target *target)
{
	meters_deinit(&target->meters);
	lineage_deinit(&target->lineage);
	close_at(&target->exit_fd);
}

static bool is_gone(const struct target *target)
{
	struct kernel_file file;

	if (target->kind == TARGET_CGROUP)
		return cgroup_is_gone(&target->setting->mounts, target->cgroup);
	if (target->exit_fd >= 0)
		return poll(&(struct pollfd){ .fd = target->exit_fd, .events = POLLIN }, 1, 0) > 0;
	if (target->kind != TARGET_PROCESS)
		return false;
	/* Before Linux 5.3. A process that has exited has no memory, even as a zombie. */
	struct bytes sizes = kernel_file_read(&file, "/proc/%d/statm", target->pid);

	return sizes.data ? text_starts_with(sizes, "0 ") : errno == ENOENT || errno == ESRCH;
}

/* What wait4() gives lacks the orphans, so it can be less than was seen before. */
static void raise_accounts(struct target *target, struct accounts reading)
{
	target->last_try = reading;
	for (enum account account = 0; account < ACCOUNT_COUNT; account++)
		if (is_known(reading.of[account]))
			target->latest.of[account] =
				max64(max64(target->base.of[account], target->latest.of[account]),
				      reading.of[account]);
}

int64_t target_activity_ns(const struct target *target)
{
	int64_t activity_ns = 0;

	for (size_t i = 0; i < target->setting->events.count; i++)
		activity_ns =
			max64(activity_ns, meter_estimate(&target->meters.items[i]).enabled_ns);
	return activity_ns;
}

void target_read(struct target *target)
{
	bool was_there = !is_known(target->ended_ns);
	bool has_accounts = was_there && !is_known(target->reaped_cpu_ns);
	/* Before perf's counters, so that those never seem to lag. */
	struct accounts reading = has_accounts ? read_accounts(target) : ACCOUNTS_UNKNOWN;
	bool has_gone = was_there && is_gone(target);

	meters_read(&target->meters);
	/* A zombie still has its accounts. A cgroup's name may be another's by now. */
	if (has_accounts && !(has_gone && target->cgroup))
		raise_accounts(target, reading);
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
	meters_start_interval(&target->meters);
	for (enum account account = 0; account < ACCOUNT_COUNT; account++)
		target->base.of[account] = is_known(target->last_try.of[account])
						   ? target->latest.of[account]
						   : UNKNOWN;
	target->latest = ACCOUNTS_UNKNOWN;
	target->interval_start_ns = target->read_ns;
	target->activity_at_end_ns = 0;
}

void target_set_reaped(struct target *target, const struct rusage *usage)
{
	struct accounts accounts = accounts_from_rusage(usage);

	raise_accounts(target, accounts);
	target->reaped_cpu_ns = accounts.of[ACCOUNT_CPU_NS];
}

bool target_needs_watching(const struct target *target, bool has_early_results)
{
	if (is_known(target->ended_ns) || target->kind == TARGET_HOST)
		return false;
	if (target->kind == TARGET_CHILD)
		return has_early_results && target->lineage.wants_switches;
	return target->uses_accounts || (target->kind == TARGET_PROCESS && target->exit_fd < 0);
}

/* Turns a target's readings into counts and notes. */
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/units.h"
#include "counters/targets/target.h"

static bool is_forbidden(int errnum)
{
	return errnum == EACCES || errnum == EPERM;
}

/* Accounting cannot tell the kernel's part from the user's. */
static enum accounting_field stand_in_for(const struct target *target, size_t event)
{
	const struct event_spec *spec = &target->context->events.specs[event];
	enum accounting_field field = accounting_field_for(event_spec_code(spec));

	if (field == NO_ACCOUNTING_FIELD || spec->names_levels ||
	    !is_known(target->first.of[field]))
		return NO_ACCOUNTING_FIELD;
	return field;
}

struct longpole_count target_describe(const struct target *target, size_t event)
{
	const struct event_spec *spec = &target->context->events.specs[event];
	const struct perf_counter *counter = &target->counters.items[event];
	bool is_clock = code_is_clock(event_spec_code(spec));
	struct longpole_count count = COUNT_UNKNOWN;

	count.event = spec->text;
	count.unit = is_clock ? "ns" : NULL;
	count.state = LONGPOLE_COUNTED;
	if (!counter->refusal) /* a clock runs on in the kernel even if told not to */
		count.flags = counter->is_user_only && !is_clock ? LONGPOLE_USER_ONLY : 0;
	else if (stand_in_for(target, event) != NO_ACCOUNTING_FIELD)
		count.flags = LONGPOLE_FROM_ACCOUNTS;
	else
		count.state = is_forbidden(counter->refusal) ? LONGPOLE_NOT_PERMITTED
							     : LONGPOLE_NOT_SUPPORTED;
	return count;
}

static bool is_anothers(const struct target *target)
{
	struct stat status;
	char path[32];

	/* Its files are root's if it has changed its user, and then it cannot be counted either. */
	snprintf(path, sizeof(path), "/proc/%d/stat", target->pid);
	return target->kind == TARGET_PROCESS && !stat(path, &status) && status.st_uid != geteuid();
}

static bool lacks_controller(const struct target *target)
{
	return target->cgroup && target->cgroup->hierarchy != HIERARCHY_PERF;
}

static struct longpole_error cause_of(const struct target *target,
				      const struct perf_counter *counter)
{
	struct longpole_error cause;

	if (lacks_controller(target)) {
		fail(&cause, 0,
		     "the cgroup %s is in no hierarchy that has the perf_event controller",
		     target->cgroup->label);
		advise(&cause, 0, "Use cgroup v2, or mount that controller.");
	} else if (counter->refusal == EACCES && is_anothers(target)) {
		fail(&cause, 0, "process %d is another user's", target->pid);
		advise(&cause, 0, "Use %s.",
		       refusal_ignores_perfmon() ? "root or CAP_SYS_ADMIN"
						 : "that user, root or CAP_PERFMON");
	} else {
		refusal_explain(counter->refusal, counter->level, &cause);
	}
	return cause;
}

/* A cause and its remedy are given once. */
static int note_with_cause(struct longpole_counts *counts, const char *kind, const char *format,
			   const char *event, struct longpole_error cause)
{
	const struct longpole_note *note;
	char subject[2 * EVENT_NAME_LIMIT];

	snprintf(subject, sizeof(subject), format, event);
	for (size_t i = 0; (note = longpole_counts_note(counts, i)); i++)
		if (strstr(note->message, cause.message))
			return counts_note(counts, kind, "%s, for the same reason", subject);
	return counts_note(counts, kind, "%s: %s. %s", subject, cause.message, cause.remedy);
}

static int explain_event(const struct target *target, size_t event, struct longpole_counts *counts)
{
	const struct perf_counter *counter = &target->counters.items[event];
	struct longpole_count count = target_describe(target, event);
	const char *kind = "not_available", *format = "events such as %s";

	if (count.flags & LONGPOLE_USER_ONLY) {
		kind = "user_only";
		format = "the kernel's part of events such as %s";
	} else if (count.flags & LONGPOLE_FROM_ACCOUNTS) {
		kind = "from_accounts";
		format = "perf's count of events such as %s, for which the kernel's accounts stand "
			 "in";
	} else if (count.state == LONGPOLE_COUNTED) {
		return 0;
	} else if (count.state == LONGPOLE_NOT_SUPPORTED && !lacks_controller(target)) {
		return counts_note(counts, "not_supported", "events such as %s, which %s",
				   count.event,
				   counter->refusal == ENOENT
					   ? "this machine has no counter for"
					   : "the kernel cannot count in that form or group");
	}
	if (counts_repeat_note(counts, kind))
		return 0;
	return note_with_cause(
		counts, kind, format, count.event,
		cause_of(target, counter->refusal
					 ? counter
					 : &(struct perf_counter){ EACCES, PARANOID_KERNEL }));
}

int target_explain(const struct target *target, struct longpole_counts *counts)
{
	int result = 0;

	for (size_t i = 0; i < target->context->events.count && !result; i++)
		result = explain_event(target, i, counts);
	if (!result && target->may_miss_threads)
		result = counts_note(
			counts, "threads_missed",
			"threads that process %d may have started while it was being attached to",
			target->pid);
	return result;
}

/*
 * It takes a reading at each end of the row. The last one will do for a target that has ended,
 * unless the row goes on for its children, whose accounting can no longer be found.
 */
static int64_t growth_of(const struct target *target, enum accounting_field field, int64_t end_ns)
{
	int64_t base = target->base.of[field], latest = target->latest.of[field];
	bool reaches_end = is_known(target->ended_ns) ? end_ns == target->ended_ns
						      : is_known(target->last_try.of[field]);

	return reaches_end && is_known(base) && is_known(latest) ? latest - base : UNKNOWN;
}

static void fill_in_value(const struct target *target, size_t event, int64_t end_ns,
			  struct longpole_count *count)
{
	struct estimate estimate = perf_counter_estimate(&target->counters.items[event]);

	if (count->flags & LONGPOLE_FROM_ACCOUNTS) {
		count->value = growth_of(target, stand_in_for(target, event), end_ns);
		if (!is_known(count->value)) {
			count->state = LONGPOLE_NOT_COUNTED;
			return;
		}
		count->running_ns =
			known_or(count->duration_ns, target->seen_ns - target->interval_start_ns);
		count->running_fraction = 1;
	} else if (count->state == LONGPOLE_COUNTED) {
		count->value = estimate_value(&estimate);
		count->state = is_known(count->value) ? LONGPOLE_COUNTED : LONGPOLE_NOT_COUNTED;
		count->running_ns = estimate.running_ns;
		if (estimate.enabled_ns)
			count->running_fraction = ratio(estimate.running_ns, estimate.enabled_ns);
	}
}

/* The kernel takes a process's counters away when it runs a setuid program. */
static bool has_detached(const struct target *target)
{
	int64_t followed_ns = target->earlier_activity_ns + target_activity_ns(target);
	int64_t cpu_ns = max64(target->reaped_cpu_ns, target->tree.sure_cpu_ns);

	return target_uses_perf(target) && followed_ns < cpu_ns / 2 - 5 * MILLISECOND;
}

/* A cgroup's removal wakes nobody: it came at some time between two readings. */
static int64_t duration_until(const struct target *target, int64_t end_ns)
{
	int64_t duration_ns = end_ns - target->interval_start_ns;
	bool is_vague = target->cgroup && is_known(target->ended_ns) &&
			target->ended_ns - target->seen_ns > duration_ns / 10;

	return is_vague ? UNKNOWN : duration_ns;
}

int target_report(const struct target *target, int64_t origin_ns, struct longpole_counts *counts)
{
	bool has_ended = is_known(target->ended_ns), is_detached = has_detached(target);
	/* The children of a process that has exited are still counted. */
	bool is_quiet = has_ended && target_activity_ns(target) == target->activity_at_end_ns;
	int64_t end_ns = is_quiet ? target->ended_ns : target->read_ns;
	char scope[32];
	int result = 0;

	if (end_ns <= target->interval_start_ns)
		return 0;
	snprintf(scope, sizeof(scope), "pid-%d", target->pid);
	for (size_t i = 0; i < target->context->events.count && !result; i++) {
		struct longpole_count count = target_describe(target, i);

		count.cgroup = target->cgroup ? target->cgroup->label : NULL;
		count.scope = target->kind == TARGET_PROCESS ? scope
			      : target->kind == TARGET_HOST  ? "host"
							     : NULL;
		count.time_ns = end_ns - origin_ns;
		count.duration_ns = duration_until(target, end_ns);
		fill_in_value(target, i, end_ns, &count);
		if (has_ended || (is_detached && !(count.flags & LONGPOLE_FROM_ACCOUNTS)))
			count.flags |= LONGPOLE_PARTIAL;
		result = counts_add(counts, &count);
	}
	if (!result && target->ended_ns > target->interval_start_ns)
		result = counts_note(counts, "target_ended",
				     "the rest of targets such as %s, which %s part-way",
				     target->cgroup ? target->cgroup->label : scope,
				     target->cgroup ? "was removed" : "exited");
	if (!result && is_detached)
		return counts_note(counts, "counters_detached",
				   "most of the target's work: perf stops counting at a setuid "
				   "program such as sudo");
	return result;
}

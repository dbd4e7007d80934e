#include "analysis/machine/machine.h"

#include "base/units.h"

#define USUAL_PAGE_BYTES (4 * KIB)

void machine_init(struct machine *machine, const struct event *start)
{
	*machine = (struct machine){
		.figures = event_of(EVENT_MACHINE, 0, TRACK_JOB).machine,
		.page_bytes = known_or(start->job_start.page_bytes, USUAL_PAGE_BYTES),
	};
}

void machine_deinit(struct machine *machine)
{
	keyed_vector_deinit(&machine->quotas);
	keyed_vector_deinit(&machine->memory_limits);
}

void machine_add(struct machine *machine, struct strings *strings, const struct event *event)
{
	if (event->kind == EVENT_MACHINE) {
		machine->figures = event->machine;
	} else if (event->kind == EVENT_CPU_QUOTA) {
		struct cpu_quota quota = { strings_intern_unless_empty(strings, event->text),
					   event->quota };

		keyed_vector_remove(&machine->quotas, (uint64_t)quota.figures.number);
		keyed_vector_add(&machine->quotas, (uint64_t)quota.figures.number, quota);
	} else if (event->kind == EVENT_MEMORY_LIMIT) {
		struct memory_limit limit = { strings_intern_unless_empty(strings, event->text),
					      event->memory_limit };

		keyed_vector_remove(&machine->memory_limits, (uint64_t)limit.figures.number);
		keyed_vector_add(&machine->memory_limits, (uint64_t)limit.figures.number, limit);
	}
}

/*
 * The kernel adds up the time for which each CPU was throttled. In wall time that is at most what
 * is left of each period after all the CPUs together have used the quota up.
 */
static int64_t wall_throttled_ns(const struct quota_figures *quota, int64_t cpus)
{
	if (quota->quota_ns <= 0 || quota->period_ns <= 0 || quota->throttled_count <= 0)
		return 0;
	int64_t rest_ns = max64(quota->period_ns - quota->quota_ns / max64(cpus, 1), 0);

	return clamp64(quota->throttled_ns, 0, scale64(rest_ns, quota->throttled_count, 1));
}

void machine_finish(struct machine *machine, struct totals totals, int64_t wall_ns)
{
	const struct machine_figures *figures = &machine->figures;

	machine->throttled_ns = figures->sees_cgroups == 1 ? 0 : UNKNOWN;
	vector_for_each(quota, &machine->quotas) {
		int64_t held_ns = wall_throttled_ns(&quota->figures, figures->allowed_cpus);

		if (held_ns > max64(machine->throttled_ns, 0)) {
			machine->throttled_ns = held_ns;
			machine->tightest = quota;
		}
	}
	/* A cgroup may hold others too. A thread that is throttled counts as queued. */
	machine->throttled_ns =
		min64(machine->throttled_ns, min64(wall_ns, known_or(totals.runqueue_ns, wall_ns)));
	machine->other_cpu_ns = is_known(figures->busy_ns) && is_known(totals.cpu_ns)
					? max64(figures->busy_ns - totals.cpu_ns, 0)
					: UNKNOWN;
}

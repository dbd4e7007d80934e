/* A cgroup's CPU quota held the job back. The kernel counts a throttled thread as queued. */
#include "analysis/findings/machine/queueing.h"

/* Queueing is accounted only as it ends, so a scan in the middle of it finds it unexplained. */
static bool may_be_throttled(const struct report *report, const struct segment *segment,
			     const void *context)
{
	return queueing_test(report, segment, context) ||
	       (segment->state == STATE_BLOCKED && segment->reason == WAIT_UNKNOWN &&
		segment->is_inferred && segment->thread != NO_ID);
}

void find_cpu_quota(const struct report *report, struct findings *findings)
{
	const struct machine *machine = &report->of_job->machine;

	if (!machine->tightest || !finding_is_worthwhile(report, machine->throttled_ns))
		return;
	const struct quota_figures *quota = &machine->tightest->figures;
	int64_t held_ns = min64(machine->throttled_ns,
				finding_open_ns(report, findings, may_be_throttled, NULL));

	if (!finding_is_worthwhile(report, held_ns))
		return;
	string_id label = queueing_top_label(report, findings, may_be_throttled, NULL);
	AUTO_FREE char *name = finding_quote(report, label);
	AUTO_FREE char *cgroup = queueing_cgroup(report, machine->tightest->cgroup);
	struct finding *finding = finding_add(
		findings, held_ns,
		"The CPU quota of %s throttled the job for %s, most of all %s. It "
		"allows %s CPUs (%s in every %s), and ran out %s %s. Raise or remove that limit: "
		"`cpu.max`, a container's `--cpus`, or systemd's `CPUQuota`.",
		cgroup, finding_time(report, held_ns).text, name,
		format_cpus(quota->quota_ns, quota->period_ns).text,
		format_duration(quota->quota_ns).text, format_duration(quota->period_ns).text,
		format_count(quota->throttled_count).text,
		plural(quota->throttled_count, "time", "times"));

	finding->subject = finding_subject(report, label);
	finding->saving_ns = held_ns;
	finding_latest_quote(findings)->cores = report->job.cores;
	finding_claim(report, findings, may_be_throttled, NULL);
}

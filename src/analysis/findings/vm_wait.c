/* A guest waited for a CPU for much of the time that it wanted one. */
#include "analysis/findings/finder.h"

/* Of the CPU on which a guest waited longest, the other owner that had most; or NULL. */
static const struct vm_share *competitor_of(const struct vms *vms, uint32_t guest)
{
	const struct vm_share *worst = NULL, *competitor = NULL;

	vector_for_each(share, &vms->shares)
		if (share->owner == guest &&
		    share->usage.wait_ns > (worst ? worst->usage.wait_ns : 0))
			worst = share;
	vector_for_each(share, &vms->shares)
		if (worst && share->cpu == worst->cpu && share->owner != guest &&
		    vms->owners.items[share->owner].kind != OWNER_IDLE &&
		    share->usage.time > (competitor ? competitor->usage.time : 0))
			competitor = share;
	return competitor;
}

static void add_guest(const struct report *report, struct findings *findings,
		      const struct vm_share *total)
{
	const struct vms *vms = report->vms;
	struct vm_usage vcpus = vms->owners.items[total->owner].by_role[VM_ROLE_VCPU];
	struct vm_usage usage = is_known(vcpus.time) ? vcpus : total->usage;
	int64_t wait_ns = usage.wait_ns, wanted_ns = add_known(usage.time, wait_ns);

	if (!cost_is_notable(wait_ns, wanted_ns, 0.1))
		return;
	const struct vm_share *competitor = competitor_of(vms, total->owner);
	AUTO_FREE char *name = finding_quote(report, vms->owners.items[total->owner].name);
	AUTO(buffer_deinit) struct buffer cause = { 0 };

	if (competitor) {
		AUTO_FREE char *other =
			finding_quote(report, vms->owners.items[competitor->owner].name);

		buffer_printf(
			&cause, " The longest wait was for CPU %u, of which %s had %s.",
			competitor->cpu, competitor->owner == VM_NOBODY ? "other work" : other,
			format_share(competitor->usage.time, vms->cpus.items[competitor->cpu].total)
				.text);
	}
	struct finding *finding = finding_add(
		findings, min64(wait_ns, scale64(report->job.wall_ns, wait_ns, wanted_ns)),
		"%s%s waited %s for a CPU, %s of the time that they wanted one.%s Check how "
		"the guests are pinned.",
		is_known(vcpus.time) ? "The vCPUs of " : "The threads of ", name,
		format_duration(wait_ns).text, format_share(wait_ns, wanted_ns).text,
		buffer_string(&cause));

	finding->cost_ns = wait_ns;
}

void find_vm_wait(const struct report *report, struct findings *findings)
{
	vector_for_each(total, &report->vms->totals)
		add_guest(report, findings, total);
}

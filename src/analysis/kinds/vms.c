/* The report of virtual machines: the totals that follow once all their events have been read. */
#include "analysis/report.h"
#include "analysis/vms/exits.h"

static void add_usage(struct vm_usage *sum, struct vm_usage part)
{
	sum->time = add_known(sum->time, part.time);
	sum->wait_ns = add_known(sum->wait_ns, part.wait_ns);
}

static void sum_cpus(struct vms *vms)
{
	vector_for_each(cpu, &vms->cpus)
		cpu->total = 0;
	vector_for_each(share, &vms->shares) {
		struct vm_cpu *cpu = &vms->cpus.items[share->cpu];

		cpu->total = add_known(cpu->total, share->usage.time);
	}
}

/* On Linux, what no guest had is idle as far as the kernel says so, and otherwise unknown. */
static void divide_the_rest(struct vms *vms, uint32_t number)
{
	const struct vm_cpu *cpu = &vms->cpus.items[number];
	uint32_t idle =
		vms_share_of(vms, number, vms_owner_named(vms, bytes_of("idle"), OWNER_IDLE));
	uint32_t unknown = vms_share_of(vms, number, VM_NOBODY);
	int64_t *rest = &vms->shares.items[unknown].usage.time;

	*rest = add_known(*rest, max64(vm_cpu_span(cpu) - cpu->total, 0));
	if (!is_known(cpu->first_idle_ns) || !is_known(cpu->last_idle_ns))
		return;
	int64_t idle_ns = clamp64(cpu->last_idle_ns - cpu->first_idle_ns, 0, *rest);

	*rest -= idle_ns;
	vms->shares.items[idle].usage.time += idle_ns;
}

static int in_listing_order(const void *left, const void *right, void *context)
{
	const struct vms *vms = context;
	const struct vm_share *a = left, *b = right;
	int by_kind = compare64(vms->owners.items[a->owner].kind, vms->owners.items[b->owner].kind);
	int by_time = compare64(b->usage.time, a->usage.time) ?: compare64(a->owner, b->owner);

	return compare64(a->cpu, b->cpu) ?: by_kind ?: by_time;
}

/* A guest is listed even if it got no time. */
static bool is_worth_a_row(const struct vms *vms, const struct vm_share *share)
{
	return share->usage.time || vms->owners.items[share->owner].kind == OWNER_GUEST;
}

static void list_shares(struct vms *vms)
{
	size_t kept = 0;

	vector_for_each(share, &vms->shares) {
		if (is_worth_a_row(vms, share)) {
			vms->shares.items[kept++] = *share;
			continue;
		}
		distribution_deinit(&share->slices);
		free(share->exit_rows);
	}
	vms->shares.count = kept;
	if (kept)
		qsort_r(vms->shares.items, kept, sizeof(struct vm_share), in_listing_order, vms);
	vms_index_shares(vms);
}

/* With no vCPU among a guest's threads, any but its first may be one. */
static void sum_roles(struct vms *vms)
{
	AUTO_FREE bool *has_vcpu = xcalloc(vms->owners.count, sizeof(bool));

	vector_for_each(thread, &vms->threads)
		has_vcpu[thread->owner] |= thread->role == VM_ROLE_VCPU;
	vector_for_each(thread, &vms->threads) {
		struct vm_owner *owner = &vms->owners.items[thread->owner];

		if (!has_vcpu[thread->owner] && thread->role == VM_ROLE_EMULATOR &&
		    (thread->tid != owner->pid || owner->monitor == NO_ID))
			thread->role = VM_ROLE_UNKNOWN;
		if (owner->kind == OWNER_GUEST)
			add_usage(&owner->by_role[thread->role], thread->usage);
	}
}

static void list_totals(struct vms *vms)
{
	AUTO_FREE int64_t *times = xcalloc(vms->owners.count, sizeof(*times));

	vector_for_each(share, &vms->shares) {
		times[share->owner] = add_known(times[share->owner], share->usage.time);
		if (share->slices.histogram.cells)
			distribution_merge(&vms->owners.items[share->owner].slices, &share->slices);
		vms->total = add_known(vms->total, share->usage.time);
	}
	for (uint32_t id = 0; id < vms->owners.count; id++) {
		const struct vm_owner *owner = &vms->owners.items[id];
		struct vm_share total = { NO_ID, id, { times[id], UNKNOWN }, owner->slices };

		for (enum vm_role role = 0; role < VM_ROLE_END; role++)
			total.usage.wait_ns =
				add_known(total.usage.wait_ns, owner->by_role[role].wait_ns);
		if (is_worth_a_row(vms, &total))
			vector_push(&vms->totals, total);
	}
	if (vms->totals.count)
		qsort_r(vms->totals.items, vms->totals.count, sizeof(struct vm_share),
			in_listing_order, vms);
}

static void note_gaps(const struct vms *vms, struct report *report)
{
	bool is_trace = vms_is_trace(vms);

	vector_for_each(cpu, &vms->cpus) {
		gaps_note(report, GAP_SWITCHES_LOST, cpu->lost_switches);
		gaps_note(report, GAP_NO_SWITCH, is_trace && cpu->records > 0 && !cpu->switches);
	}
	vector_for_each(owner, &vms->owners)
		gaps_note(report, GAP_VCPUS_UNNAMED,
			  is_known(owner->by_role[VM_ROLE_UNKNOWN].time));
	gaps_note(report, GAP_ENTRIES_LOST, vms->lost_entries);
	gaps_note(report, GAP_TSC_ASSUMED, vms->is_tsc_assumed && vms->total);
	if (!is_trace)
		gaps_note_incomplete(report);
}

void vms_report_finish(struct vms *vms, struct report *report)
{
	int64_t end = UNKNOWN;

	vms_stop(vms);
	sum_cpus(vms);
	vector_for_each(cpu, &vms->cpus) {
		if (!is_known(cpu->start))
			continue;
		vms->origin = is_known(end) ? min64(vms->origin, cpu->start) : cpu->start;
		end = max64(end, cpu->end);
		if (!vms_is_trace(vms))
			divide_the_rest(vms, vms_cpu_number(vms, cpu));
	}
	report->job.wall_ns = vms_ns(vms, max64(end - vms->origin, 0));
	sum_cpus(vms);
	sum_roles(vms);
	list_shares(vms);
	list_totals(vms);
	vm_exits_sum(vms);
	note_gaps(vms, report);
}

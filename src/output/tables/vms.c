#include "output/tables/vms.h"

#include "analysis/vms/exits.h"

static struct cell owner_cell(const struct report *report, uint32_t owner)
{
	return cell_interned(report, CELL_TEXT, report->vms->owners.items[owner].name);
}

static struct cell ns_cell(const struct report *report, int64_t ticks)
{
	return cell_number(vms_ns(report->vms, ticks));
}

static struct cell cycles_cell(const struct report *report, int64_t ticks)
{
	return cell_number(vms_cycles(report->vms, ticks));
}

static struct cell fraction_cell(int64_t part, int64_t whole)
{
	return cell_decimal(whole > 0 ? (int64_t)(ratio(part, whole) * 1e6 + 0.5) : UNKNOWN, 6);
}

static struct cell rate_cell(int64_t count, int64_t ns)
{
	return cell_decimal(ns > 0 ? scale64(count, 1000 * SECOND, ns) : UNKNOWN, 3);
}

#define TIME_CELLS(report, ticks) cycles_cell(report, ticks), ns_cell(report, ticks)
#define PERCENTILE_CELLS(report, lengths)                         \
	ns_cell(report, lengths_percentile(lengths, 50)),         \
		ns_cell(report, lengths_percentile(lengths, 99)), \
		ns_cell(report, lengths_percentile(lengths, 100))
#define SHARE_CELLS(report, share, whole)                                                       \
	owner_cell(report, (share)->owner), TIME_CELLS(report, (share)->usage.time),            \
		cell_number((share)->usage.wait_ns), fraction_cell((share)->usage.time, whole), \
		cell_number((report)->vms->is_polled ? UNKNOWN : (share)->slices.count),        \
		PERCENTILE_CELLS(report, &(share)->slices)

void table_write_vms(const struct report *report, struct row_sink *sink)
{
	vector_for_each(share, &report->vms->shares)
		ADD_ROW(sink, cell_id(share->cpu),
			SHARE_CELLS(report, share, report->vms->cpus.items[share->cpu].total));
}

void table_write_vm_totals(const struct report *report, struct row_sink *sink)
{
	static const char *const kinds[] = { "guest", "hypervisor", "idle", "unknown" };

	vector_for_each(total, &report->vms->totals) {
		const struct vm_owner *owner = &report->vms->owners.items[total->owner];

		ADD_ROW(sink, SHARE_CELLS(report, total, report->vms->total),
			cell_string(kinds[owner->kind]),
			cell_interned(report, CELL_TEXT, owner->monitor), cell_number(owner->pid),
			ns_cell(report, owner->by_role[VM_ROLE_VCPU].time),
			cell_number(owner->by_role[VM_ROLE_VCPU].wait_ns),
			ns_cell(report, owner->by_role[VM_ROLE_EMULATOR].time),
			ns_cell(report, owner->by_role[VM_ROLE_IO].time));
	}
}

void table_write_vm_cpus(const struct report *report, struct row_sink *sink)
{
	const struct vms *vms = report->vms;

	vector_for_each(cpu, &vms->cpus)
		if (cpu->is_listed)
			ADD_ROW(sink, cell_number(cpu - vms->cpus.items),
				ns_cell(report,
					is_known(cpu->start) ? cpu->start - vms->origin : UNKNOWN),
				TIME_CELLS(report,
					   is_known(cpu->start) ? vm_cpu_span(cpu) : UNKNOWN),
				cycles_cell(report, cpu->start), cycles_cell(report, cpu->end),
				cell_number(vms->tsc_hz ?: UNKNOWN), cell_number(cpu->records),
				cell_number(vms->is_polled ? UNKNOWN : cpu->switches),
				cell_number(vms->is_polled ? UNKNOWN : cpu->lost_switches));
}

void table_write_vm_threads(const struct report *report, struct row_sink *sink)
{
	vector_for_each(thread, &report->vms->threads)
		if (is_known(thread->tid))
			ADD_ROW(sink, owner_cell(report, thread->owner), cell_number(thread->tid),
				cell_interned(report, CELL_TEXT, thread->name),
				cell_string(vm_role_name(thread->role)), cell_number(thread->vcpu),
				ns_cell(report, thread->usage.time),
				cell_number(thread->usage.wait_ns),
				cell_number(thread->accounted_ns));
}

#define REASON_CELLS(exits, name)                                                  \
	cell_id((exits)->reason == VM_REASON_COUNT - 1 ? NO_ID : (exits)->reason), \
		cell_string((name).text)
#define EXIT_CELLS(report, exits)                                                            \
	cell_number((exits)->count), cell_number(vm_exits_timed(exits)),                     \
		rate_cell((exits)->count, (report)->job.wall_ns),                            \
		TIME_CELLS(report, vm_exits_timed(exits) ? (exits)->time : UNKNOWN),         \
		TIME_CELLS(report, vm_exits_timed(exits) ? (exits)->switched_out : UNKNOWN), \
		ns_cell(report, vm_exits_handling_time(exits)),                              \
		PERCENTILE_CELLS(report, &(exits)->handling)

void table_write_vm_exits(const struct report *report, struct row_sink *sink)
{
	vector_for_each(exits, &report->vms->exits_by_both)
		ADD_ROW(sink, owner_cell(report, exits->owner),
			REASON_CELLS(exits, vm_exit_name(exits->reason)),
			EXIT_CELLS(report, exits));
}

void table_write_vm_exit_reasons(const struct report *report, struct row_sink *sink)
{
	vector_for_each(exits, &report->vms->exits_by_reason)
		ADD_ROW(sink, REASON_CELLS(exits, vm_exit_name(exits->reason)),
			EXIT_CELLS(report, exits));
}

void table_write_vm_exit_owners(const struct report *report, struct row_sink *sink)
{
	vector_for_each(exits, &report->vms->exits_by_owner)
		ADD_ROW(sink, owner_cell(report, exits->owner), EXIT_CELLS(report, exits));
}

void table_write_vm_interrupts(const struct report *report, struct row_sink *sink)
{
	const struct vms *vms = report->vms;

	vector_for_each(row, &vms->interrupts)
		ADD_ROW(sink, cell_id(row->cpu), cell_id(row->vector), cell_number(row->count),
			rate_cell(row->count,
				  vms_ns(vms, vm_cpu_span(&vms->cpus.items[row->cpu]))));
}

/* The tables that are about virtual machines. */
#include "analysis/vms/exits.h"
#include "output/tables/tables.h"

#define VM_SHARE_COLUMNS                                                                       \
	"owner", "cycles", "ns", "wait_ns", "share", "slices", "slice_p50_ns", "slice_p99_ns", \
		"slice_max_ns"
#define VM_EXIT_COLUMNS                                                                           \
	"count", "timed", "per_second", "cycles", "ns", "switched_out_cycles", "switched_out_ns", \
		"handling_ns", "p50_ns", "p99_ns", "max_ns"

static struct cell owner_cell(const struct report *report, uint32_t owner)
{
	return cell_text(report, report->vms->owners.items[owner].name);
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
#define PERCENTILE_CELLS(report, distribution)                              \
	ns_cell(report, distribution_percentile(distribution, 50)),         \
		ns_cell(report, distribution_percentile(distribution, 99)), \
		ns_cell(report, distribution_percentile(distribution, 100))
#define SHARE_CELLS(report, share, whole)                                                       \
	owner_cell(report, (share)->owner), TIME_CELLS(report, (share)->usage.time),            \
		cell_number((share)->usage.wait_ns), fraction_cell((share)->usage.time, whole), \
		cell_number((report)->vms->is_polled ? UNKNOWN : (share)->slices.count),        \
		PERCENTILE_CELLS(report, &(share)->slices)

static void write_vms(const struct report *report, struct row_sink *sink)
{
	vector_for_each(share, &report->vms->shares)
		ADD_ROW(sink, cell_id(share->cpu),
			SHARE_CELLS(report, share, report->vms->cpus.items[share->cpu].total));
}

const struct table vms_table = { "vms", KIND(REPORT_VMS), COLUMNS("cpu", VM_SHARE_COLUMNS),
				 write_vms };

static void write_vm_totals(const struct report *report, struct row_sink *sink)
{
	static const char *const kinds[] = { "guest", "hypervisor", "idle", "unknown" };

	vector_for_each(total, &report->vms->totals) {
		const struct vm_owner *owner = &report->vms->owners.items[total->owner];

		ADD_ROW(sink, SHARE_CELLS(report, total, report->vms->total),
			cell_string(kinds[owner->kind]), cell_text(report, owner->monitor),
			cell_number(owner->pid), ns_cell(report, owner->by_role[VM_ROLE_VCPU].time),
			cell_number(owner->by_role[VM_ROLE_VCPU].wait_ns),
			ns_cell(report, owner->by_role[VM_ROLE_EMULATOR].time),
			ns_cell(report, owner->by_role[VM_ROLE_IO].time));
	}
}

const struct table vm_totals_table = { "vm_totals", KIND(REPORT_VMS),
				       COLUMNS(VM_SHARE_COLUMNS, "kind", "monitor", "pid",
					       "vcpu_ns", "vcpu_wait_ns", "emulator_ns", "io_ns"),
				       write_vm_totals };

static void write_vm_cpus(const struct report *report, struct row_sink *sink)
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

const struct table vm_cpus_table = { "vm_cpus", KIND(REPORT_VMS),
				     COLUMNS("cpu", "start_ns", "cycles", "ns", "first_tsc",
					     "last_tsc", "tsc_hz", "records", "switches",
					     "lost_switches"),
				     write_vm_cpus };

static void write_vm_threads(const struct report *report, struct row_sink *sink)
{
	vector_for_each(thread, &report->vms->threads)
		if (is_known(thread->tid))
			ADD_ROW(sink, owner_cell(report, thread->owner), cell_number(thread->tid),
				cell_text(report, thread->name),
				cell_string(vm_role_name(thread->role)), cell_number(thread->vcpu),
				ns_cell(report, thread->usage.time),
				cell_number(thread->usage.wait_ns),
				cell_number(thread->accounted_ns));
}

const struct table vm_threads_table = { "vm_threads", KIND(REPORT_VMS),
					COLUMNS("owner", "tid", "name", "role", "vcpu", "ns",
						"wait_ns", "accounted_ns"),
					write_vm_threads };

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

static void write_vm_exits(const struct report *report, struct row_sink *sink)
{
	vector_for_each(exits, &report->vms->exits_by_both)
		ADD_ROW(sink, owner_cell(report, exits->owner),
			REASON_CELLS(exits, vm_exit_name(exits->reason)),
			EXIT_CELLS(report, exits));
}

const struct table vm_exits_table = { "vm_exits", KIND(REPORT_VMS),
				      COLUMNS("owner", "reason", "name", VM_EXIT_COLUMNS),
				      write_vm_exits };

static void write_vm_exit_reasons(const struct report *report, struct row_sink *sink)
{
	vector_for_each(exits, &report->vms->exits_by_reason)
		ADD_ROW(sink, REASON_CELLS(exits, vm_exit_name(exits->reason)),
			EXIT_CELLS(report, exits));
}

const struct table vm_exit_reasons_table = { "vm_exit_reasons", KIND(REPORT_VMS),
					     COLUMNS("reason", "name", VM_EXIT_COLUMNS),
					     write_vm_exit_reasons };

static void write_vm_exit_owners(const struct report *report, struct row_sink *sink)
{
	vector_for_each(exits, &report->vms->exits_by_owner)
		ADD_ROW(sink, owner_cell(report, exits->owner), EXIT_CELLS(report, exits));
}

const struct table vm_exit_owners_table = { "vm_exit_owners", KIND(REPORT_VMS),
					    COLUMNS("owner", VM_EXIT_COLUMNS),
					    write_vm_exit_owners };

static void write_vm_interrupts(const struct report *report, struct row_sink *sink)
{
	const struct vms *vms = report->vms;

	vector_for_each(row, &vms->interrupts)
		ADD_ROW(sink, cell_id(row->cpu), cell_id(row->vector), cell_number(row->count),
			rate_cell(row->count,
				  vms_ns(vms, vm_cpu_span(&vms->cpus.items[row->cpu]))));
}

const struct table vm_interrupts_table = { "vm_interrupts", KIND(REPORT_VMS),
					   COLUMNS("cpu", "vector", "count", "per_second"),
					   write_vm_interrupts };

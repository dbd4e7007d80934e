/* The lists of a report that are about virtual machines. */
#pragma once

#include "output/tables/tables.h"

#define VM_SHARE_COLUMNS                                                                       \
	"owner", "cycles", "ns", "wait_ns", "share", "slices", "slice_p50_ns", "slice_p99_ns", \
		"slice_max_ns"
#define VM_OWNER_COLUMNS "kind", "monitor", "pid", "vcpu_ns", "vcpu_wait_ns", "emulator_ns", "io_ns"
#define VM_CPU_COLUMNS                                                                   \
	"cpu", "start_ns", "cycles", "ns", "first_tsc", "last_tsc", "tsc_hz", "records", \
		"switches", "lost_switches"
#define VM_THREAD_COLUMNS "owner", "tid", "name", "role", "vcpu", "ns", "wait_ns", "accounted_ns"
#define VM_EXIT_COLUMNS                                                                           \
	"count", "timed", "per_second", "cycles", "ns", "switched_out_cycles", "switched_out_ns", \
		"handling_ns", "p50_ns", "p99_ns", "max_ns"

void table_write_vms(const struct report *report, struct row_sink *sink);
void table_write_vm_totals(const struct report *report, struct row_sink *sink);
void table_write_vm_cpus(const struct report *report, struct row_sink *sink);
void table_write_vm_threads(const struct report *report, struct row_sink *sink);
void table_write_vm_exits(const struct report *report, struct row_sink *sink);
void table_write_vm_exit_reasons(const struct report *report, struct row_sink *sink);
void table_write_vm_exit_owners(const struct report *report, struct row_sink *sink);
void table_write_vm_interrupts(const struct report *report, struct row_sink *sink);

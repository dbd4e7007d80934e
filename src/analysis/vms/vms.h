/*
 * Who had each physical CPU, from a hypervisor's trace or from guests that were watched on Linux.
 * docs/reference/vms.md defines the figures. Times without a unit in their names are ticks of the
 * source's clock: cycles for a trace, and otherwise nanoseconds.
 */
#pragma once

#include "analysis/vms/distribution.h"
#include "base/containers/spill.h"
#include "model/source.h"
#include "model/strings.h"

#define VM_DEFAULT_TSC_HZ INT64_C(1881600000)
/* The first owner and the first thread stand for all that is not known. */
#define VM_NOBODY 0
/* VMX defines about 80. The last of ours stands for all that are higher. */
#define VM_REASON_COUNT 128
#define VM_VECTOR_COUNT 256

/* In the order in which they are listed. */
enum vm_owner_kind {
	OWNER_GUEST,
	OWNER_HYPERVISOR,
	OWNER_IDLE,
	OWNER_UNKNOWN
};

struct vm_usage {
	int64_t time;
	int64_t wait_ns;
};

/* An exit of an earlier slice, whose entry is still to come. */
struct vm_open_exit {
	uint32_t row; /* NO_ID if there is none */
	int64_t start;
	int64_t run_before;  /* its VM's time on that CPU until then */
	int64_t lost_before; /* that CPU's lost switches until then */
};

/* An exit of the slice in progress. Only the switch that ends the slice shows whose it was. */
struct vm_slice_exit {
	int64_t length; /* UNKNOWN without an entry */
	uint32_t reason;
	bool is_unhandled;
};

/* An open exit that this slice's first entry ended, unless the slice was really another's. */
struct vm_resumed_exit {
	uint32_t row; /* NO_ID if there is none */
	int64_t length;
	int64_t handling;
};

/* What one owner had of one CPU, or of all. */
struct vm_share {
	uint32_t cpu; /* NO_ID for all */
	uint32_t owner;
	struct vm_usage usage;
	struct distribution slices;

	uint32_t *exit_rows; /* by reason, from 1; NULL until its first exit */
	struct vm_open_exit open_exit;
};

struct vm_owner {
	string_id name;
	enum vm_owner_kind kind;
	string_id monitor;
	int64_t pid;
	/* Its total borrows these. At first they are only those that no share could hold. */
	struct distribution slices;
	struct vm_usage by_role[VM_ROLE_END]; /* UNKNOWN for a role that it has no thread in */
};

/* A trace tells VMs apart but not their vCPUs, so there each owner has one. */
struct vm_thread {
	int64_t number; /* in the source */
	uint32_t owner;
	string_id name;
	enum vm_role role;
	int64_t vcpu;
	int64_t tid;
	struct vm_usage usage;
	uint32_t last_share;  /* or NO_ID */
	int64_t accounted_ns; /* its running time as the kernel has it */

	int64_t first_read_at;
	struct event last_reading;
	int64_t stalled_since; /* it has been runnable since then, and has not run */
};

struct vm_cpu {
	bool is_listed;
	int64_t start; /* both UNKNOWN if nothing was seen of it */
	int64_t end;
	int64_t total; /* of its shares */
	int64_t records;
	int64_t switches;
	int64_t lost_switches;
	int64_t first_exit;
	int64_t last_entry;

	uint32_t running; /* a thread; NO_ID until something names one */
	uint32_t share;	  /* that thread's; NO_ID until it is needed */
	int64_t since;
	VECTOR(struct vm_slice_exit) slice_exits;
	int64_t exited_at; /* UNKNOWN unless the last of those awaits its entry */
	struct vm_resumed_exit resumed;
	int64_t first_idle_ns;
	int64_t last_idle_ns;
	int64_t *interrupts; /* by vector; NULL until its first exit or interrupt */
};

/* A scheduler's slice: a stretch in which one thread had a CPU. */
struct vm_slice {
	int64_t start;
	int64_t end;
	uint32_t cpu;
	uint32_t thread;
};

/* Each of the first three is NO_ID in a sum over it. */
struct vm_exits {
	uint32_t cpu;
	uint32_t owner;
	uint32_t reason;
	uint32_t histogram_row; /* the row whose `handling` takes this one's lengths */
	bool is_unhandled;
	int64_t count;
	int64_t time;	 /* from exit to entry, with what is switched out */
	int64_t untimed; /* for want of an entry */
	int64_t switched_out;
	struct distribution handling;
};

typedef VECTOR(struct vm_exits) vm_exit_list;

struct vm_interrupts {
	uint32_t cpu;
	uint32_t vector;
	int64_t count; /* after vms_report_finish() */
};

struct vms {
	struct strings *strings;
	int64_t tsc_hz; /* 0 unless it is a trace */
	bool is_tsc_assumed;
	bool is_polled;
	bool keeps_slices;

	VECTOR(struct vm_owner) owners;
	VECTOR(struct vm_thread) threads;
	VECTOR(struct vm_cpu) cpus;	/* by number */
	VECTOR(struct vm_share) shares; /* in the end by CPU, kind of owner, and falling time */
	struct spill slices;
	int64_t slice_count;
	vm_exit_list exits; /* by CPU, owner and reason */
	VECTOR(struct vm_interrupts) interrupts;

	struct map owner_by_name, thread_by_number, share_by_key, histogram_row_by_key;
	struct distribution_adder share_adder, owner_adder, exit_adder;
	int64_t lost_entries;

	/* After vms_report_finish(). The lists of exits have the costliest first. */
	int64_t origin;
	int64_t total; /* of all CPUs */
	VECTOR(struct vm_share) totals;
	vm_exit_list exits_by_both, exits_by_reason, exits_by_owner;
};

void vms_init(struct vms *vms, struct strings *strings, const struct source *source);
void vms_deinit(struct vms *vms);

struct report;

/* Works out the totals, and gives `report` its wall time and gaps. */
void vms_report_finish(struct vms *vms, struct report *report);

static inline bool event_is_of_vms(const struct event *event)
{
	return event->kind >= EVENT_VMS_START && event->kind <= EVENT_VM_UNHANDLED;
}

/* Adds the events about VMs at the front of a batch. Returns the first other one, or `end`. */
const struct event *vms_take(struct vms *vms, const struct event *event, const struct event *end);

static inline bool vms_is_trace(const struct vms *vms)
{
	return vms->tsc_hz;
}

/* Each keeps UNKNOWN. The second is UNKNOWN unless it is a trace. */
int64_t vms_ns(const struct vms *vms, int64_t ticks);
int64_t vms_cycles(const struct vms *vms, int64_t ticks);

static inline int64_t vm_cpu_span(const struct vm_cpu *cpu)
{
	return cpu->end - cpu->start;
}

static inline struct bytes vms_owner_name(const struct vms *vms, uint32_t owner)
{
	return strings_get(vms->strings, vms->owners.items[owner].name);
}

/* An index in `shares`, or NO_ID. */
uint32_t vms_find_share(const struct vms *vms, uint32_t cpu, uint32_t owner);

const char *vm_role_name(enum vm_role role);

/* Reads `slices`, each CPU's latest first, with their times as nanoseconds from the origin. */
bool vms_next_slice(const struct vms *vms, struct spill_reader *reader, struct vm_slice *slice);

/* The rest is for the files of this analysis. */

static inline uint32_t vms_cpu_number(const struct vms *vms, const struct vm_cpu *cpu)
{
	return (uint32_t)(cpu - vms->cpus.items);
}

uint32_t vms_owner_named(struct vms *vms, struct bytes name, enum vm_owner_kind kind);
/* Its index, since shares move as they grow in number. */
uint32_t vms_share_of(struct vms *vms, uint32_t cpu, uint32_t owner);
/* For after the shares have been sorted. */
void vms_index_shares(struct vms *vms);
/* Charges what was still running, or still waiting, when the source ended. */
void vms_stop(struct vms *vms);

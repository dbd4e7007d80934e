#include "analysis/vms/exits.h"

#include <stdio.h>

/* A slice can last for the whole trace. Its older exits then go to the owner last named. */
#define MOST_SLICE_EXITS 65536

struct figure vm_exit_name(uint32_t reason)
{
	/* The basic exit reasons in appendix C of Intel's manual, volume 3. */
	static const char *const names[VM_REASON_COUNT] = {
		[0x00] = "EXCEPTION_OR_NMI",
		[0x01] = "EXTERNAL_INTERRUPT",
		[0x02] = "TRIPLE_FAULT",
		[0x03] = "INIT_SIGNAL",
		[0x07] = "INTERRUPT_WINDOW",
		[0x08] = "NMI_WINDOW",
		[0x0a] = "CPUID",
		[0x0c] = "HLT",
		[0x10] = "RDTSC",
		[0x12] = "VMCALL",
		[0x1c] = "CR_ACCESS",
		[0x1e] = "IO_INSTRUCTION",
		[0x1f] = "RDMSR",
		[0x20] = "WRMSR",
		[0x24] = "MWAIT",
		[0x25] = "MONITOR_TRAP",
		[0x28] = "PAUSE",
		[0x2b] = "TPR_BELOW_THRESHOLD",
		[0x2c] = "APICV_ACCESS",
		[0x2d] = "APICV_VIRT_EOI",
		[0x30] = "EPT_VIOLATION",
		[0x31] = "EPT_MISCONFIGURATION",
		[0x33] = "RDTSCP",
		[0x34] = "PREEMPTION_TIMER",
		[0x36] = "WBINVD",
		[0x37] = "XSETBV",
		[0x38] = "APICV_WRITE",
		[VM_REASON_COUNT - 1] = "OTHER",
	};
	struct figure name;

	if (names[reason])
		snprintf(name.text, sizeof(name.text), "%s", names[reason]);
	else
		snprintf(name.text, sizeof(name.text), "0x%02x", reason);
	return name;
}

static int64_t run_until(const struct vm_share *share, const struct vm_cpu *cpu, int64_t time)
{
	return share->usage.time + (time - cpu->since);
}

/*
 * Percentiles are reported only over all CPUs, so one histogram serves all the rows of an owner and
 * a reason. Nobody's rows keep their own, since a CPU's first switch may yet name their owner.
 */
static void add_row(struct vms *vms, struct vm_share *share, uint32_t reason)
{
	uint64_t key = (uint64_t)share->owner << 32 | reason;
	uint32_t histogram_row = map_get(&vms->histogram_row_by_key, key);

	if (histogram_row == NO_ID)
		histogram_row = (uint32_t)vms->exits.count;
	if (share->owner != VM_NOBODY)
		map_put(&vms->histogram_row_by_key, key, histogram_row);
	vector_push(&vms->exits,
		    (struct vm_exits){ share->cpu, share->owner, reason, histogram_row });
	share->exit_rows[reason] = (uint32_t)vms->exits.count;
}

static inline uint32_t row_of(struct vms *vms, struct vm_share *share, uint32_t reason)
{
	if (!share->exit_rows[reason])
		add_row(vms, share, reason);
	return share->exit_rows[reason] - 1;
}

/* All that is no vector goes to a spare cell, which saves a branch that could not be predicted. */
static inline void count_interrupt(struct vms *vms, struct vm_cpu *cpu, int64_t vector)
{
	uint32_t cell = (uint32_t)min64(vector & INT64_MAX, VM_VECTOR_COUNT);

	if (!cpu->interrupts[cell]++ && cell < VM_VECTOR_COUNT)
		vector_push(&vms->interrupts,
			    (struct vm_interrupts){ vms_cpu_number(vms, cpu), cell });
}

static inline void add_length(struct vms *vms, struct vm_exits *exits, int64_t length,
			      int64_t handling)
{
	exits->time += length;
	exits->switched_out += length - handling;
	distribution_add(&vms->exits.items[exits->histogram_row].handling, handling,
			 &vms->exit_adder);
}

/* Returns the row of the last. */
static uint32_t count_slice_exits(struct vms *vms, struct vm_cpu *cpu, struct vm_share *share)
{
	uint32_t row = NO_ID;

	if (!share->exit_rows)
		share->exit_rows = xcalloc(VM_REASON_COUNT, sizeof(*share->exit_rows));
	vector_for_each(exit, &cpu->slice_exits) {
		row = row_of(vms, share, exit->reason);
		struct vm_exits *exits = &vms->exits.items[row];

		exits->count++;
		exits->is_unhandled |= exit->is_unhandled;
		if (is_known(exit->length))
			add_length(vms, exits, exit->length, exit->length);
		else
			exits->untimed++;
	}
	cpu->slice_exits.count = 0;
	return row;
}

void vm_exits_end_slice(struct vms *vms, struct vm_cpu *cpu, bool is_lost)
{
	uint32_t index = is_lost && cpu->slice_exits.count
				 ? vms_share_of(vms, vms_cpu_number(vms, cpu), VM_NOBODY)
				 : cpu->share;
	struct vm_share *share = &vms->shares.items[index];
	uint32_t last_row = count_slice_exits(vms, cpu, share);
	struct vm_resumed_exit resumed = cpu->resumed;

	if (is_lost) {
		vms->lost_entries += is_known(cpu->exited_at) + (resumed.row != NO_ID);
	} else if (is_known(cpu->exited_at)) {
		share->open_exit = (struct vm_open_exit){ last_row, cpu->exited_at,
							  run_until(share, cpu, cpu->exited_at),
							  cpu->lost_switches };
	}
	if (!is_lost && resumed.row != NO_ID) {
		vms->exits.items[resumed.row].untimed--;
		add_length(vms, &vms->exits.items[resumed.row], resumed.length, resumed.handling);
	}
	cpu->exited_at = UNKNOWN;
	cpu->resumed.row = NO_ID;
}

static struct vm_slice_exit slice_exit_of(const struct event *event)
{
	uint64_t reason = (uint64_t)event->vm_exit.reason;

	return (struct vm_slice_exit){ event->vm_exit.length, reason < VM_REASON_COUNT
								      ? (uint32_t)reason
								      : VM_REASON_COUNT - 1 };
}

static bool is_whole_exit(const struct event *event)
{
	return event->kind == EVENT_VM_EXIT && is_known(event->vm_exit.length);
}

static const struct event *take_whole_exits(struct vms *vms, struct vm_cpu *cpu,
					    const struct event *event, const struct event *end)
{
	int64_t number = event->vm_exit.cpu;

	vector_reserve(&cpu->slice_exits, (size_t)(end - event));
	struct vm_slice_exit *out = cpu->slice_exits.items + cpu->slice_exits.count;

	do {
		*out++ = slice_exit_of(event);
		count_interrupt(vms, cpu, event->vm_exit.vector);
	} while (++event < end && is_whole_exit(event) && event->vm_exit.cpu == number);
	cpu->slice_exits.count = (size_t)(out - cpu->slice_exits.items);
	cpu->end = cpu->last_entry = event[-1].time + event[-1].vm_exit.length;
	return event;
}

static const struct event *take_exit(struct vms *vms, struct vm_cpu *cpu, const struct event *event,
				     const struct event *end)
{
	struct vm_share *share = &vms->shares.items[cpu->share];

	if (!is_known(cpu->first_exit))
		cpu->first_exit = event->time;
	vms->lost_entries += share->open_exit.row != NO_ID || is_known(cpu->exited_at);
	share->open_exit.row = NO_ID;
	cpu->exited_at = UNKNOWN;
	if (cpu->slice_exits.count >= MOST_SLICE_EXITS)
		count_slice_exits(vms, cpu, share);
	if (is_whole_exit(event))
		return take_whole_exits(vms, cpu, event, end);
	vector_push(&cpu->slice_exits, slice_exit_of(event));
	cpu->exited_at = event->time;
	return event + 1;
}

static void add_entry(struct vms *vms, struct vm_cpu *cpu, int64_t time)
{
	struct vm_share *share = &vms->shares.items[cpu->share];
	struct vm_open_exit open = share->open_exit;

	if (is_known(cpu->exited_at))
		cpu->slice_exits.items[cpu->slice_exits.count - 1].length = time - cpu->exited_at;
	cpu->exited_at = UNKNOWN;
	cpu->last_entry = time;
	share->open_exit.row = NO_ID;
	if (open.row == NO_ID)
		return;
	/* This may be the entry of a later exit, which was lost with a switch. */
	if (open.lost_before != cpu->lost_switches) {
		vms->lost_entries++;
		return;
	}
	cpu->resumed = (struct vm_resumed_exit){ open.row, time - open.start,
						 run_until(share, cpu, time) - open.run_before };
}

const struct event *vm_exits_take(struct vms *vms, struct vm_cpu *cpu, const struct event *event,
				  const struct event *end)
{
	uint32_t open_row = vms->shares.items[cpu->share].open_exit.row;

	if (!cpu->interrupts)
		cpu->interrupts = xcalloc(VM_VECTOR_COUNT + 1, sizeof(*cpu->interrupts));
	if (event->kind == EVENT_VM_EXIT)
		return take_exit(vms, cpu, event, end);
	if (event->kind == EVENT_VM_ENTRY)
		add_entry(vms, cpu, event->time);
	else if (event->kind == EVENT_VM_INTERRUPT)
		count_interrupt(vms, cpu, event->vm_exit.vector);
	else if (is_known(cpu->exited_at))
		cpu->slice_exits.items[cpu->slice_exits.count - 1].is_unhandled = true;
	else if (open_row != NO_ID)
		vms->exits.items[open_row].is_unhandled = true;
	return event + 1;
}

static int costliest_first(const void *left, const void *right)
{
	const struct vm_exits *a = left, *b = right;
	int by_cost = compare64(vm_exits_handling_time(b), vm_exits_handling_time(a));

	return by_cost ?: compare64(a->owner, b->owner) ?: compare64(a->reason, b->reason);
}

static void sum_by(const vm_exit_list *parts, bool by_owner, bool by_reason, vm_exit_list *sums)
{
	AUTO(map_deinit) struct map by_key = { 0 };

	vector_for_each(part, parts) {
		struct vm_exits blank = { NO_ID, by_owner ? part->owner : NO_ID,
					  by_reason ? part->reason : NO_ID };
		uint64_t key = (uint64_t)blank.owner << 32 | blank.reason;

		if (map_get(&by_key, key) == NO_ID)
			map_put(&by_key, key, (uint32_t)vector_push(sums, blank));
		struct vm_exits *sum = &sums->items[map_get(&by_key, key)];

		sum->count += part->count;
		sum->untimed += part->untimed;
		sum->time = add_known(sum->time, part->time);
		sum->switched_out = add_known(sum->switched_out, part->switched_out);
		distribution_merge(&sum->handling, &part->handling);
	}
	vector_sort(sums, costliest_first);
}

void vm_exits_sum(struct vms *vms)
{
	vector_for_each(row, &vms->interrupts)
		row->count = vms->cpus.items[row->cpu].interrupts[row->vector];
	sum_by(&vms->exits, true, true, &vms->exits_by_both);
	sum_by(&vms->exits, false, true, &vms->exits_by_reason);
	sum_by(&vms->exits, true, false, &vms->exits_by_owner);
}

void vm_exit_list_deinit(vm_exit_list *list)
{
	vector_for_each(exits, list)
		distribution_deinit(&exits->handling);
	vector_deinit(list);
}

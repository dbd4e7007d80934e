/* VM exits and interrupts. An exit lasts until the same VM's next entry on that CPU. */
#pragma once

#include "analysis/vms/vms.h"
#include "base/units.h"

/* As acrnalyze.py spells it, less its prefix; or the reason in hexadecimal. */
struct figure vm_exit_name(uint32_t reason);

static inline int64_t vm_exits_timed(const struct vm_exits *exits)
{
	return exits->count - exits->untimed;
}

static inline int64_t vm_exits_handling_time(const struct vm_exits *exits)
{
	return vm_exits_timed(exits) ? exits->time - exits->switched_out : UNKNOWN;
}

/*
 * Takes at least one event of the kinds from EVENT_VM_EXIT on, and returns the next. The VM is
 * whatever is running on `cpu`, which must have a share.
 */
const struct event *vm_exits_take(struct vms *vms, struct vm_cpu *cpu, const struct event *event,
				  const struct event *end);

/*
 * Gives the exits of the slice in progress to `cpu`'s share, or to nobody if a switch was lost in
 * that slice. Call it before the slice's time is added.
 */
void vm_exits_end_slice(struct vms *vms, struct vm_cpu *cpu, bool is_lost);

/* Fills in the sums by owner and by reason, and the counts of interrupts. */
void vm_exits_sum(struct vms *vms);
void vm_exit_list_deinit(vm_exit_list *list);

/* Where a thread's registers are while it is in the kernel. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/wire.h"

#define PSR_MODE32_BIT 0x10

struct pt_regs {
	__u64 regs[31];
	__u64 sp, pc, pstate, orig_x0;
	__s32 syscallno;
} __attribute__((preserve_access_index));

static __always_inline int is_32_bit(const struct pt_regs *regs)
{
	return (regs->pstate & PSR_MODE32_BIT) != 0;
}

static __always_inline struct call call_of(const struct pt_regs *regs)
{
	return (struct call){ is_32_bit(regs) ? -1 : regs->syscallno,
			      { regs->orig_x0, regs->regs[1], regs->regs[2], regs->regs[3],
				regs->regs[4] } };
}

static __always_inline void copy_registers(const struct pt_regs *regs, __u64 to[KERNEL_REGISTERS])
{
	to[0] = regs->pc;
	to[1] = regs->sp;
	to[2] = regs->regs[30];
	to[3] = regs->regs[29];
	to[4] = regs->regs[19];
}

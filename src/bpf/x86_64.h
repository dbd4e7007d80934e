/* Where a thread's registers are while it is in the kernel. */
#pragma once

#include "bpf/kernel.h"
#include "bpf/wire.h"

#define USER_CODE_SEGMENT_64 0x33

struct pt_regs {
	unsigned long bp, bx, r10, r8, dx, si, di, orig_ax, ip, cs, sp;
} __attribute__((preserve_access_index));

static __always_inline int is_32_bit(const struct pt_regs *regs)
{
	return (__u16)regs->cs != USER_CODE_SEGMENT_64;
}

static __always_inline struct call call_of(const struct pt_regs *regs)
{
	return (struct call){ is_32_bit(regs) ? -1 : (long)regs->orig_ax,
			      { regs->di, regs->si, regs->dx, regs->r10, regs->r8 } };
}

static __always_inline void copy_registers(const struct pt_regs *regs, __u64 to[KERNEL_REGISTERS])
{
	to[0] = to[2] = regs->ip;
	to[1] = regs->sp;
	to[3] = regs->bp;
	to[4] = regs->bx;
}

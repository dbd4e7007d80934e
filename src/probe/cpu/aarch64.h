/* What the probe needs to know about 64-bit Arm. */
#pragma once

#define OWN_ELF_MACHINE EM_AARCH64
#define VDSO_CLOCK_GETTIME "__kernel_clock_gettime"

static inline void *thread_pointer(void)
{
	void *pointer;

	__asm__ volatile("mrs %0, tpidr_el0" : "=r"(pointer));
	return pointer;
}

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}

/*
 * The child of a vfork overwrites the stack that it shares, so the return address and the two
 * figures from vfork_begin() cross the system call in registers. See fork.c.
 */
#define VFORK_WRAPPER                                                \
	"	stp x29, x30, [sp, -32]!\n"                                \
	"	add x0, sp, 16\n"                                          \
	"	bl vfork_begin\n"                                          \
	"	ldp x9, x10, [sp, 16]\n"                                   \
	"	ldp x29, x30, [sp], 32\n"                                  \
	"	cbz x0, 1f\n"                                              \
	"	mov x16, x0\n"                                             \
	"	br x16\n"                                                  \
	"1:	mov x0, 0x4111 /* CLONE_VM | CLONE_VFORK | SIGCHLD */\n" \
	"	mov x1, 0\n"                                               \
	"	mov x8, 220 /* clone */\n"                                 \
	"	svc 0\n"                                                   \
	"	mov x1, x9\n"                                              \
	"	mov x2, x10\n"                                             \
	"	b vfork_end\n"

/* See entry.h. As in a PLT, x16 is free. */
#define ENTRY_JUMP(target, entry)                   \
	"	adrp x16, " target "\n"             \
	"	ldr x16, [x16, :lo12:" target "]\n" \
	"	cbz x16, 1f\n"                            \
	"	br x16\n"                                 \
	"1:	adr x16, " entry "\n"               \
	"	b entry_bind_and_jump\n"

/* Saves every register that can hold an argument, and x8, which points to a large result. */
#define ENTRY_BIND_AND_JUMP                \
	"	stp x8, x30, [sp, -208]!\n"      \
	"	.cfi_adjust_cfa_offset 208\n"    \
	"	.cfi_rel_offset x30, 8\n"        \
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" \
	"	str x\\n, [sp, 16 + 8 * \\n]\n"  \
	"	str q\\n, [sp, 80 + 16 * \\n]\n" \
	".endr\n"                          \
	"	mov x0, x16\n"                   \
	"	bl entry_bind\n"                 \
	"	mov x16, x0\n"                   \
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n" \
	"	ldr x\\n, [sp, 16 + 8 * \\n]\n"  \
	"	ldr q\\n, [sp, 80 + 16 * \\n]\n" \
	".endr\n"                          \
	"	ldp x8, x30, [sp], 208\n"        \
	"	.cfi_adjust_cfa_offset -208\n"   \
	"	.cfi_restore x30\n"              \
	"	br x16\n"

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

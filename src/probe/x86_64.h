/* What the probe needs to know about x86-64. */
#pragma once

#define OWN_ELF_MACHINE EM_X86_64
#define VDSO_CLOCK_GETTIME "__vdso_clock_gettime"

static inline void *thread_pointer(void)
{
	void *pointer;

	__asm__ volatile("mov %%fs:0, %0" : "=r"(pointer));
	return pointer;
}

static inline long raw_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}

/*
 * The child of a vfork overwrites the stack that it shares, so the return address and the two
 * figures from vfork_begin() cross the system call in registers. See fork.c.
 */
#define VFORK_WRAPPER                  \
	"	sub $24, %rsp\n"             \
	"	mov %rsp, %rdi\n"            \
	"	call vfork_begin\n"          \
	"	pop %rsi\n"                  \
	"	pop %rdx\n"                  \
	"	pop %rcx\n"                  \
	"	test %rax, %rax\n"           \
	"	jz 1f\n"                     \
	"	jmp *%rax\n"                 \
	"1:	pop %rdi\n"                \
	"	mov $58, %eax /* vfork */\n" \
	"	syscall\n"                   \
	"	push %rdi\n"                 \
	"	mov %rax, %rdi\n"            \
	"	jmp vfork_end\n"

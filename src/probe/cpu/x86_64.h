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

/* See entry.h. As in a PLT, r11 is free. */
#define ENTRY_JUMP(target, entry)             \
	"	mov " target "(%rip), %r11\n" \
	"	test %r11, %r11\n"                  \
	"	jz 1f\n"                            \
	"	jmp *%r11\n"                        \
	"1:	lea " entry "(%rip), %r11\n"  \
	"	jmp entry_bind_and_jump\n"

/* Saves every register that can hold an argument. Code without AVX leaves wider vectors alone. */
#define ENTRY_BIND_AND_JUMP                         \
	".irp r, rax, rdi, rsi, rdx, rcx, r8, r9\n" \
	"	push %\\r\n"                              \
	"	.cfi_adjust_cfa_offset 8\n"               \
	".endr\n"                                   \
	"	sub $128, %rsp\n"                         \
	"	.cfi_adjust_cfa_offset 128\n"             \
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"          \
	"	movups %xmm\\n, 16 * \\n(%rsp)\n"         \
	".endr\n"                                   \
	"	mov %r11, %rdi\n"                         \
	"	call entry_bind\n"                        \
	"	mov %rax, %r11\n"                         \
	".irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"          \
	"	movups 16 * \\n(%rsp), %xmm\\n\n"         \
	".endr\n"                                   \
	"	add $128, %rsp\n"                         \
	"	.cfi_adjust_cfa_offset -128\n"            \
	".irp r, r9, r8, rcx, rdx, rsi, rdi, rax\n" \
	"	pop %\\r\n"                               \
	"	.cfi_adjust_cfa_offset -8\n"              \
	".endr\n"                                   \
	"	jmp *%r11\n"

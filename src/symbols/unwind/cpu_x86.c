/* The registers of x86-64 and i386. */
#include <elf.h>

#include "symbols/unwind/cpu_family.h"

/* As perf numbers them, for both sizes. */
enum {
	AX,
	BX,
	CX,
	DX,
	SI,
	DI,
	BP,
	SP,
	IP,
	R8 = 16,
	R9,
	R10,
	R11,
	R12,
	R13,
	R14,
	R15
};

const struct cpu_family cpu_x86_64 = {
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.register_count = 17,
	.perf_numbers = (const uint8_t[]){ AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R11, R12,
					   R13, R14, R15, IP },
	.pc = 16,
	.sp = 7,
	.fp = 6,
	.tracked = { 16, 6, 3 }, /* the loader's trampoline keeps its frame in rbx */
	.address_mask = UINT64_MAX,
};

const struct cpu_family cpu_i386 = {
	.elf_machine = EM_386,
	.word_size = 4,
	.register_count = 9,
	.perf_numbers = (const uint8_t[]){ AX, CX, DX, BX, SP, BP, SI, DI, IP },
	.pc = 8,
	.sp = 4,
	.fp = 5,
	.tracked = { 8, 5, 3 },
	.address_mask = UINT32_MAX,
};

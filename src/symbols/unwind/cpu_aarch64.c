/* The registers of 64-bit Arm. */
#include <elf.h>

#include "symbols/unwind/cpu_family.h"

const struct cpu_family cpu_aarch64 = {
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.register_count = 33,
	.perf_numbers = (const uint8_t[]){ 0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
					   11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
					   22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32 },
	.pc = 32,
	.sp = 31,
	.fp = 29,
	.tracked = { 30, 29, 19 },
	.address_mask = (UINT64_C(1) << 48) - 1,
};

/* What unwinding needs to know of a family of CPUs. Registers go by their DWARF numbers. */
#pragma once

#include "base/core.h"

#define MOST_REGISTERS 33
/* Those that a rule restores besides the stack pointer: only they are used to find a frame. */
#define TRACKED_REGISTERS 3

struct cpu_family {
	uint16_t elf_machine;
	size_t word_size;
	int register_count;
	const uint8_t *perf_numbers; /* of each register */
	int pc;
	int sp;
	int fp;
	int tracked[TRACKED_REGISTERS]; /* the first holds the return address */
	uint64_t address_mask;		/* the bits of a return address that are not a signature */
};

extern const struct cpu_family cpu_x86_64, cpu_i386, cpu_aarch64;

/* From a name such as uname gives. NULL if we cannot unwind it. */
const struct cpu_family *cpu_family_named(const char *machine, bool is_32_bit);
/* That of this kernel's 64-bit programs, or NULL. */
const struct cpu_family *cpu_family_own(void);
/* For perf_event_attr.sample_regs_user. */
uint64_t cpu_family_perf_mask(const struct cpu_family *family);
/* The name of the 64-bit machine whose registers those are, or NULL. */
const char *cpu_family_machine_of(uint64_t perf_mask);

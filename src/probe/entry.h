/*
 * A library may have a function of its own called send() or wait(), with any signature. So what the
 * probe exports is never a wrapper, but an entry: a jump that touches no argument. Its first call
 * binds it, either to the wrapper or to that library's function.
 */
#pragma once

#include <stdint.h>

/* Its addresses are offsets from its own, which take no relocation. */
struct entry {
	int32_t target; /* where the jump's destination is kept, which is NULL until it is bound */
	int32_t wrapper;
	char name[];
};

/* next.c. Gives the destination. */
void *entry_bind(const struct entry *entry);

/* Defines the code entry_LABEL and the struct entry_of_LABEL. The arguments are strings. */
/* clang-format off */
#define DEFINE_ENTRY(label, name, wrapper) \
	__asm__(".pushsection .bss\n" \
		".balign 8\n" \
		".Ltarget_" label ": .zero 8\n" \
		".section .rodata\n" \
		".balign 4\n" \
		"entry_of_" label ":\n" \
		".long .Ltarget_" label " - entry_of_" label ", " wrapper " - entry_of_" label "\n" \
		".asciz \"" name "\"\n" \
		ASSEMBLY_FUNCTION("entry_" label, ENTRY_JUMP(".Ltarget_" label, "entry_of_" label)) \
		".popsection\n");

#define ASSEMBLY_FUNCTION(name, code) \
	".text\n.balign 4\n.type " name ", %function\n" name ":\n" \
	".cfi_startproc\n" code ".cfi_endproc\n.size " name ", . - " name "\n"
/* clang-format on */

#define EXPORT_AS(function, symbol) __asm__(".globl " symbol "\n.set " symbol ", " function);
#define EXPORT_AS_VERSIONED(function, symbol)      \
	EXPORT_AS(function, "versioned_" function) \
	__asm__(".symver versioned_" function ", " symbol);

/* Its version comes from the CPU's .map file. */
#define EXPORT_ENTRY(name, wrapper) DEFINE_ENTRY(name, name, wrapper) EXPORT_AS("entry_" name, name)
/* `version` is "@@VERSION", or "@VERSION" if only a caller that asks for it is to find it. */
#define EXPORT_VERSIONED_ENTRY(name, tag, version, wrapper) \
	DEFINE_ENTRY(name "_" tag, name, wrapper)           \
	EXPORT_AS_VERSIONED("entry_" name "_" tag, name version)

/* No caller asks for this. It gives a wrapper libc's name in stacks, even in a stripped probe. */
#define WRAPPER_VERSION "@LONGPOLE_WRAPPER"

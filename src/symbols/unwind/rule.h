/*
 * How to get from a frame to its caller at one address. libdw works that out from the call frame
 * information; a rule is its answer cut down to a few additions and loads, so that it can be kept.
 */
#pragma once

#include <elfutils/libdw.h>

#include "symbols/unwind/cpu_family.h"

enum {
	BASE_CFA = MOST_REGISTERS, /* the canonical frame address */
	BASE_CONSTANT,
	BASE_UNCHANGED,
	BASE_UNKNOWN,
};

/* base + offset; or, if it loads, the word at that address + addend. */
struct locator {
	int32_t offset;
	int16_t addend;
	uint8_t base; /* a register, or one of the above */
	bool loads;
};

enum rule_kind {
	RULE_UNSET, /* for a cache's use */
	RULE_NONE,
	RULE_ROOT,
	RULE_CALL,
	RULE_SIGNAL, /* its caller was interrupted, so that address is not one after a call */
	RULE_SWITCH, /* its caller is on another stack, to which only the frame pointer leads */
};

struct unwind_rule {
	enum rule_kind kind;
	struct locator cfa;
	struct locator tracked[TRACKED_REGISTERS];
};

struct unwind_rule unwind_rule_at(Dwarf_CFI *cfi, const struct cpu_family *family,
				  uint64_t address);

struct registers {
	uint64_t values[MOST_REGISTERS];
	uint64_t known; /* a bit for each */
};

/* A thread as a sample found it, and then each of its callers in turn. */
struct unwinding {
	const struct cpu_family *family;
	struct registers registers;
	struct bytes stack;
	uint64_t stack_address;
};

/* Moves to the caller: by frame pointer if there is no rule. False if it cannot be found. */
bool unwinding_step(struct unwinding *unwinding, const struct unwind_rule *rule);

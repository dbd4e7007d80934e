#include "symbols/unwind/cpu_family.h"

#include <sys/utsname.h>

#include "base/bytes.h"

const struct cpu_family *cpu_family_named(const char *machine, bool is_32_bit)
{
	if (text_is_one_of(bytes_of(machine), "x86_64 i386 i686"))
		return is_32_bit ? &cpu_i386 : &cpu_x86_64;
	return !is_32_bit && !strcmp(machine, "aarch64") ? &cpu_aarch64 : NULL;
}

const struct cpu_family *cpu_family_own(void)
{
	struct utsname system;

	return uname(&system) ? NULL : cpu_family_named(system.machine, false);
}

uint64_t cpu_family_perf_mask(const struct cpu_family *family)
{
	uint64_t mask = 0;

	for (int i = 0; i < family->register_count; i++)
		mask |= UINT64_C(1) << family->perf_numbers[i];
	return mask;
}

const char *cpu_family_machine_of(uint64_t perf_mask)
{
	/* Arm's registers are a superset of the others, by their numbers. */
	static const char *const machines[] = { "aarch64", "x86_64" };

	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (!(cpu_family_perf_mask(cpu_family_named(machines[i], false)) & ~perf_mask))
			return machines[i];
	return NULL;
}

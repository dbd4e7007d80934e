/* The kernel's files about the machine and its cgroups. */
#include "fuzz.h"

#include "base/bytes.h"
#include "base/system/proc_stat.h"
#include "capture/machine/cgroup.h"
#include "capture/machine/fields.h"

void fuzz_machine(struct bytes input)
{
	AUTO(cgroup_chain_deinit) cgroup_chain cgroups = { 0 };
	struct bytes rest = input;

	REQUIRE(fields_number(input, "max") >= UNKNOWN);
	REQUIRE(fields_bytes(input, "VmRSS") >= UNKNOWN);
	REQUIRE(fields_column(input, "Uid", 1) >= UNKNOWN);
	REQUIRE(fields_stall_ns(input) >= UNKNOWN);
	REQUIRE(proc_schedstat_parse(input).runqueue_ns >= 0);
	for (struct proc_cpu cpu; proc_stat_take_cpu(&rest, &cpu);)
		REQUIRE(cpu.busy_ns >= UNKNOWN && cpu.stolen_ns >= UNKNOWN);
	cgroups = cgroup_chain_parse(input);
	vector_for_each(cgroup, &cgroups) {
		REQUIRE(text_starts_with(bytes_of(cgroup->folder), "/sys/fs/cgroup"));
		REQUIRE(cgroup_name(cgroup).size <= input.size);
	}
}

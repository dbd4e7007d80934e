#include "counters/targets/accounting.h"

#include <linux/perf_event.h>

#include "base/system/proc_stat.h"
#include "base/units.h"
#include "counters/kernel_files.h"

enum accounting_field accounting_field_for(struct event_code code)
{
	if (code_is_clock(code))
		return ACCOUNTING_CPU_NS;
	switch (code.type == PERF_TYPE_SOFTWARE ? code.config : PERF_COUNT_SW_MAX) {
	case PERF_COUNT_SW_PAGE_FAULTS:
		return ACCOUNTING_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MIN:
		return ACCOUNTING_MINOR_FAULTS;
	case PERF_COUNT_SW_PAGE_FAULTS_MAJ:
		return ACCOUNTING_MAJOR_FAULTS;
	case PERF_COUNT_SW_CONTEXT_SWITCHES:
		return ACCOUNTING_SWITCHES;
	default:
		return NO_ACCOUNTING_FIELD;
	}
}

struct accounting accounting_with(int64_t cpu_ns, int64_t faults, int64_t major_faults,
				  int64_t switches)
{
	bool has_both = is_known(faults) && is_known(major_faults);

	return (struct accounting){ {
		[ACCOUNTING_CPU_NS] = cpu_ns,
		[ACCOUNTING_FAULTS] = faults,
		[ACCOUNTING_MINOR_FAULTS] = has_both ? max64(faults - major_faults, 0) : UNKNOWN,
		[ACCOUNTING_MAJOR_FAULTS] = major_faults,
		[ACCOUNTING_SWITCHES] = switches,
	} };
}

struct accounting accounting_from_rusage(const struct rusage *usage)
{
	return accounting_with(timeval_ns(usage->ru_utime) + timeval_ns(usage->ru_stime),
			       usage->ru_minflt + usage->ru_majflt, usage->ru_majflt,
			       usage->ru_nvcsw + usage->ru_nivcsw);
}

static int64_t cgroup_value(const char *mount, const char *name, const char *file, const char *key)
{
	return mount ? kernel_file_value(key, "%s/%s/%s", mount, name, file) : UNKNOWN;
}

struct accounting accounting_of_cgroup(const struct cgroup_mounts *mounts,
				       const struct cgroup *cgroup)
{
	const char *name = cgroup->name, *v2 = cgroup_mount_for(mounts, cgroup, HIERARCHY_V2);
	const char *cpuacct = cgroup_mount_for(mounts, cgroup, HIERARCHY_CPUACCT);
	const char *memory = cgroup_mount_for(mounts, cgroup, HIERARCHY_MEMORY);
	int64_t cpu_us = cgroup_value(v2, name, "cpu.stat", "usage_usec");

	return accounting_with(is_known(cpu_us) ? scale64(cpu_us, MICROSECOND, 1)
						: cgroup_value(cpuacct, name, "cpuacct.usage", ""),
			       cgroup_value(memory ?: v2, name, "memory.stat",
					    memory ? "total_pgfault" : "pgfault"),
			       cgroup_value(memory ?: v2, name, "memory.stat",
					    memory ? "total_pgmajfault" : "pgmajfault"),
			       UNKNOWN);
}

struct accounting accounting_of_host(void)
{
	struct kernel_file file;
	struct bytes text = kernel_file_read(&file, "/proc/stat");
	struct proc_cpu all;

	return accounting_with(proc_stat_take_cpu(&text, &all) ? all.busy_ns : UNKNOWN,
			       kernel_file_value("pgfault", "/proc/vmstat"),
			       kernel_file_value("pgmajfault", "/proc/vmstat"),
			       kernel_file_value("ctxt", "/proc/stat"));
}

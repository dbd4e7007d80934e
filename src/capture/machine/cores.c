#include "capture/machine/cores.h"

#include <fcntl.h>
#include <sched.h>

#include "base/io/file.h"
#include "capture/machine/cgroup.h"

int64_t machine_allowed_cpus(pid_t pid)
{
	cpu_set_t allowed;

	return sched_getaffinity(pid, sizeof(allowed), &allowed) ? UNKNOWN : CPU_COUNT(&allowed);
}

int64_t machine_cores(void)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	int64_t cores = known_or(machine_allowed_cpus(0), sysconf(_SC_NPROCESSORS_ONLN));
	struct quota_figures quota;

	file_read_at(AT_FDCWD, "/proc/self/cgroup", &text);
	AUTO(cgroup_chain_deinit) cgroup_chain cgroups = cgroup_chain_parse(buffer_bytes(&text));

	vector_for_each(cgroup, &cgroups)
		if (cgroup->controller == CONTROLLER_CPU && cgroup_read_quota(cgroup, &quota))
			cores = min64(cores, (quota.quota_ns - 1) / quota.period_ns + 1);
	return cores;
}

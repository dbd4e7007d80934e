#include "capture/machine/cores.h"

#include <fcntl.h>
#include <sched.h>

#include "base/io/file.h"

#define NO_QUOTA INT64_MAX

static int64_t quota_of_v1(const char *directory)
{
	AUTO_FREE char *quota_path = xasprintf("%s/cpu.cfs_quota_us", directory);
	AUTO_FREE char *period_path = xasprintf("%s/cpu.cfs_period_us", directory);
	int64_t quota = file_read_number(quota_path, 0);
	int64_t period = quota > 0 ? file_read_number(period_path, 0) : 0;

	return period > 0 ? (quota + period - 1) / period : NO_QUOTA;
}

static int64_t quota_of_v2(const char *directory)
{
	AUTO_FREE char *path = xasprintf("%s/cpu.max", directory);
	AUTO(buffer_deinit) struct buffer text = { 0 };
	char *rest;

	file_read_at(AT_FDCWD, path, &text);
	int64_t quota = strtoll(text.data, &rest, 10); /* or "max" */
	int64_t period = strtoll(rest, NULL, 10);

	return quota > 0 && period > 0 ? (quota + period - 1) / period : NO_QUOTA;
}

/* In a container the mount may start part of the way down, so every ancestor is tried. */
static int64_t tightest_quota(const char *mount, char *cgroup, int64_t (*quota_of)(const char *))
{
	int64_t cores = NO_QUOTA;

	for (char *end = strchr(cgroup, '\0'); end; end = strrchr(cgroup, '/')) {
		*end = '\0';
		AUTO_FREE char *directory = xasprintf("%s%s", mount, cgroup);

		cores = min64(cores, quota_of(directory));
	}
	return cores;
}

static int64_t cgroup_cores(void)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	int64_t cores = NO_QUOTA;

	file_read_at(AT_FDCWD, "/proc/self/cgroup", &text);
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");

		if (line && !*controllers)
			cores = min64(cores, tightest_quota("/sys/fs/cgroup", line, quota_of_v2));
		else if (line &&
			 (!strcmp(controllers, "cpu") || !strcmp(controllers, "cpu,cpuacct")))
			cores = min64(cores,
				      tightest_quota("/sys/fs/cgroup/cpu", line, quota_of_v1));
	}
	return cores;
}

int64_t machine_cores(void)
{
	cpu_set_t allowed;
	int64_t cores = sched_getaffinity(0, sizeof(allowed), &allowed)
				? sysconf(_SC_NPROCESSORS_ONLN)
				: CPU_COUNT(&allowed);

	return min64(cores, cgroup_cores());
}

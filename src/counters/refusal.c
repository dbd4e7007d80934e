#include "counters/refusal.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/syscall.h>

#include "counters/kernel_files.h"

#define SYSCTL "sudo sysctl kernel.perf_event_paranoid="
#define CONTAINER_ADVICE \
	"the container with --cap-add PERFMON, or allow perf_event_open in its seccomp profile."

static int64_t read_paranoid(void)
{
	struct kernel_file file;

	return text_to_number(kernel_file_read(&file, "/proc/sys/kernel/perf_event_paranoid"));
}

bool refusal_ignores_perfmon(void)
{
	return read_paranoid() > PARANOID_OWN_PROCESSES;
}

static bool has_perfmon(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON);
}

static int advise_on_level(int errnum, enum paranoid_level level, struct longpole_error *error)
{
	bool is_ignored = refusal_ignores_perfmon();

	if (level == PARANOID_OWN_PROCESSES || (is_ignored && has_perfmon()))
		return advise(error, errnum, "Run: " SYSCTL "2");
	return advise(error, errnum, "Run: " SYSCTL "%d, or use root or %s.", level,
		      is_ignored ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
}

int refusal_explain(int errnum, enum paranoid_level level, struct longpole_error *error)
{
	int64_t paranoid = read_paranoid();
	const char *cause = "the kernel does not support the events needed";
	const char *remedy = "Use Linux 4.17 or later, built with CONFIG_PERF_EVENTS.";
	char description[64];
	const char *text = strerror_r(errnum, description, sizeof(description));

	if (errnum == EACCES && paranoid > level) {
		fail(error, errnum, "kernel.perf_event_paranoid is %d (perf_event_open: %s)",
		     (int)paranoid, text);
		return advise_on_level(errnum, level, error);
	}
	if (errnum == EACCES) {
		cause = "a security policy forbids it, though perf_event_paranoid allows it";
		remedy = "Allow perf_event in this process's SELinux, AppArmor or seccomp policy.";
	} else if (errnum == EPERM) {
		cause = "a seccomp filter refuses it, as containers do by default";
		remedy = refusal_ignores_perfmon() ? "On the host, run: " SYSCTL
						     "2. Then start " CONTAINER_ADVICE
						   : "Start " CONTAINER_ADVICE;
	} else if (errnum == ENOENT && level == PARANOID_CPUS) {
		cause = "the cgroup has no perf_event controller";
		remedy = "On cgroup v2 it appears once any other is enabled: write +pids to the "
			 "root's cgroup.subtree_control.";
	} else if (errnum == EMFILE || errnum == ENFILE) {
		cause = "it needs a descriptor for each CPU";
		remedy = DESCRIPTOR_ADVICE;
	}
	fail(error, errnum, "%s (perf_event_open: %s)", cause, text);
	return advise(error, errnum, "%s", remedy);
}

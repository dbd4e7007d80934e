#include "counters/refusal.h"

#include <errno.h>

#include "counters/kernel_files.h"

int refusal_explain(int errnum, enum reach reach, struct longpole_error *error)
{
	struct kernel_file file;
	int64_t paranoid =
		text_to_number(kernel_file_read(&file, "/proc/sys/kernel/perf_event_paranoid"));
	const char *cause = "the kernel does not support the events needed";
	const char *remedy = "Use Linux 4.17 or later, built with CONFIG_PERF_EVENTS.";
	char description[64];
	const char *text = strerror_r(errnum, description, sizeof(description));

	if (errnum == EACCES && paranoid > reach) {
		fail(error, errnum, "kernel.perf_event_paranoid is %s (perf_event_open: %s)",
		     file.text, text);
		return advise(error, errnum, "Run: sudo sysctl kernel.perf_event_paranoid=%d%s",
			      reach,
			      reach < REACH_OWN_PROCESSES ? ", or use root or CAP_PERFMON." : "");
	}
	if (errnum == EACCES) {
		cause = "a security policy forbids it, though perf_event_paranoid allows it";
		remedy = "Allow perf_event in this process's SELinux, AppArmor or seccomp policy.";
	} else if (errnum == EPERM) {
		cause = "a seccomp filter refuses it, as containers do by default";
		remedy = "Start the container with --cap-add PERFMON, or allow perf_event_open in "
			 "its seccomp profile.";
	} else if (errnum == ENOENT && reach == REACH_CPUS) {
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

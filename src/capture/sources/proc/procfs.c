#include "capture/sources/proc/procfs.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/bytes.h"
#include "base/io/file.h"
#include "base/units.h"
#include "capture/machine/fields.h"

/* From the kernel's include/linux/sched.h. */
#define PF_EXITING 0x4
#define PF_FORKNOEXEC 0x40
/* And from include/linux/posix-timers.h. Every libc relies on them. */
#define CPUCLOCK_SCHED 2
#define CPUCLOCK_ID_SHIFT 3

bool procfs_read(pid_t pid, pid_t tid, const char *name, struct buffer *out)
{
	char path[64];

	if (tid)
		snprintf(path, sizeof(path), "/proc/%d/task/%d/%s", pid, tid, name);
	else
		snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return file_read_at(AT_FDCWD, path, out);
}

struct bytes procfs_link(pid_t pid, const char *name, char storage[PATH_MAX])
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return (struct bytes){ storage, (size_t)max64(readlink(path, storage, PATH_MAX), 0) };
}

bool procfs_link_is_ours(pid_t pid, const char *name, bool fallback)
{
	char storage[2][PATH_MAX];
	struct bytes theirs = procfs_link(pid, name, storage[0]);
	struct bytes ours = procfs_link(getpid(), name, storage[1]);

	return theirs.size && ours.size ? text_same(theirs, ours) : fallback;
}

/* Any user may read any process's CPU clock. clock_getcpuclockid() would cost a second call. */
int64_t procfs_cpu_ns(pid_t pid)
{
	return clock_ns((clockid_t)(~(unsigned int)pid << CPUCLOCK_ID_SHIFT | CPUCLOCK_SCHED));
}

bool procfs_read_stat(pid_t pid, struct procfs_stat *stat)
{
	return procfs_read_thread_stat(pid, 0, stat);
}

bool procfs_read_thread_stat(pid_t pid, pid_t tid, struct procfs_stat *stat)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct proc_stat parsed;
	const int64_t *field = parsed.field;

	if (!procfs_read(pid, tid, "stat", &text) || !proc_stat_parse(buffer_bytes(&text), &parsed))
		return false;
	*stat = (struct procfs_stat){
		.state = parsed.state,
		.ppid = (pid_t)field[PROC_STAT_PPID],
		.thread_count = field[PROC_STAT_THREADS],
		.is_exiting = field[PROC_STAT_FLAGS] & PF_EXITING && field[PROC_STAT_THREADS] <= 1,
		.has_execed = !(field[PROC_STAT_FLAGS] & PF_FORKNOEXEC),
		.start_ticks = field[PROC_STAT_STARTTIME],
		.image = (uint64_t)field[PROC_STAT_STARTSTACK],
		.own = { parsed.cpu_ns, field[PROC_STAT_MINFLT], field[PROC_STAT_MAJFLT] },
		.children = { parsed.children_cpu_ns, field[PROC_STAT_CMINFLT],
			      field[PROC_STAT_CMAJFLT] },
		.system_ns = proc_ticks_to_ns(field[PROC_STAT_STIME]),
		.priority = field[PROC_STAT_PRIORITY],
		.last_cpu = field[PROC_STAT_PROCESSOR],
		.status = field[PROC_STAT_EXIT_CODE],
		.has_run_guest = field[PROC_STAT_GUEST_TIME] > 0,
	};
	snprintf(stat->name, sizeof(stat->name), "%.*s", BYTES(parsed.name));
	return true;
}

struct schedstat procfs_read_schedstat(pid_t pid, pid_t tid)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	return procfs_read(pid, tid, "schedstat", &text) ? proc_schedstat_parse(buffer_bytes(&text))
							 : (struct schedstat){ 0 };
}

bool procfs_list_children(pid_t pid, pid_t tid, pid_list *children)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	pid_t child;

	if (!procfs_read(pid, tid, "children", &text))
		return false;
	for (char *at = text.data; (child = (pid_t)strtol(at, &at, 10)) > 0;)
		vector_push(children, child);
	return true;
}

static void list_numbered(const char *path, pid_list *ids)
{
	DIR *directory = opendir(path);

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));)
		if (entry->d_name[0] >= '1' && entry->d_name[0] <= '9')
			vector_push(ids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(directory);
}

void procfs_list_processes(pid_list *pids)
{
	list_numbered("/proc", pids);
}

void procfs_list_threads(pid_t pid, pid_list *threads)
{
	AUTO_FREE char *path = xasprintf("/proc/%d/task", pid);

	list_numbered(path, threads);
}

void procfs_read_through_any_thread(pid_t pid, const char *name, struct buffer *out)
{
	AUTO(pid_list_deinit) pid_list threads = { 0 };

	if (procfs_read(pid, 0, name, out) && !out->size)
		procfs_list_threads(pid, &threads);
	for (size_t i = 1; i < threads.count && !out->size; i++)
		procfs_read(pid, threads.items[i], name, out);
}

int64_t procfs_status_number(pid_t pid, const char *field, int column)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };

	return procfs_read(pid, 0, "status", &text)
		       ? fields_column(buffer_bytes(&text), field, column)
		       : UNKNOWN;
}

pid_t procfs_process_of(pid_t id)
{
	return (pid_t)known_or(procfs_status_number(id, "Tgid", 0), id);
}

int64_t procfs_peak_rss(pid_t pid)
{
	return fields_scale(procfs_status_number(pid, "VmHWM", 0), KIB);
}

uint64_t procfs_pid_namespace(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

struct error *procfs_check_is_ours(void)
{
	char self[16] = "";

	if (readlink("/proc/self", self, sizeof(self) - 1) > 0 &&
	    strtol(self, NULL, 10) == getpid())
		return NULL;
	return error_advise(error_create(ERROR_SYSTEM, "/proc is not this pid namespace's"),
			    "Mount it, for example with `unshare --mount-proc`.");
}

bool procfs_read_stat_if_ours(pid_t pid, struct procfs_stat *stat)
{
	struct error *error = procfs_check_is_ours();
	bool is_read = !error && procfs_read_stat(pid, stat);

	error_destroy(error);
	return is_read;
}

/* Under a tracer, the state is in lower case. */
bool procfs_is_stopped(pid_t pid, bool fallback)
{
	struct procfs_stat stat;

	return procfs_read_stat_if_ours(pid, &stat) ? stat.state == 'T' || stat.state == 't'
						    : fallback;
}

pid_t procfs_parent_of(pid_t pid, pid_t fallback)
{
	struct procfs_stat stat;

	return procfs_read_stat_if_ours(pid, &stat) ? stat.ppid : fallback;
}

static bool sleeps_reading_process(pid_t pid, pid_t tid)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	struct procfs_stat stat;
	char *arguments, storage[PATH_MAX];

	if (!procfs_read_thread_stat(pid, tid, &stat) || (stat.state != 'D' && stat.state != 'S') ||
	    !procfs_read(pid, tid, "syscall", &text))
		return false;
	long call = strtol(text.data, &arguments, 10);
	AUTO_FREE char *link = xasprintf("fd/%lu", strtoul(arguments, NULL, 16));

	if (arguments != text.data && (call == SYS_read || call == SYS_pread64))
		return text_starts_with(procfs_link(pid, link, storage), "/proc/");
	return call == SYS_process_vm_readv;
}

bool procfs_is_stuck_reading(pid_t pid)
{
	AUTO(pid_list_deinit) pid_list threads = { 0 };

	procfs_list_threads(pid, &threads);
	vector_for_each(tid, &threads)
		if (sleeps_reading_process(pid, *tid))
			return true;
	return false;
}

/* What a process can find out about itself. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <sys/stat.h>

#include "probe/probe.h"

/* Not through libc, where a library such as libfaketime may have changed the time. */
int64_t measure_clock(clockid_t clock)
{
	struct timespec now = { 0 };

	return sys(clock_gettime, clock, &now) ? -1 : now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t measure_time(void)
{
	return measure_clock(CLOCK_MONOTONIC);
}

int64_t measure_clock_epoch(void)
{
	int64_t epoch_ns;

	return wire_clock_epoch(measure_clock, &epoch_ns) ? epoch_ns : -1;
}

int64_t measure_cpu(void)
{
	return measure_clock(CLOCK_PROCESS_CPUTIME_ID);
}

struct wire_usage usage_from_rusage(const struct rusage *rusage)
{
	int64_t seconds = rusage->ru_utime.tv_sec + rusage->ru_stime.tv_sec;
	int64_t microseconds = rusage->ru_utime.tv_usec + rusage->ru_stime.tv_usec;

	return (struct wire_usage){ seconds * 1000000000 + microseconds * 1000, rusage->ru_minflt,
				    rusage->ru_majflt };
}

struct wire_usage measure_rusage(int who, struct rusage *rusage)
{
	struct rusage unwanted;

	rusage = rusage ? rusage : &unwanted;
	*rusage = (struct rusage){ 0 };
	return sys(getrusage, who, rusage) ? (struct wire_usage){ -1, -1, -1 }
					   : usage_from_rusage(rusage);
}

/* Gives part of a file as a string, which is empty if the file cannot be read. */
static size_t read_part(long directory, const char *path, size_t offset, char *text, size_t room)
{
	long fd = sys(openat, directory, path, O_RDONLY | O_CLOEXEC);
	long size = fd < 0 ? 0 : sys(pread64, fd, text, room - 1, offset);

	if (fd >= 0)
		sys(close, fd);
	size = size < 0 ? 0 : size;
	text[size] = '\0';
	return (size_t)size;
}

struct schedstat {
	int64_t cpu_ns;
	int64_t runqueue_ns;
};

static void add_schedstat(struct schedstat *sum, long directory, const char *path)
{
	char text[64];
	const char *at = text;

	if (read_part(directory, path, 0, text, sizeof(text))) {
		sum->cpu_ns += string_take_number(&at);
		sum->runqueue_ns += string_take_number(&at);
	}
}

static struct schedstat sum_over_threads(void)
{
	struct schedstat sum = { 0 };
	long directory = sys(openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_CLOEXEC);
	struct dirent64 entries[2] = { 0 };
	long size;

	if (directory < 0)
		return sum;
	while ((size = sys(getdents64, directory, entries, sizeof(entries))) > 0) {
		for (long at = 0; at < size;) {
			const struct dirent64 *entry = (const void *)((char *)entries + at);
			char path[32];

			*string_put(string_put(path, entry->d_name), "/schedstat") = '\0';
			if (path[0] != '.')
				add_schedstat(&sum, directory, path);
			at += entry->d_reclen;
		}
	}
	sys(close, directory);
	return sum;
}

int64_t measure_runqueue(int64_t process_cpu_ns)
{
	/* The kernel keeps this per thread, and forgets it when the thread ends. */
	int64_t nearly_all = process_cpu_ns - process_cpu_ns / 20;
	struct schedstat sum = { 0 };

	add_schedstat(&sum, AT_FDCWD, "/proc/self/schedstat");
	if (sum.cpu_ns < nearly_all)
		sum = sum_over_threads();
	return sum.cpu_ns > 0 && sum.cpu_ns >= nearly_all ? sum.runqueue_ns : -1;
}

int64_t measure_peak_rss(void)
{
	enum {
		LONGEST_LINE = 64
	};
	char text[1024];
	size_t size = sizeof(text) - 1;

	/* The list of groups comes first, and can be long. */
	for (size_t at = 0; size == sizeof(text) - 1; at += size - LONGEST_LINE) {
		size = read_part(AT_FDCWD, "/proc/self/status", at, text, sizeof(text));
		const char *line = string_find(text, size, "\nVmHWM:");
		int64_t kibibytes = line ? string_take_number(&line) : -1;

		/* A number that runs to the end of what we read may have been cut. */
		if (kibibytes >= 0 && *line)
			return kibibytes * 1024;
	}
	return -1;
}

/* The process's own file takes in the children that it has reaped. */
void measure_io(bool has_reaped, int64_t values[WIRE_IO_VALUES])
{
	char text[256];
	const char *at = text;
	const char *end =
		text + read_part(AT_FDCWD, has_reaped ? "/proc/thread-self/io" : "/proc/self/io", 0,
				 text, sizeof(text));

	for (int i = 0; i < WIRE_IO_VALUES && (at = string_find(at, (size_t)(end - at), ":")); i++)
		values[i] = string_take_number(&at);
}

int64_t measure_pipe_inode(int fd)
{
	struct stat status = { 0 };

	return !sys(fstat, fd, &status) && S_ISFIFO(status.st_mode) ? (int64_t)status.st_ino : -1;
}

struct wire_pipes measure_pipes(void)
{
	return (struct wire_pipes){ .input = measure_pipe_inode(0),
				    .output = measure_pipe_inode(1) };
}

int64_t measure_pid_of(int pidfd)
{
	char path[48], text[256];

	*string_put_number(string_put(path, "/proc/self/fdinfo/"), (uint64_t)pidfd) = '\0';
	const char *line =
		string_find(text, read_part(AT_FDCWD, path, 0, text, sizeof(text)), "\nPid:");

	return line && !string_after(line, "\nPid:\t-") ? string_take_number(&line) : -1;
}

uint64_t measure_auxiliary(uint64_t type)
{
	struct {
		uint64_t type;
		uint64_t value;
	} entries[16] = { 0 }; /* what we ask for comes early */
	size_t size = read_part(AT_FDCWD, "/proc/self/auxv", 0, (char *)entries, sizeof(entries));

	for (size_t i = 0; i < size / sizeof(*entries); i++)
		if (entries[i].type == type)
			return entries[i].value;
	return 0;
}

/* The kernel compares the word there with 0, and then wakes and moves no waiters. */
bool is_readable(const void *pointer)
{
	return sys(futex, pointer, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, pointer, 0) != -EFAULT;
}

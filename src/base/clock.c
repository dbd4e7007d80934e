#include "base/clock.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/units.h"

typedef int clock_reader(clockid_t clock, struct timespec *now);

static clock_reader *libc_reader(void)
{
	static clock_reader *_Atomic found;

	if (!found) {
		void *libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);

		found = (libc ? (clock_reader *)dlsym(libc, "clock_gettime") : NULL)
				?: clock_gettime;
	}
	return found;
}

int64_t clock_ns(clockid_t clock)
{
	clock_reader *read_clock = clock == CLOCK_REALTIME ? clock_gettime : libc_reader();
	struct timespec now;

	return read_clock(clock, &now) ? UNKNOWN : timespec_ns(now);
}

bool clock_offset_of(pid_t pid, int64_t *result_ns)
{
	char path[40], text[128] = "", *rest;

	snprintf(path, sizeof(path), "/proc/%d/timens_offsets", pid);
	AUTO_CLOSE int fd =
		open(pid == getpid() ? "/proc/self/timens_offsets" : path, O_RDONLY | O_CLOEXEC);

	/* The first line names this clock, and gives seconds and nanoseconds. */
	if (fd < 0 || read(fd, text, sizeof(text) - 1) <= 0)
		return false;
	int64_t seconds = strtoll(text + strcspn(text, " "), &rest, 10);

	*result_ns = seconds * SECOND + strtoll(rest, NULL, 10);
	return true;
}

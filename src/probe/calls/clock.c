/* The clock that calls are timed by, which takes no system call to read. */
#include "probe/calls/calls.h"

bool timing_has_started;
static int (*vdso_clock_gettime)(clockid_t clock, struct timespec *time);

void timing_start(void)
{
	const char *preloads = environment_get(environ, "LD_PRELOAD");

	/* Valgrind's thread checkers would report our tables as races. */
	if (preloads && string_find(preloads, string_length(preloads), "/vgpreload_"))
		return;
	if (channel_forbids_statx())
		return;
	vdso_clock_gettime = loaded_function(VDSO_CLOCK_GETTIME);
	timing_has_started = true;
}

/* Not through libc, where a library such as libfaketime may have changed the time. */
int64_t timing_now(void)
{
	struct timespec now;

	if (!vdso_clock_gettime || vdso_clock_gettime(CLOCK_MONOTONIC, &now))
		return channel_is_open() ? measure_time() : 0;
	return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* Reports waits for timers, which are otherwise hard to tell from waits for other processes. */
#include <unistd.h>

#include "probe/probe.h"

EXPORT unsigned int sleep(unsigned int seconds)
{
	report_wait(WIRE_WAIT_TIMER, seconds * INT64_C(1000000000));
	unsigned int left = NEXT(sleep)(seconds);

	report_wait(WIRE_WAIT_OVER, -1);
	return left;
}

EXPORT int usleep(useconds_t microseconds)
{
	report_wait(WIRE_WAIT_TIMER, microseconds * INT64_C(1000));
	int result = NEXT(usleep)(microseconds);

	report_wait(WIRE_WAIT_OVER, -1);
	return result;
}

/* Sleeps of over a century have no known length. */
int64_t sleep_length(const struct timespec *time, int64_t unit_ns, int64_t from_ns)
{
	if (!is_readable(time) || from_ns < 0 || (uint64_t)time->tv_sec > UINT32_MAX ||
	    (uint64_t)time->tv_nsec > UINT32_MAX)
		return -1;
	int64_t length_ns = time->tv_sec * 1000000000 + time->tv_nsec * unit_ns - from_ns;

	return length_ns < 0 ? 0 : length_ns;
}

EXPORT int nanosleep(const struct timespec *time, struct timespec *left)
{
	if (channel_is_open())
		report_wait(WIRE_WAIT_TIMER, sleep_length(time, 1, 0));
	int result = NEXT(nanosleep)(time, left);

	report_wait(WIRE_WAIT_OVER, -1);
	return result;
}

EXPORT int clock_nanosleep(clockid_t clock, int flags, const struct timespec *time,
			   struct timespec *left)
{
	if (channel_is_open())
		report_wait(
			WIRE_WAIT_TIMER,
			sleep_length(time, 1, flags & TIMER_ABSTIME ? measure_clock(clock) : 0));
	int failure = NEXT(clock_nanosleep)(clock, flags, time, left);

	report_wait(WIRE_WAIT_OVER, -1);
	return failure;
}

#include "capture/sources/proc/timeouts.h"

#include <linux/futex.h>

#include "base/clock.h"
#include "base/units.h"

/* From include/uapi/linux/io_uring.h, which older systems lack. */
#define URING_EXTENDED_ARGUMENT (1 << 3)
#define URING_ABSOLUTE_OR_REGISTERED (1 << 5 | 1 << 6)
#define URING_TIMESPEC_AT 16

#define NO_TIMEOUT ((struct timeout){ UNKNOWN })

/* A timespec or a timeval. One too long to count in nanoseconds stands for no timeout. */
static int64_t read_time(struct remote_memory *memory, uint64_t address, int64_t fraction_ns)
{
	uint64_t time[2];

	if (!address || !remote_memory_read(memory, address, time, sizeof(time)) ||
	    time[0] >= INT64_MAX / SECOND || time[1] >= (uint64_t)(SECOND / fraction_ns))
		return UNKNOWN;
	return (int64_t)time[0] * SECOND + (int64_t)time[1] * fraction_ns;
}

static struct timeout read_length(struct remote_memory *memory, uint64_t address)
{
	return (struct timeout){ read_time(memory, address, 1) };
}

static struct timeout read_deadline(struct remote_memory *memory, uint64_t address, uint64_t clock)
{
	int64_t due_ns = read_time(memory, address, 1), theirs_ns = 0, ours_ns = 0;

	if (!is_known(due_ns) ||
	    (clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC && clock != CLOCK_BOOTTIME))
		return NO_TIMEOUT;
	if (clock != CLOCK_REALTIME && clock_offset_of(memory->tid, &theirs_ns))
		clock_offset_of(getpid(), &ours_ns);
	/* In another time namespace, the boot time has an offset of its own. */
	if (clock == CLOCK_BOOTTIME && theirs_ns != ours_ns)
		return NO_TIMEOUT;
	int64_t now_ns = clock_ns((clockid_t)clock) - ours_ns + theirs_ns;

	return (struct timeout){ max64(due_ns - max64(now_ns, 0), 0), true };
}

static struct timeout read_futex(struct remote_memory *memory, uint64_t address, int operation)
{
	int command = operation & FUTEX_CMD_MASK;
	bool is_realtime = operation & FUTEX_CLOCK_REALTIME || command == FUTEX_LOCK_PI;

	if (command == FUTEX_WAIT)
		return read_length(memory, address);
	return read_deadline(memory, address, is_realtime ? CLOCK_REALTIME : CLOCK_MONOTONIC);
}

struct timeout timeout_read(struct remote_memory *memory, struct syscall_info info,
			    const uint64_t arguments[SYSCALL_ARGUMENTS])
{
	uint64_t value = arguments[info.timeout_argument];

	switch (info.timeout) {
	case TIMEOUT_MILLISECONDS:
		return (int)value < 0 ? NO_TIMEOUT : (struct timeout){ (int)value * MILLISECOND };
	case TIMEOUT_TIMEVAL:
		return (struct timeout){ read_time(memory, value, MICROSECOND) };
	case TIMEOUT_TIMESPEC:
		return read_length(memory, value);
	case TIMEOUT_OF_CLOCK_SLEEP:
		return arguments[1] & TIMER_ABSTIME
			       ? read_deadline(memory, value, (uint32_t)arguments[0])
			       : read_length(memory, value);
	case TIMEOUT_OF_FUTEX:
		return read_futex(memory, value, (int)arguments[1]);
	case TIMEOUT_OF_FUTEX_VECTOR:
		return read_deadline(memory, value, (uint32_t)arguments[4]);
	case TIMEOUT_OF_IO_URING:
		if (!(arguments[3] & URING_EXTENDED_ARGUMENT) ||
		    arguments[3] & URING_ABSOLUTE_OR_REGISTERED)
			return NO_TIMEOUT;
		return read_length(memory, remote_memory_word(memory, value + URING_TIMESPEC_AT));
	default:
		return NO_TIMEOUT;
	}
}

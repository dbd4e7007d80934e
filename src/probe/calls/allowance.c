/* Limits how many messages a thread sends, and how many system calls we make on it. */
#include "probe/calls/calls.h"

#define MESSAGE_INTERVAL_NS (10 * MILLISECOND)
#define MESSAGE_BURST 64
#define CHECK_INTERVAL_NS (500 * MICROSECOND)
#define CHECK_BURST 512
#define FILE_INTERVAL_NS MILLISECOND
#define FILE_BURST 16384
#define FULL_IN_CONGESTION_NS (50 * MILLISECOND)

static THREAD_LOCAL struct {
	int64_t messages_paid_until_ns;
	int64_t checks_paid_until_ns;
	int64_t files_paid_until_ns;
} thread;

void allowance_forget(void)
{
	thread = (__typeof__(thread)){ 0 };
}

static bool take_allowance(int64_t *paid_until_ns, int64_t now_ns, int64_t interval_ns, int burst)
{
	int64_t earliest_ns = now_ns - burst * interval_ns;
	int64_t until_ns =
		(*paid_until_ns > earliest_ns ? *paid_until_ns : earliest_ns) + interval_ns;

	if (until_ns > now_ns)
		return false;
	*paid_until_ns = until_ns;
	return true;
}

bool timing_may_check(int64_t now_ns)
{
	return take_allowance(&thread.checks_paid_until_ns, now_ns, CHECK_INTERVAL_NS,
			      CHECK_BURST) &&
	       channel_is_open();
}

bool timing_may_send_file(int64_t now_ns)
{
	/* The clock starts at boot, which may be less than a burst ago. */
	return take_allowance(&thread.files_paid_until_ns, now_ns + FILE_BURST * FILE_INTERVAL_NS,
			      FILE_INTERVAL_NS, FILE_BURST);
}

bool timing_may_send_calls(int64_t total_ns, int64_t now_ns)
{
	return (total_ns >= FULL_SLOT_NS || take_allowance(&thread.messages_paid_until_ns, now_ns,
							   MESSAGE_INTERVAL_NS, MESSAGE_BURST)) &&
	       (total_ns >= FULL_IN_CONGESTION_NS || !channel_is_congested()) && channel_is_open();
}

bool timing_may_send(void)
{
	return timing_is_on() && timing_may_send_calls(0, timing_now());
}

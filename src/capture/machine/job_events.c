#include "capture/machine/job_events.h"

#include "base/clock.h"
#include "capture/machine/cores.h"
#include "capture/sources/proc/procfs.h"

struct event job_start_event(int64_t origin_ns)
{
	struct event start = event_of(EVENT_JOB_START, 0, TRACK_JOB);

	start.job_start.cores = machine_cores();
	start.job_start.page_bytes = getpagesize();
	origin_ns = known_or(origin_ns, clock_ns(CLOCK_MONOTONIC));
	start.job_start.unix_ns = clock_ns(CLOCK_REALTIME) + origin_ns - clock_ns(CLOCK_MONOTONIC);
	start.job_start.monotonic_ns = origin_ns;
	return start;
}

struct event job_end_event(int64_t time)
{
	struct event end = event_of(EVENT_JOB_END, time, TRACK_JOB);

	end.job_end.recorder_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	end.job_end.recorder_peak_rss_bytes = procfs_peak_rss(getpid());
	return end;
}

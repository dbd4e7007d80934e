#include "capture/sources/unavailable.h"

#include <errno.h>

/* Most runs have no privilege, and the path says which of its parts were inferred. */
static bool goes_without_saying(const struct sources *sources, int source,
				const struct error *failure)
{
	return source == CAPTURE_PTRACE || (sources->joins_late && source != CAPTURE_PERF) ||
	       (source == CAPTURE_PERF && sources->bpf && !sources->sampling) ||
	       (source == CAPTURE_BPF && (!failure || failure->errnum == EPERM));
}

void unavailable_add_gaps(const struct sources *sources, struct event_queue *gaps)
{
	static const enum gap_kind kinds[CAPTURE_SOURCE_COUNT] = { GAP_PROBE_UNAVAILABLE,
								   GAP_PROC_UNAVAILABLE,
								   GAP_PERF_UNAVAILABLE,
								   GAP_BPF_UNAVAILABLE };
	static const char *const all_missing[CAPTURE_SOURCE_COUNT] = {
		"fork times and the argv of short processes",
		"orphans, and reasons for waits",
		"native stacks, and exact times on and off the CPU",
		"who ended each wait",
	};
	static const char *const missing_beside_bpf[CAPTURE_SOURCE_COUNT] = {
		"fork times and directories",
		"the usage of processes that outlive the command",
		"native stacks",
	};
	static const char *const missing_beside_ptrace[CAPTURE_SOURCE_COUNT] = {
		"fork times",
		"reasons for waits",
		"native stacks, and exact times on and off the CPU",
	};
	const char *const *missing = sources->bpf      ? missing_beside_bpf
				     : sources->ptrace ? missing_beside_ptrace
						       : all_missing;

	for (int i = 0; i < CAPTURE_SOURCE_COUNT; i++) {
		const struct error *failure = sources->failures[i];
		const char *name = capture_source_name(i);

		if (sources->working & 1 << i || goes_without_saying(sources, 1 << i, failure))
			continue;
		if (failure)
			event_queue_add_gap_as(gaps, 0, kinds[i], 1, "%s: %s. %s", missing[i],
					       failure->message,
					       failure->remedy ?: "See `longpole doctor`.");
		else
			event_queue_add_gap_as(gaps, 0, kinds[i], 1, "%s: --capture left out %s",
					       missing[i], name);
	}
}

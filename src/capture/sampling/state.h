/* What sampling.c shares with timer.c, wait_sample.c and write.c. */
#pragma once

#include "capture/attach/synthesize.h"
#include "capture/sampling/mapped_files.h"
#include "capture/sampling/pace.h"
#include "capture/sampling/poller.h"
#include "capture/sampling/runtime_reader.h"
#include "capture/sampling/wait_sample.h"
#include "model/reorder.h"

struct sampling {
	struct sampling_options options;
	int64_t interval_ns;
	int64_t from_ns, until_ns;
	struct unwind_thread *unwinder;
	struct mapped_files files;
	struct runtime_reader *runtime_reader;
	struct synthesizer synthesizer;
	struct reorder fresh; /* what one drain found */
	struct pace pace;
	int64_t next_drain_ns; /* INT64_MAX while each sample wakes us */

	/* Of the wait that was read last. */
	struct wait_registers wait_registers;
	struct buffer wait_stack;

	int timer_fd;	  /* -1 if perf takes the samples */
	int64_t timer_ns; /* 0 unless it is running */
	struct poll_governor governor;
	int64_t slow_until_ns;
	const struct runtime *polled; /* the last one, which names the event */

	bool is_announced;
	int64_t next_upkeep_ns;
	int64_t dropped;
	int64_t reported_lost, reported_throttles;
};

static inline bool sampling_keeps(const struct sampling *sampling, const struct perf_record *sample)
{
	return sample->time_ns >= sampling->from_ns && sample->time_ns < sampling->until_ns;
}

/* NULL if it has to be dropped. */
struct raw_sample *sampling_copy(struct sampling *sampling, const struct raw_sample *sample);

/* For when perf takes no samples. */
void sampling_timer_start(struct sampling *sampling);
void sampling_timer_poll_if_due(struct sampling *sampling);

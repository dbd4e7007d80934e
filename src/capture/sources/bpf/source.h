/* The BPF source: forks, execs, exits and switches in perf's place, and what ended each wait. */
#pragma once

#include "capture/sampling/long_waits.h"
#include "capture/sources/bpf/files.h"
#include "capture/sources/bpf/session.h"
#include "capture/sources/sources.h"

struct bpf_source {
	struct bpf_session *session;
	struct long_waits long_waits;
	struct name_cache names;
	int64_t unsampled_threads; /* of a job that was running already, that perf did not reach */
};

/*
 * For a process that has yet to exec, or with 0 for a job that is running already. It comes before
 * perf, which is then wanted only for stacks.
 */
void bpf_source_start(struct sources *sources, pid_t pid);
/* Without perf, each stack costs a read of the mappings too, so it leaves them to the scans. */
bool bpf_takes_wait_stacks(const struct sources *sources);

/* track.c */
void bpf_track_begin(struct tracker *tracker);
void bpf_track_record(struct sources *sources, int kind, struct bytes record);
enum wait_reason bpf_block_reason(const struct kernel_block *block);
bool bpf_is_in_long_wait(const struct tracker *tracker, const struct tracked *thread);

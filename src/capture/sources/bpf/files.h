/* Tells the table of files what the system calls that BPF reports have done. */
#pragma once

#include "bpf/wire.h"
#include "capture/sources/bpf/name_cache.h"
#include "capture/tracker/tracker.h"

/* For a job that is about to start. */
struct kernel_file_settings bpf_file_settings(void);
/* `record` is a struct kernel_file and its paths. */
void bpf_track_file(struct tracker *tracker, struct name_cache *cache, struct bytes record);

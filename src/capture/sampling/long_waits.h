/* Finds from BPF's records the threads that have been blocked for long, and takes their stacks. */
#pragma once

#include "base/containers/map.h"
#include "base/containers/vector.h"
#include "bpf/wire.h"
#include "capture/sampling/wait_sample.h"

/* Zeroed at first. */
struct long_waits {
	/* Each thread's latest; the time is 0 once it is over. */
	VECTOR(struct kernel_block) blocks;
	struct map index_by_tid;
};

void long_waits_deinit(struct long_waits *waits);

/* Each thread's records must come in order. */
void long_waits_note(struct long_waits *waits, const struct kernel_head *record);
/* Gives `sampling` the stack of each wait that has become long, once. */
void long_waits_sample(struct long_waits *waits, struct sampling *sampling);

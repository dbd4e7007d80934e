/*
 * Decides whether each sample wakes the recorder. A wake-up costs more than all else that is done
 * with a sample, so those of a steady job are left in their rings and drained in batches.
 *
 * A job is steady once samples have kept coming for a while, and nothing in that time had to be
 * read at once.
 */
#pragma once

#include "base/core.h"

struct pace {
	int64_t interval_ns, longest_batch_ns;
	int64_t steady_since_ns, last_sample_ns;
};

/* `capacity` is how many samples a ring holds, and `interval_ns` the time between two. */
struct pace pace_for(int64_t capacity, int64_t interval_ns);

void pace_note_sample(struct pace *pace, int64_t time_ns);
/* Something happened that is better read at once, and more of the kind may follow. */
void pace_note_haste(struct pace *pace, int64_t time_ns);

/* After a drain: when the next is due, or INT64_MAX if the next sample is to wake the recorder. */
int64_t pace_next_drain(const struct pace *pace, int64_t now_ns);

#include "capture/sampling/pace.h"

#include "base/units.h"

#define LONGEST_BATCH (20 * MILLISECOND)
#define LONGEST_PAUSE (50 * MILLISECOND)
/* A process may have gone when its last batch is read, so that is a small part of its run. */
#define STEADY_TIME_DIVISOR 50
/* The rest of a ring is for when the recorder is kept waiting. */
#define RING_SHARE_DIVISOR 4

struct pace pace_for(int64_t capacity, int64_t interval_ns)
{
	int64_t batch_ns = min64(capacity / RING_SHARE_DIVISOR * interval_ns, LONGEST_BATCH);

	return (struct pace){ interval_ns, batch_ns };
}

void pace_note_sample(struct pace *pace, int64_t time_ns)
{
	if (time_ns - pace->last_sample_ns > LONGEST_PAUSE)
		pace_note_haste(pace, time_ns);
	pace->last_sample_ns = max64(pace->last_sample_ns, time_ns);
}

void pace_note_haste(struct pace *pace, int64_t time_ns)
{
	pace->steady_since_ns = max64(pace->steady_since_ns, time_ns);
}

int64_t pace_next_drain(const struct pace *pace, int64_t now_ns)
{
	int64_t batch_ns =
		min64((pace->last_sample_ns - pace->steady_since_ns) / STEADY_TIME_DIVISOR,
		      pace->longest_batch_ns);

	return batch_ns > pace->interval_ns && now_ns - pace->last_sample_ns <= LONGEST_PAUSE
		       ? now_ns + batch_ns
		       : INT64_MAX;
}

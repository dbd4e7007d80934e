#include "capture/sources/probe/clocks.h"

#include "base/units.h"

#define MOST_CLOCKS 64
/* Where the coarse clocks are emulated, no two readings of the epoch are quite the same. */
#define EPOCH_NOISE MILLISECOND

int64_t clock_epoch_ns(void)
{
	int64_t epoch_ns;

	/* A rough one is better than none, as each sender is compared with it. */
	wire_clock_epoch(clock_ns, &epoch_ns);
	return epoch_ns;
}

void sender_clocks_init(struct sender_clocks *clocks)
{
	*clocks = (struct sender_clocks){ 0 };
	vector_push(&clocks->known, (struct sender_clock){ clock_epoch_ns() });
}

void sender_clocks_deinit(struct sender_clocks *clocks)
{
	vector_deinit(&clocks->known);
}

/* Setting the date changes every epoch, but a process goes on giving the one that it first read. */
static int64_t shift_for(struct sender_clocks *clocks, int64_t epoch_ns)
{
	vector_for_each(clock, &clocks->known)
		if (llabs(clock->epoch_ns - epoch_ns) < EPOCH_NOISE)
			return clock->shift_ns;
	int64_t shift_ns = epoch_ns - clock_epoch_ns();

	if (clocks->known.count < MOST_CLOCKS)
		vector_push(&clocks->known, (struct sender_clock){ epoch_ns, shift_ns });
	return shift_ns;
}

/* No time namespace allows more. */
static bool is_plausible(int64_t ns)
{
	return ns > -INT64_MAX / 2 && ns < INT64_MAX / 2;
}

static int64_t shifted(int64_t time_ns, int64_t shift_ns)
{
	int64_t sum;

	return __builtin_add_overflow(time_ns, shift_ns, &sum) ? UNKNOWN : sum;
}

void sender_clocks_convert(struct sender_clocks *clocks, struct wire_message *message)
{
	if (message->clock_epoch_ns == UNKNOWN || !is_plausible(message->clock_epoch_ns))
		return;
	int64_t shift_ns = shift_for(clocks, message->clock_epoch_ns);

	message->time_ns = shifted(message->time_ns, shift_ns);
	if (message->kind == WIRE_FORK)
		message->fork.began_ns = shifted(message->fork.began_ns, shift_ns);
}

/*
 * A command lies inside its call. That bounds the offset from its host's monotonic clock to ours,
 * and so do the host's other calls, less what the clocks may have drifted in between.
 */
#include "import/filters/remote/calls.h"

#include "store/format.h"

/* The most by which Linux lets NTP change a clock's rate is 500 parts in a million. */
#define DRIFT_DIVISOR 2000

/* What is added to the host's time to give ours. */
struct offset {
	int64_t least_ns;
	int64_t most_ns;
};

static int64_t origin_of(const struct remote_call *call)
{
	return clamp64(call->origin_ns, 0, TIME_LIMIT);
}

/* A command that seems longer than its call is squeezed into it. */
static int64_t placed_length_ns(const struct remote_call *call)
{
	return min64(call->length_ns, call->end_ns - call->start_ns);
}

static struct offset own_bounds(const struct remote_call *call)
{
	return (struct offset){ call->start_ns - origin_of(call),
				call->end_ns - placed_length_ns(call) - origin_of(call) };
}

/* Bounds that disagree are of another clock: the host has rebooted, or its name has moved. */
static struct offset narrow(struct offset own, struct offset other, int64_t drift_ns)
{
	struct offset both = { max64(own.least_ns, other.least_ns - drift_ns),
			       min64(own.most_ns, other.most_ns + drift_ns) };

	return both.least_ns <= both.most_ns ? both : own;
}

static void learn_from(const struct remote_call *calls, struct offset *bounds, size_t at,
		       size_t neighbour)
{
	const struct remote_call *a = &calls[at], *b = &calls[neighbour];

	if (a->host == b->host && is_known(a->origin_ns) && is_known(b->origin_ns))
		bounds[at] =
			narrow(bounds[at], bounds[neighbour],
			       (max64(a->end_ns, b->end_ns) - min64(a->start_ns, b->start_ns)) /
				       DRIFT_DIVISOR);
}

static int by_start(const void *left, const void *right)
{
	const struct remote_call *a = left, *b = right;

	return compare64(a->start_ns, b->start_ns) ?: compare64(a->offset, b->offset);
}

static int by_host(const void *left, const void *right)
{
	const struct remote_call *a = left, *b = right;

	return compare64(a->host, b->host) ?: by_start(a, b);
}

void remote_calls_place(remote_call_list *calls)
{
	AUTO_FREE struct offset *bounds = xcalloc(calls->count, sizeof(*bounds));

	vector_sort(calls, by_host);
	for (size_t i = 0; i < calls->count; i++) {
		bounds[i] = own_bounds(&calls->items[i]);
		if (i)
			learn_from(calls->items, bounds, i, i - 1);
	}
	for (size_t i = calls->count; i-- > 1;)
		learn_from(calls->items, bounds, i - 1, i);
	for (size_t i = 0; i < calls->count; i++) {
		struct remote_call *call = &calls->items[i];
		int64_t length_ns = placed_length_ns(call);

		call->start_ns = origin_of(call) + bounds[i].least_ns +
				 (bounds[i].most_ns - bounds[i].least_ns) / 2;
		call->end_ns = call->start_ns + length_ns;
	}
	vector_sort(calls, by_start);
}

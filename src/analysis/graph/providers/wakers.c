/* Edges from the wakers that the kernel named. Each is stored with its wait, in the timeline. */
#include "analysis/graph/providers/guess.h"

/* A signal from another thread, after the wake-up, is the later cause. */
static bool is_superseded(const struct query *query)
{
	const struct activity *wait = &query->activity;

	return query->best.from != query->lane && query->best.from != wait->waker &&
	       query->best.from_ns >= activity_woken_ns(wait);
}

static bool is_beyond_the_job(const struct activity *wait)
{
	switch (wait->reason) {
	case WAIT_DISK:
	case WAIT_TERMINAL:
	case WAIT_STOPPED:
	case WAIT_KERNEL:
		return true;
	case WAIT_TIMER: /* it may be polling */
		return false;
	default:
		return wait->waking == WAKING_OWN;
	}
}

static void explain_activity(struct query *query)
{
	const struct activity *wait = &query->activity;

	if (wait->waking == WAKING_BY_THREAD && !is_superseded(query)) {
		/* A tracer passes on the news of a child's end some time after it. */
		int64_t sent_ns =
			min64(activity_woken_ns(wait), guess_last_chance_ns(query, wait->waker));

		/* A wrong guess has led back from the waker, which may do better a bit earlier. */
		if (sent_ns == query->time_ns && query->is_asked[wait->waker])
			guess_again_soon(query, EVIDENCE_KERNEL);
		else
			query_insist(query, (struct edge){ .kind = EDGE_WAKE_UP,
							   .from = wait->waker,
							   .from_ns = sent_ns,
							   .evidence = EVIDENCE_KERNEL });
	} else if (is_beyond_the_job(wait)) {
		query_offer_own(query, EVIDENCE_AWAITED, 0);
	}
}

const struct edge_provider wakers_provider = { .explain_activity = explain_activity };

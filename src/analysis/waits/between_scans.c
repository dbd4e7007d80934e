#include "analysis/waits/between_scans.h"

/* The probe may yet report less than this, and it would then count twice. */
#define LEAST_TOTAL (10 * MILLISECOND)

void between_scans_deinit(struct between_scans *between)
{
	keyed_vector_deinit(&between->by_thread);
}

static void add_switch(struct unnamed_waits *waits, const struct event *event)
{
	if (is_known(waits->blocked_ns)) {
		waits->first_ns = waits->count++ ? waits->first_ns : waits->blocked_ns;
		waits->total_ns = add_known(waits->total_ns, event->time - waits->blocked_ns);
	}
	waits->blocked_ns = event->sched.state == SCHED_BLOCKED ? event->time : UNKNOWN;
}

struct unnamed_waits between_scans_add(struct between_scans *between, const struct lane *lane,
				       const struct event *event)
{
	thread_id thread = lane->current.thread;
	struct unnamed_waits named = { 0 };
	struct unnamed_waits *waits =
		between->by_thread.count ? keyed_vector_find(&between->by_thread, thread) : NULL;
	bool is_seen = event->kind == EVENT_SEEN_WAITING;

	if (waits && event->kind == EVENT_SCHED)
		add_switch(waits, event);
	if (waits && is_seen && waits->call == event->wait.call &&
	    waits->object == event->wait.object && waits->total_ns >= LEAST_TOTAL)
		named = *waits;
	/* The probe tells of its own thread's calls. */
	if (waits && (is_seen || event->kind == EVENT_CALLS || event->kind == EVENT_WAIT ||
		      event->kind == EVENT_EXEC || event->kind == EVENT_THREAD_END ||
		      event->kind == EVENT_EXIT))
		keyed_vector_remove(&between->by_thread, thread);
	/* A runtime parks its threads on one futex, whatever they wait for. */
	if (is_seen && lane->current.state == STATE_BLOCKED && is_known(event->wait.object) &&
	    event->wait.call != CALL_FUTEX)
		keyed_vector_add(&between->by_thread, thread,
				 (struct unnamed_waits){ event->wait.call, event->wait.object,
							 .blocked_ns = UNKNOWN });
	return named;
}

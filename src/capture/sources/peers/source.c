#include "capture/sources/peers/source.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "capture/attach/daemon_search.h"
#include "capture/launch/user.h"
#include "capture/sources/fds/job_slots.h"
#include "capture/sources/peers/program_name.h"
#include "capture/sources/peers/search.h"
#include "capture/sources/proc/procfs.h"

/* A scan finds a wait by chance, so an object that three scans find was waited on for long. */
#define WORTH_OF_A_SCAN (NOTABLE_WAIT * 2 / 5)
/* Each look at a wait, or search for an object, comes later by a part of its age. */
#define AGE_DIVISOR 4
#define LONGEST_INTERVAL SECOND
/* After this many searches that found nobody, the next is unlikely to. */
#define HOPEFUL_SEARCHES 3
#define MOST_OBJECTS 2048
/* The probe tells who has the far end of a pipeline's pipes, and a build has one for each step. */
#define NOTABLE_WAIT_FOR_STDIN (200 * MILLISECOND)

enum record_kind {
	RECORD_WAITED, /* followed by the object's name */
	RECORD_PEER,   /* followed by that, and then by an outsider's name */
};

struct record {
	pid_t pid;
	struct object_ref ref;
	size_t name_size;
	int64_t waited_ns;
	struct holder holder;
	bool can_be_joined;
};

/* One that a scan found. A wait with several candidates for its object has one of these for each.
 */
struct ongoing_wait {
	uint64_t key;
	struct peer_query query; /* it owns the name */
	pid_t tid;
	int64_t progress;
	int64_t reserved_ns; /* of the budget, which a look at it must leave */
	int64_t found_ns;
	int64_t checked_ns;
};

/* As one process waits on it. */
struct waited_object {
	int64_t waited_ns;
	int64_t first_ns;
	int64_t checked_ns;
	int64_t searched_ns;
	int64_t search_count;
	struct peer_answer answer;
};

struct peers_source {
	struct peer_search search;
	KEYED_VECTOR(struct ongoing_wait) waits;
	KEYED_VECTOR(struct waited_object) objects;
	int64_t skipped; /* searches, for lack of budget */
};

struct fd_inspector *peers_inspector(const struct sources *sources)
{
	return &sources->peers->search.inspector;
}

int64_t peers_spent_ns(const struct sources *sources)
{
	return sources->peers ? peers_inspector(sources)->budget.spent_ns : 0;
}

static bool is_due(int64_t first_ns, int64_t last_ns, int64_t now_ns)
{
	return now_ns - last_ns >=
	       clamp64((last_ns - first_ns) / AGE_DIVISOR, NOTABLE_WAIT, LONGEST_INTERVAL);
}

/* A number that stays the same while a thread sleeps. Not every kernel counts arrivals. */
static int64_t progress_of(pid_t pid, int64_t arrivals)
{
	return arrivals ?: procfs_cpu_ns(pid);
}

static bool goes_on(const struct ongoing_wait *wait)
{
	pid_t pid = wait->query.pid;

	return is_known(wait->progress) &&
	       progress_of(pid, procfs_read_schedstat(pid, wait->tid).arrivals) == wait->progress;
}

/* One that has been woken, because its peer has gone, may yet be waiting for a core. */
static bool is_still_asleep(const struct ongoing_wait *wait)
{
	struct procfs_stat stat;

	return wait && procfs_read_thread_stat(wait->query.pid, wait->tid, &stat) &&
	       stat.state == 'S' && goes_on(wait);
}

static struct waited_object *object_of(struct peers_source *peers, const struct peer_query *query,
				       int64_t now_ns)
{
	int64_t head[] = { query->pid, query->ref.kind, query->ref.writes == 1,
			   query->name.size ? (int64_t)text_hash(query->name) : query->ref.inode };
	uint64_t key = text_hash(BYTES_AT(&head));

	if (!keyed_vector_find(&peers->objects, key)) {
		if (peers->objects.count == MOST_OBJECTS)
			keyed_vector_deinit(&peers->objects);
		keyed_vector_add(&peers->objects, key,
				 (struct waited_object){ .first_ns = now_ns });
	}
	return keyed_vector_find(&peers->objects, key);
}

static void push_answer(struct sources *sources, const struct peer_query *query,
			const struct peer_answer *answer, int64_t time_ns)
{
	AUTO(buffer_deinit) struct buffer names = { 0 };
	struct record record = { query->pid, query->ref, query->name.size };

	buffer_append(&names, query->name.data, query->name.size);
	for (size_t i = 0; i < answer->count; i++) {
		record.holder = answer->holders[i];
		record.can_be_joined = record.holder.is_outside && record.holder.pid &&
				       !sources->remote && !sources->joins_late &&
				       daemon_can_be_joined(sources->user, record.holder.pid);
		names.size = query->name.size;
		if (record.holder.is_outside && record.holder.pid &&
		    (user_sees_all_processes(sources->user) ||
		     user_can_inspect(sources->user, record.holder.pid)))
			program_name_append(&names, record.holder.pid);
		sources_push(sources, LIVE_PEERS, RECORD_PEER, time_ns, BYTES_AT(&record),
			     buffer_bytes(&names));
	}
}

static bool have_same_holders(const struct peer_answer *a, const struct peer_answer *b)
{
	bool are_same = a->count == b->count;

	for (size_t i = 0; i < a->count && are_same; i++)
		are_same = a->holders[i].pid == b->holders[i].pid;
	return are_same;
}

/*
 * How much of the budget is kept from this object. First answers matter more than their upkeep, and
 * a build has many pipes, most of which the analysis can follow by itself.
 */
static int64_t reserve_against(const struct peer_query *query, const struct waited_object *object)
{
	bool is_answered = object->answer.count && !peer_query_is_for_lock(query);

	if (is_answered || object->answer.has_own ||
	    (!object->answer.count && object->search_count >= HOPEFUL_SEARCHES))
		return BUDGET_BURST * 2 / 3;
	return query->ref.kind == OBJECT_PIPE ? BUDGET_BURST / 2 : 0;
}

/* Returns whether the object's answer is now known to be true. `wait` may be NULL. */
static bool update_answer(struct peers_source *peers, const struct peer_query *query,
			  struct waited_object *object, const struct ongoing_wait *wait)
{
	struct budget *budget = &peers->search.inspector.budget;
	struct peer_answer *answer = &object->answer;
	bool stands = peer_answer_stands(answer, query);
	bool has_changed = !stands && answer->count && answer->holders[0].fd >= 0;

	if (stands && !answer->is_provisional)
		return true;
	if (!has_changed && !is_due(object->first_ns, object->searched_ns, object->checked_ns))
		return stands;
	int64_t reserved_ns =
		has_changed && query->ref.kind != OBJECT_PIPE ? 0 : reserve_against(query, object);
	bool is_first = !object->searched_ns;

	object->searched_ns = object->checked_ns;
	if (budget_left_ns(budget) <= reserved_ns) {
		peers->skipped += is_first && !reserved_ns;
		return stands;
	}
	budget->reserved_ns = reserved_ns;
	*answer = peer_search_run(&peers->search, query, wait ? wait->found_ns : object->first_ns);
	budget->reserved_ns = 0;
	object->search_count = answer->count ? 0 : object->search_count + !answer->is_provisional;
	if (!answer->count && (answer->outside == OUTSIDE_SURELY ||
			       (answer->outside == OUTSIDE_IF_HELD && is_still_asleep(wait))))
		answer->holders[answer->count++] = (struct holder){ 0, -1, true };
	return true;
}

static int64_t wait_worth_a_search(const struct sources *sources, const struct peer_query *query)
{
	bool is_piped_input = query->fd == STDIN_FILENO && query->ref.kind == OBJECT_PIPE;

	return is_piped_input && sources->working & CAPTURE_PROBE ? NOTABLE_WAIT_FOR_STDIN
								  : NOTABLE_WAIT;
}

/* The analysis takes a lock's holder for one wait only, and any other peer until it changes. */
static void note_waiting(struct sources *sources, const struct peer_query *query, int64_t time_ns,
			 int64_t waited_ns, struct ongoing_wait *wait)
{
	struct peers_source *peers = sources->peers;
	int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool is_lock = peer_query_is_for_lock(query);

	if (!peer_query_has_far_end(query) ||
	    object_table_has_job_slots(&sources->tracker->objects, query->ref, query->name))
		return;
	struct waited_object *object = object_of(peers, query, now_ns);

	object->waited_ns = add_known(object->waited_ns, waited_ns);
	if (object->waited_ns < wait_worth_a_search(sources, query) ||
	    (!is_lock && !is_due(object->first_ns, object->checked_ns, now_ns)))
		return;
	BUDGET_CHARGE(&peers->search.inspector.budget);
	struct peer_answer before = object->answer;

	object->checked_ns = now_ns;
	if (update_answer(peers, query, object, wait) &&
	    (is_lock || !have_same_holders(&before, &object->answer)))
		push_answer(sources, query, &object->answer, time_ns);
	if (wait)
		wait->reserved_ns = reserve_against(query, object);
}

/* The tracker is behind, so it learns of this before it numbers the object. */
static void check_for_job_slots(struct sources *sources, const struct peer_query *query)
{
	struct object_table *table = &sources->tracker->objects;

	if (!object_table_has_job_slots(table, query->ref, query->name) &&
	    job_slots_recognise(&peers_inspector(sources)->job_slots, query->pid, query->ref,
				query->name))
		object_table_add_job_slots(table, query->ref, query->name);
}

static void forget_wait(struct peers_source *peers, uint64_t key)
{
	struct ongoing_wait *wait = keyed_vector_find(&peers->waits, key);

	if (!wait)
		return;
	free((char *)wait->query.name.data);
	keyed_vector_remove(&peers->waits, key);
}

static uint64_t key_of(pid_t tid, size_t candidate)
{
	return (uint64_t)tid * MOST_CANDIDATES + candidate;
}

/* Returns whether there is anything to follow. */
static bool begin_wait(struct sources *sources, const struct thread_reading *reading,
		       size_t candidate, struct bytes name, int64_t arrivals)
{
	const struct blocked *blocked = &reading->blocked;
	const struct descriptor *object = blocked->candidates.count
						  ? &blocked->candidates.items[candidate]
						  : &blocked->object;
	struct ongoing_wait wait = {
		.key = key_of(reading->tid, candidate),
		.query = { reading->pid, blocked->call, object->fd, object->ref, name },
		.tid = reading->tid,
		.found_ns = reading->time_ns,
		.checked_ns = reading->time_ns,
	};

	if (blocked->reason == WAIT_UNKNOWN || (!name.size && !peer_query_has_far_end(&wait.query)))
		return false;
	wait.progress = progress_of(reading->pid, arrivals);
	check_for_job_slots(sources, &wait.query);
	note_waiting(sources, &wait.query, reading->time_ns, WORTH_OF_A_SCAN, &wait);
	wait.query.name = bytes_of(xasprintf("%.*s", BYTES(name)));
	keyed_vector_add(&sources->peers->waits, wait.key, wait);
	return true;
}

int64_t peers_note_scan(struct sources *sources, const struct thread_reading *reading,
			struct bytes name, int64_t arrivals)
{
	for (size_t i = 0; i < MOST_CANDIDATES; i++)
		forget_wait(sources->peers, key_of(reading->tid, i));
	/* The probe will tell which it was when the wait is over, too late to find its peers. */
	for (size_t i = 1; i < reading->blocked.candidates.count; i++)
		begin_wait(sources, reading, i, name, arrivals);
	return begin_wait(sources, reading, 0, name, arrivals) ? WORTH_OF_A_SCAN : 0;
}

void peers_note_calls(struct sources *sources, const struct timed_calls *calls)
{
	struct peer_query query = { calls->pid,	    calls->call,     calls->fd,
				    calls->use.ref, calls->use.name, calls->credentials_pid };

	/* The job may have put any pid in its message. */
	if (!sources->peers || !sources->tracker || !user_can_inspect(sources->user, calls->pid))
		return;
	if (calls->use.waited_ns >= MILLISECOND)
		check_for_job_slots(sources, &query);
	/* Whoever has a lock that was granted, or a pipe that has ended, was not waited for. */
	if (peer_query_is_for_lock(&query)
		    ? calls->outcome != OUTCOME_DONE
		    : calls->outcome != OUTCOME_END_OF_FILE || query.ref.kind != OBJECT_PIPE)
		note_waiting(sources, &query, calls->time_ns, calls->use.waited_ns, NULL);
}

/* Scans may be seconds apart, and pass over a thread that has not run. */
static void follow_waits(struct sources *sources, bool is_last)
{
	struct peers_source *peers = sources->peers;

	for (size_t i = peers->waits.count; i--;) {
		struct ongoing_wait *wait = &peers->waits.items[i];
		int64_t now_ns = clock_ns(CLOCK_MONOTONIC);
		struct record record = { wait->query.pid, wait->query.ref, wait->query.name.size,
					 now_ns - wait->checked_ns };
		bool is_first = wait->checked_ns == wait->found_ns;

		if (!is_due(wait->found_ns, wait->checked_ns, now_ns) ||
		    (!is_first &&
		     budget_left_ns(&peers->search.inspector.budget) <= wait->reserved_ns))
			continue;
		BUDGET_CHARGE(&peers->search.inspector.budget);

		if (!goes_on(wait) || !user_can_inspect(sources->user, wait->tid)) {
			forget_wait(peers, wait->key);
			continue;
		}
		if (is_first)
			sources_push(sources, LIVE_PEERS, RECORD_WAITED, now_ns, BYTES_AT(&record),
				     wait->query.name);
		wait->checked_ns = now_ns;
		note_waiting(sources, &wait->query, now_ns, record.waited_ns, wait);
		if (!peer_query_has_far_end(&wait->query))
			forget_wait(peers, wait->key);
	}
}

static void track(struct sources *sources, int kind, struct bytes bytes)
{
	struct tracker *tracker = sources->tracker;
	const struct record *record = (const void *)bytes.data;
	struct bytes names = text_after(bytes, sizeof(*record));
	const struct tracked *waiter = tracker_find_process(tracker, record->pid);
	const struct tracked *peer = tracker_find_process(tracker, record->holder.pid);

	if (!waiter)
		return;
	struct event event = tracker_event(tracker, EVENT_PEER, waiter);

	event.peer.object = tracker_object(tracker, waiter,
					   (struct object_use){ record->ref,
								{ names.data, record->name_size },
								record->waited_ns });
	if (kind != RECORD_PEER || !is_known(event.peer.object) ||
	    (!peer && !record->holder.is_outside))
		return;
	event.peer.track = peer ? peer->track : TRACK_JOB;
	if (!peer && tracker_may_name_for(tracker, waiter))
		event.text = text_after(names, record->name_size);
	if (!peer && record->can_be_joined) {
		event.peer.can_be_joined = true;
		if (!event.text.size || program_name_is_interpreter(event.text))
			event.peer.pid = record->holder.pid;
	}
	tracker_emit_masked(tracker, &event);
}

static void count_losses(const struct sources *sources, int64_t *totals, bool is_last)
{
	totals[GAP_PEERS_SKIPPED] += sources->peers->skipped;
}

static void destroy(struct sources *sources)
{
	struct peers_source *peers = sources->peers;

	while (peers->waits.count)
		forget_wait(peers, peers->waits.items[0].key);
	keyed_vector_deinit(&peers->waits);
	keyed_vector_deinit(&peers->objects);
	peer_search_deinit(&peers->search);
	free(peers);
}

void peers_source_start(struct sources *sources)
{
	static const struct live_source live = { .tick = follow_waits,
						 .track = track,
						 .count_losses = count_losses,
						 .destroy = destroy };

	sources->live[LIVE_PEERS] = &live;
	sources->peers = xcalloc(1, sizeof(*sources->peers));
	peer_search_init(&sources->peers->search, sources->descendants, sources->user);
}

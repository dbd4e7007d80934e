/*
 * The wait-for graph of the pending waits. Each wait leads to one process, and each process to one
 * of its waits, so a chain either ends or runs into a cycle.
 */
#include "analysis/waits/pending.h"

/* Waits that began this close together may have begun in either order, if scans found them. */
#define START_SLACK (100 * MILLISECOND)

struct waiter {
	uint32_t wait; /* that keeps it from going on, or NO_ID */
	process_id youngest_child;
	uint32_t child_count;
	uint32_t thread_count;
};

struct linker {
	struct pending_waits *pending;
	const struct tree *tree;
	const struct objects *objects;
	struct waiter *waiters; /* by process; counts are of the living */
};

static bool was_alive(const struct linker *linker, process_id id)
{
	return known_or(linker->tree->processes.items[id].end_ns, INT64_MAX) >=
	       linker->pending->from_ns;
}

static void count_living(const struct linker *linker)
{
	const struct tree *tree = linker->tree;

	for (process_id id = 0; id < tree->processes.count; id++) {
		process_id parent = tree->processes.items[id].parent;

		linker->waiters[id] = (struct waiter){ NO_ID, NO_ID };
		if (parent != NO_ID && was_alive(linker, id)) {
			linker->waiters[parent].youngest_child = id;
			linker->waiters[parent].child_count++;
		}
	}
	vector_for_each(thread, &tree->threads)
		linker->waiters[thread->process].thread_count +=
			thread->end_ns >= linker->pending->from_ns;
}

bool pending_wait_is_internal(const struct pending_wait *wait)
{
	return wait->record.reason == WAIT_LOCK && wait->record.call != CALL_FLOCK &&
	       wait->record.call != CALL_FCNTL;
}

static bool says_more(const struct pending_wait *a, const struct pending_wait *b)
{
	return (compare64(pending_wait_is_internal(b), pending_wait_is_internal(a)) ?:
		compare64(b->record.has_timeout, a->record.has_timeout) ?:
		compare64(a->record.start_ns, b->record.start_ns)) > 0;
}

/*
 * A process is held up by the wait of its first thread, unless that is for another of its threads.
 * A thread that was idle long before then is not the one.
 */
static void choose_waits(const struct linker *linker)
{
	const struct pending_wait *all = linker->pending->all.items;
	AUTO(map_deinit) struct map first_waits = { 0 };

	vector_for_each(wait, &linker->pending->all) {
		uint32_t *chosen = &linker->waiters[wait->process].wait;
		uint32_t first = map_get(&first_waits, wait->process);

		if (wait->record.thread ==
		    linker->tree->processes.items[wait->process].first_thread) {
			*chosen = (uint32_t)(wait - all);
			map_put(&first_waits, wait->process, *chosen);
		} else if (first != NO_ID && pending_wait_is_internal(&all[first]) &&
			   wait->record.total_ns >= LEAST_STUCK &&
			   wait->record.start_ns >= all[first].record.start_ns - START_SLACK &&
			   says_more(wait, &all[*chosen])) {
			*chosen = (uint32_t)(wait - all);
		}
	}
}

static bool is_stuck(const struct linker *linker, process_id id)
{
	const struct pending_wait *wait =
		pending_wait_at(linker->pending, linker->waiters[id].wait);

	return wait && wait->record.total_ns >= LEAST_STUCK && !wait->record.has_timeout;
}

/*
 * Any one holder of a far end could end the wait, so one that is able to goes first. A lock needs
 * all of its holders, so there one that is stuck does. The waiter itself comes last.
 */
static int rank_of_holder(const struct linker *linker, const struct pending_wait *wait,
			  process_id holder)
{
	if (holder == NO_ID || holder == wait->process)
		return holder != NO_ID;
	return is_stuck(linker, holder) == (wait->record.reason == WAIT_LOCK) ? 3 : 2;
}

static bool waits_for_several(enum call call)
{
	return call == CALL_POLL || call == CALL_SELECT || call == CALL_EPOLL;
}

static void find_peer(const struct linker *linker, struct pending_wait *wait)
{
	const struct call_record *record = &wait->record;
	struct peer_list peers =
		objects_peers_at(linker->objects, record->object, wait->process, record->end_ns);
	size_t holder_count = 0;

	for (size_t i = 0; i < peers.count; i++) {
		process_id holder = peers.items[i].process;

		if (holder == NO_ID) {
			wait->outsider = peers.items[i].outsider;
			wait->is_guess = true;
		} else if (was_alive(linker, holder) &&
			   (holder != wait->process || !waits_for_several(record->call))) {
			holder_count += holder != wait->process;
			if (rank_of_holder(linker, wait, holder) >
			    rank_of_holder(linker, wait, wait->holder))
				wait->holder = holder;
		}
	}
	if (wait->holder == wait->process && wait->is_guess)
		wait->holder = NO_ID;
	wait->is_guess = wait->holder != NO_ID && record->reason != WAIT_LOCK &&
			 (wait->is_guess || holder_count > 1 || waits_for_several(record->call));
}

/* Shells and timeout(1) wait for SIGCHLD, and event loops for a descriptor that tells of it. */
static bool may_be_for_child(const struct linker *linker, const struct pending_wait *wait)
{
	const struct object *object = objects_get(linker->objects, wait->record.object);
	enum wait_reason reason = wait->record.reason;

	return reason == WAIT_CHILD || reason == WAIT_SPAWN || reason == WAIT_SIGNAL ||
	       reason == WAIT_POLL || object->kind == OBJECT_JOB_SLOTS;
}

/* A shell's youngest child is the one in the foreground, and the last of a pipeline. */
static void find_holder(const struct linker *linker, struct pending_wait *wait)
{
	const struct waiter *waiter = &linker->waiters[wait->process];

	wait->holder = wait->outsider = wait->next = NO_ID;
	if (may_be_for_child(linker, wait) && waiter->child_count) {
		wait->holder = waiter->youngest_child;
		wait->is_for_child = true;
		wait->is_guess = waiter->child_count > 1 || wait->record.reason != WAIT_CHILD;
	} else if (wait->record.object != NO_ID) {
		find_peer(linker, wait);
	}
	if (wait->holder == NO_ID)
		return;
	wait->next = linker->waiters[wait->holder].wait;
	wait->is_guess |=
		wait->record.has_timeout || linker->waiters[wait->holder].thread_count > 1;
}

/* A holder that has only just begun to wait may well be about to go on. */
static void mark_cycles(struct pending_waits *pending)
{
	struct pending_wait *all = pending->all.items;
	AUTO_FREE uint32_t *walk_of = xcalloc(pending->all.count, sizeof(*walk_of));

	for (uint32_t first = 0; first < pending->all.count; first++) {
		uint32_t at = first;

		for (; at != NO_ID && !walk_of[at] && all[at].record.total_ns >= LEAST_STUCK;
		     at = all[at].next)
			walk_of[at] = first + 1;
		if (at == NO_ID || walk_of[at] != first + 1)
			continue;
		for (; !all[at].is_in_cycle; at = all[at].next)
			all[at].is_in_cycle = true;
	}
}

void pending_waits_link(struct pending_waits *pending, const struct tree *tree,
			const struct objects *objects)
{
	AUTO_FREE struct waiter *waiters = xcalloc(tree->processes.count, sizeof(*waiters));
	const struct linker linker = { pending, tree, objects, waiters };

	count_living(&linker);
	choose_waits(&linker);
	vector_for_each(wait, &pending->all)
		find_holder(&linker, wait);
	mark_cycles(pending);
	pending->chain = waiters[tree->root].wait;
	for (uint32_t at = pending->chain; at != NO_ID && !pending->all.items[at].is_on_chain;
	     at = pending->all.items[at].next)
		pending->all.items[at].is_on_chain = true;
}

#include "analysis/waits/pending.h"

#include <signal.h>

#include "analysis/report.h"

#define TIMEOUT_EXIT_CODE 124 /* timeout(1)'s */
#define SIGNAL_EXIT_BASE 128  /* a shell's */
/* A job that is told to end takes a while to, and its waits end in that time. */
#define SHORTEST_WIND_DOWN (200 * MILLISECOND)
#define LONGEST_WIND_DOWN (2 * SECOND)

static bool was_killed(int64_t status)
{
	int64_t code = status_exit_code(status);
	int64_t signal = code > SIGNAL_EXIT_BASE ? code - SIGNAL_EXIT_BASE : status_signal(status);

	return code == TIMEOUT_EXIT_CODE || signal == SIGHUP || signal == SIGALRM ||
	       (is_known(signal) && signal_asks_to_end(signal));
}

/* Each thread keeps its longest. */
static void add(struct pending_waits *pending, struct map *by_thread, struct call_record record)
{
	uint32_t index = map_get(by_thread, record.thread);

	if (index == NO_ID)
		map_put(by_thread, record.thread,
			(uint32_t)vector_push(&pending->all, (struct pending_wait){ record }));
	else if (record.total_ns > pending->all.items[index].record.total_ns)
		pending->all.items[index].record = record;
}

static bool is_pending(const struct pending_waits *pending, const struct call_record *record)
{
	if (!pending->was_killed)
		return record->outcome == OUTCOME_PENDING;
	return record->count == 1 && record->total_ns >= LEAST_STUCK &&
	       record->outcome != OUTCOME_TIMED_OUT && call_return_ns(record) >= pending->from_ns;
}

static void add_calls(struct pending_waits *pending, struct map *by_thread, const struct spill *log)
{
	spill_for_each(struct call_record, record, log) {
		if (record->end_ns < pending->from_ns)
			return;
		if (is_pending(pending, record))
			add(pending, by_thread, *record);
	}
}

/* For a thread that is stopped, or in a call that no scan could name. */
static void add_lane(struct pending_waits *pending, struct map *by_thread, const struct lane *lane,
		     int64_t wall_ns)
{
	const struct activity *last = &lane->current;
	bool is_seen = last->state == STATE_MIXED && last->reason != WAIT_UNKNOWN &&
		       is_known(lane->seen_waiting_ns);
	int64_t start_ns = min64(is_seen ? lane->seen_waiting_ns : last->start_ns, wall_ns);

	if ((is_seen || last->state == STATE_BLOCKED) && map_get(by_thread, last->thread) == NO_ID)
		add(pending, by_thread,
		    (struct call_record){ start_ns, wall_ns, wall_ns - start_ns, UNKNOWN, UNKNOWN,
					  last->thread, NO_ID, NO_ID, 1, CALL_UNKNOWN,
					  OUTCOME_PENDING, last->reason, is_seen });
}

static int by_thread_id(const void *left, const void *right)
{
	const struct pending_wait *a = left, *b = right;

	return compare64(a->record.thread, b->record.thread);
}

void pending_waits_init(struct pending_waits *pending, const struct timeline *timeline,
			const struct calls *calls, int64_t status, int64_t wall_ns)
{
	const struct tree *tree = timeline->tree;
	bool has_ended = tree->root != NO_ID && is_known(tree->processes.items[tree->root].end_ns);
	AUTO(map_deinit) struct map by_thread = { 0 };

	*pending = (struct pending_waits){ .chain = NO_ID, .from_ns = wall_ns };
	if (tree->root == NO_ID || (has_ended && !was_killed(status)))
		return;
	pending->was_killed = has_ended;
	if (has_ended)
		pending->from_ns -= clamp64(wall_ns / 10, SHORTEST_WIND_DOWN, LONGEST_WIND_DOWN);
	add_calls(pending, &by_thread, &calls->log);
	add_calls(pending, &by_thread, &calls->child_waits);
	vector_for_each(lane, &timeline->lanes)
		if (!has_ended && !is_known(tree_process_of(tree, lane->current.thread)->end_ns))
			add_lane(pending, &by_thread, lane, wall_ns);
	vector_sort(&pending->all, by_thread_id);
}

void pending_waits_deinit(struct pending_waits *pending)
{
	vector_deinit(&pending->all);
	vector_deinit(&pending->groups);
}

static int by_importance(const void *left, const void *right)
{
	const struct pending_wait *a = ((const struct pending_group *)left)->longest;
	const struct pending_wait *b = ((const struct pending_group *)right)->longest;

	return compare64(b->is_in_cycle, a->is_in_cycle) ?:
	       compare64(b->is_on_chain, a->is_on_chain) ?:
	       compare64(a->is_on_chain ? 0 : b->record.total_ns,
			 a->is_on_chain ? 0 : a->record.total_ns) ?: by_thread_id(a, b);
}

static void group(struct pending_waits *pending, const struct tree *tree,
		  const struct objects *objects, const struct profile *profile)
{
	AUTO(strings_deinit) struct strings keys = { 0 };
	AUTO(buffer_deinit) struct buffer key = { 0 };

	vector_for_each(wait, &pending->all) {
		const struct object *object = objects_get(objects, wait->record.object);
		uint32_t head[] = { tree->processes.items[wait->process].label,
				    wait->record.call,
				    wait->record.reason,
				    object->kind,
				    object->name,
				    wait->holder,
				    wait->outsider,
				    wait->is_in_cycle };

		key.size = 0;
		buffer_append(&key, head, sizeof(head));
		/* By its functions, since a stack's root is the name of its thread. */
		profile_list_stack(profile, tree->strings, wait->stack, &key);
		uint32_t index = strings_intern(&keys, buffer_bytes(&key));

		if (index == pending->groups.count)
			vector_push(&pending->groups, (struct pending_group){ wait });
		struct pending_group *group = &pending->groups.items[index];

		group->count++;
		if (!group->longest->is_on_chain &&
		    (wait->is_on_chain || wait->record.total_ns > group->longest->record.total_ns))
			group->longest = wait;
	}
	vector_sort(&pending->groups, by_importance);
}

void pending_waits_finish(struct pending_waits *pending, const struct tree *tree,
			  const struct objects *objects, const struct waits *waits,
			  const struct profile *profile, bool joined_late)
{
	if (!pending->all.count)
		return;
	vector_for_each(wait, &pending->all) {
		wait->process = tree->threads.items[wait->record.thread].process;
		wait->stack = waits_stack_of(waits, &wait->record);
		wait->began_earlier = joined_late && !wait->record.start_ns;
	}
	pending_waits_link(pending, tree, objects);
	group(pending, tree, objects, profile);
}

/* The first row that fits gives the words. A zero fits anything. */
static const struct wording {
	enum call call;
	enum object_kind kind;
	enum wait_reason reason;
	const char *alone;
	const char *before_name; /* NULL if the name of its object would add nothing */
} wordings[] = {
	{ CALL_FLOCK, 0, 0, "a file lock", "the lock on" },
	{ CALL_FCNTL, 0, 0, "a file lock", "the lock on" },
	{ CALL_JOIN, 0, 0, "another thread to end" },
	{ CALL_CONNECT, 0, 0, "a connect to finish", "a connect to" },
	{ CALL_ACCEPT, 0, 0, "a client to connect", "a client to connect to" },
	{ CALL_LOOKUP, 0, 0, "a name lookup", "the lookup of" },
	{ CALL_OPEN, OBJECT_FIFO, 0, "a FIFO's other end", "the other end of" },
	{ CALL_WRITE, 0, WAIT_SOCKET, "room in a socket", "room in the socket to" },
	{ 0, OBJECT_JOB_SLOTS, 0, "a job slot" },
	{ 0, OBJECT_PIPE, WAIT_PIPE_READ, "input from a pipe" },
	{ 0, OBJECT_GIL, 0, "Python's GIL" },
	{ 0, 0, WAIT_CHILD, "a child" },
	{ 0, 0, WAIT_SPAWN, "a child to start" },
	{ 0, 0, WAIT_TIMER, "a timer" },
	{ 0, 0, WAIT_PIPE_READ, "input", "input from" },
	{ 0, 0, WAIT_PIPE_WRITE, "room in a full pipe", "room in" },
	{ 0, 0, WAIT_POLL, "an event", "an event on" },
	{ 0, 0, WAIT_LOCK, "a lock or a condition" },
	{ 0, 0, WAIT_SIGNAL, "a signal" },
	{ 0, 0, WAIT_DISK, "a disk", "the disk that has" },
	{ 0, 0, WAIT_SOCKET, "data from a socket", "data from" },
	{ 0, 0, WAIT_TERMINAL, "the terminal" },
	{ 0, 0, WAIT_STOPPED, "SIGCONT, as it is stopped" },
	{ 0, 0, WAIT_KERNEL, "the kernel" },
	{ 0, 0, 0, "something unknown" },
};

char *pending_wait_describe(const struct pending_wait *wait, const struct objects *objects,
			    const struct strings *strings)
{
	const struct object *object = objects_get(objects, wait->record.object);
	const struct wording *row = wordings;

	while ((row->call && row->call != wait->record.call) ||
	       (row->kind && row->kind != object->kind) ||
	       (row->reason && row->reason != wait->record.reason))
		row++;
	if (object->name == NO_ID || !row->before_name)
		return xstrdup(row->alone);
	return xasprintf("%s %s", row->before_name, strings_get(strings, object->name).data);
}

#include "analysis/graph/thread_groups.h"

#define MOST_IN_VIEW 256

/* Members before `alive` started too late to matter again; those from `ended` on are over. */
struct crowd {
	size_t alive;
	size_t ended;
	size_t end;
};

static uint64_t key_of(enum crowd_kind kind, uint64_t id)
{
	return id << 2 | kind;
}

static void join(struct crowds *crowds, enum crowd_kind kind, uint64_t id, thread_id thread)
{
	vector_push(&crowds->members,
		    (struct crowd_member){ key_of(kind, id),
					   crowds->tree->threads.items[thread].end_ns, thread });
}

static int by_key_then_falling_end(const void *left, const void *right)
{
	const struct crowd_member *a = left, *b = right;

	return compare64((int64_t)a->key, (int64_t)b->key) ?: compare64(b->end_ns, a->end_ns) ?:
							      compare64(a->thread, b->thread);
}

static void enlist(struct crowds *crowds, thread_id thread, bool has_siblings)
{
	const struct tree *tree = crowds->tree;
	const struct process *process = tree_process_of(tree, thread);

	if (has_siblings)
		join(crowds, CROWD_THREADS, tree->threads.items[thread].process, thread);
	if (process->parent != NO_ID)
		join(crowds, CROWD_CHILDREN, process->parent, thread);
	for (uint32_t at = process->latest_pipe; at != NO_ID; at = tree->pipes.items[at].earlier) {
		const struct pipe_end *end = &tree->pipes.items[at];

		join(crowds, end->writes ? CROWD_WRITERS : CROWD_READERS, (uint64_t)end->inode,
		     thread);
	}
}

void crowds_init(struct crowds *crowds, const struct timeline *timeline)
{
	const struct tree *tree = timeline->tree;
	AUTO_FREE bool *is_threaded = xcalloc(tree->processes.count, sizeof(bool));

	*crowds = (struct crowds){ .tree = tree };
	cpu_turns_init(&crowds->cpu_turns, timeline);
	/* Backward, so that a process's first thread comes after its others. */
	for (thread_id thread = (thread_id)tree->threads.count; thread--;) {
		process_id process = tree->threads.items[thread].process;

		is_threaded[process] |= tree->processes.items[process].first_thread != thread;
		enlist(crowds, thread, is_threaded[process]);
	}
	vector_sort(&crowds->members, by_key_then_falling_end);
	for (size_t first = 0, end = 0; first < crowds->members.count; first = end) {
		uint64_t key = crowds->members.items[first].key;

		while (end < crowds->members.count && crowds->members.items[end].key == key)
			end++;
		map_put(&crowds->by_key, key,
			(uint32_t)vector_push(&crowds->crowds,
					      (struct crowd){ first, first, end }));
	}
}

void crowds_deinit(struct crowds *crowds)
{
	vector_deinit(&crowds->members);
	vector_deinit(&crowds->crowds);
	map_deinit(&crowds->by_key);
	cpu_turns_deinit(&crowds->cpu_turns);
	vector_deinit(&crowds->chosen);
}

static bool is_member(const struct tree *tree, enum crowd_kind kind, uint64_t id, thread_id thread)
{
	const struct process *process = tree_process_of(tree, thread);

	if (kind == CROWD_THREADS)
		return tree->threads.items[thread].process == id;
	if (kind == CROWD_CHILDREN)
		return process->parent == id;
	for (uint32_t at = process->latest_pipe; at != NO_ID; at = tree->pipes.items[at].earlier)
		if ((uint64_t)tree->pipes.items[at].inode == id &&
		    tree->pipes.items[at].writes == (kind == CROWD_WRITERS))
			return true;
	return false;
}

static struct crowd_view with_those_that_ran(struct crowds *crowds, enum crowd_kind kind,
					     uint64_t id, int64_t time_ns, struct crowd_view view)
{
	crowds->chosen.count = 0;
	cpu_turns_rewind(&crowds->cpu_turns, time_ns);
	vector_for_each(turn, &crowds->cpu_turns.near)
		if (is_member(crowds->tree, kind, id, turn->thread))
			vector_push(&crowds->chosen,
				    (struct crowd_member){ .thread = turn->thread });
	for (size_t i = 0; i < view.count; i++)
		vector_push(&crowds->chosen, view.members[i]);
	return (struct crowd_view){ crowds->chosen.items, crowds->chosen.count };
}

struct crowd_view crowds_at(struct crowds *crowds, enum crowd_kind kind, uint64_t id,
			    int64_t time_ns)
{
	uint32_t index = map_get(&crowds->by_key, key_of(kind, id));

	if (index == NO_ID)
		return (struct crowd_view){ 0 };
	struct crowd *crowd = &crowds->crowds.items[index];
	struct crowd_member *members = crowds->members.items;

	while (crowd->ended < crowd->end && members[crowd->ended].end_ns >= time_ns)
		crowd->ended++;
	size_t first = crowd->ended;

	while (first > crowd->alive && crowd->ended - first < MOST_IN_VIEW) {
		struct crowd_member member = members[first - 1];

		if (crowds->tree->threads.items[member.thread].start_ns < time_ns) {
			first--;
			continue;
		}
		members[first - 1] = members[crowd->alive];
		members[crowd->alive++] = member;
	}
	struct crowd_view view = { members + first,
				   crowd->ended - first + (crowd->ended < crowd->end) };

	return first > crowd->alive ? with_those_that_ran(crowds, kind, id, time_ns, view) : view;
}

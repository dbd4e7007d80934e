#include "analysis/graph/thread_groups.h"

#define MOST_IN_ANSWER 256
#define MOST_RUNS_UNDER_WAY 256
#define MOST_ENDED_RUNS 32

struct cpu_run {
	int64_t start_ns;
	int64_t end_ns;
	thread_id thread;
};

/* Members before `alive` started too late to matter again; those from `ended` on are over. */
struct member_range {
	size_t alive;
	size_t ended;
	size_t end;
};

static uint64_t key_of(enum thread_group_kind kind, uint64_t id)
{
	return id << 3 | kind;
}

static void join(struct thread_groups *groups, enum thread_group_kind kind, uint64_t id,
		 thread_id thread)
{
	vector_push(&groups->members,
		    (struct group_member){ key_of(kind, id),
					   groups->tree->threads.items[thread].end_ns, thread });
}

static int by_key_then_falling_end(const void *left, const void *right)
{
	const struct group_member *a = left, *b = right;

	return compare64((int64_t)a->key, (int64_t)b->key) ?: compare64(b->end_ns, a->end_ns) ?:
							      compare64(a->thread, b->thread);
}

static void join_all(struct thread_groups *groups, thread_id thread, bool has_siblings)
{
	const struct tree *tree = groups->tree;
	const struct process *process = tree_process_of(tree, thread);

	if (has_siblings)
		join(groups, GROUP_THREADS, tree->threads.items[thread].process, thread);
	if (process->parent != NO_ID)
		join(groups, GROUP_CHILDREN, process->parent, thread);
	if (process_is_of_daemon(process))
		join(groups, GROUP_DAEMON, process->daemon, thread);
	tree_for_each_pipe(end, tree, tree->threads.items[thread].process)
		join(groups, end->writes ? GROUP_WRITERS : GROUP_READERS, (uint64_t)end->inode,
		     thread);
}

static void index_members(struct thread_groups *groups)
{
	const struct tree *tree = groups->tree;
	AUTO_FREE bool *is_threaded = xcalloc(tree->processes.count, sizeof(bool));

	groups->is_indexed = true;
	/* Backward, so that a process's first thread comes after its others. */
	for (thread_id thread = (thread_id)tree->threads.count; thread--;) {
		process_id process = tree->threads.items[thread].process;

		is_threaded[process] |= tree->processes.items[process].first_thread != thread;
		join_all(groups, thread, is_threaded[process]);
	}
	vector_sort(&groups->members, by_key_then_falling_end);
	for (size_t first = 0, end = 0; first < groups->members.count; first = end) {
		uint64_t key = groups->members.items[first].key;

		while (end < groups->members.count && groups->members.items[end].key == key)
			end++;
		map_put(&groups->range_by_key, key,
			(uint32_t)vector_push(&groups->ranges,
					      (struct member_range){ first, first, end }));
	}
}

void thread_groups_init(struct thread_groups *groups, const struct timeline *timeline)
{
	*groups =
		(struct thread_groups){ timeline->tree, .history = spill_read(&timeline->closed) };
}

void thread_groups_deinit(struct thread_groups *groups)
{
	vector_deinit(&groups->members);
	vector_deinit(&groups->ranges);
	map_deinit(&groups->range_by_key);
	spill_reader_deinit(&groups->history);
	vector_deinit(&groups->recent_runs);
	vector_deinit(&groups->chosen);
}

static bool is_member(const struct tree *tree, enum thread_group_kind kind, uint64_t id,
		      thread_id thread)
{
	const struct process *process = tree_process_of(tree, thread);

	if (kind == GROUP_THREADS)
		return tree->threads.items[thread].process == id;
	if (kind == GROUP_CHILDREN)
		return process->parent == id;
	if (kind == GROUP_DAEMON)
		return process->daemon == id;
	tree_for_each_pipe(end, tree, tree->threads.items[thread].process)
		if ((uint64_t)end->inode == id && end->writes == (kind == GROUP_WRITERS))
			return true;
	return false;
}

static bool is_near(const struct cpu_run *run, int64_t time_ns, size_t count)
{
	return run->end_ns < time_ns || (run->start_ns < time_ns && count < MOST_RUNS_UNDER_WAY);
}

/*
 * Finds the runs on a CPU that were under way at a time, and the last few that had ended. However
 * many threads there are, whichever woke another is likely to be among these.
 */
static void rewind_runs(struct thread_groups *groups, int64_t time_ns)
{
	size_t kept = 0, ended = 0;
	const struct activity *activity;

	vector_for_each(run, &groups->recent_runs) {
		if (!is_near(run, time_ns, kept))
			continue;
		ended += run->end_ns < time_ns;
		groups->recent_runs.items[kept++] = *run;
	}
	groups->recent_runs.count = kept;
	while (ended < MOST_ENDED_RUNS && (activity = spill_reader_next(&groups->history))) {
		struct cpu_run run = { activity->start_ns, activity->end_ns, activity->thread };

		if (activity->state != STATE_RUNNING ||
		    !is_near(&run, time_ns, groups->recent_runs.count))
			continue;
		ended += run.end_ns < time_ns;
		vector_push(&groups->recent_runs, run);
	}
}

static struct thread_group with_those_that_ran(struct thread_groups *groups,
					       enum thread_group_kind kind, uint64_t id,
					       int64_t time_ns, struct thread_group group)
{
	groups->chosen.count = 0;
	rewind_runs(groups, time_ns);
	vector_for_each(run, &groups->recent_runs)
		if (is_member(groups->tree, kind, id, run->thread))
			vector_push(&groups->chosen,
				    (struct group_member){ .thread = run->thread });
	for (size_t i = 0; i < group.count; i++)
		vector_push(&groups->chosen, group.members[i]);
	return (struct thread_group){ groups->chosen.items, groups->chosen.count };
}

struct thread_group thread_groups_at(struct thread_groups *groups, enum thread_group_kind kind,
				     uint64_t id, int64_t time_ns)
{
	if (!groups->is_indexed)
		index_members(groups);
	uint32_t index = map_get(&groups->range_by_key, key_of(kind, id));

	if (index == NO_ID)
		return (struct thread_group){ 0 };
	struct member_range *range = &groups->ranges.items[index];
	struct group_member *members = groups->members.items;

	while (range->ended < range->end && members[range->ended].end_ns >= time_ns)
		range->ended++;
	size_t first = range->ended;

	while (first > range->alive && range->ended - first < MOST_IN_ANSWER) {
		struct group_member member = members[first - 1];

		if (groups->tree->threads.items[member.thread].start_ns < time_ns) {
			first--;
			continue;
		}
		members[first - 1] = members[range->alive];
		members[range->alive++] = member;
	}
	struct thread_group group = { members + first,
				      range->ended - first + (range->ended < range->end) };

	return first > range->alive ? with_those_that_ran(groups, kind, id, time_ns, group) : group;
}

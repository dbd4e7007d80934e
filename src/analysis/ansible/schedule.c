#include "analysis/ansible/schedule.h"

#include "base/text.h"

#define DROPPED_OUT "unreachable failed"

/* One task on one host. */
struct run {
	struct span *task;
	int64_t freed_ns;	  /* when its worker's fork could be used again */
	int64_t full_at_freed_ns; /* the sweep's `full_ns` then; UNKNOWN until it gets there */
};

/* What one host did in the current round. */
struct host {
	struct run *latest;
	struct span *longest;
	int64_t busy_ns;
	size_t round;
	int64_t round_end_ns; /* of the last round that it ran in */
};

/* A round lasts until every host has finished: one task in lockstep, and otherwise the play. */
struct sweep {
	struct spans *spans;
	const struct strings *strings;
	const struct span *play;
	bool is_lockstep;
	int64_t first_start_ns;
	struct span *before_play; /* the controller's last task, or NULL */

	struct run **by_freed; /* those that have yet to be freed */
	size_t unfreed_count;
	int64_t now_ns;
	int64_t forks, forks_in_use;
	int64_t full_ns;	/* for which every fork has been in use */
	struct run *slot_freer; /* the last to be freed when every fork was in use */

	struct host *hosts;
	struct map host_by_name;
	VECTOR(uint32_t) in_round; /* indexes of hosts */
	size_t round;
	int64_t round_start_ns;
	struct run *barrier; /* the last to end in the previous round */
};

bool schedule_is_lockstep(const struct span *play, const struct tree *tree)
{
	struct bytes strategy = strings_get(tree->strings, play->texts[TEXT_STRATEGY]);

	return !text_ends_with(strategy, "free") && !text_ends_with(strategy, "host_pinned");
}

uint64_t schedule_task_key(const struct span *task)
{
	return (uint64_t)task->source << 32 | span_written_name(task);
}

static bool is_full(const struct sweep *sweep)
{
	return sweep->forks > 0 && sweep->forks_in_use >= sweep->forks;
}

static void move_clock(struct sweep *sweep, int64_t time_ns)
{
	if (is_full(sweep))
		sweep->full_ns += time_ns - sweep->now_ns;
	sweep->now_ns = time_ns;
}

static void advance(struct sweep *sweep, int64_t time_ns)
{
	for (; sweep->unfreed_count && sweep->by_freed[0]->freed_ns <= time_ns;
	     sweep->unfreed_count--) {
		struct run *run = *sweep->by_freed++;

		move_clock(sweep, run->freed_ns);
		run->full_at_freed_ns = sweep->full_ns;
		if (is_full(sweep))
			sweep->slot_freer = run;
		sweep->forks_in_use--;
	}
	move_clock(sweep, time_ns);
}

/* The last host is late by the time that it ran alone, as far as it took longer than is usual. */
static void measure_lateness(const struct sweep *sweep, const struct host *last)
{
	AUTO_FREE int64_t *others_ns = xcalloc(sweep->in_round.count, sizeof(*others_ns));
	int64_t alone_from_ns = 0;
	size_t count = 0;

	vector_for_each(index, &sweep->in_round) {
		const struct host *host = &sweep->hosts[*index];

		if (host != last) {
			others_ns[count++] = host->busy_ns;
			alone_from_ns = max64(alone_from_ns, host->latest->task->end_ns);
		}
	}
	if (!count)
		return;
	qsort(others_ns, count, sizeof(*others_ns), compare64_at);
	last->longest->lateness_ns = clamp64(last->busy_ns - others_ns[count / 2], 0,
					     last->latest->task->end_ns - alone_from_ns);
	last->longest->waiter_count = (int64_t)count;
}

static bool has_status(const struct sweep *sweep, const struct span *task, const char *statuses)
{
	return text_is_one_of(strings_get(sweep->strings, task->texts[TEXT_STATUS]), statuses);
}

/* Charges to `task` the rounds that have passed since its host's last. */
static void add_idle_rounds(const struct sweep *sweep, const struct host *host, struct span *task)
{
	if (sweep->barrier)
		task->skipped_wait_ns +=
			max64(sweep->barrier->task->end_ns - host->round_end_ns, 0);
}

static void end_round(struct sweep *sweep)
{
	const struct host *last = NULL;

	vector_for_each(index, &sweep->in_round) {
		const struct host *host = &sweep->hosts[*index];

		if (!last || host->latest->task->end_ns >= last->latest->task->end_ns)
			last = host;
	}
	if (!last)
		return;
	sweep->barrier = last->latest;
	vector_for_each(index, &sweep->in_round) {
		struct host *host = &sweep->hosts[*index];
		struct span *task = host->latest->task;

		host->round_end_ns = sweep->barrier->task->end_ns;
		/* In lockstep, a rescue block may yet bring a failed host back. */
		if (!has_status(sweep, task, sweep->is_lockstep ? "unreachable" : DROPPED_OUT))
			task->load.host_wait_ns = host->round_end_ns - task->end_ns;
	}
	measure_lateness(sweep, last);
	sweep->in_round.count = 0;
	sweep->round++;
}

static struct host *host_named(struct sweep *sweep, string_id name)
{
	uint32_t index = map_get(&sweep->host_by_name, name);

	if (index == NO_ID) {
		index = (uint32_t)sweep->host_by_name.count;
		map_put(&sweep->host_by_name, name, index);
		sweep->hosts[index] =
			(struct host){ .round = SIZE_MAX, .round_end_ns = sweep->first_start_ns };
	}
	return &sweep->hosts[index];
}

static void set_predecessor(const struct sweep *sweep, struct span *task,
			    const struct span *predecessor, int64_t ready_ns)
{
	/* The walk back along these must make progress. */
	if (predecessor >= task)
		return;
	task->predecessor = (span_id)(predecessor - sweep->spans->all.items);
	task->ready_ns = min64(ready_ns, task->start_ns);
}

/* `awaited` is the run after which the host was ready, or NULL if it was from the play's start. */
static void explain_start(const struct sweep *sweep, struct span *task, const struct run *awaited)
{
	const struct span *before = awaited ? awaited->task : sweep->before_play;
	int64_t full_when_ready_ns =
		awaited ? known_or(awaited->full_at_freed_ns, sweep->full_ns) : 0;

	task->load.host_wait_ns = 0;
	if (is_known(sweep->forks))
		task->load.slot_wait_ns = sweep->full_ns - full_when_ready_ns;
	if (task->load.slot_wait_ns > 0 && sweep->slot_freer &&
	    (!before || sweep->slot_freer->freed_ns > before->end_ns))
		set_predecessor(sweep, task, sweep->slot_freer->task, sweep->slot_freer->freed_ns);
	else if (before)
		set_predecessor(sweep, task, before, before->end_ns);
}

static void start_run(struct sweep *sweep, struct run *run, const struct run *previous)
{
	struct span *task = run->task;
	struct host *host = host_named(sweep, task->texts[TEXT_HOST]);

	if (sweep->is_lockstep && previous &&
	    (host->round == sweep->round ||
	     schedule_task_key(task) != schedule_task_key(previous->task)))
		end_round(sweep);
	if (!sweep->in_round.count)
		sweep->round_start_ns = task->start_ns;
	task->round_start_ns = sweep->round_start_ns;
	advance(sweep, task->start_ns);
	explain_start(sweep, task, sweep->is_lockstep ? sweep->barrier : host->latest);
	if (sweep->is_lockstep) /* only there does a task's throttle hold for every host */
		sweep->forks = known_or(task->forks, sweep->play->forks);
	sweep->forks_in_use++;
	sweep->spans->most_forks_in_use =
		max64(sweep->spans->most_forks_in_use,
		      min64(sweep->forks_in_use, known_or(sweep->forks, INT64_MAX)));

	if (host->round != sweep->round) {
		add_idle_rounds(sweep, host, task);
		*host = (struct host){ .longest = task, .round = sweep->round };
		vector_push(&sweep->in_round, (uint32_t)(host - sweep->hosts));
	}
	host->latest = run;
	host->busy_ns = add_known(host->busy_ns, span_length_ns(task));
	if (span_length_ns(task) > span_length_ns(host->longest))
		host->longest = task;
}

static int by_freed(const void *left, const void *right)
{
	const struct run *const *a = left, *const *b = right;

	return compare64((*a)->freed_ns, (*b)->freed_ns) ?: compare64(*a - *b, 0);
}

static void sweep_play(struct spans *spans, const struct tree *tree, struct run *runs, size_t count)
{
	AUTO_FREE struct run **order = xcalloc(count, sizeof(struct run *));
	AUTO_FREE struct host *hosts = xcalloc(count, sizeof(*hosts));
	struct span *play = spans_at(spans, runs->task->play);
	struct sweep sweep = {
		.spans = spans,
		.strings = tree->strings,
		.play = play,
		.is_lockstep = schedule_is_lockstep(play, tree),
		.before_play = spans_at(spans, map_get(&spans->last_task_by_owner, play->owner)),
		.first_start_ns = runs->task->start_ns,
		.by_freed = order,
		.unfreed_count = count,
		.forks = play->forks,
		.hosts = hosts,
	};

	play->round_start_ns = sweep.first_start_ns;
	for (size_t i = 0; i < count; i++)
		order[i] = &runs[i];
	qsort(order, count, sizeof(struct run *), by_freed);
	for (size_t i = 0; i < count; i++)
		start_run(&sweep, &runs[i], i ? &runs[i - 1] : NULL);
	end_round(&sweep);
	for (const struct host *host = hosts; host < hosts + count && host->latest; host++)
		if (!has_status(&sweep, host->latest->task, DROPPED_OUT))
			add_idle_rounds(&sweep, host, host->latest->task);
	if (sweep.barrier)
		map_put(&spans->last_task_by_owner, play->owner,
			(span_id)(sweep.barrier->task - spans->all.items));
	vector_deinit(&sweep.in_round);
	map_deinit(&sweep.host_by_name);
}

static int by_play_and_start(const void *left, const void *right)
{
	const struct span *a = ((const struct run *)left)->task;
	const struct span *b = ((const struct run *)right)->task;

	return compare64(a->play, b->play)		   ?:
		       compare64(a->start_ns, b->start_ns) ?:
							     compare64(a - b, 0);
}

static struct run run_of(struct span *task, const struct tree *tree)
{
	const struct process *worker =
		task->worker == NO_ID ? NULL : &tree->processes.items[task->worker];
	int64_t freed_ns = worker && worker->has_final_usage ? worker->end_ns : task->end_ns;

	return (struct run){ task, max64(freed_ns, task->start_ns), UNKNOWN };
}

void schedule_derive(struct spans *spans, const struct tree *tree)
{
	VECTOR(struct run) runs = { 0 };

	vector_for_each(span, &spans->all)
		if (span->kind == SPAN_TASK && span->play != NO_ID &&
		    span->owner == spans_at(spans, span->play)->owner)
			vector_push(&runs, run_of(span, tree));
	vector_sort(&runs, by_play_and_start);
	for (size_t first = 0, end = 0; first < runs.count; first = end) {
		while (end < runs.count &&
		       runs.items[end].task->play == runs.items[first].task->play)
			end++;
		sweep_play(spans, tree, &runs.items[first], end - first);
	}
	vector_deinit(&runs);
}

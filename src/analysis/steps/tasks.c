/* Ansible's rules are known, so the order of its tasks needs no files and no guesses. */
#include "analysis/ansible/schedule.h"
#include "analysis/ansible/settings.h"
#include "analysis/steps/passes.h"
#include "base/containers/heap.h"
#include "base/text.h"

struct play_state {
	int64_t round_start_ns;
	step_id last_to_end;
	step_id barrier; /* the last to end before this round */
};

struct ordering {
	struct steps *steps;
	const struct report *report;
	struct play_state *groups;
	struct map latest_by_host;
	struct map throttle_by_task;
	VECTOR(heap) throttles; /* the runs that hold the places of each, by their ends */
};

static void depend_if_ended(struct steps *steps, step_id from, step_id to,
			    enum dependency_kind kind)
{
	if (from != NO_ID && steps_at(steps, from)->group == steps_at(steps, to)->group &&
	    steps_at(steps, from)->end_ns <= steps_at(steps, to)->start_ns)
		steps_add_dependency(steps, from, to, kind);
}

/* Under `throttle`, a run takes the place of the first to end of those that hold one. */
static void throttle(struct ordering *ordering, step_id id, const struct span *task)
{
	int64_t places = known_or(task->forks,
				  setting_number(ordering->report->spans, task, SETTING_THROTTLE));
	uint64_t key = schedule_task_key(task) * 31 + task->play;

	if (places < 1)
		return;
	uint32_t index = map_get(&ordering->throttle_by_task, key);

	if (index >= ordering->throttles.count) {
		index = (uint32_t)vector_push(&ordering->throttles, (heap){ 0 });
		map_put(&ordering->throttle_by_task, key, index);
	}
	heap *holders = &ordering->throttles.items[index];

	if ((int64_t)holders->count >= places)
		depend_if_ended(ordering->steps, heap_pop(holders), id, DEPENDENCY_ORDER);
	heap_push(holders, (double)steps_at(ordering->steps, id)->end_ns, id);
}

/* Under `host_pinned`, a host keeps its fork, so each of its tasks has the turn of its first. */
static void pin(const struct report *report, struct step *step, const struct step *previous)
{
	span_id play = spans_at(report->spans, step->span)->play;

	if (previous && spans_at(report->spans, previous->span)->play == play &&
	    text_ends_with(strings_get(&report->strings,
				       spans_at(report->spans, play)->texts[TEXT_STRATEGY]),
			   "host_pinned"))
		step->head_start_ns =
			max64(step->start_ns - previous->start_ns + previous->head_start_ns, 0);
}

static void add_task(struct ordering *ordering, step_id id, const struct span *task)
{
	struct steps *steps = ordering->steps;
	struct step *step = steps_at(steps, id);
	struct play_state *play = &ordering->groups[step->group];
	uint64_t host = (uint64_t)step->group << 32 | task->texts[TEXT_HOST];

	/* The controller goes on when it has the result, while the worker is still exiting. */
	step->end_ns = clamp64(task->end_ns, step->start_ns, step->end_ns);
	step->barrier_ns = min64(task->round_start_ns, step->start_ns);
	if (task->round_start_ns != play->round_start_ns)
		*play = (struct play_state){ task->round_start_ns, play->last_to_end,
					     play->last_to_end };
	if (play->barrier == NO_ID)
		step->ready_ns = step->barrier_ns;
	depend_if_ended(steps, map_get(&ordering->latest_by_host, host), id, DEPENDENCY_HOST);
	depend_if_ended(steps, play->barrier, id, DEPENDENCY_ORDER);
	throttle(ordering, id, task);
	pin(ordering->report, step, steps_at(steps, map_get(&ordering->latest_by_host, host)));
	if (play->last_to_end == NO_ID ||
	    steps_at(steps, play->last_to_end)->end_ns <= step->end_ns)
		play->last_to_end = id;
	map_put(&ordering->latest_by_host, host, id);
}

static bool is_of_playbook(const struct steps *steps, const struct step *step)
{
	return step->group != NO_ID && step_group_of(steps, step)->is_playbook;
}

void steps_order_tasks(struct steps *steps, const struct report *report)
{
	AUTO_FREE struct play_state *groups = xcalloc(steps->groups.count, sizeof(*groups));
	struct ordering ordering = { steps, report, groups };

	for (size_t i = 0; i < steps->groups.count; i++)
		groups[i] = (struct play_state){ UNKNOWN, NO_ID, NO_ID };
	/* Workers share caches, which whoever comes first fills. */
	vector_for_each(dependency, &steps->dependencies)
		if (is_of_playbook(steps, steps_at(steps, dependency->outer_to)))
			dependency->met_ns = UNKNOWN;
	vector_for_each(step, &steps->all) {
		if (!is_of_playbook(steps, step))
			continue;
		const struct span *task = spans_task_of(report->spans, step->span);
		struct pool *pool = step_pool_of(steps, step);

		if (!task || task->worker != step->process || task->play == NO_ID) {
			step->barrier_ns = step->start_ns;
			continue;
		}
		step->span = spans_at(report->spans, step->span)->task;
		pool->slots = max64(pool->slots, spans_at(report->spans, task->play)->forks);
		add_task(&ordering, steps_id(steps, step), task);
	}
	map_deinit(&ordering.latest_by_host);
	map_deinit(&ordering.throttle_by_task);
	vector_for_each(holders, &ordering.throttles)
		vector_deinit(holders);
	vector_deinit(&ordering.throttles);
}

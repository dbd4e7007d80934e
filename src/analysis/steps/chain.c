#include "analysis/steps/chain.h"

/* By step: the last to end of those directly in it, or NO_ID. */
static step_id *find_last_inner(const struct steps *steps)
{
	step_id *last = ids_create(steps->all.count);

	vector_for_each(step, &steps->all)
		if (step->parent != NO_ID &&
		    (last[step->parent] == NO_ID ||
		     steps_at(steps, last[step->parent])->end_ns <= step->end_ns))
			last[step->parent] = steps_id(steps, step);
	return last;
}

chain chain_before(const struct steps *steps, step_id id)
{
	AUTO_FREE step_id *last_inner = find_last_inner(steps);
	chain links = { 0 };

	/* Each turn goes to a step that started earlier, unless the recording is damaged. */
	while (id != NO_ID && links.count < steps->all.count) {
		const struct step *waiter = steps_at(steps, id);

		if (waiter->trigger == NO_ID) {
			id = waiter->parent;
			continue;
		}
		struct chain_link link = { waiter->trigger, id, waiter->waited_for,
					   waiter->trigger_path };

		while (last_inner[link.step] != NO_ID)
			link.step = last_inner[link.step];
		vector_push(&links, link);
		id = link.step;
	}
	return links;
}

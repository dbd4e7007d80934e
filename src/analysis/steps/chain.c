#include "analysis/steps/chain.h"

#include "analysis/report.h"

struct remote_share step_remote_share(const struct report *report, step_id id)
{
	AUTO(tally_deinit) struct tally processes = { 0 };

	report_for_each_segment(segment, report) {
		process_id process = segment_process(report->tree, segment);

		if (segment_is_remote(report->tree, segment) &&
		    report->of_job->steps.by_process[process] == id)
			tally_add(&processes, 0, process, segment->end_ns - segment->start_ns);
	}
	tally_sort(&processes);
	const struct tally_row *top = processes.rows.items;

	return top ? (struct remote_share){ top->item, top->sum } : (struct remote_share){ NO_ID };
}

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

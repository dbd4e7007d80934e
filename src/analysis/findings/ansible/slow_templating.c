/* Templates, and the lookups in them, took long in the controller or in its workers. */
#include "analysis/findings/price.h"
#include "base/text.h"

/* Only the lengths are known. They are taken to come just before a task, and at its start. */
struct templating {
	struct claims in_controller;
	struct tally by_task;
	const struct span *first; /* whose worker was slow */
};

static int64_t length_of(const struct span *task, const char *key)
{
	struct bytes value = attribute_find(buffer_bytes(&task->attributes), key);

	return value.size ? known_or(text_to_number(value), 0) : 0;
}

/* Any worker needs a little to load the filters, and longer if it must wait for a core. */
static int64_t in_worker_ns(const struct report *report, const struct span *task)
{
	if (task->worker == NO_ID)
		return 0;
	int64_t length_ns = min64(length_of(task, "templating_ns"), span_length_ns(task));
	int64_t queued_ns = known_or(report->tree->processes.items[task->worker].runqueue_ns, 0);

	return length_ns - queued_ns >= 2 * LEAST_COST ? length_ns : 0;
}

static void templating_init(struct templating *templating, const struct report *report)
{
	*templating = (struct templating){ 0 };
	vector_for_each(task, &report->spans->all) {
		if (task->kind != SPAN_TASK)
			continue;
		int64_t before_ns =
			min64(length_of(task, "controller_templating_ns"), task->start_ns);
		int64_t within_ns = in_worker_ns(report, task);

		if (before_ns)
			claims_add(&templating->in_controller, task->start_ns - before_ns,
				   task->start_ns);
		if (before_ns || within_ns)
			tally_add(&templating->by_task, within_ns || before_ns >= LEAST_COST,
				  groups_index_of(report->groups, task),
				  add_known(before_ns, within_ns));
		if (within_ns && !templating->first)
			templating->first = task;
	}
	claims_settle(&templating->in_controller);
	tally_sort(&templating->by_task);
}

static void templating_deinit(struct templating *templating)
{
	claims_deinit(&templating->in_controller);
	tally_deinit(&templating->by_task);
}

/* The part of a stretch that went to templates. `task` is NULL for the controller's. */
static int64_t overlap_ns(const struct templating *templating, const struct report *report,
			  const struct span *task, int64_t start_ns, int64_t end_ns)
{
	if (!task)
		return claims_covered_ns(&templating->in_controller, start_ns, end_ns);
	return max64(min64(end_ns, task->start_ns + in_worker_ns(report, task)) - start_ns, 0);
}

static int64_t saving_of(const struct templating *templating, const struct report *report,
			 const struct span *kept, int64_t estimate_ns)
{
	const struct replay_graph *graph = &report->of_job->replay;
	AUTO(scenario_deinit) struct scenario scenario = { 0 };

	if (!replay_is_usable(graph))
		return estimate_ns;
	for (process_id process = 0; process < report->tree->processes.count; process++) {
		const struct span *task =
			spans_task_of(report->spans, report->tree->processes.items[process].span);

		if (task && task == kept)
			continue;
		replay_graph_for_each_node_in(id, graph, process, 0, INT64_MAX) {
			const struct node *node = &graph->nodes.items[id];
			float left = (float)(1 - ratio(overlap_ns(templating, report, task,
								  node->start_ns, node->end_ns),
						       node->end_ns - node->start_ns));

			if (left < 1)
				scenario_factors(&scenario, graph)[scenario_doer_of(graph, id)] =
					(struct factors){ left, left };
		}
	}
	return price_of(report, &scenario, estimate_ns);
}

static void claim(const struct templating *templating, const struct report *report,
		  struct findings *findings)
{
	claims_add_settled(&findings->claims, &templating->in_controller);
	report_for_each_segment(segment, report) {
		const struct span *task = spans_task_of(report->spans, segment->span);
		int64_t length_ns = task ? overlap_ns(templating, report, task, segment->start_ns,
						      segment->end_ns)
					 : 0;

		if (length_ns)
			claims_add(&findings->claims, segment->start_ns,
				   segment->start_ns + length_ns);
	}
}

void find_slow_templating(const struct report *report, struct findings *findings)
{
	AUTO(templating_deinit) struct templating templating;
	int64_t cost_ns = 0, controller_ns = 0;

	templating_init(&templating, report);
	if (!templating.by_task.rows.count)
		return;
	report_for_each_segment(segment, report) {
		const struct span *task = spans_task_of(report->spans, segment->span);
		int64_t length_ns =
			overlap_ns(&templating, report, task, segment->start_ns, segment->end_ns);

		cost_ns += length_ns;
		controller_ns += task ? 0 : length_ns;
	}
	if (cost_ns < 3 * LEAST_COST || !finding_is_worthwhile(report, cost_ns))
		return;
	/* Those in which some run was slow by itself are the tally's second group. */
	struct tally_view slow = tally_group(&templating.by_task, true);
	const struct tally_row *worst = slow.count ? slow.rows : templating.by_task.rows.items;
	string_id label = report->groups->by[BY_TASK].items[worst->item].label;
	AUTO_FREE char *name = finding_quote(report, label);
	bool is_repeated = slow.count > 1;

	finding_add(findings, cost_ns, "Templates and their lookups took %s, %s %s%s. %s",
		    finding_time(report, cost_ns).text,
		    templating.by_task.rows.count > 1 ? "most for" : "for", name,
		    controller_ns > cost_ns / 4 ? ", and held up the controller" : "",
		    is_repeated ? "A variable is rendered again at each use: keep its value with "
				  "`set_fact`, under `run_once` if it is the same for all hosts."
				: "Make that template or lookup cheaper, and keep it out of task "
				  "names, which are rendered twice.")
		->subject = finding_subject(report, label);
	claim(&templating, report, findings);
	finding_set_price(findings, saving_of(&templating, report,
					      is_repeated ? templating.first : NULL, cost_ns));
}

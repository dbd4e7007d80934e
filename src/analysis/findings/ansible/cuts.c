#include "analysis/findings/ansible/cuts.h"

#include <math.h>

#include "analysis/ansible/settings.h"
#include "analysis/findings/price.h"
#include "analysis/process/lookup.h"
#include "base/containers/sorted.h"

void cuts_deinit(struct cuts *cuts)
{
	vector_deinit(&cuts->all);
}

void cuts_add(struct cuts *cuts, const struct span *task, int64_t start_ns, int64_t end_ns)
{
	if (start_ns >= end_ns)
		return;
	vector_push(&cuts->all, (struct cut){ task->task, start_ns, end_ns });
	cuts->is_sorted = false;
}

void cuts_add_calls(struct cuts *cuts, const struct report *report, const struct span *task,
		    int64_t start_ns, int64_t end_ns)
{
	const struct phases *phases = &report->of_job->phases;
	const struct ssh_stretch *stretch = phases_at(phases, report->spans, task->task, start_ns);
	struct ssh_stretches all = phases_of_task(phases, task->task);
	bool logins_last = setting_toggle(report->spans, task, SETTING_MULTIPLEXING) != TOGGLE_OFF;

	for (; stretch && stretch < all.items + all.count && stretch->start_ns < end_ns;
	     stretch++) {
		if (stretch->activity == SSH_LOCAL_WORK || stretch->activity == SSH_ROUND_TRIP ||
		    (stretch->activity == SSH_LOGIN && !logins_last))
			continue;
		cuts_add(cuts, task, start_ns, stretch->start_ns);
		start_ns = max64(start_ns, stretch->end_ns);
	}
	cuts_add(cuts, task, start_ns, end_ns);
}

static int by_task_and_end(const void *left, const void *right)
{
	const struct cut *a = left, *b = right;

	return compare64(a->task, b->task) ?: compare64(a->end_ns, b->end_ns);
}

void cuts_sort(struct cuts *cuts)
{
	if (!cuts->is_sorted)
		vector_sort(&cuts->all, by_task_and_end);
	cuts->is_sorted = true;
}

/* The index of the first that ends after a time in a task, or else of the next task's first. */
static size_t index_after(struct cuts *cuts, span_id task, int64_t time_ns)
{
	struct cut reached = { task, .end_ns = time_ns };

	cuts_sort(cuts);
	return sorted_upper_bound(&cuts->all, &reached, by_task_and_end);
}

struct cut_view cuts_of_task(struct cuts *cuts, const struct span *task)
{
	size_t first = index_after(cuts, task->task, INT64_MIN);
	size_t count = index_after(cuts, task->task, INT64_MAX) - first;

	return (struct cut_view){ count ? &cuts->all.items[first] : NULL, count };
}

/* Takes from the front of `rest` its next overlap with a cut. False if there is none. */
static bool take_overlap(struct cuts *cuts, struct cut *rest, struct cut *overlap)
{
	size_t index = index_after(cuts, rest->task, rest->start_ns);

	if (index == cuts->all.count || cuts->all.items[index].task != rest->task)
		return false;
	*overlap = (struct cut){ rest->task, max64(cuts->all.items[index].start_ns, rest->start_ns),
				 min64(cuts->all.items[index].end_ns, rest->end_ns) };
	rest->start_ns = overlap->end_ns;
	return overlap->start_ns < overlap->end_ns;
}

#define for_each_overlap(overlap, cuts, stretch) \
	for (struct cut rest = (stretch), (overlap); take_overlap(cuts, &rest, &(overlap));)

static span_id task_of(const struct report *report, span_id span)
{
	return span == NO_ID ? NO_ID : spans_at(report->spans, span)->task;
}

static struct cut stretch_of(const struct report *report, const struct segment *segment)
{
	return (struct cut){ task_of(report, segment->span), segment->start_ns, segment->end_ns };
}

static int64_t path_ns(struct cuts *cuts, const struct report *report, const struct claims *taken)
{
	int64_t sum_ns = 0;

	if (!cuts->all.count)
		return 0;
	report_for_each_segment(segment, report)
		for_each_overlap(overlap, cuts, stretch_of(report, segment))
			sum_ns += claims_open_ns(taken, overlap.start_ns, overlap.end_ns);
	return sum_ns;
}

int64_t cuts_open_ns(struct cuts *cuts, const struct report *report,
		     const struct findings *findings)
{
	return path_ns(cuts, report, &findings->claims);
}

void cuts_claim(struct cuts *cuts, const struct report *report, struct findings *findings)
{
	if (!cuts->all.count)
		return;
	report_for_each_segment(segment, report)
		for_each_overlap(overlap, cuts, stretch_of(report, segment))
			claims_add(&findings->claims, overlap.start_ns, overlap.end_ns);
}

/* One node may hold many cuts, so their shares add up, where scenario_scale() would multiply. */
static void remove_from(struct scenario *scenario, const struct replay_graph *graph,
			process_id process, struct cut cut)
{
	replay_graph_for_each_node_in(id, graph, process, cut.start_ns, cut.end_ns) {
		const struct node *node = &graph->nodes.items[id];
		struct factors *left =
			&scenario_factors(scenario, graph)[scenario_doer_of(graph, id)];
		double share = ratio(node_overlap_ns(node, cut.start_ns, cut.end_ns),
				     node->end_ns - node->start_ns);

		left->cpu = left->blocked = (float)fmax(left->blocked - share, 0);
	}
}

int64_t cuts_saving_ns(struct cuts *cuts, const struct report *report)
{
	const struct replay_graph *graph = &report->of_job->replay;
	const struct process *processes = report->tree->processes.items;
	AUTO(scenario_deinit) struct scenario scenario = { 0 };
	int64_t estimate_ns = path_ns(cuts, report, &(struct claims){ 0 });

	if (!replay_is_usable(graph))
		return estimate_ns;
	for (process_id id = 0; id < report->tree->processes.count; id++) {
		struct cut life = { task_of(report, processes[id].span), processes[id].start_ns,
				    process_end_ns(report, id) };

		for_each_overlap(overlap, cuts, life)
			remove_from(&scenario, graph, id, overlap);
	}
	/* A shared process, such as an ssh master, is known to work for a task only on the path. */
	report_for_each_segment(segment, report) {
		process_id id = segment_process(report->tree, segment);

		if (id != NO_ID && task_of(report, processes[id].span) == NO_ID)
			for_each_overlap(overlap, cuts, stretch_of(report, segment))
				remove_from(&scenario, graph, id, overlap);
	}
	return price_of(report, &scenario, estimate_ns);
}

int64_t cuts_cost_ns(struct cuts *cuts, const struct report *report,
		     const struct findings *findings)
{
	int64_t open_ns = cuts_open_ns(cuts, report, findings);

	return finding_is_worthwhile(report, open_ns) ? open_ns : 0;
}

void cuts_conclude(struct cuts *cuts, const struct report *report, struct findings *findings)
{
	struct finding *finding = &findings->list.items[findings->list.count - 1];
	int64_t shared_ns =
		path_ns(cuts, report, &(struct claims){ 0 }) - cuts_open_ns(cuts, report, findings);

	cuts_claim(cuts, report, findings);
	finding_set_price(findings, cuts_saving_ns(cuts, report));
	/* The cost leaves that time out, so the saving would seem to come from nowhere. */
	if (finding->saving_ns > finding->wall_ns && shared_ns > finding->wall_ns / 10) {
		AUTO_FREE char *message = finding->message;

		finding->message = xasprintf("%s That also spares %s that another finding counts.",
					     message, format_duration(shared_ns).text);
	}
}

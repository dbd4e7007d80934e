#include "analysis/replay/prediction.h"

#include <math.h>

#include "analysis/replay/replay.h"
#include "analysis/steps/selection.h"

/* Two runs of one job differ by about this much, and the speed of its work by as much more. */
#define NOISE 0.05
#define WORK_NOISE 0.08

/* A process may be in a span for only a part of its life. */
static void scale_spans(struct scenario *scenario, const struct report *report,
			const struct selection *selection, float factor)
{
	const struct replay_graph *graph = &report->of_job->replay;

	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];
		int64_t until_ns = INT64_MAX;

		for (uint32_t at = process->latest_membership;
		     until_ns && !selection->processes[id];) {
			struct membership membership =
				at == NO_ID ? (struct membership){ process->birth_span, NO_ID }
					    : report->spans->memberships.items[at];

			if (membership.span != NO_ID && selection->spans[membership.span])
				scenario_scale(scenario, graph, id, membership.from_ns, until_ns,
					       (struct factors){ factor, factor });
			until_ns = membership.from_ns;
			at = membership.earlier;
		}
	}
}

static int64_t count_set(const bool *flags, size_t size)
{
	int64_t count = 0;

	while (size--)
		count += flags[size];
	return count;
}

static struct error *apply_speedup(struct scenario *scenario, const struct report *report,
				   const struct speedup *speedup, struct buffer *assumptions)
{
	const struct steps *steps = &report->of_job->steps;
	AUTO(selection_deinit) struct selection selection;
	struct error *error = selection_init(&selection, report, speedup->name);
	int64_t step_count = count_set(selection.steps, steps->all.count);
	int64_t run_count = count_set(selection.processes, report->tree->processes.count);
	float factor = (float)(1 / speedup->factor);

	if (error)
		return error;
	if (step_count || run_count)
		assume_speedup(assumptions, speedup, max64(step_count, run_count),
			       step_count >= run_count ? "step" : "run");
	else
		assume_speedup(assumptions, speedup,
			       count_set(selection.spans, report->spans->all.count), "span");
	for (process_id id = 0; id < report->tree->processes.count; id++)
		selection.processes[id] |=
			steps->by_process[id] != NO_ID && selection.steps[steps->by_process[id]];
	scenario_scale_trees(scenario, &report->of_job->replay, report->tree, selection.processes,
			     factor);
	scale_spans(scenario, report, &selection, factor);
	return NULL;
}

/* Each outlook is corrected by its own error on the unchanged job. */
static void find_range(struct prediction *prediction, const struct report *report,
		       const struct scenario *scenario)
{
	const struct replay_graph *graph = &report->of_job->replay;

	prediction->predicted_ns = prediction->low_ns = prediction->high_ns =
		replay_predict(graph, scenario);
	for (enum outlook outlook = OUTLOOK_LIKELY + 1; outlook < OUTLOOK_COUNT; outlook++) {
		int64_t wall_ns = scale64(replay_run(graph, scenario, outlook), graph->recorded_ns,
					  replay_run(graph, &(struct scenario){ 0 }, outlook));

		prediction->low_ns = min64(prediction->low_ns, wall_ns);
		prediction->high_ns = max64(prediction->high_ns, wall_ns);
	}
	double work = fmin(
		ratio(known_or(report->of_job->totals.cpu_ns, 0), prediction->predicted_ns), 1);
	double margin = NOISE + WORK_NOISE * work + replay_error(graph);

	prediction->low_ns -= (int64_t)((double)prediction->low_ns * margin);
	prediction->high_ns =
		add_known(prediction->high_ns, (int64_t)((double)prediction->high_ns * margin));
}

static void add_cores_row(struct prediction *prediction, const struct replay_graph *graph,
			  const struct pool *pool, int64_t cores)
{
	int64_t slots = pool ? max64(pool->slots, cores) : UNKNOWN;

	vector_push(&prediction->by_cores,
		    (struct cores_row){ cores, slots >= MOST_CORES ? INT64_MAX : slots,
					bounds_wall_on(graph, cores) });
}

/* Powers of two and the cores that it had, until more would hardly help. */
static void tabulate_cores(struct prediction *prediction, const struct job_report *job)
{
	const struct replay_graph *graph = &job->replay;
	const struct pool *pool = pool_for_option(&job->steps, false);

	for (int64_t cores = graph->cores > 8 ? graph->cores / 4 : 1; cores <= 64 * graph->cores;
	     cores = cores < graph->cores ? min64(2 * cores, graph->cores) : 2 * cores) {
		add_cores_row(prediction, graph, pool, cores);
		if (cores > graph->cores &&
		    ratio(prediction->by_cores.items[prediction->by_cores.count - 1].wall_ns,
			  job->bounds.least_ns) < 1.1)
			break;
	}
	add_cores_row(prediction, graph, pool, MOST_CORES);
}

struct error *prediction_init(struct prediction *prediction, const struct report *report,
			      const struct question *question)
{
	const struct replay_graph *graph = &report->of_job->replay;
	AUTO(scenario_deinit)
	struct scenario scenario = { question->cores, question->jobs, question->forks };

	*prediction = (struct prediction){ graph->recorded_ns, graph->replayed_ns, UNKNOWN, UNKNOWN,
					   UNKNOWN };
	if (graph->last == NO_ID)
		return error_create(ERROR_FORMAT, "the job cannot be replayed: the recording lacks "
						  "its start, or has too many processes");
	vector_for_each(speedup, &question->speedups) {
		struct error *error =
			apply_speedup(&scenario, report, speedup, &prediction->assumptions);

		if (error)
			return error;
	}
	if (!assume_the_rest(&prediction->assumptions, report, question))
		return NULL;
	find_range(prediction, report, &scenario);
	if (question_is_empty(question)) {
		tabulate_cores(prediction, report->of_job);
		vector_for_each(id, &report->of_job->overview.top_steps[STEPS_BY_POTENTIAL])
			vector_push(&prediction->most_to_gain, *id);
	}
	return NULL;
}

void prediction_deinit(struct prediction *prediction)
{
	buffer_deinit(&prediction->assumptions);
	vector_deinit(&prediction->by_cores);
	vector_deinit(&prediction->most_to_gain);
}

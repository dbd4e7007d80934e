#include "analysis/overview/overview.h"

#include "analysis/report.h"
#include "base/containers/heap.h"

#define MOST_TOP_STEPS 8
#define FEWEST_BUILD_STEPS 8

/* A suite's tests have a table of their own, and all wait for their turn. */
static bool is_scheduled(const struct steps *steps, const struct step *step)
{
	return step->group != NO_ID && group_is_scheduled(step_group_of(steps, step)) &&
	       !step_is_in_suite(steps, step);
}

int64_t step_figure_ns(const struct steps *steps, const struct step *step,
		       enum step_ranking ranking)
{
	if (ranking == STEPS_BY_CPU)
		return step->cpu_ns;
	if (ranking == STEPS_BY_POTENTIAL)
		return step->potential_ns;
	return is_scheduled(steps, step) && step->waited_for != STEP_WAIT_NONE
		       ? step->start_ns - step->ready_ns
		       : UNKNOWN;
}

static step_list rank_steps(const struct steps *steps, enum step_ranking ranking, int64_t least_ns)
{
	step_list top = { 0 };
	heap best = { 0 };

	vector_for_each(step, &steps->all) {
		int64_t figure_ns = step_figure_ns(steps, step, ranking);

		if (!step->has_steps && figure_ns > least_ns)
			heap_push(&best, -(double)figure_ns, steps_id(steps, step));
	}
	while (best.count && top.count < MOST_TOP_STEPS)
		vector_push(&top, heap_pop(&best));
	vector_deinit(&best);
	return top;
}

static bool is_busy_build(const struct report *report)
{
	const struct job_report *job = report->of_job;
	const int64_t wall_ns = report->job.wall_ns;
	const int64_t cores = job->replay.cores ?: report->job.cores;
	int64_t count = 0, cpu_ns = 0;

	vector_for_each(step, &job->steps.all) {
		if (!step->has_steps && is_scheduled(&job->steps, step)) {
			count++;
			cpu_ns = add_known(cpu_ns, step->cpu_ns);
		}
	}
	if (job->playbook.parts || count < FEWEST_BUILD_STEPS || job->overview.is_mostly_blocked ||
	    cpu_ns <= job->totals.cpu_ns / 2 || !job->ranking.path_rows.count)
		return false;
	/* A build that other load kept from its cores would have filled them. */
	int64_t demand_ns = add_known(job->totals.cpu_ns, job->totals.runqueue_ns);

	/* With cores to spare, the path is of interest as soon as anything stands out on it. */
	return ratio(demand_ns, scale64(wall_ns, cores, 1)) >= 0.75 ||
	       ratio(job->ranking.path_rows.items->total_ns, wall_ns) < 0.15;
}

void overview_init(struct overview *overview, const struct report *report)
{
	const int64_t wall_ns = report->job.wall_ns;

	overview->is_mostly_blocked =
		report->ranking->whole_path.split.ns[STATE_BLOCKED] > wall_ns / 2;
	if (!report->wants_only_replay && !report_is_narrowed(report))
		overview->bottleneck = bottleneck_find(report);
	if (!report->wants_only_replay)
		overview->folders = folders_find(report);
	for (enum step_ranking by = 0; by < STEP_RANKING_COUNT; by++)
		overview->top_steps[by] = rank_steps(&report->of_job->steps, by,
						     by == STEPS_BY_CPU ? 0 : wall_ns / 200);
	overview->is_busy_build = is_busy_build(report);
}

void overview_deinit(struct overview *overview)
{
	vector_deinit(&overview->folders);
	for (enum step_ranking by = 0; by < STEP_RANKING_COUNT; by++)
		vector_deinit(&overview->top_steps[by]);
}

bool gap_is_serious(const struct report *report, const struct gap *gap)
{
	const struct job_report *job = report->of_job;
	enum gap_kind kind = gap_kind_named(bytes_of(gap->kind));

	switch (kind) {
	case GAP_UNKNOWN:
	case GAP_INCOMPLETE:
	case GAP_ANSIBLE_UNHEARD:
	case GAP_REMOTE_UNUSED:
	case GAP_REMOTE_LEFT:
	case GAP_SETUID_DISABLED:
	case GAP_SPANS_LOST:
	case GAP_REMOTE_UNRECORDED:
	case GAP_REMOTE_DAMAGED:
	case GAP_REMOTE_BECOME:
	case GAP_COUNTERS_DETACHED:
	case GAP_FRAMES_NEED_PERF:
		return true;
	case GAP_PROBE_UNAVAILABLE:
	case GAP_PROC_UNAVAILABLE:
		return !(report->job.sources & CAPTURE_BPF);
	case GAP_UNATTRIBUTED_CPU:
		return ratio(add_known(job->totals.unattributed_cpu_ns,
				       job->totals.uncertain_cpu_ns),
			     totals_whole_cpu_ns(job->totals)) >= 0.1;
	case GAP_WAITS_DENIED:
	case GAP_WAITS_RESTRICTED:
		return job->overview.is_mostly_blocked;
	case GAP_STEPS_UNSEEN:
		return bottleneck_is_obscured(&job->steps);
	default:
		return gap_kinds[kind].flags & GAP_MISSES_EVENTS;
	}
}

#include "analysis/overview/bottleneck.h"

#include "analysis/replay/prediction.h"
#include "analysis/replay/replay.h"
#include "analysis/report.h"
#include "base/text.h"

/* These are shares of the wall time. */
#define LEAST_GAIN 0.1
#define NOISE 0.03
#define LEAST_THROTTLED 0.2
#define MOST 0.5
/* Of the cores' time, and of the steps'. */
#define SATURATED 0.85
#define LEAST_UNSEEN 0.1

const char *bottleneck_kind_name(enum bottleneck_kind kind)
{
	static const char *const names[] = { NULL,	   "cpu",   "saturated", "slots",
					     "contention", "waits", "step",	 "chain" };

	return names[kind];
}

bool bottleneck_is_obscured(const struct steps *steps)
{
	int64_t all_ns = 0, unseen_ns = 0;

	vector_for_each(step, &steps->all) {
		if (step->has_steps || step->group == NO_ID)
			continue;
		all_ns = add_known(all_ns, step_length_ns(step));
		if (step->is_unseen && group_hides_prerequisites(step_group_of(steps, step)))
			unseen_ns = add_known(unseen_ns, step_length_ns(step));
	}
	return ratio(unseen_ns, all_ns) >= LEAST_UNSEEN;
}

static bool is_faster(int64_t new_ns, int64_t old_ns, double least_gain)
{
	return is_known(new_ns) && new_ns < old_ns && ratio(old_ns - new_ns, old_ns) >= least_gain;
}

/* A slot for each core if it had fewer, or else twice as many as it had. */
static void try_more_slots(struct bottleneck *bottleneck, const struct job_report *job)
{
	const struct pool *forks = pool_for_option(&job->steps, true);
	const struct pool *pool = forks ?: pool_for_option(&job->steps, false);

	if (!pool || pool->slots >= MOST_CORES)
		return;
	const struct step_group *group = pool_first_group(&job->steps, pool);
	struct bytes options = bytes_of(forks ? "--forks" : group->runner->jobs_flags ?: "");
	int64_t more = pool->slots < job->replay.cores ? job->replay.cores : 2 * pool->slots;

	if (group->program.command != NO_ID)
		bottleneck->scheduler = job->ranking.commands.items[group->program.command].name;
	bottleneck->option = text_take_word(&options);
	bottleneck->slots = pool->slots;
	bottleneck->more_slots = more;
	bottleneck->with_more_slots_ns =
		replay_predict(&job->replay, forks ? &(struct scenario){ .forks = more }
						   : &(struct scenario){ .least_jobs = more });
}

/* The bounds raise the slots with the cores. Returns the wall time with the cores alone. */
static int64_t try_more_cores(struct bottleneck *bottleneck, const struct job_report *job)
{
	const struct bounds *bounds = &job->bounds;
	int64_t alone_ns = bounds->with_more_ns;

	bottleneck->more_cores = bounds->more_cores;
	bottleneck->with_more_cores_ns = bounds->with_more_ns;
	bottleneck->least_ns = bottleneck_is_obscured(&job->steps) ? UNKNOWN : bounds->least_ns;
	if (is_known(bottleneck->slots) && bottleneck->slots < bounds->more_cores)
		alone_ns = replay_predict(&job->replay, &(struct scenario){ bounds->more_cores });
	if (is_faster(bounds->with_more_ns, alone_ns, NOISE))
		bottleneck->slots_for_more_cores = bounds->more_cores;
	return alone_ns;
}

/* By span: the step of each test of a suite. */
static struct map index_tests(const struct steps *steps)
{
	struct map by_span = { 0 };

	vector_for_each(step, &steps->all)
		if (step_is_in_suite(steps, step))
			map_put(&by_span, step->span, steps_id(steps, step));
	return by_span;
}

/* The innermost step with the most time on the path, and that time. NO_ID is the job's runner. */
static struct tally_row longest_on_path(const struct report *report)
{
	const struct steps *steps = &report->of_job->steps;
	AUTO_FREE int64_t *in_step_ns = xcalloc(steps->all.count, sizeof(*in_step_ns));
	struct tally_row longest = { .item = NO_ID };
	AUTO(map_deinit) struct map tests = index_tests(steps);
	int64_t outside_ns = 0;

	report_for_each_segment(segment, report) {
		process_id process = segment_process(report->tree, segment);

		if (process == NO_ID)
			continue;
		step_id test = map_get(&tests, test_around(report->spans, segment->span));
		step_id id = test == NO_ID ? steps->by_process[process] : test;
		int64_t *sum_ns = id == NO_ID ? &outside_ns : &in_step_ns[id];

		*sum_ns += segment->end_ns - segment->start_ns;
		if (*sum_ns > longest.sum)
			longest = (struct tally_row){ .item = id, .sum = *sum_ns };
	}
	return longest;
}

/* They may, if a program sizes its threads by the cores, or unseen steps are independent. */
static bool more_cores_may_help(const struct job_report *job)
{
	const int64_t cores = job->bounds.more_cores;

	return is_faster(replay_run(&job->replay, &(struct scenario){ cores, .least_jobs = cores },
				    OUTLOOK_HOPEFUL),
			 replay_run(&job->replay, &(struct scenario){ 0 }, OUTLOOK_HOPEFUL),
			 LEAST_GAIN);
}

/* Neither cores nor slots would help, so the path tells why. */
static enum bottleneck_kind judge_path(struct bottleneck *bottleneck, const struct report *report)
{
	const struct split *split = &report->ranking->whole_path.split;
	const int64_t wall_ns = report->job.wall_ns;

	if (ratio(split->ns[STATE_UNKNOWN], wall_ns) >= MOST)
		return BOTTLENECK_UNKNOWN;
	struct tally_row longest = longest_on_path(report);

	if (ratio(longest.sum, wall_ns) <= MOST)
		return BOTTLENECK_CHAIN;
	const struct step *step = steps_at(&report->of_job->steps, longest.item);

	bottleneck->subject =
		step ? step->label : programs_main_of(report->tree, report->tree->root).label;
	bottleneck->path_ns = longest.sum;
	return BOTTLENECK_STEP;
}

/* More slots than cores help only steps that wait. Since slots cost nothing, they win a tie. */
static bool slots_are_scarce(const struct bottleneck *bottleneck, const struct report *report,
			     int64_t with_cores_alone_ns)
{
	const int64_t wall_ns = report->job.wall_ns;
	int64_t blocked_ns = report->ranking->whole_path.split.ns[STATE_BLOCKED];

	return (bottleneck->slots < report->of_job->replay.cores ||
		ratio(blocked_ns, wall_ns) >= LEAST_GAIN) &&
	       is_faster(bottleneck->with_more_slots_ns, wall_ns, LEAST_GAIN) &&
	       !is_faster(with_cores_alone_ns, bottleneck->with_more_slots_ns, NOISE);
}

static enum bottleneck_kind judge(struct bottleneck *bottleneck, const struct report *report)
{
	const struct job_report *job = report->of_job;
	const int64_t wall_ns = report->job.wall_ns;

	try_more_slots(bottleneck, job);
	int64_t with_cores_alone_ns = try_more_cores(bottleneck, job);

	if (job->crowded_out_ns ||
	    cost_is_notable(job->machine.throttled_ns, wall_ns, LEAST_THROTTLED)) {
		bottleneck->path_ns = max64(job->crowded_out_ns, job->machine.throttled_ns);
		return BOTTLENECK_CONTENTION;
	}
	if (slots_are_scarce(bottleneck, report, with_cores_alone_ns))
		return BOTTLENECK_SLOTS;
	bottleneck->more_cores_help =
		is_faster(bottleneck->with_more_cores_ns, wall_ns, LEAST_GAIN);
	if (job->overview.is_mostly_blocked) {
		bottleneck->path_ns = job->ranking.whole_path.split.ns[STATE_BLOCKED];
		return BOTTLENECK_WAITS;
	}
	if (bottleneck->more_cores_help)
		return BOTTLENECK_CPU;
	if (ratio(job->totals.cpu_ns, scale64(wall_ns, job->replay.cores, 1)) >= SATURATED)
		return BOTTLENECK_SATURATED;
	return more_cores_may_help(job) ? BOTTLENECK_UNKNOWN : judge_path(bottleneck, report);
}

struct bottleneck bottleneck_find(const struct report *report)
{
	static const struct bottleneck unknown = {
		.path_ns = UNKNOWN,
		.subject = NO_ID,
		.scheduler = NO_ID,
		.slots = UNKNOWN,
		.more_slots = UNKNOWN,
		.with_more_slots_ns = UNKNOWN,
		.more_cores = UNKNOWN,
		.slots_for_more_cores = UNKNOWN,
		.with_more_cores_ns = UNKNOWN,
		.least_ns = UNKNOWN,
	};
	const struct job_report *job = report->of_job;
	struct bottleneck bottleneck = unknown;

	/* The length of a job that was cut off says nothing of what it would have needed. */
	if (!replay_is_usable(&job->replay) || report->job.wall_ns < LEAST_COST ||
	    !report->job.is_complete || job->pending.was_killed)
		return unknown;
	bottleneck.kind = judge(&bottleneck, report);
	return bottleneck.kind == BOTTLENECK_UNKNOWN ? unknown : bottleneck;
}

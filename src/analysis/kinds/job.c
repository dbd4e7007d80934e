#include "analysis/kinds/job.h"

#include "analysis/ansible/schedule.h"
#include "analysis/graph/thread_lanes.h"
#include "analysis/narrow/narrowing.h"
#include "analysis/profile/sampled_stacks.h"
#include "analysis/spans/labels.h"

void job_report_init(struct job_report *job, struct report *report, const struct event *start)
{
	*job = (struct job_report){ 0 };
	tree_init(&job->tree, &report->strings);
	forks_init(&job->forks);
	forks_add(&job->forks, start);
	file_log_add(&job->steps.files, &job->tree, start, NO_ID);
	spill_init(&job->path, sizeof(struct segment));
	calls_init(&job->calls);
	machine_init(&job->machine, start);
	waits_init(&job->waits);
	profile_init(&job->profile);
	timeline_init(&job->timeline, &job->tree);

	report->kind = REPORT_JOB;
	report->of_job = job;
	report->tree = &job->tree;
	report->ranking = &job->ranking;
	report->spans = &job->spans;
	report->groups = &job->groups;
	report->path = &job->path;
	report->profile = &job->profile;
	report->hotspots = &job->hotspots;
}

void job_report_deinit(struct job_report *job)
{
	tree_deinit(&job->tree);
	utilisation_deinit(&job->utilisation);
	forks_deinit(&job->forks);
	spans_deinit(&job->spans);
	results_deinit(&job->results);
	groups_deinit(&job->groups);
	tests_deinit(&job->tests);
	playbook_deinit(&job->playbook);
	phases_deinit(&job->phases);
	phase_sums_deinit(&job->phase_sums);
	spill_deinit(&job->path);
	ranking_deinit(&job->ranking);
	calls_deinit(&job->calls);
	requests_deinit(&job->requests);
	machine_deinit(&job->machine);
	resources_deinit(&job->resources);
	waits_deinit(&job->waits);
	pending_waits_deinit(&job->pending);
	baselines_deinit(&job->baselines);
	vector_deinit(&job->stages);
	steps_deinit(&job->steps);
	replay_graph_deinit(&job->replay);
	overview_deinit(&job->overview);
	profile_deinit(&job->profile);
	hotspots_deinit(&job->hotspots);
	timeline_deinit(&job->timeline);
}

void job_report_add(struct job_report *job, const struct event *event)
{
	struct event copy;

	event = baselines_apply(&job->baselines, event, &copy);
	thread_id thread = tree_add(&job->tree, event);

	if (event->kind >= EVENT_SAMPLED && event->kind <= EVENT_SAMPLE) {
		profile_add(&job->profile, job->tree.strings, event, thread);
	} else if (event->kind == EVENT_WAIT_STACK) {
		wait_stacks_add(&job->waits.stacks, &job->profile, event, thread);
	} else if (thread != NO_ID) {
		timeline_add(&job->timeline, event, thread);
		spans_add(&job->spans, &job->tree, event, thread);
		phases_add(&job->phases, &job->spans, &job->tree, event, thread);
	}
	calls_add(&job->calls, &job->timeline, event, thread);
	file_log_add(&job->steps.files, &job->tree, event, thread);
	if (thread == NO_ID || !process_is_remote(tree_process_of(&job->tree, thread)))
		forks_add(&job->forks, event);
	results_add(&job->results, &job->tree, event);
	machine_add(&job->machine, job->tree.strings, event);
	resources_add(&job->resources, &job->tree, event, thread);
}

static void find_path(struct job_report *job, int64_t wall_ns)
{
	AUTO(thread_lanes_deinit) struct thread_lanes threads;
	AUTO(graph_deinit) struct graph graph;

	thread_lanes_init(&threads, &job->timeline, &job->spans, &job->phases, &job->calls, wall_ns,
			  &job->waits.followed);
	threads.requests = &job->requests;
	graph_init(&graph, &job->tree, &threads.lanes);
	path_walk(&graph, &job->path);
}

/* All that needs each thread's past. It gives `report` its wall time. */
static void use_timeline(struct job_report *job, struct report *report, int64_t last_ns)
{
	timeline_stop(&job->timeline, last_ns);
	job->totals = account(&job->tree, gaps_have_flag(&report->gaps, GAP_MISSES_EVENTS));
	if (report_is_remote(report))
		job->totals.remote_cpu_ns = known_or(job->totals.remote_cpu_ns, 0);
	programs_finish(&job->tree);

	int64_t wall_ns = report->job.wall_ns =
		timeline_finish(&job->timeline, narrowing_end_ns(report, last_ns));

	calls_finish(&job->calls, &job->tree, last_ns);
	requests_init(&job->requests, &job->tree, &job->calls);
	pending_waits_init(&job->pending, &job->timeline, &job->calls, report->job.status, wall_ns);
	timeline_drop_lanes(&job->timeline);
	spans_finish(&job->spans, &job->tree, wall_ns);
	results_join(&job->results, &job->spans, &job->tree);
	results_place(&job->results, &job->spans, &job->timeline, wall_ns);
	narrowing_restore_tests(report, &job->spans, &job->timeline);
	spans_label(&job->spans, &report->strings);
	spans_assign_processes(&job->spans, &job->tree);
	tests_derive_statuses(&job->spans, &job->tree);
	phases_finish(&job->phases, &job->spans, &job->tree);
	schedule_derive(&job->spans, &job->tree);
	narrowing_restore(report, &job->spans);
	narrowing_restore_phases(report, &job->phases);
	utilisation_init(&job->utilisation, &job->timeline, wall_ns);
	find_path(job, wall_ns);
	ranking_init(&job->ranking, &job->tree);
	results_name_tests(&job->spans, &job->tree);
	machine_finish(&job->machine, job->totals, wall_ns);
	steps_find(&job->steps, report);
	replay_graph_init(&job->replay, report);
	timeline_deinit(&job->timeline);
}

/* Queueing behind other work on the machine. Where that was not measured, it is a guess. */
static int64_t crowded_out_ns(const struct job_report *job, const struct job_facts *facts)
{
	int64_t queued_ns = job->ranking.local_queued_ns;
	int64_t denied_ns = utilisation_denied_ns(&job->utilisation, facts->cores);

	denied_ns = min64(denied_ns - known_or(job->machine.throttled_ns, 0),
			  known_or(job->machine.other_cpu_ns, INT64_MAX));
	return cost_is_notable(min64(denied_ns, queued_ns), facts->wall_ns, 0.3) ? queued_ns : 0;
}

/* Without BPF, short waits for children are estimates, and the path's own table has them. */
static bool waits_are_notable(const struct job_report *job, const struct job_facts *facts)
{
	int64_t explained_ns = 0;

	if (facts->sources & CAPTURE_BPF)
		return job->ranking.whole_path.split.ns[STATE_BLOCKED] > facts->wall_ns / 50;
	vector_for_each(group, &job->waits.groups)
		if (group->reason != WAIT_UNKNOWN && group->reason != WAIT_CHILD &&
		    group->reason != WAIT_SPAWN)
			explained_ns += group->total_ns;
	return explained_ns > facts->wall_ns / 20;
}

void job_report_finish(struct job_report *job, struct report *report, int64_t last_ns)
{
	use_timeline(job, report, last_ns);

	const int64_t wall_ns = report->job.wall_ns;
	const struct sample_context context = { &job->tree, &job->spans, &job->groups };

	spans_sum_loads(&job->spans, &job->tree, &job->path);
	steps_weigh_tests(&job->steps, &job->spans);
	ranking_add_path(&job->ranking, &job->tree, &job->path);
	potential_find(&job->steps, &job->replay, &job->tree);
	job->bounds = bounds_find(&job->replay);
	resources_finish(&job->resources, &job->tree, is_known(job->machine.figures.online_cpus));
	job->crowded_out_ns = report_is_narrowed(report) ? 0 : crowded_out_ns(job, &report->job);
	calls_sum(&job->calls, &job->tree);
	waits_finish(&job->waits, &job->tree, &job->calls.objects, &job->path);
	job->waits.are_notable = waits_are_notable(job, &report->job);
	pending_waits_finish(&job->pending, &job->tree, &job->calls.objects, &job->waits,
			     &job->profile, gaps_find(&report->gaps, GAP_JOINED_LATE));
	if (report_is_narrowed(report))
		sampled_stacks_drop_other_modules(&job->profile);
	groups_init(&job->groups, &job->spans, &job->tree);
	hotspots_init(&job->hotspots, &job->profile, context, totals_whole_cpu_ns(job->totals));
	profile_thin(&job->profile);
	tests_init(&job->tests, report);
	phase_sums_init(&job->phase_sums, &job->phases, &job->spans, &job->groups, &job->path);
	playbook_init(&job->playbook, job, wall_ns);
	forks_finish(&job->forks, &job->tree, &job->utilisation, job->totals.cpu_ns, wall_ns);
	overview_init(&job->overview, report);
	/* Spans are better names for a job's parts, unless they are only the tests of one. */
	if (!job->spans.all.count ||
	    (job->tests.count && !job->groups.by[BY_NAME].count && !job->groups.by[BY_TASK].count))
		job->stages = stages_find(&job->tree, &job->path, wall_ns);
	gaps_derive(report);
}

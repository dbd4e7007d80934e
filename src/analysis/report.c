#include "analysis/report.h"

#include <sys/wait.h>

#include "analysis/ansible/schedule.h"
#include "analysis/spans/attribution.h"
#include "base/text.h"

static void add_job_event(struct report *report, const struct event *event)
{
	struct job_facts *job = &report->job;
	struct bytes text = event->text, kind, message;

	if (event->kind == EVENT_JOB_START) {
		job->argv = text.size ? strings_intern(&report->tree.strings, text) : NO_ID;
		job->start_unix_ns = event->job_start.unix_ns;
		job->cores = event->job_start.cores;
		job->sources = (int)(known_or(event->job_start.sources, 0) & INT32_MAX);
		job->has_only_samples = event->job_start.only_samples == 1;
		/* It decides where threads go, so a forged file must not change it midway. */
		if (!report->tree.threads.count)
			job->has_only_slices = event->job_start.only_slices == 1;
	} else if (event->kind == EVENT_JOB_END) {
		job->is_complete = true;
		job->status = event->job_end.status;
		job->recorder_cpu_ns = event->job_end.recorder_cpu_ns;
		job->recorder_peak_rss_bytes = event->job_end.recorder_peak_rss_bytes;
	} else if (event->kind == EVENT_TRACE_PARENT) {
		job->trace_parent = strings_intern(&report->tree.strings, text);
	} else if (event->kind == EVENT_WINDOW) {
		windows_add(report, event);
		profile_add(&report->profile, &report->tree.strings, event, NO_ID);
	} else if (event->kind == EVENT_COUNT) {
		counters_add(&report->counters, &report->tree.strings, event);
	} else if (event->kind == EVENT_GAP && text_take_item(&text, &kind) &&
		   text_take_item(&text, &message)) {
		gaps_add(&report->gaps, kind, event->gap.count, message);
	}
}

/* Leaves the time of the last event in `last_ns`. */
static struct error *read_events(struct report *report, struct timeline *timeline,
				 struct source *source, int64_t *last_ns)
{
	struct batch batch;
	struct error *error;

	while (!(error = source->read(source, &batch)) && batch.count) {
		const struct event *end = batch.events + batch.count;

		for (const struct event *event = batch.events;
		     (event = vms_take(&report->vms, event, end)) < end; event++) {
			thread_id thread = tree_add(&report->tree, event);

			if (event->kind >= EVENT_SAMPLED && event->kind <= EVENT_SAMPLE) {
				profile_add(&report->profile, &report->tree.strings, event, thread);
			} else if (event->kind == EVENT_WAIT_STACK) {
				waits_add_stack(&report->waits, &report->profile, event, thread);
			} else if (thread != NO_ID && report->job.has_only_slices) {
				slices_add(&report->slices, &report->tree, event, thread);
			} else if (thread != NO_ID) {
				timeline_add(timeline, event, thread);
				spans_add(&report->spans, &report->tree, event, thread);
			} else {
				add_job_event(report, event);
			}
			forks_add(&report->forks, event);
		}
		*last_ns = batch.events[batch.count - 1].time;
	}
	return error;
}

static void analyse(struct report *report, struct timeline *timeline, int64_t last_ns)
{
	timeline_stop(timeline, last_ns);
	report->totals = account(&report->tree, gaps_have_flag(&report->gaps, GAP_MISSES_EVENTS));
	programs_finish(&report->tree);
	report->job.wall_ns = timeline_finish(timeline, last_ns);
	spans_finish(&report->spans, &report->tree, report->job.wall_ns);
	charges_place(&report->spans, &report->tree);
	schedule_derive(&report->spans, &report->tree);
	path_walk(timeline, &report->spans, report->job.wall_ns, &report->path);
	charges_sum(&report->spans, &report->tree, &report->path);
	utilisation_init(&report->utilisation, timeline, report->job.wall_ns);
	ranking_init(&report->ranking, &report->tree, &report->path);
	waits_derive(report);
	groups_init(&report->groups, &report->spans, &report->tree);
	hotspots_derive(report);
	playbook_derive(report);
	forks_finish(report);
	gaps_derive(report);
	findings_derive(report);
}

static void analyse_samples(struct report *report, int64_t last_ns)
{
	report->job.wall_ns = last_ns;
	vector_for_each(process, &report->tree.processes) {
		process->own = USAGE_UNKNOWN;
		process->end_ns = process->exit_ns;
	}
	programs_finish(&report->tree);
	ranking_init(&report->ranking, &report->tree, &report->path);
	vector_for_each(command, &report->ranking.commands)
		command->critical_ns = UNKNOWN;
	hotspots_derive(report);
	cgroup_use_derive(report);
	windows_derive(report);
	gaps_note_incomplete(report);
}

static bool has_more_than_vms(const struct report *report)
{
	return report->tree.threads.count || report->profile.sample_count;
}

struct error *report_create(struct source *source, struct report **result)
{
	struct report *report = xcalloc(1, sizeof(*report));
	AUTO(timeline_deinit) struct timeline timeline;
	int64_t last_ns = 0;

	report->format = source->format;
	report->job = (struct job_facts){
		.argv = NO_ID,
		.trace_parent = NO_ID,
		.start_unix_ns = UNKNOWN,
		.status = UNKNOWN,
		.cores = UNKNOWN,
		.recorder_cpu_ns = UNKNOWN,
		.recorder_peak_rss_bytes = UNKNOWN,
	};
	report->totals = (struct totals){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN };
	tree_init(&report->tree);
	profile_init(&report->profile);
	timeline_init(&timeline, &report->tree);
	spill_init(&report->path, sizeof(struct segment));
	waits_init(&report->waits);
	forks_init(&report->forks);
	vms_init(&report->vms, &report->tree.strings, source);

	struct error *error = read_events(report, &timeline, source, &last_ns);

	if (!error && report_is_of_vms(report) && has_more_than_vms(report))
		error = error_create(
			ERROR_FORMAT,
			"the recording is damaged: it mixes virtual machines with processes");
	if (error) {
		report_destroy(report);
		return error;
	}
	counters_derive(&report->counters, &report->tree.strings);
	if (report_is_of_vms(report)) {
		vms_derive(report);
	} else if (report->job.has_only_samples) {
		analyse_samples(report, last_ns);
	} else if (report->job.has_only_slices) {
		report->job.wall_ns = last_ns;
		slices_derive(report);
	} else if (report_is_only_counts(report)) {
		report->job.wall_ns = last_ns ?: UNKNOWN;
		gaps_note_incomplete(report);
	} else {
		analyse(report, &timeline, last_ns);
	}
	*result = report;
	return NULL;
}

void report_destroy(struct report *report)
{
	if (!report)
		return;
	tree_deinit(&report->tree);
	spill_deinit(&report->path);
	ranking_deinit(&report->ranking);
	waits_deinit(&report->waits);
	spans_deinit(&report->spans);
	slices_deinit(&report->slices);
	groups_deinit(&report->groups);
	playbook_deinit(&report->playbook);
	forks_deinit(&report->forks);
	profile_deinit(&report->profile);
	hotspots_deinit(&report->hotspots);
	vms_deinit(&report->vms);
	cgroup_use_deinit(&report->cgroup_use);
	windows_deinit(&report->windows);
	vector_deinit(&report->counters);
	findings_deinit(&report->findings);
	gaps_deinit(&report->gaps);
	free(report);
}

bool report_is_only_counts(const struct report *report)
{
	return !report->tree.processes.count && !report->job.sources &&
	       !report->job.has_only_samples && !report->job.has_only_slices &&
	       !report_is_of_vms(report) &&
	       (report->counters.count || is_known(report->job.start_unix_ns));
}

bool report_is_of_vms(const struct report *report)
{
	return report->vms.owners.count;
}

int64_t status_exit_code(int64_t status)
{
	return is_known(status) && WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN;
}

int64_t status_signal(int64_t status)
{
	return is_known(status) && WIFSIGNALED(status) ? WTERMSIG(status) : UNKNOWN;
}

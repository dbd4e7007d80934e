#include "analysis/report.h"

#include <malloc.h>
#include <sys/wait.h>

#include "analysis/host_gaps.h"
#include "base/text.h"

/* A report, and the parts that it points to. Only this file can change those. */
struct analysis {
	struct report report;
	struct event start; /* the EVENT_JOB_START, without its text */
	int64_t last_ns;
	struct host_gaps host_gaps;
	/* Until an event calls for one of these, the kind is REPORT_COUNTS. */
	union {
		struct job_report job;
		struct samples_report samples;
		struct trace_report trace;
		struct vms vms;
	};
};

static void add_start(struct analysis *analysis, const struct event *event)
{
	struct job_facts *job = &analysis->report.job;

	analysis->start.job_start = event->job_start;
	job->argv = strings_intern_unless_empty(&analysis->report.strings, event->text);
	job->start_unix_ns = event->job_start.unix_ns;
	job->cores = event->job_start.cores;
	job->sources = (int)(known_or(event->job_start.sources, 0) & INT32_MAX);
}

/* False for an event that only some kinds have. */
static bool add_common(struct analysis *analysis, const struct event *event)
{
	struct report *report = &analysis->report;
	struct bytes text = event->text, kind, message;

	switch (event->kind) {
	case EVENT_JOB_START:
		add_start(analysis, event);
		return true;
	case EVENT_JOB_END:
		report->job.is_complete = true;
		report->job.status = event->job_end.status;
		report->job.recorder_cpu_ns = event->job_end.recorder_cpu_ns;
		report->job.recorder_peak_rss_bytes = event->job_end.recorder_peak_rss_bytes;
		return true;
	case EVENT_TRACE_PARENT:
		report->job.trace_parent = strings_intern(&report->strings, text);
		return true;
	case EVENT_COUNT:
		counters_add(&report->counters, &report->strings, event);
		return true;
	case EVENT_GAP:
		if (!host_gaps_take(&analysis->host_gaps, event) && text_take_item(&text, &kind) &&
		    text_take_item(&text, &message))
			gaps_add(&report->gaps, kind, event->gap.count, message);
		return true;
	default:
		return event->kind == EVENT_TICK;
	}
}

/* For anything but VMs, which have events of their own. */
static void start_stated_kind(struct analysis *analysis)
{
	if (analysis->start.job_start.only_samples == 1)
		samples_report_init(&analysis->samples, &analysis->report);
	else if (analysis->start.job_start.only_slices == 1)
		trace_report_init(&analysis->trace, &analysis->report);
	else
		job_report_init(&analysis->job, &analysis->report, &analysis->start);
}

static void start_kind(struct analysis *analysis, const struct source *source,
		       const struct event *first)
{
	if (!event_is_of_vms(first)) {
		start_stated_kind(analysis);
		return;
	}
	vms_init(&analysis->vms, &analysis->report.strings, source);
	analysis->report.kind = REPORT_VMS;
	analysis->report.vms = &analysis->vms;
}

static bool mixes_kinds(const struct report *report, const struct event *event)
{
	return report->kind == REPORT_VMS
		       ? event->kind == EVENT_PROCESS_START || event->kind == EVENT_SAMPLE
		       : event_is_of_vms(event);
}

/* Takes at least one event, and returns the next. */
static const struct event *take_events(struct analysis *analysis, const struct event *event,
				       const struct event *end)
{
	struct report *report = &analysis->report;

	if (report->kind == REPORT_JOB)
		job_report_add(&analysis->job, event);
	else if (report->kind == REPORT_SAMPLES)
		samples_report_add(&analysis->samples, &report->counters, event);
	else if (report->kind == REPORT_TRACE)
		trace_report_add(&analysis->trace, event);
	else if (event_is_of_vms(event))
		return vms_take(&analysis->vms, event, end);
	return event + 1;
}

static struct error *read_events(struct analysis *analysis, struct source *source)
{
	struct batch batch;
	struct error *error;

	while (!(error = source->read(source, &batch)) && batch.count) {
		const struct event *event = batch.events, *end = event + batch.count;

		while (event < end) {
			if (add_common(analysis, event)) {
				event++;
				continue;
			}
			if (analysis->report.kind == REPORT_COUNTS)
				start_kind(analysis, source, event);
			if (mixes_kinds(&analysis->report, event))
				return error_create(ERROR_FORMAT,
						    "the recording is damaged: it mixes virtual "
						    "machines with processes");
			event = take_events(analysis, event, end);
		}
		analysis->last_ns = end[-1].time;
	}
	return error;
}

/* For an input with no event of any one kind. If false, it ended before anything happened. */
static bool is_only_counts(const struct analysis *analysis)
{
	const struct report *report = &analysis->report;

	return !report->job.sources && analysis->start.job_start.only_samples != 1 &&
	       analysis->start.job_start.only_slices != 1 &&
	       (report->counters.count || is_known(report->job.start_unix_ns));
}

static void finish(struct analysis *analysis)
{
	struct report *report = &analysis->report;

	if (report->kind == REPORT_COUNTS && !is_only_counts(analysis))
		start_stated_kind(analysis);
	host_gaps_finish(&analysis->host_gaps, &report->gaps);
	counters_derive(&report->counters, &report->strings);
	switch (report->kind) {
	case REPORT_JOB:
		job_report_finish(&analysis->job, report, analysis->last_ns);
		break;
	case REPORT_SAMPLES:
		samples_report_finish(&analysis->samples, report, analysis->last_ns);
		break;
	case REPORT_TRACE:
		trace_report_finish(&analysis->trace, report, analysis->last_ns);
		break;
	case REPORT_COUNTS:
		report->job.wall_ns = analysis->last_ns ?: UNKNOWN;
		gaps_note_incomplete(report);
		break;
	case REPORT_VMS:
		vms_report_finish(&analysis->vms, report);
		break;
	}
	if (!report->wants_only_replay)
		report->findings = findings_find(report);
}

struct error *report_create(struct source *source, const struct report **result)
{
	return report_create_narrowed(source, NULL, result);
}

struct error *report_create_narrowed(struct source *source, const struct narrowing *narrowing,
				     const struct report **result)
{
	struct analysis *analysis = xcalloc(1, sizeof(*analysis));
	struct report *report = &analysis->report;

	/* Left alone, this rises to 32 MiB, and vectors that grow leave holes in the heap. */
	mallopt(M_MMAP_THRESHOLD, MIB);
	/* So they cannot reuse what a recorder has just freed, which must go back to the kernel. */
	malloc_trim(0);
	analysis->start = event_of(EVENT_JOB_START, 0, TRACK_JOB);
	report->kind = REPORT_COUNTS;
	report->format = source->format;
	report->wants_only_replay = source->wants_only_replay;
	report->narrowing = narrowing;
	report->part = (struct part_facts){ NO_ID, NO_ID, NO_ID };
	report->job = (struct job_facts){
		.argv = NO_ID,
		.trace_parent = NO_ID,
		.start_unix_ns = UNKNOWN,
		.status = UNKNOWN,
		.cores = UNKNOWN,
		.recorder_cpu_ns = UNKNOWN,
		.recorder_peak_rss_bytes = UNKNOWN,
	};

	struct error *error = read_events(analysis, source);

	if (error) {
		report_destroy(report);
		return error;
	}
	finish(analysis);
	report->narrowing = NULL;
	*result = report;
	return NULL;
}

void report_destroy(const struct report *report)
{
	if (!report)
		return;
	struct analysis *analysis = CONTAINER_OF(report, struct analysis, report);

	if (report->kind == REPORT_JOB)
		job_report_deinit(&analysis->job);
	else if (report->kind == REPORT_SAMPLES)
		samples_report_deinit(&analysis->samples);
	else if (report->kind == REPORT_TRACE)
		trace_report_deinit(&analysis->trace);
	else if (report->kind == REPORT_VMS)
		vms_deinit(&analysis->vms);
	strings_deinit(&analysis->report.strings);
	vector_deinit(&analysis->report.counters);
	findings_deinit(&analysis->report.findings);
	gaps_deinit(&analysis->report.gaps);
	host_gaps_deinit(&analysis->host_gaps);
	free(analysis);
}

struct totals report_totals(const struct report *report)
{
	return report->of_job ? report->of_job->totals
			      : (struct totals){ UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN,
						 UNKNOWN, UNKNOWN, UNKNOWN };
}

size_t report_span_count(const struct report *report)
{
	return (report->spans ? report->spans->all.count : 0) +
	       (report->of_trace ? report->of_trace->slices.brief.count : 0);
}

struct span report_span(const struct report *report, span_id id)
{
	size_t full_count = report->spans->all.count;

	if (id < full_count)
		return report->spans->all.items[id];
	const struct slices *slices = &report->of_trace->slices;

	return slices_expand(slices, report->tree, &slices->brief.items[id - full_count]);
}

int64_t status_exit_code(int64_t status)
{
	return is_known(status) && WIFEXITED(status) ? WEXITSTATUS(status) : UNKNOWN;
}

int64_t status_signal(int64_t status)
{
	return is_known(status) && WIFSIGNALED(status) ? WTERMSIG(status) : UNKNOWN;
}

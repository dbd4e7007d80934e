/*
 * All that is known of an input, worked out from one pass over its events. It is complete when
 * report_create() returns, and is only read from then on.
 */
#pragma once

#include "analysis/counters.h"
#include "analysis/findings/findings.h"
#include "analysis/gaps.h"
#include "analysis/kinds/job.h"
#include "analysis/kinds/samples.h"
#include "analysis/kinds/trace.h"
#include "analysis/vms/vms.h"
#include "model/source.h"

enum report_kind {
	REPORT_JOB,	/* processes that were followed through their lives */
	REPORT_SAMPLES, /* stacks of whatever was found running */
	REPORT_TRACE,	/* the slices of an imported trace */
	REPORT_COUNTS,	/* counted events alone, which any kind may have */
	REPORT_VMS,	/* who had each physical CPU */
};

/* What every input says of the time that it covers, though most of it may be unknown. */
struct job_facts {
	string_id argv;
	string_id trace_parent; /* NO_ID unless $TRACEPARENT was set */
	int64_t start_unix_ns;
	int64_t wall_ns;
	int64_t status;
	int64_t cores;
	int sources; /* a set of enum capture_source */
	bool is_complete;
	int64_t recorder_cpu_ns;
	int64_t recorder_peak_rss_bytes;
};

/* What a narrowed report is a part of. docs/reference/narrowing.md says what its figures mean. */
struct part_facts {
	string_id tasks; /* the names that were asked for, as lists; or NO_ID */
	string_id hosts;
	string_id title;  /* those in words; NO_ID in a report that is whole */
	int64_t start_ns; /* in the whole */
	int64_t whole_wall_ns;
};

struct narrowing;

struct report {
	enum report_kind kind;
	const char *format;
	bool wants_only_replay; /* as in its source */
	struct job_facts job;
	struct part_facts part;
	const struct narrowing *narrowing; /* only while a narrowed one is being made */
	struct strings strings;		   /* of every string_id in it */
	counter_list counters;
	finding_list findings;
	gap_list gaps;

	/* All are NULL but the one for its kind. */
	const struct job_report *of_job;
	const struct samples_report *of_samples;
	const struct trace_report *of_trace;
	const struct vms *vms;

	/* The parts of those that several kinds have. Each is NULL in the other kinds. */
	const struct tree *tree;	 /* job, samples, trace */
	const struct ranking *ranking;	 /* job, samples, trace */
	const struct spans *spans;	 /* job, trace */
	const struct groups *groups;	 /* job, trace */
	const struct spill *path;	 /* job, trace */
	const struct profile *profile;	 /* job, samples */
	const struct hotspots *hotspots; /* job, samples */
};

/* Reads `source` to its end. */
MUST_USE struct error *report_create(struct source *source, const struct report **result);
/* The same for a source that narrowing_filter() made. */
MUST_USE struct error *report_create_narrowed(struct source *source,
					      const struct narrowing *narrowing,
					      const struct report **result);
void report_destroy(const struct report *report);

/* These hold for every kind. */

/* All UNKNOWN unless it is of a job. */
struct totals report_totals(const struct report *report);
/* A trace has more of these than `spans` holds in full. */
size_t report_span_count(const struct report *report);
/* It borrows its attributes from the report. */
struct span report_span(const struct report *report, span_id id);

static inline bool report_is_narrowed(const struct report *report)
{
	return report->part.title != NO_ID;
}

static inline size_t report_process_count(const struct report *report)
{
	return report->tree ? report->tree->processes.count : 0;
}

/* In time order; there are none in a kind that has no path. */
#define report_for_each_segment(item, report) \
	spill_for_each(struct segment, item, (report)->path ?: &(const struct spill){ 0 })

/* Whether it is of a job that was run with --remote. */
static inline bool report_is_remote(const struct report *report)
{
	return report->of_job && report->job.sources & CAPTURE_REMOTE;
}

static inline bool report_has_samples(const struct report *report)
{
	return report->profile && report->profile->sample_count;
}

/* Whether it was merged from several recordings, and so has `of_samples->windows`. */
static inline bool report_has_windows(const struct report *report)
{
	return report->of_samples && report->of_samples->windows.all.count;
}

/* From a status as wait() gives it. Each is UNKNOWN if the process ended the other way. */
int64_t status_exit_code(int64_t status);
int64_t status_signal(int64_t status);

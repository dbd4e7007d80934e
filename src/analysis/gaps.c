#include "analysis/gaps.h"

#include <string.h>

#include "analysis/report.h"
#include "base/text.h"
#include "base/units.h"

/* There are a few dozen kinds; a file with more is not from us. */
#define MOST_KINDS 256

void gaps_deinit(gap_list *gaps)
{
	vector_for_each(gap, gaps) {
		free(gap->kind);
		free(gap->message);
	}
	vector_deinit(gaps);
}

static char *copy_of(struct bytes text)
{
	return xasprintf("%.*s", (int)text.size, text.size ? text.data : "");
}

void gaps_add(gap_list *gaps, struct bytes kind, int64_t count, struct bytes message)
{
	vector_for_each(gap, gaps) {
		if (text_equals(kind, gap->kind)) {
			gap->count = add_known(gap->count, count);
			return;
		}
	}
	if (count && gaps->count < MOST_KINDS)
		vector_push(gaps, (struct gap){ copy_of(kind), copy_of(message), count });
}

const struct gap *gaps_find(const gap_list *gaps, const char *kind)
{
	vector_for_each(gap, gaps)
		if (!strcmp(gap->kind, kind))
			return gap;
	return NULL;
}

void gaps_note(struct report *report, const char *kind, int64_t count, const char *message)
{
	gaps_add(&report->gaps, bytes_of(kind), count, bytes_of(message));
}

static void note_process(struct report *report, const struct process *process)
{
	bool has_ended = is_known(process->end_ns);

	gaps_note(report, "argv_missed", process->argv == NO_ID,
		  "the argv of processes seen too late or not from inside");
	gaps_note(report, "still_running", !has_ended && report->job.is_complete,
		  "the rest of processes that outlived the recording");
	if (!has_ended)
		return;
	gaps_note(report, "exit_unknown", !is_known(process->status),
		  "the exit status of processes whose parent has no probe");
	gaps_note(report, "cpu_unknown", !is_known(process->own.cpu_ns),
		  "the CPU of processes that ended before they could be read");
	gaps_note(report, "usage_partial", !process->has_final_usage,
		  "final run-queue time and peak memory of processes that were killed or had no "
		  "probe");
	gaps_note(report, "runqueue_partial",
		  process->has_final_usage && process->runqueue_is_partial,
		  "some run-queue time of processes whose threads ended before them");
}

static void note_unattributed_cpu(struct report *report)
{
	const struct totals *totals = &report->totals;
	AUTO(buffer_deinit) struct buffer message = { 0 };

	/* Below this it is the rounding of rusage, and the exits of a few unreported children. */
	if (totals->unattributed_cpu_ns >= max64(MILLISECOND, totals->cpu_ns / 500))
		buffer_printf(&message,
			      "who used %s of CPU (%s): children that no source saw in full",
			      format_duration(totals->unattributed_cpu_ns).text,
			      format_share(totals->unattributed_cpu_ns, totals->cpu_ns).text);
	if (totals->uncertain_cpu_ns)
		buffer_printf(
			&message,
			"%swhether %s of CPU (%s) that counts as that of programs without the "
			"probe was that of children that no source saw",
			message.size ? "; and " : "",
			format_duration(totals->uncertain_cpu_ns).text,
			format_share(totals->uncertain_cpu_ns, totals->cpu_ns).text);
	if (message.size)
		gaps_note(report, "unattributed_cpu", 1, buffer_string(&message));
}

void gaps_note_incomplete(struct report *report)
{
	gaps_note(report, "incomplete", !report->job.is_complete,
		  "the end of the job: the recording stops before it");
	gaps_note(report, "samples_undefined", report->profile.undefined_count,
		  "samples whose stacks were described in a part of the file that is lost");
}

void gaps_derive(struct report *report)
{
	const struct forks *forks = &report->forks;

	gaps_note_incomplete(report);
	note_unattributed_cpu(report);
	vector_for_each(process, &report->tree.processes)
		note_process(report, process);
	vector_for_each(span, &report->spans.all) {
		gaps_note(
			report, "spans_unfinished", span->is_unfinished,
			"the end of spans that were still open when their process or the recording "
			"ended");
		gaps_note(report, "task_untied", span->kind == SPAN_TASK && span->worker == NO_ID,
			  "the processes of tasks whose worker was not heard");
	}
	gaps_note(report, "attributes_dropped", report->spans.dropped_attributes,
		  "attributes beyond the 64 that a span can have");
	gaps_note(report, "untimed_forks",
		  report->job.sources & CAPTURE_PROBE ? forks->count - forks->latencies.total : 0,
		  "the latency of forks made inside system() or popen(), or with no probe");
	gaps_note(report, "fork_overflow", forks->latencies.overflow,
		  "the latency of forks that took over 60 s, which count as 60 s");
}

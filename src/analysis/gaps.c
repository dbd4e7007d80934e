#include "analysis/gaps.h"

#include "analysis/report.h"
#include "base/text.h"
#include "base/units.h"

/* Far more than gap_kinds.def has; a file with more is not from us. */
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

const struct gap *gaps_find(const gap_list *gaps, enum gap_kind kind)
{
	return gaps_find_named(gaps, gap_kinds[kind].name);
}

const struct gap *gaps_find_named(const gap_list *gaps, const char *name)
{
	vector_for_each(gap, gaps)
		if (!strcmp(gap->kind, name))
			return gap;
	return NULL;
}

bool gaps_have_flag(const gap_list *gaps, enum gap_flag flag)
{
	vector_for_each(gap, gaps)
		if (gap_kinds[gap_kind_named(bytes_of(gap->kind))].flags & flag)
			return true;
	return false;
}

void gaps_note(struct report *report, enum gap_kind kind, int64_t count)
{
	if (count)
		gaps_add(&report->gaps, bytes_of(gap_kinds[kind].name), count,
			 bytes_of(gap_kinds[kind].message));
}

void gaps_note_as(struct report *report, enum gap_kind kind, int64_t count, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *message = xvasprintf(format, arguments);

	va_end(arguments);
	gaps_add(&report->gaps, bytes_of(gap_kinds[kind].name), count, bytes_of(message));
}

static void note_process(struct report *report, const struct process *process)
{
	bool has_ended = !process_is_unfinished(process);

	gaps_note(report, GAP_ARGV_MISSED, process->argv == NO_ID);
	gaps_note(report, GAP_STILL_RUNNING,
		  !has_ended && report->job.is_complete && !process_is_of_daemon(process));
	if (!has_ended)
		return;
	gaps_note(report, GAP_EXIT_UNKNOWN, !is_known(process->status));
	gaps_note(report, GAP_CPU_UNKNOWN, !is_known(process->own.cpu_ns));
	gaps_note(report, GAP_USAGE_PARTIAL, !process->has_final_usage);
	gaps_note(report, GAP_RUNQUEUE_PARTIAL,
		  process->has_final_usage && process->runqueue_is_partial);
}

static void note_unattributed_cpu(struct report *report)
{
	const struct totals *totals = &report->of_job->totals;
	const int64_t cpu_ns = totals_whole_cpu_ns(*totals);
	AUTO(buffer_deinit) struct buffer message = { 0 };

	/* Below this it is the rounding of rusage, and the exits of a few unreported children. */
	if (totals->unattributed_cpu_ns >= max64(MILLISECOND, cpu_ns / 500))
		buffer_printf(&message,
			      "who used %s of CPU (%s): children that no source saw in full",
			      format_duration(totals->unattributed_cpu_ns).text,
			      format_share(totals->unattributed_cpu_ns, cpu_ns).text);
	if (totals->uncertain_cpu_ns)
		buffer_printf(
			&message,
			"%swhether %s of CPU (%s) that counts as that of programs without the "
			"probe was that of children that no source saw",
			message.size ? "; and " : "",
			format_duration(totals->uncertain_cpu_ns).text,
			format_share(totals->uncertain_cpu_ns, cpu_ns).text);
	if (message.size)
		gaps_note_as(report, GAP_UNATTRIBUTED_CPU, 1, "%s", buffer_string(&message));
}

void gaps_note_incomplete(struct report *report)
{
	gaps_note(report, GAP_INCOMPLETE, !report->job.is_complete);
	gaps_note(report, GAP_SAMPLES_UNDEFINED,
		  report->profile ? report->profile->undefined_count : 0);
}

void gaps_derive(struct report *report)
{
	const struct forks *forks = &report->of_job->forks;

	gaps_note_incomplete(report);
	note_unattributed_cpu(report);
	vector_for_each(process, &report->tree->processes)
		if (!spans_leave_out(report->spans, process->span))
			note_process(report, process);
	vector_for_each(span, &report->spans->all) {
		gaps_note(report, GAP_SPANS_UNFINISHED, span->is_unfinished);
		gaps_note(report, GAP_TASK_UNTIED,
			  span->kind == SPAN_TASK && span->worker == NO_ID);
	}
	if (report->of_job->steps.files.sources)
		gaps_note(report, GAP_STEPS_UNSEEN, report->of_job->steps.unseen_count);
	gaps_note(report, GAP_TESTS_UNPLACED, report->of_job->results.unplaced_count);
	gaps_note(report, GAP_ATTRIBUTES_DROPPED, report->spans->dropped_attributes);
	/* A narrowed report leaves out the forks that started what it selects. */
	if (report->job.sources & CAPTURE_PROBE && !report_is_narrowed(report))
		gaps_note(report, GAP_UNTIMED_FORKS, forks->count - forks->latencies.total);
	gaps_note(report, GAP_FORK_OVERFLOW, forks->latencies.overflow);
}

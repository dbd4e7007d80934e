#include "analysis/kinds/trace.h"

#include "analysis/narrow/narrowing.h"
#include "analysis/spans/labels.h"
#include "analysis/trace/compile_costs.h"
#include "analysis/trace/weights.h"

void trace_report_init(struct trace_report *trace, struct report *report)
{
	*trace = (struct trace_report){ .compile = compile_costs_create() };
	tree_init(&trace->tree, &report->strings);
	spill_init(&trace->path, sizeof(struct segment));

	report->kind = REPORT_TRACE;
	report->of_trace = trace;
	report->tree = &trace->tree;
	report->ranking = &trace->ranking;
	report->spans = &trace->spans;
	report->groups = &trace->groups;
	report->path = &trace->path;
}

void trace_report_deinit(struct trace_report *trace)
{
	tree_deinit(&trace->tree);
	slices_deinit(&trace->slices);
	spans_deinit(&trace->spans);
	groups_deinit(&trace->groups);
	spill_deinit(&trace->path);
	ranking_deinit(&trace->ranking);
	compile_costs_destroy(trace->compile);
	weights_destroy(trace->weights);
}

void trace_report_add(struct trace_report *trace, const struct event *event)
{
	thread_id thread = tree_add(&trace->tree, event);
	bool is_slice = event->kind == EVENT_SLICE;

	if (thread == NO_ID)
		return;
	if (is_slice && event->slice.role > ROLE_NONE)
		compile_costs_add(trace->compile, event);
	if (!is_slice || !(known_or(event->slice.flags, 0) & SLICE_UNKEPT))
		slices_add(&trace->slices, &trace->tree, event, thread);
}

/* All that is known of a process is when its slices were. */
static void bound_processes(struct trace_report *trace, int64_t wall_ns)
{
	vector_for_each(process, &trace->tree.processes) {
		process->own = USAGE_UNKNOWN;
		process->start_ns = wall_ns;
	}
	vector_for_each(slice, &trace->slices.brief) {
		struct process *process = tree_process_of(&trace->tree, slice->thread);

		process->start_ns = min64(process->start_ns, slice->start_ns);
		process->end_ns = max64(process->end_ns, slice->end_ns);
	}
	vector_for_each(thread, &trace->tree.threads) {
		thread->start_ns = trace->tree.processes.items[thread->process].start_ns;
		thread->end_ns = trace->tree.processes.items[thread->process].end_ns;
	}
}

/* Nothing ties a process to a slice, or a producer's own path to the slices that it repeats. */
static void mark_unknown_figures(struct trace_report *trace)
{
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		vector_for_each(group, &trace->groups.by[grouping]) {
			group->load.process_count = UNKNOWN;
			if (trace->slices.has_declared_path)
				group->load.critical_ns = UNKNOWN;
		}
	}
	if (!trace->slices.has_declared_path)
		return;
	vector_for_each(span, &trace->spans.all)
		if (!span->is_summary)
			span->load.critical_ns = UNKNOWN;
	vector_for_each(total, &trace->slices.totals)
		total->critical_ns = UNKNOWN;
}

static void note_gaps(const struct trace_report *trace, struct report *report)
{
	int64_t unfinished_count = 0;

	vector_for_each(span, &trace->spans.all)
		unfinished_count += span->is_unfinished;
	vector_for_each(slice, &trace->slices.brief)
		unfinished_count += slice->flags & SLICE_UNFINISHED;
	gaps_note_incomplete(report);
	gaps_note_as(report, GAP_SPANS_UNFINISHED, unfinished_count,
		     "the end of slices that were still open when the trace ended");
	gaps_note_as(report, GAP_SLICES_MERGED, (int64_t)trace->slices.brief.count,
		     "detail of slices beyond the limit of the %s longest: totals, JSON and "
		     "exports have them, but elsewhere they are merged into the slices around "
		     "them",
		     format_count(MOST_FULL_SPANS).text);
}

static int by_kind_and_self(const void *left, const void *right)
{
	const struct slice_total *a = left, *b = right;

	if (a->is_async != b->is_async)
		return a->is_async - b->is_async;
	return compare64(b->self_ns, a->self_ns) ?: compare64(a->name, b->name);
}

void trace_report_finish(struct trace_report *trace, struct report *report, int64_t last_ns)
{
	struct slices *slices = &trace->slices;
	AUTO_FREE span_id *ids = xcalloc(slices->brief.count, sizeof(*ids));

	report->job.wall_ns = last_ns = narrowing_end_ns(report, last_ns);
	slices_close(slices, 0);
	compile_costs_finish(trace->compile, report);
	trace->weights = weights_create(slices, &report->strings);
	bound_processes(trace, last_ns);
	slices_add_full_spans(slices, &trace->tree, &trace->spans, ids);
	spans_label(&trace->spans, &report->strings);
	narrowing_restore(report, &trace->spans);
	programs_finish(&trace->tree);
	ranking_init(&trace->ranking, &trace->tree);
	slices_find_path(trace, last_ns, ids);
	slices_keep_the_rest(slices, &trace->spans, ids);
	vector_sort(&slices->totals, by_kind_and_self);
	groups_init(&trace->groups, &trace->spans, &trace->tree);
	mark_unknown_figures(trace);
	note_gaps(trace, report);
}

/* Makes spans of a trace's slices, and from them the rest of its report. */
#include "analysis/report.h"
#include "base/units.h"

/* Besides tasks. Each takes seven times the memory of a brief one. */
#define MOST_FULL_SPANS 50000

static struct span expand(const struct report *report, const struct brief_span *slice)
{
	const struct slice_label *label = &report->slices.labels.items[slice->label];
	const struct thread *thread = &report->tree.threads.items[slice->thread];
	struct bytes attributes = strings_get(&report->tree.strings, label->attributes);

	return (struct span){
		.kind = slice->flags & SLICE_ASYNC ? SPAN_ASYNC : SPAN_SLICE,
		.parent = slice->parent,
		.playbook = NO_ID,
		.play = NO_ID,
		.task = NO_ID,
		.owner = thread->process,
		.worker = NO_ID,
		.thread = slice->thread,
		.texts = { [TEXT_NAME] = label->name,
			   [TEXT_HOST] = thread->host,
			   [TEXT_STATUS] = label->status,
			   [TEXT_PATH] = label->path,
			   [TEXT_MODULE] = label->module,
			   [TEXT_TEMPLATE] = NO_ID,
			   [TEXT_STRATEGY] = NO_ID },
		.attributes = { (char *)attributes.data, attributes.size },
		.forks = UNKNOWN,
		.is_unfinished = slice->flags & SLICE_UNFINISHED,
		.is_summary = slice->flags & SLICE_SUMMARY,
		.start_ns = slice->start_ns,
		.end_ns = slice->end_ns,
		.load = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN },
		.predecessor = NO_ID,
	};
}

size_t report_span_count(const struct report *report)
{
	return report->spans.all.count + report->slices.brief.count;
}

struct span report_span(const struct report *report, span_id id)
{
	size_t full_count = report->spans.all.count;

	return id < full_count ? report->spans.all.items[id]
			       : expand(report, &report->slices.brief.items[id - full_count]);
}

/* Rises with the length, in eight steps to each doubling. */
static size_t size_class(const struct brief_span *slice)
{
	uint64_t length_ns = (uint64_t)(slice->end_ns - slice->start_ns);
	size_t shift = (size_t)(60 - __builtin_clzll(length_ns | 8));

	return shift * 8 + (length_ns >> shift);
}

/* The slices above it all have room to be full spans. */
static size_t crowded_class(const struct slices *slices, int64_t *room)
{
	int64_t counts[64 * 8] = { 0 };
	size_t class = ARRAY_SIZE(counts) - 1;

	vector_for_each(slice, &slices->brief)
		counts[size_class(slice)] += !(slice->flags & SLICE_TASK);
	for (*room = MOST_FULL_SPANS; class && counts[class] <= *room; class --)
		*room -= counts[class];
	return class;
}

static span_id add_full(struct report *report, const struct brief_span *slice, span_id parent)
{
	struct span span = expand(report, slice);
	struct bytes attributes = buffer_bytes(&span.attributes);
	span_id id = (span_id)report->spans.all.count;

	span.parent = parent;
	span.task = slice->flags & SLICE_TASK ? id
		    : parent == NO_ID	      ? NO_ID
					      : spans_at(&report->spans, parent)->task;
	span.load.critical_ns = 0;
	span.attributes = (struct buffer){ 0 };
	if (attributes.size)
		buffer_append(&span.attributes, attributes.data, attributes.size);
	vector_push(&report->spans.all, span);
	return id;
}

/* A parent comes first and is no shorter, so it is chosen whenever its child is. */
static void add_full_spans(struct report *report, span_id *holders)
{
	int64_t room;
	size_t crowded = crowded_class(&report->slices, &room);

	for (size_t i = 0; i < report->slices.brief.count; i++) {
		const struct brief_span *slice = &report->slices.brief.items[i];
		size_t class = size_class(slice);

		holders[i] = slice->parent == NO_ID ? NO_ID : holders[slice->parent];
		if (slice->flags & SLICE_TASK || class > crowded ||
		    (class == crowded && room-- > 0))
			holders[i] = add_full(report, slice, holders[i]);
	}
}

/* `ids` comes as add_full_spans() left it, and gets each slice's own id. */
static void keep_the_rest(struct report *report, span_id *ids)
{
	struct slices *slices = &report->slices;
	size_t kept = 0;
	span_id next_full = 0;

	for (size_t i = 0; i < slices->brief.count; i++) {
		struct brief_span slice = slices->brief.items[i];

		if (ids[i] == next_full) {
			next_full++;
			continue;
		}
		ids[i] = (span_id)(report->spans.all.count + kept);
		slice.parent = slice.parent == NO_ID ? NO_ID : ids[slice.parent];
		slices->brief.items[kept++] = slice;
	}
	slices->brief.count = kept;
}

/* All that is known of a process is when its slices were. */
static void bound_processes(struct report *report)
{
	vector_for_each(process, &report->tree.processes) {
		process->own = USAGE_UNKNOWN;
		process->start_ns = report->job.wall_ns;
	}
	vector_for_each(slice, &report->slices.brief) {
		struct process *process = tree_process_of(&report->tree, slice->thread);

		process->start_ns = min64(process->start_ns, slice->start_ns);
		process->end_ns = max64(process->end_ns, slice->end_ns);
	}
	vector_for_each(thread, &report->tree.threads) {
		thread->start_ns = report->tree.processes.items[thread->process].start_ns;
		thread->end_ns = report->tree.processes.items[thread->process].end_ns;
	}
}

/* Nothing ties a process to a slice, or a producer's own path to the slices that it repeats. */
static void forget_the_unknown(struct report *report)
{
	for (enum grouping grouping = 0; grouping < GROUPING_COUNT; grouping++) {
		vector_for_each(group, &report->groups.by[grouping]) {
			group->load.process_count = UNKNOWN;
			if (report->slices.has_declared_path)
				group->load.critical_ns = UNKNOWN;
		}
	}
	if (!report->slices.has_declared_path)
		return;
	vector_for_each(span, &report->spans.all)
		if (!span->is_summary)
			span->load.critical_ns = UNKNOWN;
	vector_for_each(total, &report->slices.totals)
		total->critical_ns = UNKNOWN;
}

static void note_gaps(struct report *report)
{
	int64_t unfinished_count = 0;

	vector_for_each(span, &report->spans.all)
		unfinished_count += span->is_unfinished;
	vector_for_each(slice, &report->slices.brief)
		unfinished_count += slice->flags & SLICE_UNFINISHED;
	gaps_note_incomplete(report);
	gaps_note_as(report, GAP_SPANS_UNFINISHED, unfinished_count,
		     "the end of slices that were still open when the trace ended");
	gaps_note_as(report, GAP_SLICES_MERGED, (int64_t)report->slices.brief.count,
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

void slices_derive(struct report *report)
{
	struct slices *slices = &report->slices;
	AUTO_FREE span_id *ids = xcalloc(slices->brief.count, sizeof(*ids));

	slices_close(slices, 0);
	bound_processes(report);
	add_full_spans(report, ids);
	programs_finish(&report->tree);
	ranking_init(&report->ranking, &report->tree, &report->path);
	slices_walk_path(report, ids);
	keep_the_rest(report, ids);
	vector_sort(&slices->totals, by_kind_and_self);
	groups_init(&report->groups, &report->spans, &report->tree);
	forget_the_unknown(report);
	note_gaps(report);
}

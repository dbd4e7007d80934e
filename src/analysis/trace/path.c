/* Finds a trace's critical path, and adds it up by slice, including those that stay brief. */
#include "analysis/path/path.h"
#include "analysis/graph/slice_lanes.h"
#include "analysis/kinds/trace.h"

struct attribution {
	struct slice_lanes trace;
	struct trace_report *report;
	const span_id *spans;
	uint32_t *row_numbers; /* from 1, by name */
	string_id unnamed;
};

static struct path_row *row_named(const struct attribution *attribution, string_id name)
{
	struct ranking *ranking = &attribution->report->ranking;
	uint32_t *number = &attribution->row_numbers[name == NO_ID ? 0 : name + 1];

	if (!*number)
		*number = 1 + (uint32_t)vector_push(&ranking->path_rows,
						    (struct path_row){ .label = name });
	return &ranking->path_rows.items[*number - 1];
}

static void count_segment(const struct attribution *attribution, const struct brief_span *slice,
			  const struct segment *segment)
{
	struct trace_report *report = attribution->report;
	struct ranking *ranking = &report->ranking;
	int64_t length_ns = segment->end_ns - segment->start_ns;
	string_id name = slice ? report->slices.labels.items[slice->label].name : NO_ID;

	if (slice && slice->flags & SLICE_TASK)
		name = spans_at(&report->spans, segment->span)->label;
	path_row_add_segment(
		row_named(attribution, slice && name == NO_ID ? attribution->unnamed : name),
		segment);
	path_row_add_segment(&ranking->whole_path, segment);
	ranking->inferred_ns += segment->is_inferred ? length_ns : 0;
	if (!slice)
		return;
	struct slice_total *total = slices_total_of(&report->slices, slice);

	ranking->commands.items[tree_process_of(&report->tree, slice->thread)->command]
		.critical_ns += length_ns;
	if (total)
		total->critical_ns += length_ns;
	if (segment->span != NO_ID)
		spans_at(&report->spans, segment->span)->load.critical_ns += length_ns;
}

static bool attribute(struct lanes *lanes, lane_id lane, struct segment *segment)
{
	const struct attribution *attribution =
		CONTAINER_OF(lanes, struct attribution, trace.lanes);
	uint32_t index = attribution->trace.innermost;
	const struct brief_span *slice = lane == NO_ID ? NULL : &attribution->trace.slices[index];

	segment->thread = slice ? slice->thread : NO_ID;
	segment->span = slice ? attribution->spans[index] : NO_ID;
	segment->is_inferred = !slice || !(slice->flags & SLICE_ON_PATH);
	count_segment(attribution, slice, segment);
	return true;
}

void slices_find_path(struct trace_report *report, int64_t wall_ns, const span_id *spans)
{
	string_id unnamed = strings_intern(report->tree.strings, bytes_of("(unnamed)"));
	AUTO_FREE uint32_t *row_numbers =
		xcalloc(report->tree.strings->ends.count + 1, sizeof(*row_numbers));
	struct attribution attribution = {
		.report = report, .spans = spans, .row_numbers = row_numbers, .unnamed = unnamed
	};
	struct graph graph;

	slice_lanes_init(&attribution.trace, &report->slices, wall_ns);
	attribution.trace.lanes.attribute = attribute;
	report->slices.has_declared_path = attribution.trace.declared.count;
	graph_init(&graph, &report->tree, &attribution.trace.lanes);
	path_walk(&graph, &report->path);
	graph_deinit(&graph);
	slice_lanes_deinit(&attribution.trace);
	for (span_id id = (span_id)report->spans.all.count; id--;) {
		const struct span *span = spans_at(&report->spans, id);

		if (span->parent != NO_ID)
			spans_at(&report->spans, span->parent)->load.critical_ns +=
				span->load.critical_ns;
	}
	vector_sort(&report->ranking.path_rows, path_row_by_falling_length);
}

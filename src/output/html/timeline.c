/* What the page's timeline draws: processes, spans and the critical path. */
#include "output/html/sections.h"

#define MOST_PROCESSES 12000
#define MOST_SPANS 10000
#define MOST_SEGMENTS 16000

#define BUNDLE_COLUMNS "id", "parent", "count", "start_ns", "end_ns"
#define BUNDLE_CELLS(forest, bundle)                                                        \
	cell_number((int64_t)(forest)->nodes.count + ((bundle) - (forest)->bundles.items)), \
		cell_id((bundle)->parent), cell_number((bundle)->count),                    \
		cell_number((bundle)->start_ns), cell_number((bundle)->end_ns)

static int64_t length_of(const struct segment *segment)
{
	return segment->end_ns - segment->start_ns;
}

/* Each process's own time on the path. */
static int64_t *sum_path(const struct report *report)
{
	int64_t *critical_ns = xcalloc(report_process_count(report), sizeof(*critical_ns));

	report_for_each_segment(segment, report)
		if (segment->thread != NO_ID)
			critical_ns[process_of(report, segment->thread)] += length_of(segment);
	return critical_ns;
}

/* What is long is worth keeping; more so if the job waited for it, and most of all if it failed. */
static void thin_processes(struct forest *forest, const struct report *report,
			   const int64_t *critical_ns)
{
	for (process_id id = 0; id < report_process_count(report); id++) {
		const struct process *process = &report->tree->processes.items[id];
		int64_t end_ns =
			max64(known_or(process->end_ns, report->job.wall_ns), process->start_ns);
		int64_t weight = add_known(end_ns - process->start_ns, critical_ns[id]);

		vector_push(
			&forest->nodes,
			(struct forest_node){ process->parent, 0, process->start_ns, end_ns,
					      scale64(weight, process->status > 0 ? 4 : 1, 1) });
	}
	forest_thin(forest, MOST_PROCESSES);
}

static void add_process_bundles(struct html_data *data, const struct report *report,
				const struct forest *forest)
{
	size_t count = forest->nodes.count;
	AUTO_FREE int64_t *cpu_ns = xcalloc(forest->bundles.count, sizeof(*cpu_ns));

	for (size_t i = 0; i < forest->bundles.count; i++)
		cpu_ns[i] = UNKNOWN;
	for (process_id id = 0; id < count; id++) {
		if (forest_keeps(forest, id))
			continue;
		int64_t *sum = &cpu_ns[forest->stand_ins[id] - count];

		*sum = add_known(*sum, report->tree->processes.items[id].own.cpu_ns);
	}
	html_data_begin(data, "process_bundles", COLUMNS(BUNDLE_COLUMNS, "command", "cpu_ns"));
	vector_for_each(bundle, &forest->bundles)
		ADD_ROW(&data->sink, BUNDLE_CELLS(forest, bundle),
			cell_command(report,
				     report->tree->processes.items[bundle->heaviest].command),
			cell_number(cpu_ns[bundle - forest->bundles.items]));
}

static void note_bundles(struct html_data *data, const struct forest *forest, const char *noun)
{
	if (forest->merged_count)
		html_data_note_merge(
			data,
			"Of %s %s, %s of the shorter ones are merged into %s striped %s. "
			"Search and the table of %s cover only the others.",
			format_count((int64_t)forest->nodes.count).text, noun,
			format_count(forest->merged_count).text,
			format_count((int64_t)forest->bundles.count).text,
			plural((int64_t)forest->bundles.count, "bar", "bars"), noun);
}

static void add_processes(struct html_data *data, const struct report *report,
			  struct forest *forest)
{
	AUTO_FREE int64_t *critical_ns = sum_path(report);

	thin_processes(forest, report, critical_ns);
	html_data_copy(data, report, &processes_table, forest);
	html_data_begin(data, "process_paths", COLUMNS("id", "critical_ns"));
	for (process_id id = 0; id < forest->nodes.count; id++)
		if (forest_keeps(forest, id) && critical_ns[id])
			ADD_ROW(&data->sink, cell_id(id), cell_number(critical_ns[id]));
	add_process_bundles(data, report, forest);
	note_bundles(data, forest, "processes");
}

/* Its host; or in a trace, its thread. Those count down, so as not to meet the ids of strings. */
static uint32_t lane_of(const struct span *span)
{
	if (span->texts[TEXT_HOST] != NO_ID || span->thread == NO_ID)
		return span->texts[TEXT_HOST];
	return NO_ID - 1 - span->thread;
}

static void add_span_bundle(struct html_data *data, const struct report *report,
			    const struct forest *forest, const struct bundle *bundle)
{
	struct span span = report_span(report, bundle->heaviest);

	ADD_ROW(&data->sink, BUNDLE_CELLS(forest, bundle), cell_text(report, span.label),
		cell_text(report, span.texts[TEXT_HOST]), cell_string(span_kind_name(span.kind)),
		cell_id(span.owner), cell_tid(report, span.thread));
}

/* The named threads of a trace that have a span on the page. */
static void add_threads(struct html_data *data, const struct report *report,
			const struct forest *forest)
{
	AUTO(map_deinit) struct map added = { 0 };

	html_data_begin(data, "threads", COLUMNS("process", "tid", "name"));
	for (span_id id = 0; id < forest->nodes.count; id++) {
		uint32_t stand_in = forest->stand_ins[id];

		if (stand_in != id &&
		    forest->bundles.items[stand_in - forest->nodes.count].heaviest != id)
			continue;
		thread_id index = report_span(report, id).thread;

		if (index == NO_ID || map_get(&added, index) != NO_ID)
			continue;
		const struct thread *thread = &report->tree->threads.items[index];

		map_put(&added, index, 1);
		if (thread->name != NO_ID)
			ADD_ROW(&data->sink, cell_id(thread->process), cell_number(thread->tid),
				cell_text(report, thread->name));
	}
}

static void add_spans(struct html_data *data, const struct report *report, struct forest *forest)
{
	for (span_id id = 0; id < report_span_count(report); id++) {
		struct span span = report_span(report, id);

		vector_push(&forest->nodes,
			    (struct forest_node){
				    span.parent, lane_of(&span), span.start_ns, span.end_ns,
				    add_known(span_length_ns(&span), span.load.critical_ns) });
	}
	forest_thin(forest, MOST_SPANS);
	html_data_copy(data, report, &spans_table, forest);
	html_data_begin(data, "span_bundles",
			COLUMNS(BUNDLE_COLUMNS, "label", "host", "kind", "process", "tid"));
	vector_for_each(bundle, &forest->bundles)
		add_span_bundle(data, report, forest, bundle);
	add_threads(data, report, forest);
	note_bundles(data, forest, "spans");
}

/* Neighbouring segments of the path, drawn as one. */
struct stretch {
	struct segment longest;
	struct path_row sum;
	int64_t start_ns;
	int64_t count;
};

static void end_stretch(struct html_data *data, const struct report *report,
			const struct timeline_forests *forests, struct stretch *stretch)
{
	const struct segment *longest = &stretch->longest;
	enum state state = longest->state;

	if (!stretch->count)
		return;
	for (enum state other = 0; other < STATE_COUNT; other++)
		if (stretch->sum.split.ns[other] > stretch->sum.split.ns[state])
			state = other;
	ADD_ROW(&data->sink, cell_number(stretch->start_ns),
		cell_number(stretch->start_ns + stretch->sum.total_ns),
		cell_id(forest_stand_in(&forests->processes, process_of(report, longest->thread))),
		cell_id(forest_stand_in(&forests->spans, longest->span)),
		cell_string(state_name(state)),
		cell_string(state == longest->state ? wait_reason_name(longest->reason) : NULL),
		cell_boolean(longest->is_inferred), cell_number(stretch->count),
		cell_phase(report, longest));
	*stretch = (struct stretch){ 0 };
}

static int64_t count_segments(const struct report *report)
{
	int64_t count = 0;

	report_for_each_segment(segment, report)
		count++;
	return count;
}

/* At least every other stretch is as long as the grain, and that bounds their number. */
static void add_path(struct html_data *data, const struct report *report,
		     const struct timeline_forests *forests)
{
	int64_t count = count_segments(report);
	int64_t grain_ns =
		count > MOST_SEGMENTS ? report->job.wall_ns / (MOST_SEGMENTS / 2) + 1 : 0;
	struct stretch stretch = { 0 };

	html_data_begin(data, "path",
			COLUMNS("start_ns", "end_ns", "process", "span", "state", "reason",
				"inferred", "count", "phase"));
	report_for_each_segment(segment, report) {
		if (length_of(segment) >= grain_ns || stretch.sum.total_ns >= grain_ns)
			end_stretch(data, report, forests, &stretch);
		if (!stretch.count++)
			stretch.start_ns = segment->start_ns;
		if (length_of(segment) >= length_of(&stretch.longest))
			stretch.longest = *segment;
		path_row_add_segment(&stretch.sum, segment);
	}
	end_stretch(data, report, forests, &stretch);
	if (grain_ns)
		html_data_note_merge(
			data,
			"The critical path has %s segments. Those under %s are merged with "
			"their neighbours, and drawn on the process that had the longest.",
			format_count(count).text, format_duration(grain_ns).text);
}

void html_add_timeline(struct html_data *data, const struct report *report,
		       struct timeline_forests *forests)
{
	add_processes(data, report, &forests->processes);
	add_spans(data, report, &forests->spans);
	add_path(data, report, forests);
}

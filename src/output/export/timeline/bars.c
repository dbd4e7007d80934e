#include "output/export/timeline/bars.h"

#include <inttypes.h>

#include "base/containers/heap.h"
#include "base/text.h"

struct placement {
	uint32_t row;
	int64_t filled_until_ns; /* by the bars inside it */
};

struct layout {
	struct bars *bars;
	/* Bars that may share lanes: those of one host, say, or of one imported thread. */
	VECTOR(struct bar_lane) rows;
	VECTOR(struct placement) placements; /* by bar */
	struct map row_by_key, group_by_process;
	heap last_bars; /* of each lane of one row, by their ends */
};

static string_id name_or_number(struct bars *bars, string_id name, const char *noun, int64_t number)
{
	AUTO_FREE char *numbered =
		is_known(number) ? xasprintf("%s %" PRId64, noun, number) : xstrdup(noun);

	return strings_intern(&bars->names, name == NO_ID
						    ? bytes_of(numbered)
						    : strings_get(&bars->report->strings, name));
}

static uint32_t add_group(struct bars *bars, string_id name, const char *noun, int64_t number)
{
	return (uint32_t)vector_push(&bars->groups, name_or_number(bars, name, noun, number));
}

static uint32_t add_row(struct layout *layout, uint32_t group, const char *name)
{
	return (uint32_t)vector_push(
		&layout->rows,
		(struct bar_lane){ group, strings_intern(&layout->bars->names, bytes_of(name)) });
}

static uint32_t add_thread_row(struct layout *layout, const struct span *span)
{
	struct bars *bars = layout->bars;
	const struct thread *thread = &bars->report->tree->threads.items[span->thread];
	const struct process *process = &bars->report->tree->processes.items[span->owner];

	if (map_get(&layout->group_by_process, span->owner) == NO_ID)
		map_put(&layout->group_by_process, span->owner,
			add_group(bars, process->name, "process", process->pid));
	struct bar_lane row = { map_get(&layout->group_by_process, span->owner),
				name_or_number(bars, thread->name,
					       span->kind == SPAN_ASYNC ? "async" : "thread",
					       thread->tid) };

	return (uint32_t)vector_push(&layout->rows, row);
}

static uint32_t row_of(struct layout *layout, const struct span *span)
{
	string_id host = span->texts[TEXT_HOST];
	uint64_t key = span->thread == NO_ID ? host : span->thread;
	uint32_t row = map_get(&layout->row_by_key, key);

	if (row != NO_ID)
		return row;
	if (span->thread != NO_ID)
		row = add_thread_row(layout, span);
	else
		row = add_row(layout, add_group(layout->bars, host, "Spans", UNKNOWN), "spans");
	map_put(&layout->row_by_key, key, row);
	return row;
}

static void add_bar(struct layout *layout, uint32_t row, struct bar bar)
{
	vector_push(&layout->bars->all, bar);
	vector_push(&layout->placements, (struct placement){ row, bar.start_ns });
}

static uint32_t bar_of_span(span_id id)
{
	return id == NO_ID ? 0 : 1 + id;
}

/* Beside the host's tasks, if it has any. */
static uint32_t row_of_host(struct layout *layout, string_id host)
{
	uint64_t key = UINT64_C(1) << 32 | host;
	uint32_t row = map_get(&layout->row_by_key, key);
	uint32_t of_tasks = map_get(&layout->row_by_key, host);

	if (row != NO_ID)
		return row;
	row = add_row(layout,
		      of_tasks == NO_ID ? add_group(layout->bars, host, "Host", UNKNOWN)
					: layout->rows.items[of_tasks].group,
		      "processes");
	map_put(&layout->row_by_key, key, row);
	return row;
}

static void add_processes(struct layout *layout)
{
	const struct report *report = layout->bars->report;
	uint32_t first = (uint32_t)layout->bars->all.count;

	if (!report_process_count(report) || report->kind == REPORT_TRACE)
		return;
	const struct process *processes = report->tree->processes.items;
	uint32_t row =
		add_row(layout, add_group(layout->bars, NO_ID, "Processes", UNKNOWN), "processes");

	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &processes[id];
		bool is_with_parent = process->parent != NO_ID &&
				      processes[process->parent].span == process->span;
		int64_t end_ns = known_or(process->end_ns, report->job.wall_ns);

		add_bar(layout,
			process_is_remote(process) ? row_of_host(layout, process->host) : row,
			(struct bar){ BAR_PROCESS, id,
				      is_with_parent ? first + process->parent
						     : bar_of_span(process->span),
				      NO_ID, process->start_ns, max64(end_ns, process->start_ns) });
	}
}

/* A lane for each physical CPU, since its slices never overlap. */
static void add_slices(struct layout *layout)
{
	const struct vms *vms = layout->bars->report->vms;
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(&vms->slices);
	AUTO_FREE uint32_t *rows = xcalloc(vms->cpus.count, sizeof(*rows));

	if (!vms->slice_count)
		return;
	uint32_t group = add_group(layout->bars, NO_ID, "Physical CPUs", UNKNOWN);

	for (size_t cpu = 0; cpu < vms->cpus.count; cpu++) {
		AUTO_FREE char *name = xasprintf("CPU %zu", cpu);

		rows[cpu] = add_row(layout, group, name);
	}
	for (struct vm_slice slice; vms_next_slice(vms, &reader, &slice);)
		add_bar(layout, rows[slice.cpu],
			(struct bar){ BAR_VM_SLICE, slice.thread, 0, NO_ID, slice.start,
				      slice.end });
}

static void add_bars(struct layout *layout)
{
	struct bars *bars = layout->bars;
	const struct report *report = bars->report;
	uint32_t group = add_group(bars, NO_ID, "Job", UNKNOWN);
	uint32_t job_row = add_row(layout, group, "job");
	uint32_t path_row = add_row(layout, group, "Critical path");

	add_bar(layout, job_row,
		(struct bar){ BAR_JOB, 0, NO_ID, NO_ID, 0, known_or(report->job.wall_ns, 0) });
	for (span_id id = 0; id < report_span_count(report); id++) {
		struct span span = report_span(report, id);

		add_bar(layout, row_of(layout, &span),
			(struct bar){ BAR_SPAN, id, bar_of_span(span.parent), NO_ID, span.start_ns,
				      span.end_ns });
	}
	add_processes(layout);
	if (report->vms)
		add_slices(layout);
	report_for_each_segment(segment, report) {
		uint32_t id = (uint32_t)vector_push(&bars->path, *segment);

		add_bar(layout, path_row,
			(struct bar){ BAR_PATH, id, 0, NO_ID, segment->start_ns, segment->end_ns });
	}
}

static int outermost_first(const struct bar *a, const struct bar *b)
{
	if (a->start_ns != b->start_ns)
		return compare64(a->start_ns, b->start_ns);
	return compare64(b->end_ns, a->end_ns) ?: compare64(a - b, 0);
}

static int by_row(const void *left, const void *right, void *context)
{
	const struct layout *layout = context;
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;

	return compare64(layout->placements.items[a].row, layout->placements.items[b].row)
		       ?: outermost_first(&layout->bars->all.items[a], &layout->bars->all.items[b]);
}

static int by_lane(const void *left, const void *right, void *context)
{
	const struct bar *all = context;
	const struct bar *a = &all[*(const uint32_t *)left], *b = &all[*(const uint32_t *)right];

	return compare64(a->lane, b->lane) ?: outermost_first(a, b);
}

static bool place_in_parent(struct layout *layout, uint32_t index)
{
	struct bar *bar = &layout->bars->all.items[index];

	if (bar->parent == NO_ID)
		return false;
	const struct bar *parent = &layout->bars->all.items[bar->parent];
	struct placement *around = &layout->placements.items[bar->parent];

	/* A viewer would take an instant at its parent's very end for a neighbour. */
	if (parent->lane == NO_ID || around->row != layout->placements.items[index].row ||
	    bar->start_ns < around->filled_until_ns || bar->start_ns >= parent->end_ns ||
	    bar->end_ns > parent->end_ns)
		return false;
	around->filled_until_ns = bar->end_ns;
	bar->lane = parent->lane;
	return true;
}

static void place_on_free_lane(struct layout *layout, uint32_t index, const struct bar_lane *row)
{
	struct bar *all = layout->bars->all.items, *bar = &all[index];
	heap *last_bars = &layout->last_bars;

	if (last_bars->count && all[last_bars->items->id].end_ns <= bar->start_ns)
		bar->lane = all[heap_pop(last_bars)].lane;
	else
		bar->lane = (uint32_t)vector_push(&layout->bars->lanes, *row);
	heap_push(last_bars, (double)bar->end_ns, index);
}

static void assign_lanes(struct layout *layout)
{
	struct bars *bars = layout->bars;
	uint32_t row = NO_ID;

	bars->order = xcalloc(bars->all.count, sizeof(*bars->order));
	for (uint32_t i = 0; i < bars->all.count; i++)
		bars->order[i] = i;
	qsort_r(bars->order, bars->all.count, sizeof(*bars->order), by_row, layout);
	for (const uint32_t *index = bars->order; index < bars->order + bars->all.count; index++) {
		if (row != layout->placements.items[*index].row)
			layout->last_bars.count = 0;
		row = layout->placements.items[*index].row;
		if (!place_in_parent(layout, *index))
			place_on_free_lane(layout, *index, &layout->rows.items[row]);
	}
	qsort_r(bars->order, bars->all.count, sizeof(*bars->order), by_lane, bars->all.items);
}

static void add_point(struct bars *bars, const char *curve, int64_t time_ns, struct cell value)
{
	if (value.type != CELL_NULL)
		vector_push(&bars->points,
			    (struct point){ strings_intern(&bars->curves, bytes_of(curve)), time_ns,
					    value });
}

/* A viewer holds a value until the next, so each is given at the start of its interval. */
static void add_counter(struct bars *bars, const struct counter *counter)
{
	AUTO(buffer_deinit) struct buffer curve = { 0 };
	const struct count_figures *figures = &counter->figures;
	const string_id parts[] = { counter->event, counter->cgroup, counter->scope };
	int64_t end_ns = known_or(figures->end_ns, 0);

	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (parts[i] != NO_ID)
			buffer_printf(&curve, "%s%s", i ? " " : "",
				      strings_get(&bars->report->strings, parts[i]).data);
	add_point(bars, buffer_string(&curve), max64(end_ns - known_or(figures->duration_ns, 0), 0),
		  cell_decimal(figures->value, (int)figures->decimals));
}

static void add_points(struct bars *bars)
{
	const struct report *report = bars->report;

	vector_for_each(counter, &report->counters)
		add_counter(bars, counter);
	bars->counter_point_count = bars->points.count;
	for (int i = 0; report->of_job && i < report->of_job->utilisation.count; i++) {
		const struct interval *interval = &report->of_job->utilisation.intervals[i];
		int64_t length_ns = interval->end_ns - interval->start_ns;

		add_point(bars, "cores busy", interval->start_ns,
			  cell_decimal(scale64(interval->cpu_ns, 1000, length_ns), 3));
		if (is_known(report->of_job->totals.runqueue_ns))
			add_point(bars, "threads queued", interval->start_ns,
				  cell_decimal(scale64(interval->runnable_ns, 1000, length_ns), 3));
	}
}

void bars_init(struct bars *bars, const struct report *report)
{
	struct layout layout = { bars };

	*bars = (struct bars){ report };
	add_bars(&layout);
	assign_lanes(&layout);
	add_points(bars);
	vector_deinit(&layout.rows);
	vector_deinit(&layout.placements);
	vector_deinit(&layout.last_bars);
	map_deinit(&layout.row_by_key);
	map_deinit(&layout.group_by_process);
}

void bars_deinit(struct bars *bars)
{
	vector_deinit(&bars->all);
	free(bars->order);
	vector_deinit(&bars->path);
	vector_deinit(&bars->lanes);
	vector_deinit(&bars->groups);
	strings_deinit(&bars->names);
	strings_deinit(&bars->curves);
	vector_deinit(&bars->points);
}

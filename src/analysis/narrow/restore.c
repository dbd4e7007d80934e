/* Corrects a narrowed report where its own events would mislead. */
#include "analysis/narrow/choice.h"
#include "analysis/results/suite.h"

static string_id copy_string(struct report *report, string_id id)
{
	return strings_intern_unless_empty(&report->strings,
					   strings_get(&report->narrowing->whole->strings, id));
}

/* A task is told from its namesakes, and waits for other hosts, whether or not those are shown. */
static void restore_span(struct report *report, struct span *span, span_id id_in_whole)
{
	const struct span *original = spans_at(report->narrowing->whole->spans, id_in_whole);

	span->is_context = !narrowing_selects(report->narrowing, id_in_whole);
	if (original->task != id_in_whole)
		return;
	span->place = copy_string(report, original->place);
	span->label = copy_string(report, original->label);
	span->load.slot_wait_ns = original->load.slot_wait_ns;
	span->load.host_wait_ns = original->load.host_wait_ns;
	span->skipped_wait_ns =
		report->narrowing->request->tasks.count ? 0 : original->skipped_wait_ns;
	span->lateness_ns = 0; /* only the whole can name a straggler */
}

/* Both reports have these, in the same order. A trace may have other slices in full in only one. */
static bool is_in_both(const struct spans *spans, const struct span *span)
{
	return span->thread == NO_ID || spans_is_task(spans, span);
}

static string_id intern_list(struct strings *strings, const pattern_list *names)
{
	AUTO(buffer_deinit) struct buffer list = { 0 };

	vector_for_each(name, names)
		buffer_append(&list, *name, strlen(*name) + 1);
	return strings_intern_unless_empty(strings, buffer_bytes(&list));
}

void narrowing_restore(struct report *report, struct spans *spans)
{
	const struct narrowing *narrowing = report->narrowing;

	if (!narrowing)
		return;
	const struct spans *whole = narrowing->whole->spans;
	AUTO_FREE char *title = narrow_request_title(narrowing->request);
	span_id next = 0;

	report->part.tasks = intern_list(&report->strings, &narrowing->request->tasks);
	report->part.hosts = intern_list(&report->strings, &narrowing->request->hosts);
	report->part.title = strings_intern(&report->strings, bytes_of(title));
	report->part.start_ns = narrowing->start_ns;
	report->part.whole_wall_ns = narrowing->whole->job.wall_ns;
	spans->is_narrowed = true;
	for (span_id id = 0; id < whole->all.count; id++) {
		if (narrowing->spans[id] == SHARE_NONE || !is_in_both(whole, spans_at(whole, id)))
			continue;
		while (next < spans->all.count && !is_in_both(spans, spans_at(spans, next)))
			next++;
		if (next < spans->all.count)
			restore_span(report, spans_at(spans, next++), id);
	}
}

/* The id that each of those that are kept has in the narrowed report, where there are `count`. */
static uint32_t *number_kept(const enum share *shares, size_t whole_count, size_t count)
{
	uint32_t *ids = ids_create(whole_count), next = 0;

	for (size_t id = 0; id < whole_count && next < count; id++)
		if (shares[id] != SHARE_NONE)
			ids[id] = next++;
	return ids;
}

/* Of a test that both reports have, or that has just been added to the narrowed one. */
static void restore_test(struct report *report, struct span *test, const struct span *original)
{
	int64_t start_ns = report->narrowing->start_ns, wall_ns = report->job.wall_ns;

	test->kind = original->kind;
	test->is_inferred = original->is_inferred;
	test->start_ns = clamp64(original->start_ns - start_ns, 0, wall_ns);
	test->end_ns = clamp64(original->end_ns - start_ns, test->start_ns, wall_ns);
	test->texts[TEXT_NAME] = copy_string(report, original->texts[TEXT_NAME]);
	test->texts[TEXT_PATH] = copy_string(report, original->texts[TEXT_PATH]);
	test->texts[TEXT_STATUS] = copy_string(report, original->texts[TEXT_STATUS]);
}

void narrowing_restore_tests(struct report *report, struct spans *spans,
			     const struct timeline *timeline)
{
	const struct narrowing *narrowing = report->narrowing;

	if (!narrowing)
		return;
	const struct report *whole = narrowing->whole;
	size_t count = whole->spans->all.count;
	AUTO_FREE span_id *ids = number_kept(narrowing->spans, count, spans->all.count);
	AUTO_FREE process_id *processes =
		number_kept(narrowing->processes, whole->tree->processes.count,
			    timeline->tree->processes.count);
	interval_list intervals = { 0 };

	for (span_id id = 0; id < count; id++) {
		const struct span *original = spans_at(whole->spans, id);
		process_id executor = processes[original->owner];

		if (!narrowing_is_placed(narrowing, id)) {
			if (ids[id] != NO_ID && spans_at(spans, ids[id])->kind == SPAN_TEST)
				restore_test(report, spans_at(spans, ids[id]), original);
			continue;
		}
		if (!narrowing_selects(narrowing, id) || executor == NO_ID)
			continue;
		span_id added = spans_append(
			spans, SPAN_TEST, original->parent == NO_ID ? NO_ID : ids[original->parent],
			executor);
		struct span *test = spans_at(spans, added);

		restore_test(report, test, original);
		if (is_known(original->load.cpu_ns))
			vector_push(&intervals,
				    (struct test_interval){ executor, added, test->start_ns,
							    test->end_ns });
	}
	intervals_apply(&intervals, spans, timeline);
	vector_deinit(&intervals);
}

void narrowing_restore_phases(struct report *report, struct phases *phases)
{
	const struct narrowing *narrowing = report->narrowing;

	if (!narrowing || !narrowing->whole->of_job)
		return;
	const struct job_report *whole = narrowing->whole->of_job;
	AUTO_FREE span_id *spans =
		number_kept(narrowing->spans, whole->spans.all.count, report->spans->all.count);
	AUTO_FREE process_id *processes = number_kept(
		narrowing->processes, whole->tree.processes.count, report->tree->processes.count);

	phases->stretches.count = 0;
	vector_for_each(original, &whole->phases.stretches) {
		struct ssh_stretch stretch = *original;
		const struct span *task = spans_at(report->spans, spans[stretch.task]);

		if (!task || task->kind != SPAN_TASK || task->is_context)
			continue;
		stretch.task = spans[stretch.task];
		stretch.start_ns = clamp64(stretch.start_ns - narrowing->start_ns, task->start_ns,
					   task->end_ns);
		stretch.end_ns = clamp64(stretch.end_ns - narrowing->start_ns, stretch.start_ns,
					 task->end_ns);
		stretch.host = copy_string(report, stretch.host);
		stretch.process = stretch.process == NO_ID ? NO_ID : processes[stretch.process];
		vector_push(&phases->stretches, stretch);
	}
}

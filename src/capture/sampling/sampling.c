/* Drains perf's rings, and reads at once what will not wait: step 1 of sampling.h. */
#include "base/bytes.h"
#include "base/units.h"
#include "capture/sampling/state.h"

/* By then a stack that is read from a live thread says little of where the sample fell. */
#define LONGEST_RUNTIME_LAG (25 * MILLISECOND)

static void pass_on(void *context, const struct perf_record *record, const struct perf_map *map)
{
	struct sampling *sampling = context;
	struct unwind_item item = { *record };

	if (map && sampling->options.omits_native)
		return;
	if (map) {
		item.mapping = (struct mapping){ map->start, map->start + map->size, map->offset,
						 mapped_files_open(&sampling->files, record->pid,
								   map, record->time_ns) };
		if (map->inode)
			runtime_reader_note_mapping(sampling->runtime_reader, record->pid);
	}
	sampling->options.handle_item(sampling->options.context, &item);
}

struct sampling *sampling_create(const struct sampling_options *options)
{
	struct sampling *sampling = xcalloc(1, sizeof(*sampling));

	sampling->options = *options;
	sampling->interval_ns = SECOND / options->rate;
	sampling->until_ns = sampling->next_drain_ns = INT64_MAX;
	sampling->files.start_unix_ns = clock_ns(CLOCK_REALTIME);
	sampling->unwinder = unwind_thread_create(!options->omits_native);
	sampling->runtime_reader = runtime_reader_create();
	sampling->synthesizer = (struct synthesizer){ pass_on, sampling };
	sampling->timer_fd = -1;
	sampling->polled = runtimes[0];
	/* The job has been forked by now, and does not inherit this. */
	poller_ask_for_short_slices();
	if (perf_session_has_samples(sampling->options.session)) {
		const struct rings *rings = &options->session->samples;

		sampling->pace = pace_for(rings_capacity(rings), sampling->interval_ns);
		rings_watch(rings, options->epoll_fd, SAMPLING_WAKE_TAG);
	} else {
		sampling_timer_start(sampling);
	}
	return sampling;
}

void sampling_destroy(struct sampling *sampling)
{
	if (!sampling)
		return;
	unwind_thread_destroy(sampling->unwinder);
	mapped_files_deinit(&sampling->files);
	runtime_reader_destroy(sampling->runtime_reader);
	synthesizer_deinit(&sampling->synthesizer);
	reorder_deinit(&sampling->fresh);
	buffer_deinit(&sampling->wait_stack);
	close_at(&sampling->timer_fd);
	free(sampling);
}

void sampling_set_kernel_symbols(struct sampling *sampling, struct symbol_table table)
{
	unwind_thread_set_kernel_symbols(sampling->unwinder, table);
}

void sampling_keep_between(struct sampling *sampling, int64_t from_ns, int64_t until_ns)
{
	sampling->from_ns = from_ns;
	sampling->until_ns = until_ns;
}

struct raw_sample *sampling_copy(struct sampling *sampling, const struct raw_sample *sample)
{
	struct raw_sample *copy = unwind_thread_copy_sample(sampling->unwinder, sample);

	sampling->dropped += !copy;
	return copy;
}

static void take_sample(struct sampling *sampling, const struct unwind_item *item)
{
	const struct perf_record *record = &item->record;
	struct runtime_stack stack;

	if (runtime_reader_read(sampling->runtime_reader, record->pid, record->tid,
				&item->sample->native, &stack) &&
	    !stack.runtime->compiles &&
	    clock_ns(CLOCK_MONOTONIC) - record->time_ns > LONGEST_RUNTIME_LAG)
		runtime_reader_losses(sampling->runtime_reader, stack.runtime)->missed++;
	else
		unwind_thread_copy_runtime_stack(sampling->unwinder, item->sample, stack);
	sampling->options.handle_item(sampling->options.context, item);
	pace_note_sample(&sampling->pace, record->time_ns);
	if (stack.is_perishable)
		pace_note_haste(&sampling->pace, record->time_ns);
}

/* A sample is queued as an item, which starts with its record. Any other has its bytes next. */
static void handle_fresh(void *context, int64_t time_ns, uint32_t tag, struct bytes queued)
{
	struct sampling *sampling = context;
	const struct perf_record *record = (const void *)queued.data;
	struct bytes bytes = text_after(queued, sizeof(*record));
	bool is_process = record->pid == record->tid;
	struct perf_map map;

	if (sampling->options.is_attached)
		synthesizer_prepare_for(&sampling->synthesizer, record);
	if (record->kind == PERF_FORK && is_process)
		runtime_reader_note_fork(sampling->runtime_reader, record->parent_pid, record->pid);
	else if (is_process && (record->kind == PERF_EXEC || record->kind == PERF_EXIT))
		runtime_reader_forget(sampling->runtime_reader, record->pid);
	/* What is short-lived has to be read, and its files opened, before it goes. */
	if (record->kind == PERF_FORK || record->kind == PERF_EXEC || record->kind == PERF_EXIT)
		pace_note_haste(&sampling->pace, time_ns);
	if (record->kind == PERF_SAMPLE)
		take_sample(sampling, (const void *)queued.data);
	else if (record->kind != PERF_MAP)
		pass_on(sampling, record, NULL);
	else if (perf_map_decode(bytes, &map))
		pass_on(sampling, record, &map);
}

/* Straight from the ring, since most of a record is room for a stack that is seldom that deep. */
static void add_sample(struct sampling *sampling, const struct perf_record *record,
		       struct bytes bytes)
{
	struct raw_sample sample = { record->pid, record->tid };

	if (!sampling_keeps(sampling, record))
		return;
	if (!perf_sample_decode(bytes, &sampling->options.session->samples.layout,
				&sample.native)) {
		sampling->dropped++;
		return;
	}
	struct unwind_item item = { *record, .sample = sampling_copy(sampling, &sample) };

	if (item.sample)
		reorder_push(&sampling->fresh, record->time_ns, 0,
			     (struct bytes){ (const char *)&item, sizeof(item) },
			     (struct bytes){ 0 });
}

static void add_record(void *context, const struct perf_record *record, struct bytes bytes)
{
	struct sampling *sampling = context;

	if (record->kind < PERF_LOST && sampling->options.handle_task_record)
		sampling->options.handle_task_record(sampling->options.context, record, bytes);
	if (!perf_record_is_for_profile(record) ||
	    !perf_session_has_samples(sampling->options.session))
		return;
	if (record->kind == PERF_SAMPLE)
		add_sample(sampling, record, bytes);
	else
		reorder_push(&sampling->fresh, record->time_ns, 0,
			     (struct bytes){ (const char *)record, sizeof(*record) }, bytes);
}

static void plan_next_drain(struct sampling *sampling, const struct rings *rings)
{
	int64_t next_ns = pace_next_drain(&sampling->pace, clock_ns(CLOCK_MONOTONIC));
	bool was_watching = sampling->next_drain_ns == INT64_MAX;

	/* Even an idle one may run at any moment. */
	if (next_ns != INT64_MAX && runtime_reader_has_live_stacks(sampling->runtime_reader)) {
		pace_note_haste(&sampling->pace, next_ns);
		next_ns = INT64_MAX;
	}
	if (was_watching && next_ns != INT64_MAX)
		rings_unwatch(rings, sampling->options.epoll_fd);
	else if (!was_watching && next_ns == INT64_MAX)
		rings_watch(rings, sampling->options.epoll_fd, SAMPLING_WAKE_TAG);
	sampling->next_drain_ns = next_ns;
}

int64_t sampling_next_drain(const struct sampling *sampling)
{
	return sampling ? sampling->next_drain_ns : INT64_MAX;
}

void sampling_drain(struct sampling *sampling)
{
	struct perf_session *session = sampling->options.session;

	/* In this order, every mapping that a sample depends on is in hand. */
	if (session) {
		rings_drain(&session->samples, add_record, sampling);
		rings_drain(&session->tasks, add_record, sampling);
	}
	reorder_flush(&sampling->fresh, INT64_MAX, handle_fresh, sampling);
	sampling->fresh.flushed_until = 0;
	if (session)
		plan_next_drain(sampling, &session->samples);
	sampling_timer_poll_if_due(sampling);
}

void sampling_submit(struct sampling *sampling, const struct unwind_item *item)
{
	unwind_thread_add(sampling->unwinder, item);
}

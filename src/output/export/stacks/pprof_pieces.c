/* A report as many small pprof profiles, for a server that limits their size. */
#include "base/bytes.h"
#include "output/export/protobuf.h"
#include "output/export/stacks/pprof.h"
#include "output/export/stacks/pprof_writer.h"

/* `written` is keyed by the field and id of a location, function or mapping. */
static bool is_first_use(struct map *written, int field, uint32_t id)
{
	uint64_t key = (uint64_t)field << 32 | id;

	if (id == NO_ID || map_get(written, key) != NO_ID)
		return false;
	map_put(written, key, true);
	return true;
}

/* With whatever it refers to that the piece does not have yet. */
static void put_cpu_sample(struct pprof_writer *writer, struct map *written,
			   const struct merged_sample *sample, size_t depth)
{
	const struct profile *profile = writer->report->profile;
	const struct sampled *sampled = &profile->sampled.items[sample->key.sampled];
	AUTO(buffer_deinit) struct buffer locations = { 0 };
	struct buffer *out = &writer->out;

	for (stack_id at = sample->key.stack; at != NO_ID && depth--;
	     at = profile->stacks.items[at].caller) {
		frame_id frame = profile->stacks.items[at].frame;
		function_id function = profile->frames.items[frame].function;

		buffer_append_varint(&locations, frame + 1);
		if (is_first_use(written, PROFILE_LOCATION, frame))
			pprof_put_location(writer, frame);
		if (is_first_use(written, PROFILE_FUNCTION, function))
			pprof_put_function(writer, function);
		if (is_first_use(written, PROFILE_MAPPING,
				 profile->functions.items[function].module))
			pprof_put_mapping(writer, profile->functions.items[function].module);
	}
	size_t whole = protobuf_begin(out, PROFILE_SAMPLE);
	size_t list = protobuf_begin(out, SAMPLE_LOCATIONS);

	buffer_append(out, locations.data, locations.size);
	protobuf_end(out, list);
	protobuf_number(out, SAMPLE_VALUES,
			(uint64_t)(sampled->is_clock ? sample->weight.period
						     : scale64(sample->weight.samples,
							       sampled->interval_ns, 1)));
	protobuf_end(out, whole);
}

static int by_series(const void *left, const void *right)
{
	const struct merged_sample *a = left, *b = right;

	return compare64(a->key.window, b->key.window) ?: compare64(a->key.cgroup, b->key.cgroup) ?: compare64(a->key.command, b->key.command);
}

/* Returns the first sample that it had no room for. */
static const struct merged_sample *put_piece(struct pprof_writer *writer,
					     const struct merged_sample *first,
					     const struct merged_sample *end,
					     struct pprof_limits limits)
{
	const struct sampled *sampled = &writer->report->profile->sampled.items[first->key.sampled];
	const struct merged_sample *sample = first;
	AUTO(map_deinit) struct map written = { 0 };

	strings_intern(&writer->strings, bytes_of(""));
	pprof_put_type(writer, PROFILE_SAMPLE_TYPE, "cpu", "nanoseconds");
	pprof_put_type(writer, PROFILE_PERIOD_TYPE, "cpu", "nanoseconds");
	protobuf_number(&writer->out, PROFILE_PERIOD,
			(uint64_t)known_or(sampled->interval_ns,
					   scale64(sampled->period, 1, sampled->samples)));
	do
		put_cpu_sample(writer, &written, sample++, limits.depth);
	while (sample < end && !by_series(sample, first) &&
	       (size_t)(sample - first) < limits.samples &&
	       writer->out.size + writer->strings.text.size < limits.size);
	pprof_put_strings(writer);
	return sample;
}

void pprof_piece_set_date(const struct pprof_piece *piece, int64_t unix_ns)
{
	pprof_put_time(piece->plain, PROFILE_TIME, unix_ns);
}

/* The kernel's workers have names such as kworker/u8:2-events, each of which would be a series. */
static struct bytes without_instance(struct bytes command)
{
	struct bytes rest = command, stem = text_take_until(&rest, '/');

	return stem.size ? stem : command;
}

/* A report with no windows is one. */
static struct window window_of(const struct report *report, const struct merged_sample *sample)
{
	return sample->key.window == NO_ID
		       ? (struct window){ .end_ns = report->job.wall_ns }
		       : report->of_samples->windows.all.items[sample->key.window];
}

void pprof_divide(const struct report *report, struct pprof_limits limits, piece_handler *handler,
		  void *context)
{
	AUTO(pprof_writer_deinit) struct pprof_writer all = { report };
	AUTO(strings_deinit) struct strings commands = { 0 };
	uint32_t cpu_sampled = profile_cpu_sampled(report->profile);
	size_t count = 0;

	pprof_merge_samples(&all, true);
	vector_for_each(sample, &all.samples) {
		sample->key.command = strings_intern_unless_empty(
			&commands,
			without_instance(strings_get(&report->strings, sample->key.command)));
		if (sample->key.sampled == cpu_sampled)
			all.samples.items[count++] = *sample;
	}
	all.samples.count = count;
	vector_sort(&all.samples, by_series);
	for (const struct merged_sample *at = all.samples.items;
	     count && at < all.samples.items + count;) {
		AUTO(pprof_writer_deinit) struct pprof_writer writer = { report };
		struct window window = window_of(report, at);
		struct pprof_piece piece = { at->key.cgroup,
					     strings_get(&commands, at->key.command),
					     window.start_ns, &writer.out };

		at = put_piece(&writer, at, all.samples.items + count, limits);
		pprof_put_time(&writer.out, PROFILE_DURATION, window.end_ns - window.start_ns);
		handler(context, &piece);
	}
}

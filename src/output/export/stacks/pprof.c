/* A whole report as one gzipped pprof profile. */
#include "analysis/profile/sampled_stacks.h"
#include "base/text.h"
#include "output/export/protobuf.h"
#include "output/export/stacks/pprof_writer.h"

/* Servers refuse a name with a hyphen, and file a profile under CPU only by that name. */
static char *type_name(const struct report *report, uint32_t index)
{
	const struct sampled *sampled = &report->profile->sampled.items[index];
	bool is_cpu = sampled->is_clock && index == profile_main_sampled(report->profile);
	char *name = xstrdup(is_cpu ? "cpu" : strings_get(&report->strings, sampled->name).data);

	for (char *at = name; *at; at++)
		if (!(*at >= '0' && *at <= '9') && !((*at | ' ') >= 'a' && (*at | ' ') <= 'z'))
			*at = '_';
	return name;
}

/* Each event has two values: its samples, and the sum of their periods. */
static void put_types(struct pprof_writer *writer)
{
	const struct profile *profile = writer->report->profile;
	uint32_t main_index = profile_main_sampled(profile);

	for (uint32_t i = 0; i < profile->sampled.count; i++) {
		const struct sampled *sampled = &profile->sampled.items[i];
		const char *unit = sampled->is_clock ? "nanoseconds" : "count";
		AUTO_FREE char *name = type_name(writer->report, i);
		AUTO_FREE char *samples = xasprintf("%s_samples", name);

		pprof_put_type(writer, PROFILE_SAMPLE_TYPE, i == main_index ? "samples" : samples,
			       "count");
		pprof_put_type(writer, PROFILE_SAMPLE_TYPE, name, unit);
		if (i != main_index)
			continue;
		pprof_put_string(writer, PROFILE_DEFAULT_SAMPLE_TYPE, name);
		pprof_put_type(writer, PROFILE_PERIOD_TYPE, name, unit);
		protobuf_number(&writer->out, PROFILE_PERIOD,
				(uint64_t)scale64(sampled->period, 1, sampled->samples));
	}
}

static void put_label(struct pprof_writer *writer, const char *key, string_id text)
{
	if (text == NO_ID)
		return;
	size_t label = protobuf_begin(&writer->out, SAMPLE_LABEL);

	pprof_put_string(writer, LABEL_KEY, key);
	pprof_put_interned(writer, LABEL_TEXT, text);
	protobuf_end(&writer->out, label);
}

static void put_sample(struct pprof_writer *writer, const struct merged_sample *sample)
{
	const struct profile *profile = writer->report->profile;
	struct buffer *out = &writer->out;
	size_t whole = protobuf_begin(out, PROFILE_SAMPLE);
	size_t list = protobuf_begin(out, SAMPLE_LOCATIONS);
	stack_id root = sample->key.stack;

	for (stack_id at = root; at != NO_ID; at = profile->stacks.items[at].caller) {
		buffer_append_varint(out, profile->stacks.items[at].frame + 1);
		root = at;
	}
	protobuf_end(out, list);
	list = protobuf_begin(out, SAMPLE_VALUES);
	for (uint32_t i = 0; i < profile->sampled.count; i++) {
		struct weight weight =
			i == sample->key.sampled ? sample->weight : (struct weight){ 0 };

		buffer_append_varint(out, (uint64_t)weight.samples);
		buffer_append_varint(out, (uint64_t)weight.period);
	}
	protobuf_end(out, list);
	if (profile_function_at(profile, root)->kind == FRAME_THREAD)
		put_label(writer, "thread", profile_function_at(profile, root)->name);
	put_label(writer, "command", sample->key.command);
	put_label(writer, "cgroup", sample->key.cgroup);
	put_label(writer, "span", sample->key.span);
	protobuf_end(out, whole);
}

/* pprof titles a profile after its first mapping, so that should be a program. */
static void put_mappings(struct pprof_writer *writer)
{
	const struct report *report = writer->report;
	size_t count = report->profile->modules.count, first = 0;

	for (; first < count; first++) {
		struct bytes path =
			strings_get(&report->strings, report->profile->modules.items[first].path);

		if (text_starts_with(path, "/") && !text_contains(path, ".so") &&
		    !text_contains(path, ".ko"))
			break;
	}
	for (size_t i = 0; i < count; i++)
		pprof_put_mapping(writer, (module_id)((first + i) % count));
}

/* The profile also defines the code of samples that were left out, as by --since or --task. */
static void put_sampled_code(struct pprof_writer *writer)
{
	const struct profile *profile = writer->report->profile;
	AUTO_FREE bool *stacks = sampled_stacks_find(profile);
	AUTO_FREE bool *frames = xcalloc(profile->frames.count, sizeof(bool));
	AUTO_FREE bool *functions = xcalloc(profile->functions.count, sizeof(bool));

	for (stack_id id = 0; id < profile->stacks.count; id++)
		frames[profile->stacks.items[id].frame] |= stacks[id];
	for (frame_id id = 0; id < profile->frames.count; id++) {
		functions[profile->frames.items[id].function] |= frames[id];
		if (frames[id])
			pprof_put_location(writer, id);
	}
	for (function_id id = 0; id < profile->functions.count; id++)
		if (functions[id])
			pprof_put_function(writer, id);
}

static void put_gaps(struct pprof_writer *writer)
{
	vector_for_each(gap, &writer->report->gaps) {
		AUTO_FREE char *comment = xasprintf("Not measured: %s (×%s)", gap->message,
						    format_count(gap->count).text);

		pprof_put_string(writer, PROFILE_COMMENT, comment);
	}
}

static struct error *write_pprof(FILE *out, const struct report *report, warning_sink *warn)
{
	AUTO(pprof_writer_deinit) struct pprof_writer writer = { report };
	AUTO(buffer_deinit) struct buffer packed = { 0 };

	strings_intern(&writer.strings, bytes_of("")); /* must be the first */
	put_types(&writer);
	pprof_merge_samples(&writer, false);
	vector_for_each(sample, &writer.samples)
		put_sample(&writer, sample);
	put_mappings(&writer);
	put_sampled_code(&writer);
	pprof_put_time(&writer.out, PROFILE_TIME, report->job.start_unix_ns);
	pprof_put_time(&writer.out, PROFILE_DURATION, report->job.wall_ns);
	put_gaps(&writer);
	pprof_put_strings(&writer);
	struct error *error = pprof_compress(buffer_bytes(&writer.out), &packed);

	if (!error)
		fwrite(packed.data, 1, packed.size, out);
	return error;
}

const struct export_format pprof_format = {
	.name = "pprof",
	.help = "sampled stacks of every event, with labels",
	.is_binary = true,
	.needs_samples = true,
	.write = write_pprof,
	.write_requests = pyroscope_write_requests,
	.protocol = PUSH_PYROSCOPE,
};

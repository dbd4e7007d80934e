#include "output/export/stacks/pprof_writer.h"

#include <errno.h>
#define ZLIB_CONST
#include <zlib.h>

#include "output/export/protobuf.h"

void pprof_writer_deinit(struct pprof_writer *writer)
{
	buffer_deinit(&writer->out);
	strings_deinit(&writer->strings);
	vector_deinit(&writer->samples);
}

void pprof_put_string(struct pprof_writer *writer, int field, const char *string)
{
	protobuf_number(&writer->out, field, strings_intern(&writer->strings, bytes_of(string)));
}

void pprof_put_interned(struct pprof_writer *writer, int field, string_id id)
{
	if (id != NO_ID)
		pprof_put_string(writer, field, strings_get(&writer->report->strings, id).data);
}

void pprof_put_type(struct pprof_writer *writer, int field, const char *name, const char *unit)
{
	size_t type = protobuf_begin(&writer->out, field);

	pprof_put_string(writer, TYPE_NAME, name);
	pprof_put_string(writer, TYPE_UNIT, unit);
	protobuf_end(&writer->out, type);
}

static struct sample_key key_of(const struct report *report, const struct sample *sample)
{
	const struct span *span = spans_at(report->spans, sample->span);
	struct sample_key key = { sample->stack, sample->sampled, NO_ID, span ? span->label : NO_ID,
				  NO_ID };

	if (sample->thread == NO_ID)
		return key;
	const struct process *process = tree_process_of(report->tree, sample->thread);
	uint32_t command = programs_at(report->tree, sample->thread, sample->time_ns).command;

	key.command = report->ranking->commands.items[command].name;
	key.cgroup = process->cgroup;
	return key;
}

void pprof_merge_samples(struct pprof_writer *writer, bool by_window)
{
	const struct report *report = writer->report;
	AUTO(sample_reader_deinit) struct sample_reader reader;
	AUTO(strings_deinit) struct strings keys = { 0 };
	uint32_t window = by_window && report_has_windows(report)
				  ? (uint32_t)report->of_samples->windows.all.count - 1
				  : NO_ID;
	int64_t position = report->profile->sample_count;

	sample_reader_init(&reader, report->profile, report->tree, report->spans);
	for (struct sample sample; sample_reader_next(&reader, &sample);) {
		struct sample_key key = key_of(report, &sample);

		/* Windows may overlap in time, so a sample's own is told by its position. */
		for (position--;
		     window && window != NO_ID &&
		     report->of_samples->windows.all.items[window].first_sample > position;)
			window--;
		key.window = window;
		size_t index = strings_intern(&keys, (struct bytes){ (char *)&key, sizeof(key) });

		if (index >= writer->samples.count)
			index = vector_push(&writer->samples, (struct merged_sample){ key });
		struct weight *weight = &writer->samples.items[index].weight;

		weight->samples++;
		weight->period = add_known(weight->period, sample.period);
	}
}

/* Addresses are relative to their file, so each mapping covers them all. */
void pprof_put_mapping(struct pprof_writer *writer, module_id id)
{
	const struct module *module = &writer->report->profile->modules.items[id];
	size_t mapping = protobuf_begin(&writer->out, PROFILE_MAPPING);

	protobuf_number(&writer->out, MAPPING_ID, id + 1);
	protobuf_number(&writer->out, MAPPING_LIMIT, INT64_MAX);
	pprof_put_interned(writer, MAPPING_FILE, module->path);
	pprof_put_interned(writer, MAPPING_BUILD_ID, module->build_id);
	protobuf_number(&writer->out, MAPPING_HAS_FUNCTIONS, true);
	protobuf_end(&writer->out, mapping);
}

void pprof_put_location(struct pprof_writer *writer, frame_id id)
{
	const struct profile *profile = writer->report->profile;
	const struct frame *frame = &profile->frames.items[id];
	const struct function *function = &profile->functions.items[frame->function];
	struct buffer *out = &writer->out;
	size_t location = protobuf_begin(out, PROFILE_LOCATION);

	protobuf_number(out, LOCATION_ID, id + 1);
	if (function->module != NO_ID)
		protobuf_number(out, LOCATION_MAPPING, function->module + 1);
	if (is_known(function->address))
		protobuf_number(out, LOCATION_ADDRESS, (uint64_t)function->address);
	size_t line = protobuf_begin(out, LOCATION_LINE);

	protobuf_number(out, LINE_FUNCTION, frame->function + 1);
	/* The format has one file for all the lines of a function. */
	if (is_known(frame->line) && frame->file == function->file)
		protobuf_number(out, LINE_NUMBER, (uint64_t)frame->line);
	protobuf_end(out, line);
	protobuf_end(out, location);
}

/* With a system name too, pprof would simplify the name and cut what is in brackets. */
void pprof_put_function(struct pprof_writer *writer, function_id id)
{
	const struct function *function = &writer->report->profile->functions.items[id];
	size_t whole = protobuf_begin(&writer->out, PROFILE_FUNCTION);

	protobuf_number(&writer->out, FUNCTION_ID, id + 1);
	pprof_put_interned(writer, FUNCTION_NAME, function->name);
	pprof_put_interned(writer, FUNCTION_FILE, function->file);
	protobuf_end(&writer->out, whole);
}

void pprof_put_time(struct buffer *out, int field, int64_t ns)
{
	if (is_known(ns))
		protobuf_number(out, field, (uint64_t)ns);
}

void pprof_put_strings(struct pprof_writer *writer)
{
	for (string_id id = 0; id < writer->strings.ends.count; id++)
		protobuf_text(&writer->out, PROFILE_STRING, strings_get(&writer->strings, id));
}

struct error *pprof_compress(struct bytes plain, struct buffer *packed)
{
	enum {
		STEP = 16 * KIB
	};
	z_stream gzip = { .next_in = (const Bytef *)plain.data, .avail_in = (uInt)plain.size };

	if (plain.size > INT32_MAX)
		return error_create(ERROR_UNSUPPORTED,
				    "the profile is over protobuf's limit of 2 GiB");
	if (deflateInit2(&gzip, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + 16, 8,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return error_from_errno(ENOMEM, "cannot compress the profile");
	for (int status = Z_OK; status == Z_OK;) {
		gzip.next_out = (Bytef *)buffer_reserve(packed, STEP);
		gzip.avail_out = STEP;
		status = deflate(&gzip, Z_FINISH);
		packed->size += STEP - gzip.avail_out;
	}
	deflateEnd(&gzip);
	return NULL;
}

/* Requests to Pyroscope's Push API: many small pprof profiles, since it limits their size. */
#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/io/base64.h"
#include "output/export/protobuf.h"
#include "output/export/stacks/pprof_writer.h"
#include "output/tables/json.h"

/*
 * A server takes 16,000 samples in a profile, and at once 2 MB of profiles and labels, unpacked. A
 * request is ended once it is this large, so it stays under twice that and one stack.
 */
#define MOST_SAMPLES 16000
#define LARGE (700 * KIB)
#define DEEPEST_STACK 1000
/* It takes 2,048 bytes, and an invalid one becomes three. */
#define LONGEST_LABEL 680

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
			   const struct merged_sample *sample)
{
	const struct profile *profile = writer->report->profile;
	const struct sampled *sampled = &profile->sampled.items[sample->key.sampled];
	AUTO(buffer_deinit) struct buffer locations = { 0 };
	struct buffer *out = &writer->out;
	size_t depth = DEEPEST_STACK; /* frames nearer the root are left out */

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

/*
 * A piece is a profile of some of the CPU time of one command in one cgroup and window. Its samples
 * have no labels, of which each would make a series. Returns the first sample that did not fit.
 */
static const struct merged_sample *put_piece(struct pprof_writer *writer,
					     const struct merged_sample *first,
					     const struct merged_sample *end)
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
		put_cpu_sample(writer, &written, sample++);
	while (sample < end && !by_series(sample, first) &&
	       (size_t)(sample - first) < MOST_SAMPLES &&
	       writer->out.size + writer->strings.text.size < LARGE);
	pprof_put_strings(writer);
	return sample;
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

struct writer {
	const struct report *report;
	int64_t start_unix_ns;
	const char *host;
	struct request_sink sink;
	struct error *error;

	struct strings series;	   /* their labels */
	VECTOR(int64_t) latest_ns; /* for each, the date of its last profile */
	int64_t window_ns;

	FILE *out; /* NULL between requests */
	char *body;
	size_t body_size;
	size_t unpacked_size;
};

static void end_request(struct writer *writer)
{
	fputs("]}", writer->out);
	if (fclose(writer->out) && !writer->error)
		writer->error = error_from_errno(errno, "cannot make a request");
	if (!writer->error)
		writer->sink.handler(writer->sink.context,
				     (struct bytes){ writer->body, writer->body_size });
	free(writer->body);
	writer->out = NULL;
	writer->unpacked_size = 0;
}

static void append_label(struct buffer *labels, const char *name, struct bytes value)
{
	if (!value.size)
		return;
	value.size = (size_t)min64((int64_t)value.size, LONGEST_LABEL);
	buffer_append(labels, name, strlen(name) + 1);
	/* As the server will have it, or two that differ here could be one there. */
	while (value.size) {
		uint32_t character = text_take_character(&value);
		char *room = buffer_reserve(labels, UTF8_LONGEST);

		labels->size +=
			(size_t)(utf8_put(room, character && character != TEXT_INVALID ? character
										       : 0xfffd) -
				 room);
	}
	buffer_append_byte(labels, '\0');
}

static void write_labels(FILE *out, struct bytes labels)
{
	fputs("{\"labels\":[{\"name\":\"__name__\",\"value\":\"process_cpu\"}", out);
	for (struct bytes name, value;
	     text_take_item(&labels, &name) && text_take_item(&labels, &value);) {
		fprintf(out, ",{\"name\":\"%s\",\"value\":", name.data);
		json_write_string(out, value);
		fputs("}", out);
	}
	fputs("]", out);
}

/* Profiles are browsed by service: that is the unit or container, and else the host itself. */
static struct bytes service_of(struct bytes cgroup, struct bytes host)
{
	struct bytes name = text_without_suffix(text_basename(cgroup), ".service");

	if (name.size && !text_equals(cgroup, "/"))
		return name;
	return host.size ? host : bytes_of("longpole");
}

/* Of the profiles that have the same labels and millisecond, a server keeps only one. */
static int64_t take_date(struct writer *writer, struct bytes labels, int64_t unix_ns)
{
	string_id id = strings_intern(&writer->series, labels);

	if (id == writer->latest_ns.count)
		vector_push(&writer->latest_ns, UNKNOWN);
	int64_t *latest_ns = &writer->latest_ns.items[id];

	return *latest_ns = max64(unix_ns,
				  is_known(*latest_ns) ? add_known(*latest_ns, MILLISECOND) : 0);
}

/* It follows from the content, so that a request that is sent again has the same. */
static void write_id(FILE *out, struct bytes labels, struct bytes profile)
{
	uint64_t high = text_hash(profile), low = text_hash(labels);

	fprintf(out,
		"\"ID\":\"%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64
		"\"",
		high >> 32, high >> 16 & 0xffff, high & 0xfff, low >> 52, low & 0xffffffffffff);
}

static void add_series(struct writer *writer, struct bytes labels, struct bytes profile)
{
	AUTO(buffer_deinit) struct buffer packed = { 0 };
	bool is_first = !writer->out;

	writer->error = writer->error ?: pprof_compress(profile, &packed);
	if (!writer->error && is_first &&
	    !(writer->out = open_memstream(&writer->body, &writer->body_size)))
		writer->error = error_from_errno(errno, "cannot make a request");
	if (writer->error)
		return;
	fputs(is_first ? "{\"series\":[" : ",", writer->out);
	write_labels(writer->out, labels);
	fputs(",\"samples\":[{", writer->out);
	write_id(writer->out, labels, profile);
	fputs(",\"rawProfile\":\"", writer->out);
	base64_write(writer->out, buffer_bytes(&packed));
	fputs("\"}]}", writer->out);
	writer->unpacked_size += labels.size + profile.size;
	if (writer->unpacked_size >= LARGE)
		end_request(writer);
}

/* `plain` is not compressed, and lacks only its date. */
static void add_piece(struct writer *writer, struct bytes cgroup, struct bytes command,
		      int64_t start_ns, struct buffer *plain)
{
	AUTO(buffer_deinit) struct buffer labels = { 0 };

	/* A window that is too old is refused, and must not take another with it. */
	if (writer->out && start_ns != writer->window_ns)
		end_request(writer);
	writer->window_ns = start_ns;
	append_label(&labels, "cgroup", cgroup);
	append_label(&labels, "command", command);
	append_label(&labels, "host", bytes_of(writer->host));
	append_label(&labels, "service_name", service_of(cgroup, bytes_of(writer->host)));
	pprof_put_time(plain, PROFILE_TIME,
		       take_date(writer, buffer_bytes(&labels),
				 add_known(writer->start_unix_ns, start_ns)));
	add_series(writer, buffer_bytes(&labels), buffer_bytes(plain));
}

static void add_pieces(struct writer *writer)
{
	const struct report *report = writer->report;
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
		AUTO(pprof_writer_deinit) struct pprof_writer piece = { report };
		struct window window = window_of(report, at);
		struct sample_key key = at->key;

		at = put_piece(&piece, at, all.samples.items + count);
		pprof_put_time(&piece.out, PROFILE_DURATION, window.end_ns - window.start_ns);
		add_piece(writer, strings_get(&report->strings, key.cgroup),
			  strings_get(&commands, key.command), window.start_ns, &piece.out);
	}
}

struct error *pyroscope_write_requests(struct request_sink sink, const struct report *report,
				       warning_sink *warn)
{
	const struct profile *profile = report->profile;
	const struct sampled *sampled = &profile->sampled.items[profile_cpu_sampled(profile)];
	struct utsname system = { 0 };
	struct writer writer = { report, export_start_unix_ns(report, warn), system.nodename,
				 sink };

	if (!sampled->is_clock && !is_known(sampled->interval_ns))
		return error_create(
			ERROR_UNSUPPORTED,
			"samples of %s stand for no known CPU time, so they cannot be pushed",
			strings_get(&report->strings, sampled->name).data);
	uname(&system);
	add_pieces(&writer);
	if (writer.out)
		end_request(&writer);
	strings_deinit(&writer.series);
	vector_deinit(&writer.latest_ns);
	return writer.error;
}

/* Requests to Pyroscope's Push API. */
#include <errno.h>
#include <inttypes.h>
#include <sys/utsname.h>

#include "base/text.h"
#include "base/units.h"
#include "output/export/base64.h"
#include "output/export/stacks/pprof.h"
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

static void add_piece(void *context, const struct pprof_piece *piece)
{
	struct writer *writer = context;
	AUTO(buffer_deinit) struct buffer labels = { 0 };
	struct bytes cgroup = strings_get(&writer->report->strings, piece->cgroup);

	/* A window that is too old is refused, and must not take another with it. */
	if (writer->out && piece->start_ns != writer->window_ns)
		end_request(writer);
	writer->window_ns = piece->start_ns;
	append_label(&labels, "cgroup", cgroup);
	append_label(&labels, "command", piece->command);
	append_label(&labels, "host", bytes_of(writer->host));
	append_label(&labels, "service_name", service_of(cgroup, bytes_of(writer->host)));
	pprof_piece_set_date(piece, take_date(writer, buffer_bytes(&labels),
					      add_known(writer->start_unix_ns, piece->start_ns)));
	add_series(writer, buffer_bytes(&labels), buffer_bytes(piece->plain));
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
	pprof_divide(report, (struct pprof_limits){ MOST_SAMPLES, LARGE, DEEPEST_STACK }, add_piece,
		     &writer);
	if (writer.out)
		end_request(&writer);
	strings_deinit(&writer.series);
	vector_deinit(&writer.latest_ns);
	return writer.error;
}

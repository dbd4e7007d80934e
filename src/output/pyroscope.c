#include "output/pyroscope.h"

#include <errno.h>
#include <inttypes.h>

#include "output/base64.h"
#include "output/json.h"
#include "output/stacks.h"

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
	const char *host;
	request_handler *handler;
	void *context;
	struct error *error;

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
		writer->handler(writer->context, (struct bytes){ writer->body, writer->body_size });
	free(writer->body);
	writer->out = NULL;
	writer->unpacked_size = 0;
}

static void write_label(struct writer *writer, const char *name, struct bytes value)
{
	if (!value.size)
		return;
	value.size = (size_t)min64((int64_t)value.size, LONGEST_LABEL);
	fprintf(writer->out, ",{\"name\":\"%s\",\"value\":", name);
	json_write_string(writer->out, value);
	fputs("}", writer->out);
	writer->unpacked_size += strlen(name) + 3 * value.size;
}

/* Profiles are browsed by service: that is the unit or container, and else the host itself. */
static struct bytes service_of(struct bytes cgroup, struct bytes host)
{
	struct bytes name = text_without_suffix(text_basename(cgroup), ".service");

	if (name.size && !text_equals(cgroup, "/"))
		return name;
	return host.size ? host : bytes_of("longpole");
}

/* The kernel's workers have names such as kworker/u8:2-events, each of which would be a series. */
static struct bytes without_instance(struct bytes command)
{
	struct bytes rest = command, stem = text_take_until(&rest, '/');

	return stem.size ? stem : command;
}

/* It follows from the content, so that a request that is sent again has the same. */
static void write_id(struct writer *writer, const struct pprof_piece *piece)
{
	uint64_t high = text_hash(piece->plain);
	uint64_t low = (text_hash(bytes_of(writer->host)) + piece->cgroup) * 31 +
		       text_hash(piece->command);

	fprintf(writer->out,
		"\"ID\":\"%08" PRIx64 "-%04" PRIx64 "-4%03" PRIx64 "-8%03" PRIx64 "-%012" PRIx64
		"\"",
		high >> 32, high >> 16 & 0xffff, high & 0xfff, low >> 52, low & 0xffffffffffff);
}

static void add_piece(void *context, const struct pprof_piece *piece)
{
	struct writer *writer = context;
	AUTO(buffer_deinit) struct buffer packed = { 0 };
	struct bytes cgroup = strings_get(&writer->report->tree.strings, piece->cgroup);
	bool is_first = !writer->out;

	writer->error = writer->error ?: pprof_compress(piece->plain, &packed);
	if (!writer->error && is_first &&
	    !(writer->out = open_memstream(&writer->body, &writer->body_size)))
		writer->error = error_from_errno(errno, "cannot make a request");
	if (writer->error)
		return;
	fputs(is_first ? "{\"series\":[" : ",", writer->out);
	fputs("{\"labels\":[{\"name\":\"__name__\",\"value\":\"process_cpu\"}", writer->out);
	write_label(writer, "cgroup", cgroup);
	write_label(writer, "command", without_instance(piece->command));
	write_label(writer, "host", bytes_of(writer->host));
	write_label(writer, "service_name", service_of(cgroup, bytes_of(writer->host)));
	fputs("],\"samples\":[{", writer->out);
	write_id(writer, piece);
	fputs(",\"rawProfile\":\"", writer->out);
	base64_write(writer->out, buffer_bytes(&packed));
	fputs("\"}]}", writer->out);
	writer->unpacked_size += piece->plain.size;
	if (writer->unpacked_size >= LARGE)
		end_request(writer);
}

struct error *pyroscope_write(const struct report *report, const char *host,
			      request_handler *handler, void *context)
{
	const struct profile *profile = &report->profile;
	const struct sampled *sampled = &profile->sampled.items[profile_main_sampled(profile)];
	struct writer writer = { report, host, handler, context };

	if (!sampled->is_clock && !is_known(sampled->interval_ns))
		return error_create(
			ERROR_UNSUPPORTED,
			"samples of %s stand for no known CPU time, so they cannot be pushed",
			strings_get(&report->tree.strings, sampled->name).data);
	pprof_divide(report, (struct pprof_limits){ MOST_SAMPLES, LARGE, DEEPEST_STACK }, add_piece,
		     &writer);
	if (writer.out)
		end_request(&writer);
	return writer.error;
}

/* OpenTelemetry's ExportTraceServiceRequest, in the JSON encoding of OTLP/HTTP. */
#include <errno.h>
#include <inttypes.h>

#include "output/export/format.h"
#include "output/export/timeline/bars.h"
#include "output/tables/json.h"

/* A collector takes 20 MiB, but passes on only 4 over gRPC, and a proxy may take only 1. */
#define BATCH_SIZE (1000 * KIB)
/* A span in a batch has its texts cut from the first size on, and nothing added from the second. */
#define LARGE_SPAN (3 * MIB)
#define FULL_SPAN (LARGE_SPAN + 512 * KIB)
#define SHORTEST_CUT 256
#define LONGEST_ESCAPE 6

enum {
	SPAN_KIND_INTERNAL = 1,
	STATUS_UNSET = 0,
	STATUS_OK = 1,
	STATUS_ERROR = 2,
};

struct context {
	uint64_t trace[2];
	uint64_t parent; /* 0 if the job is the root */
};

struct writer {
	FILE *out;
	struct bars bars;
	struct caption caption;
	struct context context;
	int64_t start_unix_ns;
	uint64_t seed;
	bool is_limited; /* `out` then holds one span */
	bool has_shortened;
};

/* Takes `size` lower-case hexadecimal digits, and then `separator` if there is one. */
static bool take_hex(struct bytes *text, size_t size, const char *separator, uint64_t *result)
{
	if (text->size < size)
		return false;
	struct bytes digits = { text->data, size }, rest = text_after(*text, size);

	for (size_t i = 0; i < size; i++)
		if (digits.data[i] >= 'A' && digits.data[i] <= 'F')
			return false;
	if (!text_to_hex(digits, result) || !text_starts_with(rest, separator))
		return false;
	*text = text_after(rest, strlen(separator));
	return true;
}

static bool parse_trace_parent(struct bytes text, struct context *context)
{
	uint64_t version, flags;

	if (!take_hex(&text, 2, "-", &version) || !take_hex(&text, 16, "", &context->trace[0]) ||
	    !take_hex(&text, 16, "-", &context->trace[1]) ||
	    !take_hex(&text, 16, "-", &context->parent) || !take_hex(&text, 2, "", &flags))
		return false;
	return !text.size && version != 0xff && (context->trace[0] || context->trace[1]) &&
	       context->parent;
}

/* SplitMix64's last step. It is one to one, so different inputs never collide. */
static uint64_t scramble(uint64_t bits)
{
	bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
	bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
	return bits ^ bits >> 31;
}

/* Ids follow from the job, so that a collector sees a second upload as the same trace. */
static uint64_t seed_of(const struct writer *writer)
{
	uint64_t seed = scramble((uint64_t)writer->start_unix_ns);

	vector_for_each(bar, &writer->bars.all)
		seed = scramble(seed + (uint64_t)bar->end_ns);
	return seed >> 1 | 1; /* so that no id is made from 0, which alone gives 0 */
}

static int64_t size_so_far(const struct writer *writer)
{
	return writer->is_limited ? ftell(writer->out) : 0;
}

static bool has_room(struct writer *writer, int64_t limit)
{
	writer->has_shortened |= size_so_far(writer) >= limit;
	return size_so_far(writer) < limit;
}

static void write_text(struct writer *writer, struct bytes text)
{
	size_t room =
		(size_t)max64((LARGE_SPAN - size_so_far(writer)) / LONGEST_ESCAPE, SHORTEST_CUT);

	if (!writer->is_limited || text.size <= room) {
		json_write_string(writer->out, text);
		return;
	}
	AUTO_FREE char *cut = xasprintf("%.*s…", (int)room, text.data);

	json_write_string(writer->out, bytes_of(cut));
	writer->has_shortened = true;
}

static void write_value(struct writer *writer, struct cell value)
{
	FILE *out = writer->out;

	if (value.type == CELL_NUMBER && !value.decimals) {
		fprintf(out, "{\"intValue\":\"%" PRId64 "\"}", value.number);
		return;
	}
	fprintf(out, "{\"%sValue\":",
		value.type == CELL_NUMBER    ? "double"
		: value.type == CELL_BOOLEAN ? "bool"
					     : "string");
	if (value.type == CELL_TEXT)
		write_text(writer, value.text);
	else
		json_write_cell(out, value);
	fputs("}", out);
}

static void write_list(struct writer *writer, struct bytes list)
{
	struct bytes item;

	fputs("{\"arrayValue\":{\"values\":[", writer->out);
	for (const char *comma = ""; text_take_item(&list, &item); comma = ",") {
		if (!has_room(writer, LARGE_SPAN)) {
			item = bytes_of("…");
			list.size = 0;
		}
		fputs(comma, writer->out);
		write_value(writer, (struct cell){ CELL_TEXT, .text = item });
	}
	fputs("]}}", writer->out);
}

static void write_attribute(struct writer *writer, const char *comma, struct bytes key,
			    struct cell value)
{
	fprintf(writer->out, "%s{\"key\":", comma);
	write_text(writer, key);
	fputs(",\"value\":", writer->out);
	if (value.type == CELL_TEXT_LIST)
		write_list(writer, value.text);
	else
		write_value(writer, value);
	fputs("}", writer->out);
}

static void end_list(const struct writer *writer, const char *name, size_t dropped)
{
	fputs("]", writer->out);
	if (dropped)
		fprintf(writer->out, ",\"dropped%sCount\":%zu", name, dropped);
}

static void write_time(const struct writer *writer, const char *key, int64_t time_ns)
{
	fprintf(writer->out, ",\"%sUnixNano\":\"%" PRId64 "\"", key,
		add_known(writer->start_unix_ns, time_ns));
}

/* A trace has no place for a curve, so each count is an event of the job. */
static void write_counts(struct writer *writer)
{
	size_t i = 0;

	fputs(",\"events\":[", writer->out);
	for (; i < writer->bars.counter_point_count && has_room(writer, FULL_SPAN); i++) {
		const struct point *point = &writer->bars.points.items[i];

		fputs(i ? ",{\"name\":" : "{\"name\":", writer->out);
		write_text(writer, strings_get(&writer->bars.curves, point->curve));
		write_time(writer, "time", point->time_ns);
		write_attribute(writer, ",\"attributes\":[", bytes_of("value"), point->value);
		fputs("]}", writer->out);
	}
	end_list(writer, "Events", writer->bars.counter_point_count - i);
}

static void write_attributes(struct writer *writer, struct caption *caption)
{
	size_t i = 0;

	write_attribute(writer, ",\"attributes\":[", bytes_of("longpole.category"),
			cell_string(buffer_string(&caption->category)));
	for (; i < caption->details.count && has_room(writer, FULL_SPAN); i++)
		write_attribute(writer, ",", caption->details.items[i].key,
				caption->details.items[i].value);
	end_list(writer, "Attributes", caption->details.count - i);
}

static void write_bar(struct writer *writer, uint32_t index)
{
	FILE *out = writer->out;
	const struct bar *bar = &writer->bars.all.items[index];
	struct caption *caption = &writer->caption;
	uint64_t parent = bar->parent == NO_ID ? writer->context.parent
					       : scramble(writer->seed + bar->parent);

	caption_fill(caption, &writer->bars, bar);
	fprintf(out, "{\"traceId\":\"%016" PRIx64 "%016" PRIx64 "\",\"spanId\":\"%016" PRIx64 "\"",
		writer->context.trace[0], writer->context.trace[1], scramble(writer->seed + index));
	if (parent)
		fprintf(out, ",\"parentSpanId\":\"%016" PRIx64 "\"", parent);
	fprintf(out, ",\"kind\":%d,\"name\":", SPAN_KIND_INTERNAL);
	write_text(writer,
		   caption->name.size ? buffer_bytes(&caption->name) : bytes_of("(unnamed)"));
	write_time(writer, "startTime", bar->start_ns);
	write_time(writer, "endTime", bar->end_ns);
	write_attributes(writer, caption);
	if (bar->kind == BAR_JOB)
		write_counts(writer);
	fprintf(out, ",\"status\":{\"code\":%d}}",
		caption->has_failed	 ? STATUS_ERROR
		: caption->has_succeeded ? STATUS_OK
					 : STATUS_UNSET);
}

/* A request is these, with a list of spans between each two. */
#define SCOPE(name) "{\"scope\":{\"name\":\"" name "\"},\"spans\":[\n"
#define REQUEST_START                                                                   \
	"{\"resourceSpans\":[{\"resource\":{\"attributes\":[{\"key\":\"service.name\"," \
	"\"value\":{\"stringValue\":\"longpole\"}}]},\"scopeSpans\":[" SCOPE("longpole")
#define REQUEST_MIDDLE "\n]}," SCOPE("longpole.critical_path")
#define REQUEST_END "\n]}]}]}\n"

static void writer_init(struct writer *writer, const struct report *report, warning_sink *warn)
{
	struct bytes parent = strings_get(&report->strings, report->job.trace_parent);

	*writer = (struct writer){ 0 };
	bool has_parent = parse_trace_parent(parent, &writer->context);

	if (parent.data && !has_parent)
		warn(error_create(
			ERROR_FORMAT,
			"the job's TRACEPARENT, %s, is not valid, so a new trace is started",
			parent.data));
	writer->start_unix_ns = export_start_unix_ns(report, warn);
	bars_init(&writer->bars, report);
	writer->seed = seed_of(writer);
	if (!has_parent)
		writer->context = (struct context){ { scramble(~writer->seed),
						      scramble(writer->seed << 1) } };
}

static void writer_deinit(struct writer *writer)
{
	bars_deinit(&writer->bars);
	caption_deinit(&writer->caption);
}

static void write_scope(struct writer *writer, bool is_path)
{
	const char *comma = "";

	for (uint32_t i = 0; i < writer->bars.all.count; i++) {
		if ((writer->bars.all.items[i].kind == BAR_PATH) != is_path)
			continue;
		fputs(comma, writer->out);
		write_bar(writer, i);
		comma = ",\n";
	}
}

static struct error *write_otlp(FILE *out, const struct report *report, warning_sink *warn)
{
	AUTO(writer_deinit) struct writer writer;

	writer_init(&writer, report, warn);
	writer.out = out;
	fputs(REQUEST_START, out);
	write_scope(&writer, false);
	fputs(REQUEST_MIDDLE, out);
	write_scope(&writer, true);
	fputs(REQUEST_END, out);
	return NULL;
}

struct batch_of_spans {
	struct buffer others, path;
};

static void send_batch(struct batch_of_spans *batch, struct request_sink sink)
{
	AUTO(buffer_deinit) struct buffer body = { 0 };

	if (batch->others.size || batch->path.size) {
		buffer_printf(&body, REQUEST_START "%s" REQUEST_MIDDLE "%s" REQUEST_END,
			      buffer_string(&batch->others), buffer_string(&batch->path));
		sink.handler(sink.context, buffer_bytes(&body));
	}
	batch->others.size = batch->path.size = 0;
}

static struct error *write_requests(struct request_sink sink, const struct report *report,
				    warning_sink *warn)
{
	AUTO(writer_deinit) struct writer writer;
	struct batch_of_spans batch = { 0 };
	AUTO_FREE char *span = NULL;
	size_t size = 0;
	int64_t shortened = 0;

	writer_init(&writer, report, warn);
	writer.out = open_memstream(&span, &size);
	writer.is_limited = true;
	if (!writer.out)
		return error_from_errno(errno, "cannot make a request");
	struct error *error = NULL;

	for (uint32_t i = 0; i < writer.bars.all.count; i++) {
		struct buffer *list =
			writer.bars.all.items[i].kind == BAR_PATH ? &batch.path : &batch.others;

		rewind(writer.out);
		writer.has_shortened = false;
		write_bar(&writer, i);
		if (fflush(writer.out) || ferror(writer.out)) {
			error = error_from_errno(ENOMEM, "cannot make a request");
			break;
		}
		shortened += writer.has_shortened;
		if (batch.others.size + batch.path.size + size > BATCH_SIZE)
			send_batch(&batch, sink);
		buffer_append_string(list, list->size ? ",\n" : "");
		buffer_append(list, span, size);
	}
	send_batch(&batch, sink);
	fclose(writer.out);
	buffer_deinit(&batch.others);
	buffer_deinit(&batch.path);
	if (shortened)
		warn(error_advise(error_create(ERROR_FORMAT,
					       "%s %s too large for a collector, and shortened",
					       format_count(shortened).text,
					       plural(shortened, "span was", "spans were")),
				  "With -o in place of --push, every span is written whole."));
	return error;
}

const struct export_format otlp_format = {
	.name = "otlp",
	.help = "the same, as an OpenTelemetry trace in OTLP/JSON",
	.write = write_otlp,
	.write_requests = write_requests,
	.protocol = PUSH_OTLP,
};

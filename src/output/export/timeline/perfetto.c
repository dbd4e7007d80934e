/* Perfetto's own format: track descriptors, and then track events. */
#include <math.h>

#include "base/text.h"
#include "output/export/format.h"
#include "output/export/protobuf.h"
#include "output/export/timeline/bars.h"

/* Field numbers, from protos/perfetto/trace in Perfetto's source. */
enum {
	TRACE_PACKET = 1,

	PACKET_TIMESTAMP = 8,
	PACKET_SEQUENCE = 10,
	PACKET_TRACK_EVENT = 11,
	PACKET_TRACK_DESCRIPTOR = 60,

	DESCRIPTOR_UUID = 1,
	DESCRIPTOR_NAME = 2,
	DESCRIPTOR_PROCESS = 3,
	DESCRIPTOR_THREAD = 4,
	DESCRIPTOR_PARENT = 5,
	DESCRIPTOR_COUNTER = 8,

	OWNER_PID = 1,
	OWNER_TID = 2,
	OWNER_THREAD_NAME = 5,
	OWNER_PROCESS_NAME = 6,

	TRACK_EVENT_ANNOTATION = 4,
	TRACK_EVENT_TYPE = 9,
	TRACK_EVENT_UUID = 11,
	TRACK_EVENT_CATEGORY = 22,
	TRACK_EVENT_NAME = 23,
	TRACK_EVENT_DOUBLE_VALUE = 44,

	ANNOTATION_BOOL = 2,
	ANNOTATION_INT = 4,
	ANNOTATION_STRING = 6,
	ANNOTATION_NAME = 10,
	ANNOTATION_ARRAY_VALUE = 12,
};

enum track_event_type {
	TYPE_BEGIN = 1,
	TYPE_END = 2,
	TYPE_COUNTER = 4
};

struct writer {
	FILE *out;
	struct bars bars;
	struct caption caption;
	struct buffer packet;
	size_t packet_begun, body_begun;
	VECTOR(const struct bar *) open;
};

/* The uuid of a group is its pid, and that of a lane is its tid. Those of curves follow. */
static uint64_t uuid_of_curve(const struct bars *bars, string_id curve)
{
	return tid_of(bars, bars->lanes.count + curve);
}

static struct buffer *begin_packet(struct writer *writer, int body, int64_t time_ns)
{
	struct buffer *packet = &writer->packet;

	packet->size = 0;
	writer->packet_begun = protobuf_begin(packet, TRACE_PACKET);
	protobuf_number(packet, PACKET_SEQUENCE, 1);
	if (is_known(time_ns))
		protobuf_number(packet, PACKET_TIMESTAMP, (uint64_t)time_ns);
	writer->body_begun = protobuf_begin(packet, body);
	return packet;
}

static void end_packet(struct writer *writer)
{
	protobuf_end(&writer->packet, writer->body_begun);
	protobuf_end(&writer->packet, writer->packet_begun);
	fwrite(writer->packet.data, 1, writer->packet.size, writer->out);
}

/* Of a group if `uuid` is the group's own, and otherwise of one of its lanes. */
static void describe_owner(struct writer *writer, uint64_t uuid, uint32_t group, string_id name)
{
	struct buffer *out = begin_packet(writer, PACKET_TRACK_DESCRIPTOR, UNKNOWN);
	bool is_lane = uuid != pid_of(group);

	protobuf_number(out, DESCRIPTOR_UUID, uuid);
	size_t owner = protobuf_begin(out, is_lane ? DESCRIPTOR_THREAD : DESCRIPTOR_PROCESS);

	protobuf_number(out, OWNER_PID, pid_of(group));
	if (is_lane)
		protobuf_number(out, OWNER_TID, uuid);
	protobuf_text(out, is_lane ? OWNER_THREAD_NAME : OWNER_PROCESS_NAME,
		      strings_get(&writer->bars.names, name));
	protobuf_end(out, owner);
	end_packet(writer);
}

static void describe_curve(struct writer *writer, string_id curve)
{
	struct buffer *out = begin_packet(writer, PACKET_TRACK_DESCRIPTOR, UNKNOWN);

	protobuf_number(out, DESCRIPTOR_UUID, uuid_of_curve(&writer->bars, curve));
	protobuf_number(out, DESCRIPTOR_PARENT, pid_of(0));
	protobuf_text(out, DESCRIPTOR_NAME, strings_get(&writer->bars.curves, curve));
	protobuf_end(out, protobuf_begin(out, DESCRIPTOR_COUNTER));
	end_packet(writer);
}

static struct buffer *begin_event(struct writer *writer, enum track_event_type type, uint64_t uuid,
				  int64_t time_ns)
{
	struct buffer *out = begin_packet(writer, PACKET_TRACK_EVENT, time_ns);

	protobuf_number(out, TRACK_EVENT_TYPE, type);
	protobuf_number(out, TRACK_EVENT_UUID, uuid);
	return out;
}

static void write_point(struct writer *writer, const struct point *point)
{
	struct buffer *out = begin_event(
		writer, TYPE_COUNTER, uuid_of_curve(&writer->bars, point->curve), point->time_ns);

	protobuf_double(out, TRACK_EVENT_DOUBLE_VALUE,
			(double)point->value.number / pow(10, point->value.decimals));
	end_packet(writer);
}

static void append_detail(struct buffer *out, const struct detail *detail)
{
	size_t annotation = protobuf_begin(out, TRACK_EVENT_ANNOTATION);
	struct cell value = detail->value;

	protobuf_text(out, ANNOTATION_NAME, detail->key);
	if (value.type == CELL_TEXT)
		protobuf_text(out, ANNOTATION_STRING, value.text);
	else if (value.type != CELL_TEXT_LIST)
		protobuf_number(out, value.type == CELL_BOOLEAN ? ANNOTATION_BOOL : ANNOTATION_INT,
				(uint64_t)value.number);
	for (struct bytes item;
	     value.type == CELL_TEXT_LIST && text_take_item(&value.text, &item);) {
		size_t element = protobuf_begin(out, ANNOTATION_ARRAY_VALUE);

		protobuf_text(out, ANNOTATION_STRING, item);
		protobuf_end(out, element);
	}
	protobuf_end(out, annotation);
}

static void begin_bar(struct writer *writer, const struct bar *bar)
{
	struct buffer *out =
		begin_event(writer, TYPE_BEGIN, tid_of(&writer->bars, bar->lane), bar->start_ns);

	caption_fill(&writer->caption, &writer->bars, bar);
	protobuf_text(out, TRACK_EVENT_CATEGORY, buffer_bytes(&writer->caption.category));
	protobuf_text(out, TRACK_EVENT_NAME, buffer_bytes(&writer->caption.name));
	vector_for_each(detail, &writer->caption.details)
		append_detail(out, detail);
	end_packet(writer);
	vector_push(&writer->open, bar);
}

/* Ends the bars that `next` is not inside. It may be NULL. */
static void end_bars_before(struct writer *writer, const struct bar *next)
{
	for (; writer->open.count; writer->open.count--) {
		const struct bar *bar = writer->open.items[writer->open.count - 1];

		if (next && next->lane == bar->lane && next->start_ns < bar->end_ns)
			return;
		begin_event(writer, TYPE_END, tid_of(&writer->bars, bar->lane), bar->end_ns);
		end_packet(writer);
	}
}

static struct error *write_perfetto(FILE *out, const struct report *report, warning_sink *warn)
{
	struct writer writer = { out };
	struct bars *bars = &writer.bars;

	bars_init(bars, report);
	for (uint32_t i = 0; i < bars->groups.count; i++)
		describe_owner(&writer, pid_of(i), i, bars->groups.items[i]);
	for (uint32_t i = 0; i < bars->lanes.count; i++)
		describe_owner(&writer, tid_of(bars, i), bars->lanes.items[i].group,
			       bars->lanes.items[i].name);
	for (string_id curve = 0; curve < bars->curves.ends.count; curve++)
		describe_curve(&writer, curve);
	vector_for_each(point, &bars->points)
		write_point(&writer, point);
	for (size_t i = 0; i < bars->all.count; i++) {
		end_bars_before(&writer, &bars->all.items[bars->order[i]]);
		begin_bar(&writer, &bars->all.items[bars->order[i]]);
	}
	end_bars_before(&writer, NULL);
	bars_deinit(bars);
	caption_deinit(&writer.caption);
	buffer_deinit(&writer.packet);
	vector_deinit(&writer.open);
	return NULL;
}

const struct export_format perfetto_format = {
	.name = "perfetto",
	.help = "the same, as Perfetto's protobuf",
	.is_binary = true,
	.write = write_perfetto,
};

#include "import/trace_event/flows.h"

#include "base/bytes.h"

static uint64_t add_to_key(uint64_t key, const struct trace_event *event, enum trace_field field)
{
	return key * 31 + text_hash(trace_field(event, field));
}

static void add_point(struct trace_flows *flows, struct flow_point point)
{
	point.order = (uint32_t)flows->points.count;
	vector_push(&flows->points, point);
}

bool trace_flows_add_event(struct trace_flows *flows, const struct trace_event *event, char phase,
			   uint32_t thread)
{
	static const enum trace_field names[] = { FIELD_ID,	  FIELD_LOCAL_ID, FIELD_GLOBAL_ID,
						  FIELD_CATEGORY, FIELD_NAME,	  FIELD_SCOPE };
	struct flow_point point = {
		.thread = thread,
		.receives = phase != 's',
		.sends = phase != 'f',
		.is_for_next = phase == 'f' && !text_equals(trace_field(event, FIELD_BINDING), "e"),
		.is_event = true,
	};

	if (!trace_parse_time(trace_field(event, FIELD_TIME), &point.time_ns) ||
	    !(event->given & (1U << FIELD_ID | 1U << FIELD_LOCAL_ID | 1U << FIELD_GLOBAL_ID)))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		point.key = add_to_key(point.key, event, names[i]);
	if (trace_field(event, FIELD_LOCAL_ID).size)
		point.key = add_to_key(point.key, event, FIELD_PID);
	point.leaves_ns = point.time_ns;
	add_point(flows, point);
	return true;
}

void trace_flows_add_slice(struct trace_flows *flows, const struct trace_event *event,
			   uint32_t thread, int64_t start_ns, int64_t end_ns)
{
	if (!trace_field(event, FIELD_BIND_ID).size)
		return;
	add_point(flows, (struct flow_point){
				 .key = add_to_key(0, event, FIELD_BIND_ID),
				 .time_ns = start_ns,
				 /* At its very end, the next slice may have begun. */
				 .leaves_ns = max64(start_ns, end_ns - 1),
				 .thread = thread,
				 .receives = text_equals(trace_field(event, FIELD_FLOW_IN), "1"),
				 .sends = text_equals(trace_field(event, FIELD_FLOW_OUT), "1"),
			 });
}

static int by_flow_and_time(const void *left, const void *right)
{
	const struct flow_point *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	if (a->time_ns != b->time_ns)
		return compare64(a->time_ns, b->time_ns);
	return compare64(a->receives - a->sends, b->receives - b->sends)
		       ?: compare64(a->order, b->order);
}

int64_t trace_flows_link(struct trace_flows *flows)
{
	struct trace_flows links = { 0 };
	struct flow_point *sender = NULL;
	int64_t unlinked_count = 0;

	vector_sort(&flows->points, by_flow_and_time);
	vector_for_each(point, &flows->points) {
		/* A slice may send to many, but an `f` ends its flow. */
		bool ends_flow = point->is_event && !point->sends;

		unlinked_count += point->is_event;
		if (sender && sender->key == point->key && point->receives) {
			vector_push(&links.points, *sender);
			vector_push(&links.points, *point);
			unlinked_count -= sender->is_event + point->is_event;
			sender->is_event = point->is_event = false;
		}
		sender = point->sends ? point : ends_flow ? NULL : sender;
	}
	vector_deinit(&flows->points);
	*flows = links;
	return unlinked_count;
}

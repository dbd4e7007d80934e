#include "analysis/graph/slice_lanes.h"

#define TRACE_OF(pointer) CONTAINER_OF(pointer, struct slice_lanes, lanes)

static struct lifetime life_of(const struct lanes *lanes, lane_id lane)
{
	const struct brief_span *slice = slice_of_lane(TRACE_OF(lanes), lane);

	return (struct lifetime){ slice->start_ns, slice->end_ns };
}

static uint32_t search_last_begun(const struct slice_lanes *trace, lane_id lane, int64_t time_ns)
{
	uint32_t low = trace->outermost.items[lane], high = trace->outermost.items[lane + 1];

	while (high - low > 1) {
		uint32_t middle = low + (high - low) / 2;

		if (trace->slices[middle].start_ns < time_ns)
			low = middle;
		else
			high = middle;
	}
	return low;
}

static void find_innermost(struct slice_lanes *trace, lane_id lane, int64_t time_ns)
{
	const struct brief_span *slices = trace->slices;

	if (lane != trace->lane)
		trace->last_begun = search_last_begun(trace, lane, time_ns);
	while (slices[trace->last_begun].start_ns >= time_ns)
		trace->last_begun--;
	trace->lane = lane;
	trace->ended.count = 0;
	for (trace->innermost = trace->last_begun; slices[trace->innermost].end_ns < time_ns;
	     trace->innermost = slices[trace->innermost].parent)
		vector_push(&trace->ended, trace->innermost);
}

static struct activity activity_at(struct lanes *lanes, lane_id lane, int64_t time_ns)
{
	struct slice_lanes *trace = TRACE_OF(lanes);
	const struct brief_span *slices = trace->slices;
	int64_t start_ns;

	if (lane != trace->lane || slices[trace->last_begun].start_ns >= time_ns)
		find_innermost(trace, lane, time_ns);
	/* Going inward from where it was keeps the cost in proportion, however deep they nest. */
	for (;;) {
		uint32_t inner =
			trace->ended.count ? trace->ended.items[trace->ended.count - 1] : NO_ID;

		start_ns =
			inner == NO_ID ? slices[trace->innermost].start_ns : slices[inner].end_ns;
		if (start_ns < time_ns)
			break;
		trace->innermost = inner;
		trace->ended.count--;
	}
	return (struct activity){
		.start_ns = start_ns,
		.end_ns = time_ns,
		.thread = slices[trace->innermost].thread,
		.state = STATE_UNKNOWN,
	};
}

static bool are_one(const struct lanes *lanes, lane_id a, lane_id b)
{
	return a == b;
}

static int by_end(const void *left, const void *right, void *trace)
{
	const struct brief_span *a = slice_of_lane(trace, *(const lane_id *)left);
	const struct brief_span *b = slice_of_lane(trace, *(const lane_id *)right);

	if (a->end_ns != b->end_ns)
		return compare64(a->end_ns, b->end_ns);
	return compare64(b->start_ns, a->start_ns) ?: compare64(a - b, 0);
}

static lane_list select_lanes(struct slice_lanes *trace, uint32_t wanted)
{
	lane_list lanes = { 0 };

	for (lane_id lane = 0; lane < trace->lanes.count; lane++) {
		const struct brief_span *slice = slice_of_lane(trace, lane);

		if ((slice->flags & SLICE_KIND_FLAGS) == wanted && slice->start_ns < slice->end_ns)
			vector_push(&lanes, lane);
	}
	if (lanes.count)
		qsort_r(lanes.items, lanes.count, sizeof(lane_id), by_end, trace);
	return lanes;
}

static void set_wrapper_aside(struct slice_lanes *trace)
{
	lane_id wrapper = trace->declared.count ? NO_ID : slice_lanes_find_wrapper(trace);
	size_t kept = 0;

	vector_for_each(lane, &trace->candidates)
		if (*lane != wrapper)
			trace->candidates.items[kept++] = *lane;
	trace->candidates.count = kept;
	trace->wrapper = trace->filler = wrapper;
	if (wrapper != NO_ID &&
	    trace->outermost.items[wrapper + 1] == trace->outermost.items[wrapper] + 1)
		trace->filler = NO_ID;
}

void slice_lanes_init(struct slice_lanes *trace, const struct slices *slices, int64_t wall_ns)
{
	*trace = (struct slice_lanes){
		.lanes = { LANES_OF_SLICES, 0, wall_ns, life_of, activity_at, are_one },
		.slices = slices->brief.items,
		.labels = slices->labels.items,
		.flows = slices->flows.items,
		.flow_count = slices->flows.count,
		.lane = NO_ID,
		.first_begun = NO_ID,
	};
	for (uint32_t i = 0; i < slices->brief.count; i++)
		if (trace->slices[i].parent == NO_ID)
			vector_push(&trace->outermost, i);
	trace->lanes.count = vector_push(&trace->outermost, (uint32_t)slices->brief.count);
	trace->declared = select_lanes(trace, SLICE_DECLARED);
	trace->candidates = select_lanes(trace, 0);
	if (!trace->candidates.count)
		trace->candidates = select_lanes(trace, SLICE_ASYNC);
	set_wrapper_aside(trace);
	trace->has_scheduler =
		trace->candidates.count &&
		slice_of_lane(trace, trace->candidates.items[0])->flags & (SLICE_TASK | SLICE_STEP);
}

void slice_lanes_deinit(struct slice_lanes *trace)
{
	vector_deinit(&trace->outermost);
	vector_deinit(&trace->ended);
	vector_deinit(&trace->candidates);
	vector_deinit(&trace->declared);
}

lane_id slice_lanes_last_ended(struct slice_lanes *trace, int64_t time_ns)
{
	for (; trace->candidates.count; trace->candidates.count--) {
		lane_id lane = trace->candidates.items[trace->candidates.count - 1];
		const struct brief_span *slice = slice_of_lane(trace, lane);

		if (slice->end_ns <= time_ns)
			return lane;
		if (trace->first_begun == NO_ID ||
		    slice->start_ns < slice_of_lane(trace, trace->first_begun)->start_ns)
			trace->first_begun = lane;
	}
	return NO_ID;
}

lane_id slice_lanes_last_declared(struct slice_lanes *trace, int64_t time_ns)
{
	for (; trace->declared.count; trace->declared.count--) {
		lane_id lane = trace->declared.items[trace->declared.count - 1];

		if (slice_of_lane(trace, lane)->start_ns < time_ns)
			return lane;
	}
	return NO_ID;
}

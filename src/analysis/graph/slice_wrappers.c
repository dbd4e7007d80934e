/* Finds the slice that only wraps the work of a trace's other threads. */
#include "analysis/graph/slice_lanes.h"

static bool holds(struct lifetime outer, const struct brief_span *slice)
{
	return outer.start_ns <= slice->start_ns && slice->end_ns <= outer.end_ns;
}

static int64_t length_of(const struct brief_span *slice)
{
	return slice->end_ns - slice->start_ns;
}

/* Or NO_ID. `other_than` may be that too. */
static lane_id longest_candidate(const struct slice_lanes *trace, lane_id other_than)
{
	lane_id longest = NO_ID;

	vector_for_each(lane, &trace->candidates)
		if (*lane != other_than &&
		    (longest == NO_ID || length_of(slice_of_lane(trace, *lane)) >
						 length_of(slice_of_lane(trace, longest))))
			longest = *lane;
	return longest;
}

/* The stretch around a time in which no slice of the lane begins or ends. */
static struct lifetime quiet_stretch(const struct slice_lanes *trace, lane_id lane, int64_t time_ns)
{
	struct lifetime quiet = trace->lanes.life_of(&trace->lanes, lane);

	for (uint32_t i = trace->outermost.items[lane]; i < trace->outermost.items[lane + 1]; i++) {
		const int64_t ends_ns[] = { trace->slices[i].start_ns, trace->slices[i].end_ns };

		for (int end = 0; end < 2 && ends_ns[0] < ends_ns[1]; end++) {
			if (ends_ns[end] <= time_ns)
				quiet.start_ns = max64(quiet.start_ns, ends_ns[end]);
			else
				quiet.end_ns = min64(quiet.end_ns, ends_ns[end]);
		}
	}
	return quiet;
}

/* Whether it holds all other work, and sat still for about as long as most of that went on. */
static bool wraps_the_rest(const struct slice_lanes *trace, lane_id wrapper, struct lifetime quiet)
{
	struct lifetime whole = trace->lanes.life_of(&trace->lanes, wrapper);
	int64_t first_ns = quiet.end_ns, last_ns = quiet.start_ns;
	int64_t inside_ns = 0, outside_ns = 0, count = 0;

	vector_for_each(lane, &trace->candidates) {
		const struct brief_span *slice = slice_of_lane(trace, *lane);

		if (*lane == wrapper)
			continue;
		if (!holds(whole, slice))
			return false;
		if (!holds(quiet, slice)) {
			outside_ns = add_known(outside_ns, length_of(slice));
			continue;
		}
		inside_ns = add_known(inside_ns, length_of(slice));
		first_ns = min64(first_ns, slice->start_ns);
		last_ns = max64(last_ns, slice->end_ns);
		count += trace->outermost.items[*lane + 1] - trace->outermost.items[*lane];
	}
	/* One slice beside a longer one is just as likely to be its peer. */
	return count > 1 && inside_ns > outside_ns &&
	       last_ns - first_ns >= (quiet.end_ns - quiet.start_ns) / 4 * 3;
}

lane_id slice_lanes_find_wrapper(const struct slice_lanes *trace)
{
	lane_id longest = longest_candidate(trace, NO_ID);
	lane_id next = longest_candidate(trace, longest);

	if (next == NO_ID ||
	    slice_of_lane(trace, longest)->flags & (SLICE_TASK | SLICE_STEP | SLICE_ASYNC))
		return NO_ID;
	const struct brief_span *work = slice_of_lane(trace, next);
	struct lifetime quiet = quiet_stretch(trace, longest, work->start_ns + length_of(work) / 2);

	return wraps_the_rest(trace, longest, quiet) ? longest : NO_ID;
}

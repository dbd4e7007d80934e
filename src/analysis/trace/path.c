/* The critical path of a trace, which says only when things ran: docs/reference/traces.md has the
 * rules. */
#include "analysis/kinds/trace.h"

/* A thread that paused for less than this part of its last slice was waiting for nobody. */
#define PAUSE_DIVISOR 20

/* A slice that is inside no other, and those inside it. */
struct root {
	uint32_t first;
	uint32_t end;
};

typedef VECTOR(struct root) root_list;

struct walk {
	struct trace_report *report;
	const struct brief_span *slices;
	const span_id *spans;
	int64_t now_ns;
	struct segment latest;	/* held back, as the next may extend it */
	uint32_t *step_numbers; /* from 1, by name */
	string_id unnamed;
	VECTOR(uint32_t) chain;

	root_list roots;      /* those that ended by the present, the last to end last */
	root_list declared;   /* that the producer put on the path, likewise */
	struct root earliest; /* to start, of those that ended later; empty if there is none */
	bool is_playbook;     /* between its tasks the controller works, not another host */
};

static void push_latest(struct walk *walk)
{
	if (walk->latest.start_ns < walk->latest.end_ns)
		spill_push(&walk->report->path, &walk->latest);
}

static struct step *step_named(struct walk *walk, string_id name)
{
	struct ranking *ranking = &walk->report->ranking;
	uint32_t *number = &walk->step_numbers[name == NO_ID ? 0 : name + 1];

	if (!*number)
		*number =
			1 + (uint32_t)vector_push(&ranking->steps, (struct step){ .label = name });
	return &ranking->steps.items[*number - 1];
}

static void count_segment(struct walk *walk, const struct brief_span *slice,
			  const struct segment *segment)
{
	struct trace_report *report = walk->report;
	struct ranking *ranking = &report->ranking;
	int64_t length_ns = segment->end_ns - segment->start_ns;
	string_id name = slice ? report->slices.labels.items[slice->label].name : NO_ID;

	step_add_segment(step_named(walk, slice && name == NO_ID ? walk->unnamed : name), segment);
	step_add_segment(&ranking->whole_path, segment);
	ranking->inferred_ns += segment->is_inferred ? length_ns : 0;
	if (!slice)
		return;
	struct slice_total *total = slices_total_of(&report->slices, slice);

	ranking->commands.items[tree_process_of(&report->tree, slice->thread)->command]
		.critical_ns += length_ns;
	if (total)
		total->critical_ns += length_ns;
	if (segment->span != NO_ID)
		spans_at(&report->spans, segment->span)->load.critical_ns += length_ns;
}

/* Charges the time from `start_ns` to the present to one slice or to none, and moves back. */
static void charge(struct walk *walk, uint32_t index, int64_t start_ns)
{
	const struct brief_span *slice = index == NO_ID ? NULL : &walk->slices[index];
	struct segment segment = {
		.start_ns = start_ns,
		.end_ns = walk->now_ns,
		.thread = slice ? slice->thread : NO_ID,
		.span = slice ? walk->spans[index] : NO_ID,
		.state = STATE_UNKNOWN,
		.is_inferred = !slice || !(slice->flags & SLICE_ON_PATH),
	};

	if (start_ns >= walk->now_ns)
		return;
	count_segment(walk, slice, &segment);
	if (walk->latest.thread == segment.thread && walk->latest.span == segment.span &&
	    walk->latest.start_ns == segment.end_ns) {
		walk->latest.start_ns = start_ns;
	} else {
		push_latest(walk);
		walk->latest = segment;
	}
	walk->now_ns = start_ns;
}

static uint32_t last_begun(const struct walk *walk, struct root root)
{
	while (root.end - root.first > 1) {
		uint32_t middle = root.first + (root.end - root.first) / 2;

		if (walk->slices[middle].start_ns < walk->now_ns)
			root.first = middle;
		else
			root.end = middle;
	}
	return root.first;
}

/* Moves back to `floor_ns` or the root's start, charging each moment to its innermost slice. */
static void charge_within(struct walk *walk, struct root root, int64_t floor_ns)
{
	const struct brief_span *slices = walk->slices;

	floor_ns = max64(floor_ns, slices[root.first].start_ns);
	for (uint32_t last = last_begun(walk, root); walk->now_ns > floor_ns; last--) {
		uint32_t at = last;

		for (; at != root.first && slices[at].end_ns < walk->now_ns; at = slices[at].parent)
			vector_push(&walk->chain, at);
		while (walk->chain.count) {
			uint32_t child = walk->chain.items[--walk->chain.count];

			charge(walk, at, max64(slices[child].end_ns, floor_ns));
			at = child;
		}
		charge(walk, last, max64(slices[last].start_ns, floor_ns));
	}
}

/* The last to have ended by the present; empty if there is none. */
static struct root last_ended(struct walk *walk)
{
	for (; walk->roots.count; walk->roots.count--) {
		struct root root = walk->roots.items[walk->roots.count - 1];
		const struct brief_span *slice = &walk->slices[root.first];

		if (slice->end_ns <= walk->now_ns)
			return root;
		if (!walk->earliest.end ||
		    slice->start_ns < walk->slices[walk->earliest.first].start_ns)
			walk->earliest = root;
	}
	return (struct root){ 0 };
}

/* The root before `next` on its thread, if that went straight on to `next`; or else `other`. */
static struct root prefer_own(const struct walk *walk, struct root next, struct root other)
{
	const struct brief_span *slices = walk->slices;
	const struct slice_label *labels = walk->report->slices.labels.items;

	if (!next.first || !other.end)
		return other;
	struct root own = { next.first - 1, next.first };

	while (slices[own.first].parent != NO_ID)
		own.first = slices[own.first].parent;
	const struct brief_span *slice = &slices[own.first];
	int64_t pause_ns = walk->now_ns - slice->end_ns;

	/* Two of one name are a round, and what follows has waited for the slower. */
	if (slice->thread != slices[next.first].thread || slice->flags & SLICE_SUMMARY ||
	    labels[slice->label].name == labels[slices[other.first].label].name)
		return other;
	return pause_ns >= 0 && pause_ns < (slice->end_ns - slice->start_ns) / PAUSE_DIVISOR
		       ? own
		       : other;
}

static void walk_back_to(struct walk *walk, int64_t floor_ns)
{
	for (struct root root = { 0 }; walk->now_ns > floor_ns;) {
		root = prefer_own(walk, root, last_ended(walk));
		int64_t end_ns = max64(root.end ? walk->slices[root.first].end_ns : 0, floor_ns);

		if (walk->earliest.end && !walk->is_playbook)
			charge_within(walk, walk->earliest, end_ns);
		charge(walk, NO_ID, end_ns);
		if (root.end)
			charge_within(walk, root, floor_ns);
	}
}

static int by_end(const void *left, const void *right, void *context)
{
	const struct brief_span *slices = context;
	const struct brief_span *a = &slices[((const struct root *)left)->first];
	const struct brief_span *b = &slices[((const struct root *)right)->first];

	return compare64(a->end_ns, b->end_ns) ?: compare64(b->start_ns, a->start_ns) ?: compare64(a - b, 0);
}

/* Those whose kind, of the flags that rule one out, is `wanted`. */
static root_list find_roots(const struct slices *slices, uint32_t wanted)
{
	root_list roots = { 0 };
	uint32_t end = (uint32_t)slices->brief.count;

	for (uint32_t i = end; i--;) {
		const struct brief_span *slice = &slices->brief.items[i];

		if (slice->parent != NO_ID)
			continue;
		if ((slice->flags & (SLICE_ASYNC | SLICE_SUMMARY | SLICE_ON_PATH)) == wanted &&
		    slice->start_ns < slice->end_ns)
			vector_push(&roots, (struct root){ i, end });
		end = i;
	}
	if (roots.count)
		qsort_r(roots.items, roots.count, sizeof(struct root), by_end, slices->brief.items);
	return roots;
}

void slices_walk_path(struct trace_report *report, int64_t wall_ns, const span_id *spans)
{
	struct walk walk = { report, report->slices.brief.items, spans, wall_ns };

	walk.unnamed = strings_intern(report->tree.strings, bytes_of("(unnamed)"));
	walk.step_numbers = xcalloc(report->tree.strings->ends.count + 1, sizeof(uint32_t));
	walk.declared = find_roots(&report->slices, SLICE_SUMMARY | SLICE_ON_PATH);
	report->slices.has_declared_path = walk.declared.count;
	walk.roots = find_roots(&report->slices, 0);
	if (!walk.roots.count)
		walk.roots = find_roots(&report->slices, SLICE_ASYNC);
	walk.is_playbook =
		walk.roots.count && walk.slices[walk.roots.items->first].flags & SLICE_TASK;
	while (walk.declared.count) {
		struct root root = walk.declared.items[--walk.declared.count];

		walk_back_to(&walk, walk.slices[root.first].end_ns);
		charge_within(&walk, root, 0);
	}
	walk_back_to(&walk, 0);
	push_latest(&walk);
	for (span_id id = (span_id)report->spans.all.count; id--;) {
		const struct span *span = spans_at(&report->spans, id);

		if (span->parent != NO_ID)
			spans_at(&report->spans, span->parent)->load.critical_ns +=
				span->load.critical_ns;
	}
	vector_sort(&report->ranking.steps, step_by_falling_length);
	vector_deinit(&walk.roots);
	vector_deinit(&walk.declared);
	vector_deinit(&walk.chain);
	free(walk.step_numbers);
}

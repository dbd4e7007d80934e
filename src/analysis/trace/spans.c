/* Makes full spans of a trace's tasks and longest slices. */
#include "analysis/trace/slices.h"

struct span slices_expand(const struct slices *slices, const struct tree *tree,
			  const struct brief_span *slice)
{
	const struct slice_label *label = &slices->labels.items[slice->label];
	const struct thread *thread = &tree->threads.items[slice->thread];
	struct bytes attributes = strings_get(tree->strings, label->attributes);

	return (struct span){
		.kind = slice->flags & SLICE_ASYNC ? SPAN_ASYNC : SPAN_SLICE,
		.parent = slice->parent,
		.playbook = NO_ID,
		.play = NO_ID,
		.task = NO_ID,
		.owner = thread->process,
		.worker = NO_ID,
		.thread = slice->thread,
		.texts = { [TEXT_NAME] = label->name,
			   [TEXT_HOST] = thread->host,
			   [TEXT_STATUS] = label->status,
			   [TEXT_PATH] = label->path,
			   [TEXT_MODULE] = label->module,
			   [TEXT_TEMPLATE] = NO_ID,
			   [TEXT_STRATEGY] = NO_ID },
		.attributes = { (char *)attributes.data, attributes.size },
		.forks = UNKNOWN,
		.column = UNKNOWN,
		.is_unfinished = slice->flags & SLICE_UNFINISHED,
		.is_summary = slice->flags & SLICE_SUMMARY,
		.source = label->path,
		.place = NO_ID,
		.label = label->name,
		.start_ns = slice->start_ns,
		.end_ns = slice->end_ns,
		.load = { UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN },
		.predecessor = NO_ID,
	};
}

/* Rises with the length, in eight steps to each doubling. */
static size_t size_class(const struct brief_span *slice)
{
	uint64_t length_ns = (uint64_t)(slice->end_ns - slice->start_ns);
	size_t shift = (size_t)(60 - __builtin_clzll(length_ns | 8));

	return shift * 8 + (length_ns >> shift);
}

/* The slices above it all have room to be full spans. */
static size_t cutoff_class(const struct slices *slices, int64_t *room)
{
	int64_t counts[64 * 8] = { 0 };
	size_t class = ARRAY_SIZE(counts) - 1;

	vector_for_each(slice, &slices->brief)
		counts[size_class(slice)] += !(slice->flags & SLICE_TASK);
	for (*room = MOST_FULL_SPANS; class && counts[class] <= *room; class --)
		*room -= counts[class];
	return class;
}

static span_id add_full(struct spans *spans, struct span span, bool is_task, span_id parent)
{
	struct bytes attributes = buffer_bytes(&span.attributes);
	span_id id = (span_id)spans->all.count;

	span.parent = parent;
	span.task = is_task ? id : parent == NO_ID ? NO_ID : spans_at(spans, parent)->task;
	span.load.critical_ns = 0;
	span.attributes = (struct buffer){ 0 };
	if (attributes.size)
		buffer_append(&span.attributes, attributes.data, attributes.size);
	vector_push(&spans->all, span);
	return id;
}

/* A parent comes first and is no shorter, so it is chosen whenever its child is. */
void slices_add_full_spans(const struct slices *slices, const struct tree *tree,
			   struct spans *spans, span_id *holders)
{
	int64_t room;
	size_t cutoff = cutoff_class(slices, &room);

	for (size_t i = 0; i < slices->brief.count; i++) {
		const struct brief_span *slice = &slices->brief.items[i];
		size_t class = size_class(slice);

		holders[i] = slice->parent == NO_ID ? NO_ID : holders[slice->parent];
		if (slice->flags & SLICE_TASK || class > cutoff || (class == cutoff && room-- > 0))
			holders[i] = add_full(spans, slices_expand(slices, tree, slice),
					      slice->flags & SLICE_TASK, holders[i]);
	}
}

void slices_keep_the_rest(struct slices *slices, const struct spans *spans, span_id *ids)
{
	size_t kept = 0;
	span_id next_full = 0;

	for (size_t i = 0; i < slices->brief.count; i++) {
		struct brief_span slice = slices->brief.items[i];

		if (ids[i] == next_full) {
			next_full++;
			continue;
		}
		ids[i] = (span_id)(spans->all.count + kept);
		slice.parent = slice.parent == NO_ID ? NO_ID : ids[slice.parent];
		slices->brief.items[kept++] = slice;
	}
	slices->brief.count = kept;
}

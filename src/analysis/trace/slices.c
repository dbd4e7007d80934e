#include "analysis/trace/slices.h"

#include "base/text.h"

void slices_deinit(struct slices *slices)
{
	vector_deinit(&slices->brief);
	vector_deinit(&slices->labels);
	vector_deinit(&slices->totals);
	vector_deinit(&slices->flows);
	vector_deinit(&slices->open);
	vector_deinit(&slices->total_by_key);
}

static string_id intern_attribute(struct tree *tree, struct bytes list, const char *key)
{
	struct bytes value = attribute_find(list, key);

	return value.data ? strings_intern(tree->strings, value) : NO_ID;
}

static struct slice_label read_label(struct tree *tree, const struct event *event)
{
	AUTO(buffer_deinit) struct buffer others = { 0 };
	struct bytes list = event->text;
	struct slice_label label = { .attributes = NO_ID };

	label.name = intern_attribute(tree, list, "name");
	label.status = intern_attribute(tree, list, "status");
	label.path = intern_attribute(tree, list, "path");
	label.module = intern_attribute(tree, list, "module");
	/* A task has only its category left, which would cost each a copy and say nothing. */
	for (struct bytes item;
	     !(event->slice.flags & SLICE_TASK) && text_take_item(&list, &item);) {
		if (text_is_one_of(attribute_from(item).key, "name status path module"))
			continue;
		buffer_append(&others, item.data, item.size);
		buffer_append_byte(&others, '\0');
	}
	if (others.size)
		label.attributes = strings_intern(tree->strings, buffer_bytes(&others));
	return label;
}

static uint32_t label_of(struct slices *slices, struct tree *tree, const struct event *event)
{
	if ((uint64_t)event->slice.label < slices->labels.count)
		return (uint32_t)event->slice.label;
	return (uint32_t)vector_push(&slices->labels, read_label(tree, event));
}

static uint32_t find_total(struct slices *slices, string_id name, bool is_async)
{
	size_t key = (name == NO_ID ? 0 : (size_t)name + 1) * 2 + is_async;

	while (slices->total_by_key.count <= key)
		vector_push(&slices->total_by_key, NO_ID);
	uint32_t *index = &slices->total_by_key.items[key];

	if (*index == NO_ID)
		*index = (uint32_t)vector_push(&slices->totals,
					       (struct slice_total){ name, is_async });
	return *index;
}

struct slice_total *slices_total_of(struct slices *slices, const struct brief_span *slice)
{
	if (slice->flags & (SLICE_TASK | SLICE_SUMMARY))
		return NULL;
	uint32_t index = find_total(slices, slices->labels.items[slice->label].name,
				    slice->flags & SLICE_ASYNC);

	return &slices->totals.items[index];
}

void slices_close(struct slices *slices, size_t depth)
{
	while (slices->open.count > depth) {
		const struct open_slice *open = &slices->open.items[--slices->open.count];
		const struct brief_span *slice = &slices->brief.items[open->index];
		struct slice_total *total = slices_total_of(slices, slice);
		int64_t length_ns = slice->end_ns - slice->start_ns;

		if (!total)
			continue;
		total->count++;
		total->self_ns = add_known(total->self_ns, open->self_ns);
		total->longest_ns = max64(total->longest_ns, length_ns);
		if (!--total->open_count)
			total->total_ns = add_known(total->total_ns, length_ns);
	}
}

static void add_slice(struct slices *slices, struct brief_span slice, size_t depth)
{
	slices_close(slices, depth);
	if (slices->open.count) {
		struct open_slice *parent = &slices->open.items[slices->open.count - 1];
		const struct brief_span *around = &slices->brief.items[parent->index];

		slice.start_ns = clamp64(slice.start_ns, around->start_ns, around->end_ns);
		slice.end_ns = clamp64(slice.end_ns, slice.start_ns, around->end_ns);
		slice.parent = parent->index;
		parent->self_ns -=
			max64(slice.end_ns - max64(slice.start_ns, parent->covered_until_ns), 0);
		parent->covered_until_ns = max64(parent->covered_until_ns, slice.end_ns);
	}
	struct slice_total *total = slices_total_of(slices, &slice);
	uint32_t index = (uint32_t)vector_push(&slices->brief, slice);

	if (total)
		total->open_count++;
	vector_push(&slices->open, (struct open_slice){ index, slice.end_ns - slice.start_ns });
}

void slices_add(struct slices *slices, struct tree *tree, const struct event *event,
		thread_id thread)
{
	if (event->kind == EVENT_THREAD_START) {
		tree->threads.items[thread].name = intern_attribute(tree, event->text, "name");
		tree->threads.items[thread].host = intern_attribute(tree, event->text, "host");
	} else if (event->kind == EVENT_SLICE) {
		int64_t start_ns = known_or(event->slice.start_ns, 0);

		add_slice(slices,
			  (struct brief_span){ start_ns, max64(event->slice.end_ns, start_ns),
					       NO_ID, label_of(slices, tree, event), thread,
					       (uint32_t)known_or(event->slice.flags, 0) },
			  (size_t)known_or(event->slice.depth, 0));
	} else if (event->kind == EVENT_FLOW) {
		int64_t sent_ns = known_or(event->flow.sent_ns, 0);

		vector_push(&slices->flows,
			    (struct flow){ tree_thread_of(tree, event->flow.sender), thread,
					   sent_ns, max64(event->flow.received_ns, sent_ns),
					   event->flow.is_for_next == 1 });
	}
}

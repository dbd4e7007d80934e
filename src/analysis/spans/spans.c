#include "analysis/spans/spans.h"

#include "base/text.h"

/* For one span, not counting those that set_known() takes. */
#define MOST_ATTRIBUTES 64

void load_add(struct load *sum, const struct load *part)
{
	sum->process_count += part->process_count;
	sum->cpu_ns = add_known(sum->cpu_ns, part->cpu_ns);
	sum->runqueue_ns = add_known(sum->runqueue_ns, part->runqueue_ns);
	sum->peak_rss_bytes = max64(sum->peak_rss_bytes, part->peak_rss_bytes);
	sum->critical_ns = add_known(sum->critical_ns, part->critical_ns);
	sum->slot_wait_ns = add_known(sum->slot_wait_ns, part->slot_wait_ns);
	sum->host_wait_ns = add_known(sum->host_wait_ns, part->host_wait_ns);
}

void spans_deinit(struct spans *spans)
{
	vector_for_each(span, &spans->all)
		buffer_deinit(&span->attributes);
	vector_deinit(&spans->all);
	vector_deinit(&spans->memberships);
	map_deinit(&spans->by_number);
	map_deinit(&spans->last_task_by_owner);
}

static span_id span_numbered(const struct spans *spans, int64_t number)
{
	return map_get(&spans->by_number, (uint64_t)number);
}

/* False if the key means nothing to us. */
static bool set_known(struct span *span, struct tree *tree, struct attribute attribute)
{
	static const char *const keys[SPAN_TEXT_COUNT] = { "name",   "host",	 "status",  "path",
							   "module", "template", "strategy" };
	struct process *owner = &tree->processes.items[span->owner];

	for (int i = 0; i < SPAN_TEXT_COUNT; i++) {
		if (text_equals(attribute.key, keys[i])) {
			span->texts[i] = strings_intern(tree->strings, attribute.value);
			return true;
		}
	}
	if (text_equals(attribute.key, "forks")) {
		span->forks = text_to_number(attribute.value);
	} else if (text_equals(attribute.key, "column")) {
		span->column = text_to_number(attribute.value);
	} else if (text_equals(attribute.key, "handler")) {
		span->is_handler = !text_equals(attribute.value, "0");
	} else if (text_equals(attribute.key, "inferred")) {
		span->is_inferred = !text_equals(attribute.value, "0");
	} else if (text_equals(attribute.key, "boot_faults") && !owner->chose_boot_end) {
		owner->boot_faults = text_to_number(attribute.value);
		owner->chose_boot_end = true;
	}
	return text_is_one_of(attribute.key,
			      "forks column handler inferred boot_faults kind private");
}

/* A later value of a key takes the place of an earlier one. */
static void set_other(struct spans *spans, struct span *span, struct bytes item)
{
	struct bytes rest = buffer_bytes(&span->attributes), key = attribute_from(item).key;
	int count = 0;

	for (struct bytes old; text_take_item(&rest, &old); count++) {
		if (text_same(attribute_from(old).key, key)) {
			memmove((char *)old.data, rest.data, rest.size);
			span->attributes.size -= old.size + 1;
			break;
		}
	}
	if (count == MOST_ATTRIBUTES) {
		spans->dropped_attributes++;
		return;
	}
	buffer_append(&span->attributes, item.data, item.size);
	buffer_append_byte(&span->attributes, '\0');
}

span_id spans_append(struct spans *spans, enum span_kind kind, span_id parent, process_id owner)
{
	span_id id = (span_id)spans->all.count;
	const struct span none = { .playbook = NO_ID, .play = NO_ID, .task = NO_ID };
	const struct span *above = spans_at(spans, parent) ?: &none;
	/* A playbook that is run by a task has plays and tasks of its own. */
	const struct span *within = kind == SPAN_PLAYBOOK ? &none : above;
	struct span span = {
		.kind = kind,
		.parent = parent,
		.playbook = kind == SPAN_PLAYBOOK ? id : within->playbook,
		.play = kind == SPAN_PLAY ? id : within->play,
		.task = kind == SPAN_TASK ? id : within->task,
		.owner = owner,
		.worker = NO_ID,
		.thread = NO_ID,
		.forks = UNKNOWN,
		.column = UNKNOWN,
		.is_private = above->is_private,
		.load = LOAD_NONE,
		.predecessor = NO_ID,
	};

	for (int i = 0; i < SPAN_TEXT_COUNT; i++)
		span.texts[i] = NO_ID;
	if (within->task != NO_ID)
		span.texts[TEXT_HOST] = within->texts[TEXT_HOST];
	vector_push(&spans->all, span);
	return id;
}

static span_id add_span(struct spans *spans, const struct event *event, process_id owner)
{
	span_id id = spans_append(spans, span_kind_named(attribute_find(event->text, "kind")),
				  span_numbered(spans, event->span.parent), owner);
	struct span *span = spans_at(spans, id);

	span->is_private |= attribute_is_on(event->text, "private");
	span->start_ns = max64(event->time - known_or(event->span.age_ns, 0), 0);
	map_put(&spans->by_number, (uint64_t)event->span.number, id);
	return id;
}

static void add_span_event(struct spans *spans, struct tree *tree, const struct event *event,
			   process_id sender)
{
	span_id id = span_numbered(spans, event->span.number);
	struct bytes list = event->text;

	if (id == NO_ID && event->kind == EVENT_SPAN_BEGIN && is_known(event->span.number))
		id = add_span(spans, event, sender);
	struct span *span = spans_at(spans, id);

	if (!span)
		return;
	if (event->kind != EVENT_SPAN_SET) {
		span->is_unfinished = event->kind == EVENT_SPAN_BEGIN;
		span->end_ns = max64(event->time - known_or(event->span.age_ns, 0), span->start_ns);
	}
	for (struct bytes item; text_take_item(&list, &item);)
		if (item.size && !set_known(span, tree, attribute_from(item)))
			set_other(spans, span, item);
}

static void add_move(struct spans *spans, struct process *process, process_id id,
		     const struct event *event)
{
	span_id to = span_numbered(spans, event->membership.span);
	struct span *span = spans_at(spans, to);

	if (event->kind == EVENT_SPAN_JOIN) {
		if (!span)
			return;
		/* A worker passes through its tests, and is not counted among their processes. */
		if (span->owner != id || !event->membership.cpu_ns ||
		    (span->kind != SPAN_TEST && span->kind != SPAN_PHASE))
			process->span = to;
		if (span->worker == NO_ID && span->owner != id)
			span->worker = id;
	}
	if (process->latest_membership == NO_ID && event->membership.cpu_ns == 0)
		process->birth_span = to;
	else
		process->latest_membership = (uint32_t)vector_push(
			&spans->memberships,
			(struct membership){ to, process->latest_membership, event->time,
					     event->membership.cpu_ns });
}

static void inherit(const struct spans *spans, const struct tree *tree, struct process *process)
{
	if (process->parent == NO_ID)
		return;
	const struct process *parent = &tree->processes.items[process->parent];

	process->span = process->birth_span =
		parent->latest_membership == NO_ID
			? parent->birth_span
			: spans->memberships.items[parent->latest_membership].span;
}

void spans_add(struct spans *spans, struct tree *tree, const struct event *event, thread_id thread)
{
	process_id id = tree->threads.items[thread].process;

	switch (event->kind) {
	case EVENT_PROCESS_START:
		inherit(spans, tree, &tree->processes.items[id]);
		break;
	case EVENT_SPAN_BEGIN:
	case EVENT_SPAN_SET:
	case EVENT_SPAN_END:
		add_span_event(spans, tree, event, id);
		break;
	case EVENT_SPAN_JOIN:
	case EVENT_SPAN_LEAVE:
		add_move(spans, &tree->processes.items[id], id, event);
		break;
	default:
		break;
	}
}

static int64_t end_of(const struct span *span, const struct tree *tree, int64_t wall_ns)
{
	const struct process *owner = &tree->processes.items[span->owner];
	const struct process *worker =
		span->worker == NO_ID ? NULL : &tree->processes.items[span->worker];

	if (span->is_unfinished)
		return max64(known_or(owner->end_ns, wall_ns),
			     worker ? known_or(worker->end_ns, wall_ns) : 0);
	/* A controller that is waiting for a free fork leaves results unread until it gets one. */
	if (span->kind == SPAN_TASK && worker && (worker->has_final_usage || worker->was_followed))
		return min64(span->end_ns, known_or(worker->end_ns, wall_ns));
	return span->end_ns;
}

/* A role is left when its hosts go on, so one that was never left ended with its last task. */
static void shorten_open_roles(const struct spans *spans)
{
	vector_for_each(span, &spans->all)
		if (span->kind == SPAN_ROLE && span->is_unfinished)
			span->end_ns = span->start_ns;
	for (span_id id = (span_id)spans->all.count; id--;) {
		struct span *parent = spans_at(spans, spans_at(spans, id)->parent);

		if (parent && parent->kind == SPAN_ROLE && parent->is_unfinished)
			parent->end_ns = max64(parent->end_ns, spans_at(spans, id)->end_ns);
	}
}

void spans_finish(struct spans *spans, const struct tree *tree, int64_t wall_ns)
{
	vector_for_each(span, &spans->all) {
		const struct span *task =
			span->kind == SPAN_ITEM ? spans_at(spans, span->task) : NULL;
		int64_t latest_ns = task ? task->end_ns : wall_ns;

		span->start_ns = clamp64(span->start_ns, task ? task->start_ns : 0, latest_ns);
		span->end_ns = clamp64(end_of(span, tree, wall_ns), span->start_ns, latest_ns);
	}
	shorten_open_roles(spans);
}

uint32_t *spans_start_cursors(const struct tree *tree)
{
	uint32_t *cursors = xcalloc(tree->processes.count, sizeof(*cursors));

	for (process_id id = 0; id < tree->processes.count; id++)
		cursors[id] = tree->processes.items[id].latest_membership;
	return cursors;
}

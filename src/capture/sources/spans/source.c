#include "capture/sources/spans/source.h"

#include "base/bytes.h"
#include "base/clock.h"
#include "capture/sources/listener.h"
#include "capture/sources/spans/line.h"
#include "capture/sources/spans/remote.h"
#include "model/span.h"
#include "model/ssh_phase.h"
#include "model/strings.h"

/* Ids are kept to the end, since a span may be joined or opened again after it has ended. */

struct spans_source {
	struct listener *listener; /* NULL after a failure */
	struct error *failure;
	struct buffer attributes;
	struct strings ids;
	VECTOR(span_number) numbers; /* by id */
	/* By pid's remainder. A sender's last line is often read after it has ended. */
	struct clock_shift {
		pid_t pid;
		int64_t shift_ns;
	} shifts[256];
	struct open_calls open_calls;
	struct masker *host_masker; /* masks as a host would, or is NULL until it is needed */

	int64_t bad_lines;   /* malformed, or lost by their senders */
	int64_t stray_lines; /* about an unknown span */
	int64_t outsiders;   /* lines from processes with no known place in the job */
};

/* Followed by its attributes. */
struct span_message {
	struct sender sender;
	struct span_line line;
	int fd; /* of a remote command's recording, or -1 */
};

static span_number span_named(const struct spans_source *spans, const char *id)
{
	string_id index = strings_find(&spans->ids, bytes_of(id));

	return index == NO_ID ? NO_SPAN : spans->numbers.items[index];
}

static void count_stray(struct sources *sources)
{
	sources->spans->stray_lines++;
	sources->tracker->private_spans.has_stray_lines = true;
}

static span_number add_span(struct sources *sources, struct tracked *sender,
			    const struct span_line *line, struct bytes attributes)
{
	struct tracker *tracker = sources->tracker;
	span_number parent = span_named(sources->spans, line->parent);

	if (*line->parent && parent == NO_SPAN)
		count_stray(sources);
	span_number number = private_spans_add(tracker, parent ?: sender->span);
	struct span_node *span = private_spans_node(tracker, number);
	enum span_kind kind = span_kind_named(attribute_find(attributes, "kind"));

	if (!span)
		return NO_SPAN;
	strings_intern(&sources->spans->ids, bytes_of(line->id));
	vector_push(&sources->spans->numbers, number);
	span->is_private |= attribute_is_on(attributes, "private");
	if (kind == SPAN_PLAYBOOK)
		private_spans_note_playbook(tracker, sender);
	if (kind == SPAN_TASK || kind == SPAN_PLAYBOOK)
		span->task = kind == SPAN_TASK ? number : NO_SPAN;
	return number;
}

/* The report rests on these, so a password that is "task" or "5" must not hide them. */
static bool is_structural(struct attribute attribute)
{
	if (text_equals(attribute.key, "name"))
		return text_is_one_of(attribute.value, "setup teardown");
	if (text_is_one_of(attribute.key, "forks boot_faults called"))
		return is_known(text_to_number(attribute.value));
	return text_is_one_of(attribute.key, "kind status strategy") &&
	       text_is_one_of(attribute.value,
			      "user playbook play role task item test phase ok changed failed "
			      "ignored skipped unreachable linear free");
}

/* How a task reached its host. Only fixed words pass, since any span may use these keys. */
static bool is_connection_setting(struct attribute attribute)
{
	if (text_equals(attribute.key, "control_persist"))
		return is_known(text_to_number(attribute.value));
	return text_is_one_of(attribute.key,
			      "connection become pipelining can_pipeline multiplexing "
			      "control_path pipelining_from ssh_args_from") &&
	       text_is_one_of(attribute.value,
			      "0 1 ssh local sudo su default file environment variable");
}

static struct bytes storable(struct tracker *tracker, const struct tracked *sender,
			     struct bytes attributes)
{
	bool is_withheld = private_spans_withholds_attributes(tracker, sender);
	bool is_test = text_equals(attribute_find(attributes, "kind"), "test");
	struct buffer *out = &tracker->scratch;

	out->size = 0;
	for (struct bytes item; text_take_item(&attributes, &item);) {
		struct attribute attribute = attribute_from(item);

		if (is_withheld && !text_is_one_of(attribute.key, "kind status private hostvars") &&
		    !is_connection_setting(attribute))
			continue;
		if (tracker->argv_policy == ARGV_FULL || is_structural(attribute)) {
			buffer_append(out, item.data, item.size);
		} else if (text_is_one_of(attribute.key, "name template")) {
			buffer_printf(out, "%.*s=", BYTES(attribute.key));
			mask_text(tracker->masker, is_test ? TEXT_TEST_ID : TEXT_PROSE,
				  attribute.value, out);
		} else {
			mask_text(tracker->masker, TEXT_ARGUMENT, item, out);
		}
		buffer_append_byte(out, '\0');
	}
	return buffer_bytes(out);
}

static void emit_move(struct tracker *tracker, struct tracked *process, enum event_kind kind,
		      span_number number, int64_t cpu_ns)
{
	struct event event = tracker_event(tracker, kind, process);

	event.membership.span = number == NO_SPAN ? UNKNOWN : number;
	event.membership.cpu_ns = cpu_ns;
	tracker_emit(tracker, &event);
	process->span = number;
	private_spans_note_move(tracker, process);
}

/* A message that came late is tracked at a later time than its own. */
static int64_t age_of(const struct tracker *tracker, const struct span_line *line)
{
	return add_known(max64(tracker->now_ns - line->time_ns, 0), line->ago_ns);
}

/* All but the delegate is stored as numbers, which no_log and masking need not touch. */
static void emit_phase(struct tracker *tracker, const struct tracked *sender, span_number number,
		       const struct span_line *line, struct bytes attributes)
{
	/* In the order of enum ssh_flag. */
	static const char *const flags[] = { "for_module", "poll", "has_master", "after_failure" };
	struct event event = tracker_event(tracker, EVENT_SSH_PHASE, sender);
	struct bytes host = attribute_find(attributes, "host");
	AUTO_FREE char *item = xasprintf("host=%.*s", BYTES(host));

	event.ssh_phase.span = number;
	event.ssh_phase.age_ns = age_of(tracker, line);
	event.ssh_phase.phase = ssh_phase_named(attribute_find(attributes, "phase"));
	event.ssh_phase.activity = ssh_activity_named(attribute_find(attributes, "activity"));
	event.ssh_phase.flags = 0;
	for (size_t i = 0; i < ARRAY_SIZE(flags); i++)
		event.ssh_phase.flags |= attribute_is_on(attributes, flags[i]) << i;
	event.ssh_phase.link = text_to_number(attribute_find(attributes, "link"));
	if (host.size)
		event.text = storable(tracker, sender, (struct bytes){ item, strlen(item) + 1 });
	tracker_emit(tracker, &event);
}

/* By now the values that were sent before it have been read, and can be masked. */
static void track_remote(struct sources *sources, const struct tracked *sender,
			 const struct span_line *line, struct bytes attributes, int fd)
{
	struct remote_call call = { sender, span_named(sources->spans, line->id),
				    attribute_find(attributes, "host"), line->time_ns,
				    line->ago_ns };
	struct bytes reason = attribute_find(attributes, "reason");

	/* This may be a recording around the one that asked for it. */
	if (!sources->hears_from_hosts)
		return;
	open_calls_remove(&sources->spans->open_calls, &call);
	if (attribute_find(attributes, "begins").data)
		open_calls_add(&sources->spans->open_calls, &call);
	else if (reason.data)
		remote_store_gap(sources->tracker, &call, reason);
	else
		remote_store(sources->tracker, &call, fd);
}

void spans_source_apply(struct sources *sources, struct tracked *sender,
			const struct span_line *line, struct bytes attributes)
{
	static const enum event_kind kinds[SPAN_VERB_COUNT] = {
		[SPAN_BEGIN] = EVENT_SPAN_BEGIN,
		[SPAN_SET] = EVENT_SPAN_SET,
		[SPAN_END] = EVENT_SPAN_END,
		[SPAN_JOIN] = EVENT_SPAN_SET,
	};
	struct tracker *tracker = sources->tracker;
	span_number number = span_named(sources->spans, line->id);

	if (number == NO_SPAN && line->verb == SPAN_BEGIN)
		number = add_span(sources, sender, line, attributes);
	if (number == NO_SPAN) {
		count_stray(sources);
		return;
	}
	if (line->verb == SPAN_SSH_PHASE) {
		emit_phase(tracker, sender, number, line, attributes);
		return;
	}
	struct event event = tracker_event(tracker, kinds[line->verb], sender);
	span_number parent = private_spans_node(tracker, number)->parent;

	event.span.number = number;
	event.span.age_ns = age_of(tracker, line);
	if (line->verb == SPAN_BEGIN && parent != NO_SPAN)
		event.span.parent = parent;
	event.text = storable(tracker, sender, attributes);
	if (line->verb != SPAN_JOIN || event.text.size)
		tracker_emit(tracker, &event);

	if (line->verb == SPAN_BEGIN || line->verb == SPAN_END)
		private_spans_set_open(tracker, number, line->verb == SPAN_BEGIN);
	if (line->verb == SPAN_JOIN)
		emit_move(tracker, sender, EVENT_SPAN_JOIN, number, line->cpu_ns);
	else if (line->verb == SPAN_END && sender->span == number)
		emit_move(tracker, sender, EVENT_SPAN_LEAVE, parent, line->cpu_ns);
}

static void track(struct sources *sources, int kind, struct bytes record)
{
	const struct span_message *message = (const void *)record.data;
	struct bytes attributes = text_after(record, sizeof(*message));
	struct tracked *sender =
		tracker_find_sender(sources->tracker, message->sender.pid, message->sender.ppid);
	AUTO_CLOSE int fd = message->fd;

	if (!sender)
		sources->spans->outsiders++;
	else if (message->line.verb == SPAN_REMOTE)
		track_remote(sources, sender, &message->line, attributes, fd);
	else
		spans_source_apply(sources, sender, &message->line, attributes);
}

/* A sender may be in another time namespace, and says nothing of its clock. */
static int64_t to_our_clock(struct spans_source *spans, struct sender sender, int64_t time_ns)
{
	struct clock_shift *known = &spans->shifts[(size_t)sender.pid % ARRAY_SIZE(spans->shifts)];

	if (known->pid != sender.pid) {
		int64_t ours_ns = 0, theirs_ns;

		clock_offset_of(getpid(), &ours_ns);
		/* One that has ended was most likely in the namespace of its parent's children. */
		if (!clock_offset_of(sender.pid, &theirs_ns) &&
		    !clock_offset_of(sender.ppid, &theirs_ns))
			theirs_ns = ours_ns;
		*known = (struct clock_shift){ sender.pid, ours_ns - theirs_ns };
	}
	return is_known(time_ns) && !__builtin_add_overflow(time_ns, known->shift_ns, &time_ns)
		       ? time_ns
		       : UNKNOWN;
}

/* A host masks first, and may hide only a part of a value, such as the password in a URL. */
static void learn_as_hosts_leave(struct sources *sources, struct bytes values)
{
	struct spans_source *spans = sources->spans;
	AUTO(buffer_deinit) struct buffer left = { 0 };

	if (!spans->host_masker) {
		spans->host_masker = masker_create();
		masker_set_learning(spans->host_masker, false);
	}
	for (struct bytes value; text_take_item(&values, &value); left.size = 0) {
		mask_text(spans->host_masker, TEXT_ARGUMENT, value, &left);
		if (text_same(buffer_bytes(&left), value) || text_equals(buffer_bytes(&left), MASK))
			continue;
		buffer_append_byte(&left, '\0');
		masker_learn_values(sources->masker, buffer_bytes(&left));
	}
}

static void add_line(void *context, struct sender sender, char *text, size_t size)
{
	struct sources *sources = context;
	struct spans_source *spans = sources->spans;
	struct span_message message = { .sender = sender, .fd = -1 };
	struct span_line *line = &message.line;
	enum span_parse outcome =
		span_line_parse((struct bytes){ text, size }, line, &spans->attributes);
	int64_t present_ns = clock_ns(CLOCK_MONOTONIC);

	spans->bad_lines = add_known(spans->bad_lines, outcome == SPAN_MALFORMED ? 1 : line->lost);
	if (outcome == SPAN_SECRET)
		masker_learn_values(sources->masker, buffer_bytes(&spans->attributes));
	if (outcome == SPAN_SECRET && sources->hears_from_hosts)
		learn_as_hosts_leave(sources, buffer_bytes(&spans->attributes));
	if (outcome != SPAN_PARSED)
		return;
	if (line->verb == SPAN_REMOTE)
		message.fd = listener_take_descriptor(spans->listener);
	line->time_ns = to_our_clock(spans, sender, line->time_ns);
	line->time_ns = min64(known_or(line->time_ns, present_ns), present_ns);
	if (!is_known(line->cpu_ns) && (line->verb == SPAN_JOIN || line->verb == SPAN_END))
		line->cpu_ns = procfs_cpu_ns(sender.pid);
	sources_push(sources, LIVE_SPANS, 0, line->time_ns, BYTES_AT(&message),
		     buffer_bytes(&spans->attributes));
}

static int64_t count_unread(const struct spans_source *spans)
{
	return add_known(spans->bad_lines, listener_malformed(spans->listener));
}

static void drain(struct sources *sources)
{
	struct private_spans *private_spans = &sources->tracker->private_spans;
	struct listener *listener = sources->spans->listener;

	private_spans->is_behind = listener && !listener_drain(listener, add_line, sources);
	/* A loss has no known time, so it casts doubt on all that is still to be tracked. */
	private_spans->has_unread_lines = count_unread(sources->spans);
}

static void begin(struct sources *sources, struct event_queue *gaps)
{
	const struct error *failure = sources->spans->failure;

	if (failure)
		event_queue_add_gap_as(gaps, 0, GAP_SPANS_UNAVAILABLE, 1, "spans: %s",
				       failure->message);
}

static void count_losses(const struct sources *sources, int64_t *totals, bool is_last)
{
	const struct spans_source *spans = sources->spans;

	if (is_last)
		open_calls_store_gaps(&spans->open_calls, sources->tracker);
	totals[GAP_SPANS_LOST] += add_known(count_unread(spans), spans->stray_lines);
	totals[GAP_OUTSIDERS] += spans->outsiders + listener_refused(spans->listener);
	totals[GAP_ARGV_PRIVATE] += sources->tracker->private_spans.withheld;
	totals[GAP_ANSIBLE_UNHEARD] += sources->tracker->private_spans.unheard_playbooks;
}

static void destroy(struct sources *sources)
{
	struct spans_source *spans = sources->spans;

	listener_destroy(spans->listener);
	error_destroy(spans->failure);
	buffer_deinit(&spans->attributes);
	strings_deinit(&spans->ids);
	vector_deinit(&spans->numbers);
	open_calls_deinit(&spans->open_calls);
	masker_destroy(spans->host_masker);
	free(spans);
}

void spans_source_start(struct sources *sources)
{
	static const struct live_source live = { .begin = begin,
						 .drain = drain,
						 .track = track,
						 .count_losses = count_losses,
						 .destroy = destroy };
	struct spans_source *spans = xcalloc(1, sizeof(*spans));

	sources->live[LIVE_SPANS] = &live;
	sources->spans = spans;
	spans->failure = listener_create(PROTOCOL_SPANS, sources->descendants, sources->epoll_fd,
					 &spans->listener);
}

/* Passes on the events of what is selected, and only the bare lives of the processes around it. */
#include "analysis/host_gaps.h"
#include "analysis/narrow/narrowing.h"
#include "base/bytes.h"
#include "model/event_queue.h"

#define ROOT_TRACK 1

/* Of a process that is kept as context: when it was last in a selected span. */
struct visit {
	int64_t track; /* 0 until it has started */
	int64_t start_ns;
	int64_t end_ns;		/* INT64_MAX while it is there */
	int64_t cpu_ns;		/* that it had used when it last moved */
	int64_t outside_cpu_ns; /* the part of that which is left out */
};

/* A process enters or leaves a selected test that was placed, which no event tells of. */
struct placed_move {
	int64_t time_ns;
	int64_t cpu_ns;
	process_id process;
	bool enters;
};

struct filter {
	struct source source;
	struct source *input;
	const struct narrowing *narrowing;
	struct event_queue out;
	struct visit *visits;			 /* by process */
	VECTOR(struct placed_move) placed_moves; /* that are still to come, the next one last */

	span_id next_task; /* in a trace */
	bool is_in_selected_task;
	struct map labels; /* the new number of each slice's */
};

static enum share share_of_track(const struct narrowing *narrowing, int64_t track)
{
	thread_id thread = tree_thread_of(narrowing->whole->tree, track);

	return thread == NO_ID ? SHARE_NONE : narrowing->threads[thread];
}

static span_id span_numbered(const struct narrowing *narrowing, int64_t number)
{
	return map_get(&narrowing->whole->spans->by_number, (uint64_t)number);
}

static bool keeps_span(const struct narrowing *narrowing, int64_t number)
{
	span_id id = span_numbered(narrowing, number);

	return id != NO_ID && narrowing->spans[id] != SHARE_NONE;
}

static int64_t shifted(const struct filter *filter, int64_t time_ns)
{
	return max64(time_ns, filter->narrowing->start_ns) - filter->narrowing->start_ns;
}

static void emit(struct filter *filter, struct event event)
{
	event.time = shifted(filter, event.time);
	event_queue_add(&filter->out, &event);
}

/* A reading of nothing but CPU time. */
static void emit_cpu(struct filter *filter, const struct event *at, int64_t cpu_ns, bool is_final)
{
	struct event reading = event_of(EVENT_USAGE, at->time, at->track);

	reading.usage.own.cpu_ns = cpu_ns;
	reading.usage.is_final = is_final;
	emit(filter, reading);
}

static bool is_visiting(const struct visit *visit)
{
	return visit->end_ns == INT64_MAX;
}

/* Gives the CPU time that counts by then. */
static int64_t move_visit(struct visit *visit, bool enters, int64_t time_ns, int64_t cpu_ns)
{
	cpu_ns = max64(cpu_ns, visit->cpu_ns);
	if (!is_visiting(visit))
		visit->outside_cpu_ns += cpu_ns - visit->cpu_ns;
	if (enters && !is_visiting(visit))
		visit->start_ns = time_ns;
	if (enters || is_visiting(visit))
		visit->end_ns = enters ? INT64_MAX : time_ns;
	visit->cpu_ns = cpu_ns;
	return cpu_ns - visit->outside_cpu_ns;
}

static void add_placed_moves(struct filter *filter, int64_t until_ns)
{
	for (; filter->placed_moves.count; filter->placed_moves.count--) {
		struct placed_move move =
			filter->placed_moves.items[filter->placed_moves.count - 1];
		struct visit *visit = &filter->visits[move.process];
		struct event at = event_of(EVENT_USAGE, move.time_ns, visit->track);

		if (move.time_ns > until_ns)
			break;
		if (visit->track)
			emit_cpu(filter, &at,
				 move_visit(visit, move.enters, move.time_ns, move.cpu_ns), false);
	}
}

static void add_move(struct filter *filter, struct visit *visit, struct event move)
{
	const struct narrowing *narrowing = filter->narrowing;
	bool enters = narrowing_selects(narrowing, span_numbered(narrowing, move.membership.span));
	bool is_from_birth = !move.membership.cpu_ns;

	move.membership.cpu_ns = move_visit(visit, enters, move.time, move.membership.cpu_ns);
	emit_cpu(filter, &move, move.membership.cpu_ns, false);
	/* A first move with no CPU time before it would count from the process's birth. */
	if (!move.membership.cpu_ns && !is_from_birth)
		emit(filter, event_of(EVENT_SPAN_LEAVE, move.time, move.track));
	emit(filter, move);
}

static void add_of_context(struct filter *filter, struct event event)
{
	const struct tree *tree = filter->narrowing->whole->tree;
	process_id id = tree->threads.items[tree_thread_of(tree, event.track)].process;
	struct visit *visit = &filter->visits[id];
	int64_t time_ns = event.time;

	switch (event.kind) {
	case EVENT_PROCESS_START:
		visit->track = event.track;
		if (narrowing_selects(filter->narrowing, tree->processes.items[id].birth_span))
			visit->end_ns = INT64_MAX;
		emit(filter, event);
		emit_cpu(filter, &event, 0, true);
		return;
	case EVENT_EXEC:
	case EVENT_NO_EXEC:
	case EVENT_ARGV:
	case EVENT_CWD:
		/* A shell may end by becoming the command of some other span. */
		if (event.time <= filter->narrowing->end_ns)
			emit(filter, event);
		return;
	case EVENT_EXIT:
		event.exit.age_ns = UNKNOWN;
		/* fall through */
	case EVENT_THREAD_START:
	case EVENT_THREAD_END:
	case EVENT_GONE:
		emit(filter, event);
		return;
	case EVENT_SPAN_JOIN:
	case EVENT_SPAN_LEAVE:
		add_move(filter, visit, event);
		return;
	case EVENT_USAGE:
		if (is_visiting(visit) && event.usage.own.cpu_ns >= visit->cpu_ns)
			emit_cpu(filter, &event, event.usage.own.cpu_ns - visit->outside_cpu_ns,
				 false);
		return;
	/* These hold what it did outside too, or would need that to make sense. */
	case EVENT_SCHED:
	case EVENT_THREAD_USAGE:
	case EVENT_RESOURCES:
	case EVENT_IO:
	case EVENT_BOOTED:
		return;
	case EVENT_CALLS:
		event.calls.cpu_ns = UNKNOWN;
		time_ns -= known_or(event.calls.age_ns, 0);
		break;
	case EVENT_SAMPLE:
	case EVENT_WAIT_STACK:
		time_ns -= known_or(event.sample.age_ns, 0);
		break;
	default:
		break;
	}
	if (time_ns >= visit->start_ns && time_ns < visit->end_ns)
		emit(filter, event);
}

static bool is_of_other_host(const struct narrowing *narrowing, const struct event *gap)
{
	struct bytes host_name, reason;

	if (!gap_is_of_host(gap, &reason, &host_name))
		return false;
	string_id host = strings_find(&narrowing->whole->strings, host_name);

	return host != NO_ID && map_get(&narrowing->hosts, host) == NO_ID;
}

static void add_of_job(struct filter *filter, struct event event)
{
	struct machine_figures machine = event.machine;

	switch (event.kind) {
	case EVENT_JOB_START:
		if (is_known(event.job_start.unix_ns))
			event.job_start.unix_ns =
				add_known(event.job_start.unix_ns, filter->narrowing->start_ns);
		break;
	case EVENT_GAP:
		if (is_of_other_host(filter->narrowing, &event))
			return;
		break;
	/* What was counted for the whole job or machine cannot be divided. */
	case EVENT_MACHINE:
		event = event_of(EVENT_MACHINE, event.time, TRACK_JOB);
		event.machine.online_cpus = machine.online_cpus;
		event.machine.allowed_cpus = machine.allowed_cpus;
		break;
	case EVENT_COUNT:
	case EVENT_CPU_QUOTA:
	case EVENT_MEMORY_LIMIT:
	case EVENT_SAMPLE:
	/* Only the whole can tell which tests these are about. */
	case EVENT_TEST_REPORT:
	case EVENT_TEST_RESULT:
		return;
	default:
		break;
	}
	emit(filter, event);
}

/* The tasks of a trace are outermost, and come in the order of their spans. */
static void add_slice(struct filter *filter, struct event event)
{
	const struct spans *spans = filter->narrowing->whole->spans;

	if (known_or(event.slice.flags, 0) & SLICE_TASK) {
		while (filter->next_task < spans->all.count &&
		       !spans_is_task(spans, spans_at(spans, filter->next_task)))
			filter->next_task++;
		filter->is_in_selected_task =
			filter->next_task < spans->all.count &&
			narrowing_selects(filter->narrowing, filter->next_task++);
	} else if (event.slice.depth < 1) {
		filter->is_in_selected_task = false;
	}
	if (!filter->is_in_selected_task)
		return;
	if (map_get(&filter->labels, (uint64_t)event.slice.label) == NO_ID)
		map_put(&filter->labels, (uint64_t)event.slice.label,
			(uint32_t)filter->labels.count);
	event.slice.label = map_get(&filter->labels, (uint64_t)event.slice.label);
	event.slice.start_ns = shifted(filter, event.slice.start_ns);
	event.slice.end_ns = shifted(filter, event.slice.end_ns);
	emit(filter, event);
}

static void add(struct filter *filter, struct event event)
{
	const struct narrowing *narrowing = filter->narrowing;
	enum share share = share_of_track(narrowing, event.track);

	add_placed_moves(filter, event.time);
	switch (event.kind) {
	case EVENT_SLICE:
		add_slice(filter, event);
		return;
	case EVENT_FLOW: /* one of its ends may be left out */
		return;
	case EVENT_SPAN_BEGIN:
	case EVENT_SPAN_SET:
	case EVENT_SPAN_END:
		/* Any process may end a span. */
		event.track = share == SHARE_NONE ? ROOT_TRACK : event.track;
		if (keeps_span(narrowing, event.span.number))
			emit(filter, event);
		return;
	case EVENT_SPAN_JOIN:
		if (!keeps_span(narrowing, event.membership.span))
			event.kind = EVENT_SPAN_LEAVE;
		break;
	case EVENT_REAP:
		if (share_of_track(narrowing, event.reap.child) != SHARE_ALL) {
			event.reap.total = USAGE_UNKNOWN;
			event.reap.max_rss_bytes = UNKNOWN;
		}
		emit(filter, event);
		return;
	default:
		break;
	}
	if (event.track == TRACK_JOB)
		add_of_job(filter, event);
	else if (share == SHARE_CONTEXT)
		add_of_context(filter, event);
	else if (share == SHARE_ALL)
		emit(filter, event);
}

static struct error *read_batch(struct source *source, struct batch *batch)
{
	struct filter *filter = CONTAINER_OF(source, struct filter, source);
	struct error *error;

	do {
		error = filter->input->read(filter->input, batch);
		for (size_t i = 0; !error && i < batch->count; i++)
			add(filter, batch->events[i]);
	} while (!error && batch->count && !filter->out.events.count);
	*batch = event_queue_take(&filter->out);
	return error;
}

static void destroy(struct source *source)
{
	struct filter *filter = CONTAINER_OF(source, struct filter, source);

	source_destroy(filter->input);
	event_queue_deinit(&filter->out);
	free(filter->visits);
	vector_deinit(&filter->placed_moves);
	map_deinit(&filter->labels);
	free(filter);
}

/* Of two at one time, the one that leaves is made first. */
static int latest_first(const void *left, const void *right)
{
	const struct placed_move *a = left, *b = right;

	return compare64(b->time_ns, a->time_ns) ?: b->enters - a->enters;
}

static void list_placed_moves(struct filter *filter, process_id id)
{
	const struct narrowing *narrowing = filter->narrowing;
	const struct spans *spans = narrowing->whole->spans;
	const struct membership *later = NULL;

	for (uint32_t at = narrowing->whole->tree->processes.items[id].latest_membership;
	     at != NO_ID; at = later->earlier) {
		const struct membership *stay = &spans->memberships.items[at];

		if (later && later->from_ns > stay->from_ns &&
		    narrowing_selects(narrowing, stay->span) &&
		    narrowing_is_placed(narrowing, stay->span) &&
		    !narrowing_selects(narrowing, later->span)) {
			vector_push(&filter->placed_moves,
				    (struct placed_move){ stay->from_ns, stay->cpu_before_ns, id,
							  true });
			vector_push(&filter->placed_moves,
				    (struct placed_move){ later->from_ns, later->cpu_before_ns, id,
							  false });
		}
		later = stay;
	}
}

struct source *narrowing_filter(const struct narrowing *narrowing, struct source *source)
{
	struct filter *filter = xcalloc(1, sizeof(*filter));

	*filter = (struct filter){ *source, source, narrowing,
				   .visits = xcalloc(report_process_count(narrowing->whole),
						     sizeof(struct visit)) };
	for (process_id id = 0; id < report_process_count(narrowing->whole); id++)
		if (narrowing->processes[id] == SHARE_CONTEXT)
			list_placed_moves(filter, id);
	vector_sort(&filter->placed_moves, latest_first);
	filter->source.read = read_batch;
	filter->source.destroy = destroy;
	return &filter->source;
}

#include "analysis/ansible/phases.h"

#include "analysis/ansible/logins.h"
#include "base/containers/sorted.h"

static void forget_marks(struct phases *phases)
{
	vector_deinit(&phases->marks);
	vector_deinit(&phases->sessions);
	map_deinit(&phases->first_mark_by_task);
	map_deinit(&phases->last_mark_by_task);
	map_deinit(&phases->login_by_link);
}

void phases_deinit(struct phases *phases)
{
	forget_marks(phases);
	vector_deinit(&phases->stretches);
}

/* Each of Mitogen's workers asks for its connection, but only the first has it made. */
static void settle_login(struct phases *phases, uint32_t index, int64_t link)
{
	struct ssh_stretch *login = &phases->marks.items[index].stretch;
	uint32_t first = map_get(&phases->login_by_link, (uint64_t)link);

	if (first == NO_ID) {
		login->is_counted = true;
		map_put(&phases->login_by_link, (uint64_t)link, index);
	} else if (phases->marks.items[first].stretch.end_ns <= login->start_ns) {
		login->phase = SSH_PREPARE;
		login->activity = SSH_LOCAL_WORK;
	}
}

static void add_mark(struct phases *phases, struct ssh_stretch stretch, const struct event *event)
{
	uint32_t last = map_get(&phases->last_mark_by_task, stretch.task);
	uint32_t index = (uint32_t)vector_push(&phases->marks, (struct ssh_mark){ stretch, NO_ID });

	map_put(&phases->last_mark_by_task, stretch.task, index);
	if (last == NO_ID) {
		map_put(&phases->first_mark_by_task, stretch.task, index);
		return;
	}
	struct ssh_mark *before = &phases->marks.items[last];

	before->next = index;
	before->stretch.end_ns = stretch.start_ns;
	before->stretch.is_cut_short = known_or(event->ssh_phase.flags, 0) & SSH_AFTER_FAILURE;
	if (before->stretch.activity == SSH_LOGIN && is_known(event->ssh_phase.link))
		settle_login(phases, last, event->ssh_phase.link);
}

void phases_add(struct phases *phases, const struct spans *spans, struct tree *tree,
		const struct event *event, thread_id thread)
{
	if (event->kind != EVENT_SSH_PHASE)
		return;
	if (!is_known(event->ssh_phase.span)) {
		vector_push(
			&phases->sessions,
			(struct ssh_session){ tree->threads.items[thread].process, event->time });
		return;
	}
	span_id id = map_get(&spans->by_number, (uint64_t)event->ssh_phase.span);
	const struct span *task = spans_at(spans, id);
	int64_t phase = event->ssh_phase.phase, activity = event->ssh_phase.activity;
	int64_t flags = known_or(event->ssh_phase.flags, 0);
	struct bytes host = attribute_find(event->text, "host");

	if (!task || task->kind != SPAN_TASK || phase <= SSH_NO_PHASE || phase >= SSH_PHASE_END ||
	    activity < 0 || activity >= SSH_ACTIVITY_END)
		return;
	struct ssh_stretch stretch = {
		.start_ns = event->time - known_or(event->ssh_phase.age_ns, 0),
		.end_ns = INT64_MAX,
		.task = id,
		.host = host.size ? strings_intern(tree->strings, host) : task->texts[TEXT_HOST],
		.process = NO_ID,
		.phase = (enum ssh_phase)phase,
		.activity = (enum ssh_activity)activity,
		.is_counted = activity == SSH_ROUND_TRIP && phase != SSH_CONNECT,
		.is_for_module = flags & SSH_FOR_MODULE,
		.is_poll = flags & SSH_POLL,
		.has_master = flags & SSH_HAS_MASTER,
		.is_cut_short = true,
	};

	add_mark(phases, stretch, event);
}

/* The worker cannot know that its last call is behind it, and takes all its work to prepare one. */
static bool is_clearing_up(const struct phases *phases, const struct ssh_mark *mark,
			   const struct span *task)
{
	if (mark->stretch.activity != SSH_LOCAL_WORK)
		return false;
	return mark->next == NO_ID ? !task->is_unfinished
				   : phases->marks.items[mark->next].stretch.phase == SSH_CLEAN_UP;
}

static void add_stretches(struct phases *phases, uint32_t first, const struct span *task)
{
	const struct ssh_stretch *call = &phases->marks.items[first].stretch;
	int64_t now_ns = clamp64(call->start_ns, task->start_ns, task->end_ns);

	vector_push(&phases->stretches, (struct ssh_stretch){ task->start_ns, now_ns, call->task,
							      call->host, NO_ID, SSH_PREPARE });
	for (uint32_t at = first; at != NO_ID; at = phases->marks.items[at].next) {
		struct ssh_stretch stretch = phases->marks.items[at].stretch;

		stretch.start_ns = now_ns;
		stretch.end_ns = now_ns = clamp64(stretch.end_ns, now_ns, task->end_ns);
		stretch.is_cut_short &= stretch.activity != SSH_LOCAL_WORK;
		if (is_clearing_up(phases, &phases->marks.items[at], task))
			stretch.phase = SSH_CLEAN_UP;
		vector_push(&phases->stretches, stretch);
	}
}

void phases_finish(struct phases *phases, const struct spans *spans, const struct tree *tree)
{
	for (span_id id = 0; phases->marks.count && id < spans->all.count; id++) {
		uint32_t first = map_get(&phases->first_mark_by_task, id);

		if (first != NO_ID)
			add_stretches(phases, first, spans_at(spans, id));
	}
	if (phases->stretches.count)
		logins_split_off(phases, spans, tree);
	forget_marks(phases);
}

static int by_task(const void *left, const void *right)
{
	const struct ssh_stretch *a = left, *b = right;

	return compare64(a->task, b->task);
}

static int by_start(const void *left, const void *right)
{
	const struct ssh_stretch *a = left, *b = right;

	return compare64(a->start_ns, b->start_ns);
}

struct ssh_stretches phases_of_task(const struct phases *phases, span_id task)
{
	struct ssh_stretch wanted = { .task = task };
	size_t first = sorted_lower_bound(&phases->stretches, &wanted, by_task);
	size_t count = sorted_upper_bound(&phases->stretches, &wanted, by_task) - first;

	return (struct ssh_stretches){ count ? &phases->stretches.items[first] : NULL, count };
}

const struct ssh_stretch *phases_at(const struct phases *phases, const struct spans *spans,
				    span_id span, int64_t time_ns)
{
	if (span == NO_ID)
		return NULL;
	struct ssh_stretches all = phases_of_task(phases, spans_at(spans, span)->task);
	struct ssh_stretch wanted = { .start_ns = time_ns };
	size_t begun = sorted_upper_bound(&all, &wanted, by_start);

	return begun ? &all.items[begun - 1] : all.items;
}

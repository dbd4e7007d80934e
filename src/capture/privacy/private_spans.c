#include "capture/privacy/private_spans.h"

#include "base/bytes.h"
#include "capture/tracker/tracker.h"
#include "probe/ansible.h"

#define MOST_SPANS 4000000

struct span_node *private_spans_node(const struct tracker *tracker, span_number number)
{
	return number == NO_SPAN ? NULL : &tracker->private_spans.nodes.items[number - 1];
}

span_number private_spans_add(struct tracker *tracker, span_number parent)
{
	const struct span_node *above = private_spans_node(tracker, parent);
	struct span_node span = above ? *above : (struct span_node){ 0 };

	if (tracker->private_spans.nodes.count == MOST_SPANS)
		return NO_SPAN;
	span.parent = parent;
	span.is_open = false;
	return (span_number)vector_push(&tracker->private_spans.nodes, span) + 1;
}

void private_spans_note_playbook(struct tracker *tracker, struct tracked *controller)
{
	tracker->private_spans.expects_secrets = tracker->private_spans.expects_values = true;
	controller->privacy.was_heard = controller->privacy.is_controller = true;
}

void private_spans_set_open(struct tracker *tracker, span_number number, bool is_open)
{
	struct private_spans *all = &tracker->private_spans;
	struct span_node *span = private_spans_node(tracker, number);

	if (span->is_open == is_open)
		return;
	span->is_open = is_open;
	if (!span->is_private)
		return;
	all->expects_secrets = true;
	all->open_private_spans += span->is_open ? 1 : -1;
	all->last_private_end_ns = tracker->now_ns;
}

/* A helper that outlives its task, such as a persistent connection, goes on to serve others. */
static bool is_tied_to_task(const struct tracker *tracker, const struct tracked *process)
{
	const struct span_node *span = private_spans_node(tracker, process->span);

	return span && span->task != NO_SPAN && private_spans_node(tracker, span->task)->is_open;
}

/* Whether it may have been started for a private span, at some time after `since_ns`. */
static bool may_be_private(const struct tracker *tracker, const struct tracked *process,
			   int64_t since_ns)
{
	const struct private_spans *all = &tracker->private_spans;
	const struct span_node *span = private_spans_node(tracker, process->span);
	bool may_miss_spans =
		all->is_behind || all->unheard_playbooks ||
		(all->expects_secrets && (all->has_unread_lines || all->has_stray_lines));
	/* What we have not read may have been a value to mask, which any task could use. */
	bool lacks_values = all->expects_values && (all->has_unread_lines || all->is_behind);

	if (all->covers_all || (span && span->is_private) || lacks_values)
		return true;
	return !is_tied_to_task(tracker, process) &&
	       (all->open_private_spans || all->last_private_end_ns > since_ns || may_miss_spans);
}

/* A copy of Ansible that starts programs, in a run whose callback has not been heard. */
static bool is_unheard_worker(struct tracker *tracker, const struct tracked *process)
{
	struct tracked *controller = tracker_parent_of(tracker, process);

	if (!process->privacy.runs_ansible || !controller || !controller->privacy.runs_ansible ||
	    controller->privacy.was_heard)
		return false;
	tracker->private_spans.unheard_playbooks += !controller->privacy.is_unheard;
	controller->privacy.is_unheard = true;
	return true;
}

/* The controller renders some of a task's templates before it says which task they are of. */
static bool is_lookup(const struct tracker *tracker, const struct tracked *process)
{
	const struct tracked *parent = tracker_parent_of(tracker, process);

	return parent && parent->privacy.is_controller && !process->privacy.runs_ansible &&
	       !is_tied_to_task(tracker, process);
}

void private_spans_note_birth(struct tracker *tracker, struct tracked *process)
{
	const struct tracked *parent = tracker_parent_of(tracker, process);

	process->privacy.is_private =
		(parent && (is_unheard_worker(tracker, parent) || is_lookup(tracker, parent) ||
			    parent->privacy.is_private)) ||
		may_be_private(tracker, process, process->born_ns);
}

void private_spans_note_exec(struct tracked *process)
{
	struct process_privacy *privacy = &process->privacy;

	privacy->runs_ansible = privacy->is_controller = privacy->was_heard = false;
}

void private_spans_note_copy(struct tracker *tracker, struct tracked *process)
{
	const struct tracked *parent = tracker_parent_of(tracker, process);

	process->privacy.runs_ansible = parent && parent->privacy.runs_ansible;
	process->privacy.was_heard = parent && parent->privacy.was_heard;
}

/* A worker is untied from its birth until it joins its task, which shows whether it is private. */
void private_spans_note_move(struct tracker *tracker, struct tracked *process)
{
	const struct tracked *parent = tracker_parent_of(tracker, process);
	const struct span_node *span = private_spans_node(tracker, process->span);

	process->privacy.has_joined_private_span |= span && span->is_private;
	if (parent && (!parent->privacy.is_private || parent->privacy.was_heard) &&
	    is_tied_to_task(tracker, process))
		process->privacy.is_private = process->privacy.was_withheld;
}

static bool is_ansible(struct bytes argv)
{
	char start[1024] = "", *words[8] = { 0 };
	struct bytes rest = { start, (size_t)min64((int64_t)argv.size, sizeof(start) - 1) }, word;

	if (!text_contains((struct bytes){ argv.data, rest.size }, "ansible"))
		return false;
	memcpy(start, argv.data, rest.size);
	for (size_t i = 0; i + 1 < ARRAY_SIZE(words) && text_take_item(&rest, &word); i++)
		words[i] = (char *)word.data;
	return ansible_is_playbook_command(words) || ansible_is_adhoc_command(words);
}

bool private_spans_withholds(struct tracker *tracker, struct tracked *process, struct bytes argv,
			     enum argv_origin origin)
{
	process->privacy.runs_ansible = is_ansible(argv);
	/* A scan does not tell when the program that it found was started. */
	process->privacy.is_private |=
		is_lookup(tracker, process) ||
		may_be_private(tracker, process,
			       origin == ARGV_PROC ? process->born_ns : tracker->now_ns);
	tracker->private_spans.withheld +=
		process->privacy.is_private && !process->privacy.was_withheld;
	process->privacy.was_withheld |= process->privacy.is_private;
	return process->privacy.is_private;
}

bool private_spans_includes(const struct tracked *process)
{
	return process->privacy.is_private || process->privacy.has_joined_private_span;
}

/* A call may be reported long after it was made, and a controller does some lookups itself. */
bool private_spans_withholds_names(const struct tracker *tracker, const struct tracked *process)
{
	return private_spans_includes(process) || process->privacy.is_controller ||
	       may_be_private(tracker, process, process->born_ns);
}

/* A controller that only might be private says only what its own playbook has in writing. */
bool private_spans_withholds_attributes(const struct tracker *tracker, const struct tracked *sender)
{
	const struct span_node *span = private_spans_node(tracker, sender->span);

	return (span && span->is_private) ||
	       (sender->privacy.is_private && !sender->privacy.was_heard);
}

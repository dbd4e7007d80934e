/* What lay around a cause: where in the code it was, who waited for it, and who ran it. */
#include "analysis/findings/code.h"
#include "analysis/findings/subtrees.h"
#include "analysis/findings/waits/cause.h"
#include "analysis/profile/own_code.h"
#include "analysis/steps/runners.h"
#include "base/patterns.h"

#define FEWEST_STEPS 3

/* Every wait goes through these, so they do not say what it was for. */
static const char plumbing[] = "*/threading.py */selectors.py */socket.py */ssl.py */queue.py "
			       "*/asyncio/* */concurrent/futures/* <frozen*";

/* The innermost frame of a script or its libraries that says what a wait was for, or NO_ID. */
static stack_id find_purpose(const struct report *report, stack_id stack)
{
	const struct profile *profile = report->profile;

	for (; stack != NO_ID; stack = profile->stacks.items[stack].caller) {
		const struct function *function = profile_function_at(profile, stack);

		if (function->kind == FRAME_PYTHON &&
		    !patterns_match(plumbing, function_path(profile, &report->strings, function)))
			break;
	}
	return stack;
}

char *wait_describe_place(const struct report *report, stack_id stack)
{
	char *own = finding_own_frame(report, stack);
	stack_id purpose = own ? NO_ID : find_purpose(report, stack);

	return purpose == NO_ID ? own
				: stack_describe_frame(report->profile, &report->strings, purpose);
}

static int64_t middle_of(const struct wait *wait)
{
	return wait->start_ns + (wait->end_ns - wait->start_ns) / 2;
}

bool cause_find_sibling(const struct cause *cause, struct call_record *wait)
{
	const struct tree *tree = cause->report->tree;
	const struct wait *main = &cause->main;

	spill_for_each(struct call_record, record, &cause->report->of_job->waits.followed) {
		if (record->waker == main->thread && record->start_ns < main->end_ns &&
		    call_return_ns(record) > middle_of(main) && record->reason == WAIT_LOCK &&
		    tree_process_of(tree, record->thread) == tree_process_of(tree, main->thread)) {
			*wait = *record;
			return true;
		}
	}
	return false;
}

bool cause_outlasted_request(const struct cause *cause)
{
	struct call_record wait;

	return cause_find_sibling(cause, &wait) &&
	       wait.start_ns > cause->main.start_ns - MILLISECOND;
}

/* Says where the sibling waited. False if there was none, or its place is unknown. */
static bool append_sibling(const struct cause *cause, struct buffer *message)
{
	const struct report *report = cause->report;
	struct call_record wait;

	if (!cause_find_sibling(cause, &wait))
		return false;
	stack_id stack = waits_stack_of(&report->of_job->waits, &wait);
	stack_id purpose = find_purpose(report, stack);
	stack_id own = own_code_nearest(report->profile, &report->strings, stack);
	AUTO_FREE char *place = wait_describe_place(report, stack);

	if (!place)
		return false;
	buffer_append_string(message, " Meanwhile another thread waited for it in ");
	if (own != NO_ID && purpose != NO_ID && purpose != own) {
		AUTO_FREE char *library =
			stack_describe_frame(report->profile, &report->strings, purpose);

		buffer_printf(message, "%s, called from ", library);
	}
	buffer_printf(message, "%s.", place);
	return true;
}

static bool append_client(const struct cause *cause, struct buffer *message)
{
	const struct report *report = cause->report;
	int64_t middle_ns = middle_of(&cause->main);

	spill_for_each(struct call_record, record, &report->of_job->waits.followed) {
		const struct object *object =
			objects_get(&report->of_job->calls.objects, record->object);
		struct program client = programs_at(report->tree, record->thread, record->start_ns);

		if (record->start_ns > middle_ns || call_return_ns(record) < middle_ns ||
		    object->name == NO_ID || object->is_withheld ||
		    object->kind == OBJECT_JOB_SLOTS || client.process == cause->program.process ||
		    tree_process_of(report->tree, record->thread)->host !=
			    tree_process_of(report->tree, cause->main.thread)->host)
			continue;
		AUTO_FREE char *name = finding_quote(report, client.label);

		buffer_printf(message, " Meanwhile %s waited for %s %s.", name,
			      record->reason == WAIT_LOCK     ? "the lock on"
			      : record->reason == WAIT_SOCKET ? "its reply from"
							      : "it on",
			      strings_get(&report->strings, object->name).data);
		return true;
	}
	return false;
}

bool cause_append_context(const struct cause *cause, struct buffer *message)
{
	const struct tree *tree = cause->report->tree;
	const struct process *process = tree_process_of(tree, cause->main.thread);

	/* A shell runs its trap only when its command has ended. */
	if (process->killer == NO_ID && process->parent != NO_ID && !process->is_remote_command)
		process = &tree->processes.items[process->parent];
	if (process->killer != NO_ID &&
	    process->killed_ns < cause->main.end_ns - cause->main.waited_ns / 2) {
		AUTO_FREE char *killer =
			finding_quote(cause->report, tree_process_of(tree, process->killer)->label);

		buffer_printf(
			message,
			" %s had already told it to end, and it was slow to heed that signal.",
			killer);
		return true;
	}
	return append_client(cause, message) || append_sibling(cause, message);
}

static bool had_overlapping_runs(const struct tree *tree, uint32_t command, process_id runner)
{
	int64_t reached_ns = 0;

	for (process_id id = runner + 1; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];

		if (process->command != command || !process->has_execed ||
		    !process_is_within(tree, id, runner))
			continue;
		if (process->start_ns < reached_ns)
			return true;
		reached_ns = known_or(process->exit_ns, known_or(process->end_ns, INT64_MAX));
	}
	return false;
}

/* Whether the runner's step that had a wait was seen to share anything with the one before. */
static bool is_in_chain(const struct report *report, const struct wait *wait, process_id runner)
{
	const struct steps *steps = &report->of_job->steps;
	const struct step *step = steps_at(
		steps, steps->by_process[report->tree->threads.items[wait->thread].process]);

	while (step && report->tree->processes.items[step->process].parent != runner)
		step = steps_at(steps, step->parent);
	if (!step)
		return false;
	const struct step *before = steps_at(steps, step->trigger);

	return step->waited_for == STEP_WAIT_DEPENDENCY || step->has_side_channel ||
	       (before && !step->is_unseen && !before->is_unseen &&
		step->conflict_ns >= before->end_ns);
}

const struct runner *cause_runner(const struct cause *cause)
{
	const struct report *report = cause->report;
	const struct tree *tree = report->tree;
	process_id id = cause_common_ancestor(cause);

	if (cause->process_count < FEWEST_STEPS || report->of_job->playbook.parts || id == NO_ID ||
	    had_overlapping_runs(tree, cause->program.command, id) ||
	    (is_in_chain(report, &cause->waits.items[cause->waits.count / 2], id) &&
	     is_in_chain(report, cause_last_wait(cause), id)))
		return NULL;
	struct program program = programs_at(tree, tree->processes.items[id].first_thread,
					     cause->waits.items->start_ns);
	const struct runner *runner = runner_of(report, program);
	bool was_allowed_several =
		known_or(runner_jobs(report, program), runner->is_parallel_by_default ? 2 : 1) > 1;

	return runner->side_by_side && !was_allowed_several ? runner : NULL;
}

/* The path slept: between retries, between checks, until a timeout, or for a fixed time. */
#include "analysis/findings/waits/cause.h"
#include "analysis/label/label.h"

#define LEAST_ROUNDS 3

/* What was tried again and again between the sleeps. */
struct check {
	char *words; /* "`curl` failed", or NULL if nothing is known */
	int64_t successes;
};

static void check_deinit(struct check *check)
{
	free(check->words);
}

/* The first wait to begin at or after a time, or NULL. */
static const struct wait *wait_after(const struct cause *cause, int64_t time_ns)
{
	const struct wait *earlier = cause_wait_at(cause, time_ns - 1);

	if (earlier == cause_last_wait(cause))
		return NULL;
	return earlier ? earlier + 1 : cause->waits.items;
}

static bool was_run_by(const struct tree *tree, const struct process *process, process_id owner)
{
	/* A shell may have put a subshell between them. */
	return process->parent == owner ||
	       (process->parent != NO_ID && !tree->processes.items[process->parent].has_execed &&
		tree->processes.items[process->parent].parent == owner);
}

/* A command that failed just before most of the sleeps, and was run again. */
static struct check find_failed_command(const struct cause *cause)
{
	const struct report *report = cause->report;
	AUTO(tally_deinit) struct tally failures = { 0 };

	vector_for_each(process, &report->tree->processes) {
		const struct wait *next = process->status > 0 && is_known(process->end_ns)
						  ? wait_after(cause, process->end_ns)
						  : NULL;

		if (next && process->has_execed &&
		    next->start_ns - process->end_ns <= 2 * AT_ONCE &&
		    was_run_by(report->tree, process, cause_owner_of(cause, next)))
			tally_add(&failures, 0, process->command, 1);
	}
	tally_sort(&failures);
	if (!failures.rows.count)
		return (struct check){ 0 };
	const struct tally_row *top = failures.rows.items;
	const struct command *command = &report->ranking->commands.items[top->item];

	if (top->count < (cause->count + 1) / 2 || command->count < 2)
		return (struct check){ 0 };
	AUTO_FREE char *name = finding_quote(report, command->name);

	return (struct check){ xasprintf("%s failed", name), command->count - top->count };
}

/* Any program fails to find some files as it starts, and make does before each recipe. */
static bool may_be_check(const struct cause *cause, const struct call_record *record)
{
	const struct tree *tree = cause->report->tree;
	const struct wait *next = wait_after(cause, record->start_ns);
	process_id caller = tree->threads.items[record->thread].process;

	if (!next || record->outcome != OUTCOME_FAILED || caller != cause_owner_of(cause, next))
		return false;
	/* Whatever runs a `sleep` also looks whether that has ended. */
	if (record->reason == WAIT_CHILD && record->thread != next->thread)
		return false;
	if (record->reason != WAIT_DISK)
		return next > cause->waits.items || record->end_ns >= next->start_ns - AT_ONCE;
	/* Lookups of many names are recorded as their folder's, and are a search for something. */
	return next > cause->waits.items &&
	       objects_get(&cause->report->of_job->calls.objects, record->object)->kind !=
		       OBJECT_FOLDER &&
	       (record->thread == next->thread ||
		label_is_of_shell(strings_get(tree->strings, tree->processes.items[caller].argv)));
}

static char *describe_failed_call(const struct cause *cause, enum call call, object_id id)
{
	const struct report *report = cause->report;
	const struct objects *objects = &report->of_job->calls.objects;
	const struct object *object = objects_get(objects, id);
	struct peer_list holders = objects_peers_at(
		objects, id, cause_owner_of(cause, &cause->main), cause->main.end_ns);
	struct buffer words = { 0 };

	buffer_printf(&words, "`%s` failed", call_name(call));
	if (object->name != NO_ID && !object->is_withheld)
		buffer_printf(&words, " on %s", strings_get(&report->strings, object->name).data);
	if (holders.count && (call == CALL_FLOCK || call == CALL_FCNTL)) {
		string_id label =
			holders.items->process == NO_ID
				? holders.items->outsider
				: report->tree->processes.items[holders.items->process].label;
		AUTO_FREE char *holder = label == NO_ID ? NULL : finding_quote(report, label);

		buffer_printf(&words, ", whose lock %s held", holder ?: "another process");
	}
	return buffer_detach(&words);
}

static struct check find_failed_call(const struct cause *cause)
{
	const struct calls *calls = &cause->report->of_job->calls;
	AUTO(tally_deinit) struct tally failures = { 0 };
	AUTO(map_deinit) struct map examples = { 0 };
	const struct tally_row *top = NULL;

	spill_for_each(struct call_record, record, &calls->log) {
		if (!may_be_check(cause, record))
			continue;
		string_id name = objects_get(&calls->objects, record->object)->name;

		tally_add(&failures, record->call, name, record->count);
		map_put(&examples, name, record->object);
	}
	/* A search for many files fails more often than the loop goes round. */
	vector_for_each(row, &failures.rows)
		if (row->sum >= (cause->count + 1) / 2 && row->sum / 8 <= cause->count &&
		    (!top || row->sum > top->sum))
			top = row;
	if (!top)
		return (struct check){ 0 };
	return (struct check){ describe_failed_call(cause, (enum call)top->group,
						    map_get(&examples, top->item)) };
}

static struct check find_check(const struct cause *cause)
{
	struct check check = find_failed_command(cause);

	return check.words ? check : find_failed_call(cause);
}

static void append_sleeps(const struct cause *cause, struct buffer *message)
{
	buffer_printf(message, "%s slept for %s", cause->who, cause->time);
	if (cause->main.has_timed_out && cause->main.call != CALL_SLEEP)
		buffer_printf(message, " on a timer, as the timeout of `%s`",
			      call_name(cause->main.call));
}

/* Each delay is well above the one before, but for a fresh start now and then. */
static bool are_growing(const struct cause *cause)
{
	size_t rises = 0, falls = 0, steps = cause->waits.count - 1;

	for (const struct wait *wait = cause->waits.items; wait < cause_last_wait(cause); wait++) {
		double growth = ratio(wait[1].waited_ns, wait->waited_ns);

		rises += growth >= 1.19 && growth <= 5 && wait[1].count == 1;
		falls += growth < 0.8;
	}
	return rises >= LEAST_ROUNDS - 1 && rises >= 2 * falls + 1 && rises >= (steps + 1) / 2;
}

static int64_t explain_backoff(const struct cause *cause, struct buffer *message)
{
	const struct thread *threads = cause->report->tree->threads.items;
	const struct wait *waits = cause->waits.items;

	if (!are_growing(cause) || cause_victim(cause) ||
	    finding_are_scheduled_apart(cause->report, threads[waits[0].thread].process,
					threads[waits[1].thread].process))
		return 0;
	AUTO(check_deinit) struct check check = find_check(cause);

	append_sleeps(cause, message);
	buffer_printf(message, ", in %s delays that grew from %s to %s. ",
		      format_count(cause->count).text,
		      format_duration(cause->waits.items->waited_ns).text,
		      format_duration(cause->main.waited_ns).text);
	if (check.words)
		buffer_printf(message, "That is back-off between retries: before each, %s. ",
			      check.words);
	else
		buffer_append_string(message, "That is likely back-off between retries. ");
	buffer_append_string(message, "Mend what fails, or retry sooner and give up earlier.");
	return cause->wall_ns;
}

WAIT_FINDER(backoff, { FROM_PATH, REASON(TIMER), .explain = explain_backoff })

/* Fine polling costs nothing while the job is at work on what it waits for. */
static int64_t saving_of_polling(const struct cause *cause, int64_t late_ns)
{
	bool is_harmless =
		!finding_is_worthwhile(cause->report, late_ns) && cause_is_beside_work(cause);

	return is_harmless ? late_ns : cause->wall_ns;
}

static int64_t explain_polling(const struct cause *cause, struct buffer *message)
{
	AUTO(check_deinit) struct check check = find_check(cause);

	/* One long sleep among several processes' is of the one that the others were polling for.
	 */
	if (!check.words ||
	    (cause->process_count > 1 && cause->main.waited_ns > cause->waited_ns / 4 * 3))
		return 0;
	/* What it waits for takes its time anyway. Only the last sleep before each success is lost.
	 */
	int64_t late_ns =
		min64(scale64(cause->each_ns, max64(check.successes, 1), 1), cause->wall_ns);
	bool is_coarse = finding_is_worthwhile(cause->report, late_ns);

	append_sleeps(cause, message);
	cause_append_lengths(cause, "sleeps", message);
	buffer_printf(message, ". It was polling: before %s, %s. ",
		      plural(cause->count, "that", "each"), check.words);
	if (is_coarse) {
		buffer_printf(message,
			      "It may notice a change up to %s late, so wait for the event itself, "
			      "or check more often.",
			      format_duration(cause->each_ns).text);
		return finding_is_worthwhile(cause->report, late_ns / 2) ? late_ns / 2 : late_ns;
	}
	buffer_append_string(message, "Checking more often would gain little: make what it waits "
				      "for ready sooner, or do not wait for it.");
	return saving_of_polling(cause, late_ns);
}

WAIT_FINDER(polling, { FROM_PATH, REASON(TIMER), .explain = explain_polling })

/*
 * Go's runtime does a plain sleep in a futex or an epoll of its own, which the probe does not see.
 * Java's does it on a condition, while the launcher joins the main thread.
 */
static bool may_be_left_over(const struct cause *cause)
{
	struct call_record sibling;

	if (cause->main.call == CALL_EPOLL || cause->main.call == CALL_POLL)
		return !cause->main.is_scanned ||
		       finding_is_run_of(cause->report, cause->program.label, "node deno bun");
	if (cause->main.call != CALL_CONDITION && cause->main.call != CALL_SEMAPHORE)
		return false;
	if (cause_find_sibling(cause, &sibling))
		return sibling.call != CALL_JOIN;
	return cause->main.thread !=
	       tree_process_of(cause->report->tree, cause->main.thread)->first_thread;
}

/* An event loop, or a thread, that had nothing left to do but wait for this timer. */
static bool only_delayed_exit(const struct cause *cause)
{
	const struct wait *last = cause_last_wait(cause);
	int64_t end_ns = tree_process_of(cause->report->tree, last->thread)->end_ns;

	return last->has_timed_out && is_known(end_ns) &&
	       cause->count <= 2 * cause->process_count &&
	       end_ns - last->end_ns <= min64(AT_ONCE, last->waited_ns / 4) &&
	       may_be_left_over(cause);
}

/* A runtime's own threads, and those that ask for the GIL, time out while their siblings work. */
static bool is_beside_siblings(const struct cause *cause)
{
	const struct process *process = tree_process_of(cause->report->tree, cause->main.thread);

	return (cause->main.call == CALL_FUTEX || cause->main.call == CALL_CONDITION) &&
	       add_known(process->own.cpu_ns, process->runqueue_ns) > cause->wall_ns &&
	       cause_is_beside_work(cause);
}

static int64_t explain_loop(const struct cause *cause, const struct runner *runner,
			    struct buffer *message)
{
	buffer_append_string(message,
			     " If this loop is polling, wait for the event itself; or else "
			     "shorten the delay.");
	if (runner)
		buffer_printf(message, " If its rounds do not depend on each other, %s.",
			      runner->side_by_side);
	return saving_of_polling(cause, cause->each_ns);
}

static int64_t explain_sleep(const struct cause *cause, struct buffer *message)
{
	if (is_beside_siblings(cause))
		return 0;
	const struct process *victim = cause_victim(cause);
	const struct runner *runner = cause_runner(cause);
	bool is_of_one_owner = cause_owner_of(cause, cause->waits.items) ==
			       cause_owner_of(cause, cause_last_wait(cause));

	append_sleeps(cause, message);
	cause_append_lengths(cause, "sleeps", message);
	buffer_append_string(message, ".");
	bool was_awaited = cause_append_context(cause, message);

	if (victim) {
		AUTO_FREE char *name = finding_quote(cause->report, victim->label);

		buffer_printf(message,
			      " Then %s was told to end. If that is a timeout, find out why it did "
			      "not finish; or else shorten the delay.",
			      name);
	} else if (was_awaited && cause_outlasted_request(cause)) {
		buffer_append_string(message,
				     " If it notices a request to stop only when it wakes, "
				     "wake it at once; or else shorten the delay.");
	} else if (only_delayed_exit(cause)) {
		buffer_append_string(message,
				     " It then exited at once. If the timer only kept it alive, "
				     "cancel it when the work is done; or else shorten the delay.");
	} else if (runner && (runner->is_scheduler || !is_of_one_owner)) {
		buffer_printf(message,
			      " They ran one after another: shorten the delay, or if they do not "
			      "depend on each other, %s.",
			      runner->side_by_side);
	} else if (!was_awaited && is_of_one_owner && cause->count >= LEAST_ROUNDS &&
		   cause->are_equal) {
		return explain_loop(cause, runner, message);
	} else {
		buffer_append_string(message, " Wait for the event itself, or shorten the delay.");
	}
	return cause->wall_ns;
}

/* A script's step that makes nothing may be there only to pass the time. */
static bool is_idle_step(const struct steps *steps, const struct step *step)
{
	return step->cpu_ns < step_length_ns(step) / 2 &&
	       (step->has_outputs || group_is_scheduled(step_group_of(steps, step)));
}

/* Whether several of a group's steps were mostly idle, and those had most of its time. */
static bool is_idle_group(const struct report *report, uint32_t group)
{
	const struct steps *steps = &report->of_job->steps;
	int64_t count = 0, idle_ns = 0, all_ns = 0;

	vector_for_each(step, &steps->all) {
		if (step->group != group)
			continue;
		all_ns = add_known(all_ns, step_length_ns(step));
		if (is_idle_step(steps, step) && step_length_ns(step) >= LEAST_COST / 2) {
			count++;
			idle_ns = add_known(idle_ns, step_length_ns(step));
		}
	}
	return count >= 2 && ratio(idle_ns, all_ns) >= 0.75;
}

/*
 * One sleep among steps that work is likely waste. Where each step has its one delay, that is more
 * likely what the steps are, and their order is what can be changed.
 */
static void set_sleep_aside(const struct cause *cause, struct finding *finding)
{
	const struct steps *steps = &cause->report->of_job->steps;
	const struct step *step = steps_at(steps, steps->by_process[cause->program.process]);

	if (cause->count > cause->process_count || cause_victim(cause))
		return;
	for (int i = 0; i < MOST_GENERATIONS && step && step->group != NO_ID; i++) {
		if (is_idle_group(cause->report, step->group)) {
			finding->group = step_group_of(steps, step);
			finding->aside.remedy = xasprintf(
				"The steps mostly slept: a shorter delay in %s", cause->who);
			return;
		}
		step = steps_at(steps, step->parent);
	}
}

/* ansible-pull may idle for a second after each command, and no setting changes that. */
static bool can_be_shortened(const struct report *report, struct wait *wait)
{
	return !finding_is_run_of(report, tree_process_of(report->tree, wait->thread)->label,
				  "ansible-pull");
}

WAIT_FINDER(sleep, { FROM_PATH, REASON(TIMER), .includes_ansible = true, .knows = can_be_shortened,
		     .explain = explain_sleep, .set_aside = set_sleep_aside })

/* Work took turns: at a file's lock, at a mutex, or at make's job slots. */
#include "analysis/findings/price.h"
#include "analysis/findings/waits/cause.h"
#include "analysis/profile/own_code.h"
#include "analysis/replay/prediction.h"

static bool is_for_file_lock(const struct report *report, struct wait *wait)
{
	return wait->call == CALL_FLOCK || wait->call == CALL_FCNTL;
}

static void append_file_lock(const struct cause *cause, struct buffer *message)
{
	buffer_printf(message, "%s waited %s for the lock on %s", cause->who, cause->time,
		      cause->what ?: "a file");
	cause_append_lengths(cause, "waits", message);
}

/* Returns what it would save if the waiters did not have to take turns with the holder. */
static int64_t append_holder(const struct cause *cause, struct meanwhile meanwhile,
			     struct buffer *message)
{
	const struct report *report = cause->report;
	bool was_at_work = meanwhile.busy_ns > cause->wall_ns / 2;
	int64_t first_release_ns = INT64_MAX;

	if (meanwhile.asleep_ns > cause->wall_ns / 2)
		buffer_append_string(message, ", asleep");
	else if (meanwhile.busy_ns < cause->wall_ns / 4)
		buffer_append_string(message, ", itself blocked");
	vector_for_each(wait, &cause->waits)
		first_release_ns = min64(first_release_ns, wait->end_ns);
	/* The job would still have to wait for the work of the first holder. */
	return was_at_work ? clamp64(report->job.wall_ns - first_release_ns, 0, meanwhile.saving_ns)
			   : meanwhile.saving_ns;
}

/* A holder whose work is the real cost is left to the findings for that work. */
static int64_t decline_unless_worthwhile(const struct cause *cause, int64_t saving_ns,
					 struct buffer *message)
{
	if (!finding_is_worthwhile(cause->report, saving_ns))
		message->size = 0;
	return saving_ns;
}

static int64_t explain_holder_inside(const struct cause *cause, struct buffer *message)
{
	const struct report *report = cause->report;
	struct meanwhile meanwhile = cause_meanwhile(cause);
	string_id label = tree_process_of(report->tree, cause->main.waker)->label;
	AUTO_FREE char *holder = finding_quote(report, label);

	append_file_lock(cause, message);
	buffer_printf(message, ". %s%s held it", label == cause->program.label ? "Another " : "",
		      holder);
	if (meanwhile.label != NO_ID && meanwhile.label != label) {
		AUTO_FREE char *work = finding_quote(report, meanwhile.label);

		buffer_printf(message, " for %s", work);
	}
	int64_t saving_ns = append_holder(cause, meanwhile, message);

	buffer_append_string(message, ", so they ran in turn. Hold the lock for less of the work, "
				      "or give each its own copy of what it guards.");
	return decline_unless_worthwhile(cause, saving_ns, message);
}

static int64_t explain_holder_outside(const struct cause *cause, struct buffer *message)
{
	const struct report *report = cause->report;
	struct peer_list holders =
		objects_peers_at(&report->of_job->calls.objects, cause->main.object,
				 cause->program.process, cause->main.end_ns);
	string_id name = cause->main.peer;

	/* The path does not cross to a holder that never let go, as when the waiter gave up. */
	if (name == NO_ID && holders.count && holders.items->process != NO_ID)
		name = report->tree->processes.items[holders.items->process].label;
	AUTO_FREE char *holder = name == NO_ID ? NULL : finding_quote(report, name);

	append_file_lock(cause, message);
	if (wait_is_for_outsider(report, &cause->main))
		buffer_printf(message, ". %s held it, outside the job. ", holder ?: "A process");
	else if (holder)
		buffer_printf(message, ". %s likely held it. ", holder);
	else
		buffer_append_string(message, ". Its holder was not seen. ");
	buffer_append_string(message, "Do not run the two at once, or give each its own copy of "
				      "what the lock guards.");
	return cause->wall_ns;
}

WAIT_FINDER(file_lock,
	    { FROM_FOLLOWED, REASON(LOCK), .knows = is_for_file_lock,
	      .explain = explain_holder_inside },
	    { FROM_PATH, REASON(LOCK) | REASON(OUTSIDER), .knows = is_for_file_lock,
	      .explain = explain_holder_outside })

static bool may_be_for_mutex(const struct report *report, struct wait *wait)
{
	return !wait->has_timed_out && wait_object(report, wait)->kind != OBJECT_GIL &&
	       (wait->call == CALL_MUTEX ||
		((wait->call == CALL_SEMAPHORE || wait->call == CALL_FUTEX) &&
		 wait->object != NO_ID));
}

/*
 * Runtimes make both their locks and their conditions of semaphores or bare futexes. What marks a
 * lock is that it is handed on: whoever ends a wait for it has waited for it too, and then held it
 * for a while. The idle threads of a pool also share a futex, but are all woken at once.
 */
static bool is_handed_on(const struct cause *cause)
{
	const struct wait *waits = cause->waits.items;
	AUTO(map_deinit) struct map first_waits = { 0 };
	int64_t handed_ns = 0;

	for (size_t i = cause->waits.count; i--;)
		map_put(&first_waits, (uint64_t)waits[i].object << 32 | waits[i].thread,
			(uint32_t)i);
	vector_for_each(wait, &cause->waits) {
		uint32_t first = map_get(&first_waits, (uint64_t)wait->object << 32 | wait->waker);

		if (first != NO_ID)
			handed_ns = add_known(handed_ns, clamp64(wait->end_ns - waits[first].end_ns,
								 0, wait->waited_ns));
	}
	return handed_ns > cause->wall_ns / 3;
}

/* Python's conditions, queues and joins all have frames of its library above the user's. */
static bool is_taken_by_own_script(const struct cause *cause)
{
	const struct report *report = cause->report;
	stack_id stack = cause->stack;

	while (stack != NO_ID && profile_function_at(report->profile, stack)->kind != FRAME_PYTHON)
		stack = report->profile->stacks.items[stack].caller;
	return stack != NO_ID &&
	       stack == own_code_nearest(report->profile, &report->strings, stack);
}

static int64_t explain_mutex(const struct cause *cause, struct buffer *message)
{
	if (cause->main.call != CALL_MUTEX && !is_handed_on(cause) &&
	    !(cause->main.waker != NO_ID && is_taken_by_own_script(cause)))
		return 0;
	struct meanwhile meanwhile = cause_meanwhile(cause);

	buffer_printf(message, "Threads of %s contended for a lock (`%s`) for %s", cause->who,
		      call_name(cause->main.call), cause->time);
	cause_append_lengths(cause, "waits", message);
	buffer_append_string(message, ". Another thread held it");

	int64_t saving_ns = append_holder(cause, meanwhile, message);

	/* Where it changes hands this often, the waiting itself is what keeps the cores busy. */
	if (cause->each_ns < MILLISECOND)
		saving_ns = max64(saving_ns, cause->wall_ns / 2);
	buffer_append_string(message, ", so they ran in turn. Do less while holding the mutex, or "
				      "give each thread its own data.");
	return decline_unless_worthwhile(cause, saving_ns, message);
}

WAIT_FINDER(lock_contention,
	    { FROM_RESUMED, REASON(LOCK), .knows = may_be_for_mutex, .explain = explain_mutex },
	    { FROM_FOLLOWED, REASON(LOCK), .knows = may_be_for_mutex, .explain = explain_mutex })

static bool is_for_job_slot(const struct report *report, struct wait *wait)
{
	return wait_object(report, wait)->kind == OBJECT_JOB_SLOTS;
}

/* For twice the slots. Unseen steps would keep their order in the replay, and gain nothing. */
static int64_t price_more_slots(const struct cause *cause, int64_t estimate_ns)
{
	const struct steps *steps = &cause->report->of_job->steps;
	const struct pool *pool = pool_for_option(steps, false);

	if (!pool || steps->unseen_count)
		return estimate_ns;
	const struct scenario more = { .least_jobs = 2 * min64(pool->slots, MOST_CORES) };

	return min64(price_of(cause->report, &more, estimate_ns), cause->wall_ns);
}

static int64_t explain_job_slots(const struct cause *cause, struct buffer *message)
{
	struct meanwhile meanwhile = cause_meanwhile(cause);

	if (meanwhile.idle_ns < cause->wall_ns / 2)
		return 0;
	buffer_printf(message,
		      "%s waited %s for a job slot of make's jobserver, while only %s of the %s "
		      "cores were busy. Give the top make a higher `-j`.",
		      cause->who, cause->time, format_cpus(meanwhile.cpu_ns, cause->wall_ns).text,
		      format_count(cause->report->job.cores).text);
	return decline_unless_worthwhile(
		cause, price_more_slots(cause, min64(meanwhile.saving_ns, cause->wall_ns / 2)),
		message);
}

/* With a slot for each core already, a better order that gains nearly half as much comes first. */
static void set_slots_aside(const struct cause *cause, struct finding *finding)
{
	const struct steps *steps = &cause->report->of_job->steps;
	const struct pool *pool = pool_for_option(steps, false);

	if (!pool || pool->slots < cause->report->job.cores)
		return;
	finding->group = pool_first_group(steps, pool);
	finding->aside = (struct aside){ xstrdup("Twice the job slots (`-j`)"), 0.4 };
}

WAIT_FINDER(job_slots,
	    { FROM_FOLLOWED, REASON(PIPE_READ), .knows = is_for_job_slot, .is_priced = true,
	      .explain = explain_job_slots, .set_aside = set_slots_aside },
	    { FROM_PATH, REASON(PIPE_READ) | REASON(OUTSIDER), .knows = is_for_job_slot,
	      .is_priced = true, .explain = explain_job_slots, .set_aside = set_slots_aside })

/* The job was stuck when the recording stopped, or when it was killed. */
#include "analysis/findings/tests.h"
#include "analysis/findings/waits/cause.h"

/* Short of a deadlock, a wait has to last this long to be called a hang. */
#define LEAST_HANG (250 * MILLISECOND)
/* A job that used more of one core than this was getting somewhere. */
#define MOST_CPU_SHARE 0.25
#define MOST_LINKS 6

/* Waits that lead one to the next. */
struct hang {
	const struct pending_wait *first;
	const struct pending_wait *last;
	int64_t start_ns; /* from then on, all were waiting */
	int64_t end_ns;
	bool is_cycle;
	bool is_guess;
	/* How many are of each kind. */
	int64_t links, children, file_locks, full_pipes, empty_pipes;
};

static const struct pending_wait *next_of(const struct report *report,
					  const struct pending_wait *wait)
{
	return pending_wait_at(&report->of_job->pending, wait->next);
}

/* `first` is in a cycle, or leads to none. */
static struct hang hang_from(const struct report *report, const struct pending_wait *first)
{
	struct hang hang = { first, .end_ns = report->job.wall_ns, .is_cycle = first->is_in_cycle };
	const struct pending_wait *wait = first;

	do {
		const struct call_record *record = &wait->record;

		hang.last = wait;
		hang.start_ns = max64(hang.start_ns, record->start_ns);
		hang.end_ns = min64(hang.end_ns, call_return_ns(record));
		hang.is_guess |= wait->is_guess;
		hang.links++;
		hang.children += wait->is_for_child;
		hang.file_locks += record->reason == WAIT_LOCK && !pending_wait_is_internal(wait);
		hang.full_pipes += record->reason == WAIT_PIPE_WRITE;
		hang.empty_pipes += record->reason == WAIT_PIPE_READ;
		wait = next_of(report, wait);
	} while (wait && wait != first && wait->record.total_ns >= LEAST_STUCK);
	return hang;
}

static bool was_idle(const struct report *report, const struct hang *hang)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;
	int64_t cpu_ns = 0;

	for (int i = 0; i < utilisation->count; i++)
		if (utilisation->intervals[i].start_ns >= hang->start_ns &&
		    utilisation->intervals[i].end_ns <= hang->end_ns)
			cpu_ns = add_known(cpu_ns, utilisation->intervals[i].cpu_ns);
	return ratio(cpu_ns, hang->end_ns - hang->start_ns) <= MOST_CPU_SHARE;
}

/* It begins at a wait that is not for a child, if it can. */
static const struct pending_wait *find_cycle(const struct pending_waits *pending)
{
	const struct pending_wait *best = NULL;

	vector_for_each(wait, &pending->all)
		if (wait->is_in_cycle &&
		    (!best || (compare64(wait->is_on_chain, best->is_on_chain)
				       ?: compare64(best->is_for_child, wait->is_for_child)) > 0))
			best = wait;
	return best;
}

/* The parents that lead down to the first wait for anything else say nothing of the cause. */
static const struct pending_wait *find_chain(const struct report *report)
{
	const struct pending_waits *pending = &report->of_job->pending;
	const struct pending_wait *wait = pending_wait_at(pending, pending->chain);

	while (wait && wait->is_for_child && wait->record.total_ns >= LEAST_STUCK)
		wait = next_of(report, wait);
	return wait && wait->record.total_ns >= LEAST_STUCK ? wait : NULL;
}

static bool is_orphan(const struct report *report, process_id id)
{
	const struct process *processes = report->tree->processes.items;
	process_id parent = processes[id].parent;

	return id != report->tree->root &&
	       (parent == NO_ID ||
		known_or(processes[parent].end_ns, INT64_MAX) < report->of_job->pending.from_ns);
}

static bool is_sleep(const struct report *report, const struct call_record *record)
{
	const struct object *object = objects_get(&report->of_job->calls.objects, record->object);

	return record->reason == WAIT_TIMER ||
	       (record->has_timeout &&
		call_reason(record->call, OUTCOME_TIMED_OUT, object->kind, false) == WAIT_TIMER);
}

static bool is_hang(const struct report *report, const struct hang *hang)
{
	const struct pending_wait *last = hang->last;
	int64_t length_ns = hang->end_ns - hang->start_ns;

	if (length_ns < LEAST_STUCK || finding_is_of_ansible(report, hang->first->process))
		return false;
	if (hang->is_cycle)
		return !hang->is_guess || was_idle(report, hang);
	/* A sleep ends by itself, and is the job's own choice unless it keeps others out. */
	if (is_sleep(report, &last->record) && !hang->file_locks &&
	    !is_orphan(report, last->process))
		return false;
	return length_ns >= LEAST_HANG && finding_is_worthwhile(report, length_ns) &&
	       was_idle(report, hang);
}

static void append_process(struct buffer *out, const struct report *report, process_id id)
{
	const struct process *process = &report->tree->processes.items[id];
	AUTO_FREE char *label = finding_quote(report, process->label);

	buffer_printf(out, "%s (pid %lld)", label, (long long)process->pid);
}

/* " waits in `f` (a.py:3) for " */
static void append_verb(struct buffer *out, const struct report *report,
			const struct pending_wait *wait)
{
	AUTO_FREE char *place = wait_describe_place(report, wait->stack);

	if (place)
		buffer_printf(out, " waits in %s for ", place);
	else
		buffer_append_string(out, " waits for ");
}

static void append_object(struct buffer *out, const struct report *report,
			  const struct pending_wait *wait)
{
	AUTO_FREE char *what =
		pending_wait_describe(wait, &report->of_job->calls.objects, &report->strings);

	buffer_append_string(out, what);
	if (wait->holder == NO_ID && wait->outsider == NO_ID)
		return;
	buffer_append_string(out, wait->record.reason == WAIT_LOCK ? ", held by "
								   : ", whose far end is ");
	if (wait->holder != NO_ID) {
		append_process(out, report, wait->holder);
		return;
	}
	AUTO_FREE char *name = finding_quote(report, wait->outsider);

	buffer_printf(out, "%s outside the job", name);
}

/* Which thread its first one waits for is a guess, so both are named. */
static void append_first_thread(struct buffer *out, const struct report *report,
				const struct pending_wait *other)
{
	thread_id first = report->tree->processes.items[other->process].first_thread;

	vector_for_each(wait, &report->of_job->pending.all) {
		if (wait->record.thread != first || wait == other)
			continue;
		append_verb(out, report, wait);
		append_object(out, report, wait);
		buffer_printf(out, ", likely because of its thread %lld, which",
			      (long long)report->tree->threads.items[other->record.thread].tid);
	}
}

static void append_links(struct buffer *out, const struct report *report, const struct hang *hang)
{
	const struct pending_wait *wait = hang->first;
	int64_t left = hang->links;

	append_process(out, report, wait->process);
	for (int i = 0; left && i < MOST_LINKS; i++, left--, wait = next_of(report, wait)) {
		const char *kin = "its child ";

		buffer_append_string(out, i ? ", which" : "");
		append_first_thread(out, report, wait);
		append_verb(out, report, wait);
		if (!wait->is_for_child) {
			append_object(out, report, wait);
			continue;
		}
		for (; left > 1 && next_of(report, wait)->is_for_child; left--) {
			wait = next_of(report, wait);
			kin = "its descendant ";
		}
		buffer_append_string(out, kin);
		append_process(out, report, wait->holder);
	}
	if (left)
		buffer_printf(out, ", and so on through %s more", format_count(left).text);
}

static const char *remedy_for_cycle(const struct hang *hang)
{
	if (hang->file_locks > 1)
		return "Take the locks in the same order everywhere.";
	if (hang->file_locks)
		return "Do not take the lock again below its holder, or release it first.";
	if (hang->full_pipes && hang->children)
		return "Read the pipe to its end before waiting for the child.";
	if (hang->full_pipes)
		return "Read and write at the same time, with a thread or with poll.";
	if (hang->empty_pipes)
		return "Flush the pipe's writing end, or close it, before waiting.";
	return "One of them has to act before it waits.";
}

static const char *remedy_for_chain(const struct report *report, const struct hang *hang)
{
	static const char *const remedies[WAIT_REASON_END] = {
		[WAIT_PIPE_READ] = "Give it its input, or close the writing end.",
		[WAIT_PIPE_WRITE] = "Have the reader read on, or send the output to a file.",
		[WAIT_SOCKET] = "Find out why the far end is silent, and give the call a timeout.",
		[WAIT_TERMINAL] = "Answer its prompt, or use the option that asks nothing.",
		[WAIT_STOPPED] =
			"Send it SIGCONT. A background job stops if it reads the terminal.",
		[WAIT_DISK] = "Check the device or the server of that file system.",
	};

	if (hang->file_locks)
		return "End the holder of the lock, or have it release the lock sooner.";
	if (hang->empty_pipes && hang->links > 1 && is_orphan(report, hang->last->process))
		return "It was left in the background with the pipe open: redirect its output.";
	if (pending_wait_is_internal(hang->last))
		return "Its threads have likely deadlocked, or missed a wake-up: see their stacks.";
	return remedies[hang->last->record.reason] ?: "Find out what should have ended that wait.";
}

static void add_finding(const struct report *report, struct findings *findings,
			const struct hang *hang)
{
	AUTO(buffer_deinit) struct buffer links = { 0 };
	int64_t length_ns = hang->end_ns - hang->start_ns;
	bool was_killed = report->of_job->pending.was_killed;
	const char *verb = was_killed ? "was" : "has been";

	if (hang->is_cycle && hang->is_guess)
		verb = was_killed ? "was likely" : "has likely been";
	append_links(&links, report, hang);
	struct finding *finding = finding_add(
		findings, length_ns, "The job %s %s for %s%s%s: %s. %s", verb,
		hang->is_cycle ? "in a deadlock" : "stuck",
		!hang->start_ns && hang->first->began_earlier ? "at least " : "",
		format_duration(length_ns).text, was_killed ? ", until it was killed" : "",
		buffer_string(&links),
		hang->is_cycle ? remedy_for_cycle(hang) : remedy_for_chain(report, hang));

	finding->subject =
		finding_subject(report, report->tree->processes.items[hang->first->process].label);
	finding_name_unfinished_test(report, finding, hang->first->process);
	finding_name_unfinished_test(report, finding, hang->last->process);
	claims_add(&findings->claims, hang->start_ns, report->job.wall_ns);
	findings->is_hung = true;
}

void find_hung(const struct report *report, struct findings *findings)
{
	const struct pending_wait *cycle = find_cycle(&report->of_job->pending);
	struct hang hang = cycle ? hang_from(report, cycle) : (struct hang){ 0 };

	if (!cycle || !is_hang(report, &hang)) {
		const struct pending_wait *chain =
			cycle && cycle->is_on_chain ? NULL : find_chain(report);

		if (!chain)
			return;
		hang = hang_from(report, chain);
	}
	if (is_hang(report, &hang))
		add_finding(report, findings, &hang);
}

/* The path waited on a pipe, and not for a stage of one of the job's pipelines. */
#include "analysis/findings/waits/cause.h"

#define PIPES (REASON(PIPE_READ) | REASON(PIPE_WRITE) | REASON(OUTSIDER))
#define READS (REASON(PIPE_READ) | REASON(POLL) | REASON(SOCKET))
/* As far as a scan may be out in when a wait ended. */
#define SAME_MOMENT (60 * MILLISECOND)

/* The process that ended long before a wait did, and left its waker behind; or NULL. */
static const struct process *find_deserter(const struct tree *tree, const struct wait *wait)
{
	const struct process *waiter = tree_process_of(tree, wait->thread);
	const struct process *process = tree_process_of(tree, wait->waker);

	for (int i = 0; i < MOST_GENERATIONS && process != waiter && process->parent != NO_ID;
	     i++) {
		/* One that lived on was a server, and would have had the pipe open too. */
		if (!is_known(process->end_ns) || process->end_ns - wait->end_ns > SAME_MOMENT)
			return NULL;
		process = &tree->processes.items[process->parent];
		if (is_known(process->end_ns) && process->end_ns < wait->end_ns - SAME_MOMENT / 2)
			return process;
	}
	return NULL;
}

/* Nothing but the end of that process ended the read. Node's pipes are Unix sockets. */
static bool was_held_open(const struct report *report, struct wait *wait)
{
	const struct object *object = wait_object(report, wait);
	const struct process *deserter = find_deserter(report->tree, wait);
	int64_t end_ns = tree_process_of(report->tree, wait->waker)->end_ns;

	if (!deserter || wait->count != 1 || wait->has_timed_out || object->writes ||
	    object->kind == OBJECT_TCP || object->kind == OBJECT_FIFO ||
	    object->kind == OBJECT_JOB_SLOTS || end_ns < wait->end_ns - SAME_MOMENT ||
	    (object->kind == OBJECT_UNIX && object->name != NO_ID))
		return false;
	wait->start_ns = max64(wait->start_ns, deserter->end_ns);
	wait->waited_ns = wait->end_ns - wait->start_ns;
	return wait->waited_ns > 0;
}

static int64_t explain_held_pipe(const struct cause *cause, struct buffer *message)
{
	const struct report *report = cause->report;
	const struct process *deserter = find_deserter(report->tree, &cause->main);
	AUTO_FREE char *parent = finding_quote(report, deserter ? deserter->label : NO_ID);
	AUTO_FREE char *holder =
		finding_quote(report, tree_process_of(report->tree, cause->main.waker)->label);

	buffer_printf(message, "%s waited %s for the end of a pipe", cause->who, cause->time);
	cause_append_lengths(cause, "waits", message);
	buffer_printf(message,
		      ". %s had exited, but left %s in the background, which kept the pipe open. "
		      "If its output is not needed, redirect it: `>/dev/null 2>&1`.",
		      parent, holder);
	return cause->wall_ns;
}

/* Where the far end was not found, a descendant that ended just as the wait did stands in. */
static bool was_held_by_descendant(const struct report *report, struct wait *wait)
{
	const struct tree *tree = report->tree;
	process_id waiter = tree->threads.items[wait->thread].process;
	enum object_kind kind = wait_object(report, wait)->kind;

	if ((kind != OBJECT_PIPE && kind != OBJECT_UNIX) || wait_is_for_outsider(report, wait) ||
	    !cost_is_notable(wait->waited_ns, report->job.wall_ns, 0.02))
		return false;
	for (process_id id = waiter + 1; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];
		struct wait guess = *wait;

		guess.waker = process->first_thread;
		if (is_known(process->end_ns) &&
		    llabs(process->end_ns - wait->end_ns) <= SAME_MOMENT / 4 &&
		    process_is_within(tree, id, waiter) && was_held_open(report, &guess)) {
			*wait = guess;
			return true;
		}
	}
	return false;
}

WAIT_FINDER(held_pipe,
	    { FROM_FOLLOWED, READS, .knows = was_held_open, .explain = explain_held_pipe },
	    { FROM_RESUMED, READS, .knows = was_held_by_descendant, .explain = explain_held_pipe })

static bool leads_outside(const struct report *report, struct wait *wait)
{
	enum object_kind kind = wait_object(report, wait)->kind;

	return (kind == OBJECT_PIPE && wait_is_for_outsider(report, wait)) || kind == OBJECT_FIFO;
}

static int64_t explain_slow_pipe(const struct cause *cause, struct buffer *message)
{
	bool writes = cause->object->writes || cause->main.call == CALL_WRITE;
	bool is_fifo = cause->object->kind == OBJECT_FIFO;

	buffer_printf(message, "%s waited %s to %s %s", cause->who, cause->time,
		      cause->main.call == CALL_OPEN ? "open"
		      : writes			    ? "write its output to"
						    : "read its input from",
		      is_fifo ? "a FIFO" : "a pipe");
	cause_append_lengths(cause, "waits", message);
	buffer_printf(message, ". The %s", writes ? "reader" : "writer");
	if (cause->what)
		buffer_printf(message, "%s %s%s", cause->main.peer == NO_ID ? " of" : ",",
			      cause->what, cause->main.peer == NO_ID ? "" : ",");
	buffer_printf(message, " is slow%s. %s",
		      wait_is_for_outsider(cause->report, &cause->main) ? ", and outside the job"
									: "",
		      writes ? "Write less, write to a file, or speed that reader up."
			     : "Speed that writer up, or start it earlier.");
	return cause->wall_ns;
}

WAIT_FINDER(slow_pipe, { FROM_PATH, PIPES, .knows = leads_outside, .explain = explain_slow_pipe })

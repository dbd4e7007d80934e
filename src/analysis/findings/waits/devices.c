/* The path waited for a disk or a terminal, or was stopped. */
#include "analysis/findings/waits/cause.h"

#define LEAST_REPEATS 10

static bool is_sync(const struct report *report, struct wait *wait)
{
	return wait->call == CALL_SYNC;
}

static int64_t explain_syncs(const struct cause *cause, struct buffer *message)
{
	buffer_printf(message, "%s spent %s in `fsync`", cause->who, cause->time);
	if (cause->what)
		buffer_printf(message, " of %s", cause->what);
	cause_append_lengths(cause, "calls", message);
	if (cause->count < LEAST_REPEATS) {
		buffer_append_string(message, ". If the data need not survive a crash, skip the "
					      "sync or work in a tmpfs.");
		return cause->wall_ns;
	}
	buffer_append_string(message, ". Sync once at the end; in a database, use one transaction "
				      "in place of a commit for each row.");
	return cause->wall_ns - cause->each_ns;
}

/* The kernel may run for much of a sync, so the calls tell more than the blocked time. */
WAIT_FINDER(fsync, { FROM_CALLS, REASON(DISK), .knows = is_sync, .explain = explain_syncs })

static bool moves_data(const struct report *report, struct wait *wait)
{
	return wait->call == CALL_READ || wait->call == CALL_WRITE;
}

static int64_t explain_disk(const struct cause *cause, struct buffer *message)
{
	bool writes = cause->main.call == CALL_WRITE;
	struct call_sum calls = cause_sum_calls(cause, cause->program.command, cause->main.call);

	buffer_printf(message, "%s waited %s for the disk, to %s %s", cause->who, cause->time,
		      writes ? "write" : "read", cause->what ?: "files");
	cause_append_lengths(cause, writes ? "writes" : "reads", message);
	/* An ordinary write only fills the page cache. */
	if (writes && cause->count >= LEAST_REPEATS &&
	    calls.bytes / max64(calls.count, 1) < MIB / 4)
		buffer_append_string(message,
				     ". The file is likely open with O_SYNC, O_DSYNC or O_DIRECT: "
				     "write larger blocks, or sync once at the end.");
	else if (writes)
		buffer_append_string(message, ". Write less, or to a faster disk or a tmpfs.");
	else
		buffer_append_string(message, ". The data was not in the page cache: read less, in "
					      "larger blocks, or from a faster disk.");
	return cause->wall_ns;
}

WAIT_FINDER(disk, { FROM_PATH, REASON(DISK), .knows = moves_data, .explain = explain_disk })

static bool is_on_terminal(const struct report *report, struct wait *wait)
{
	return wait->reason == WAIT_TERMINAL || wait_object(report, wait)->kind == OBJECT_TERMINAL;
}

static int64_t explain_terminal(const struct cause *cause, struct buffer *message)
{
	bool writes = cause->main.call == CALL_WRITE || cause->object->writes;

	buffer_printf(message, "%s waited %s %s", cause->who, cause->time,
		      writes ? "for the terminal to take its output" : "for input at the terminal");
	cause_append_lengths(cause, "waits", message);
	if (writes)
		buffer_append_string(message, ". Print less, or send the output to a file.");
	else if (finding_is_run_of(cause->report, cause->program.label, "less more most pager"))
		buffer_append_string(message, ". It is a pager, which waits for a person: set "
					      "`PAGER=cat`.");
	else
		buffer_append_string(message,
				     ". That is likely a prompt, which waits for a person: "
				     "give the answer beforehand, as an option or on "
				     "standard input.");
	return cause->wall_ns;
}

WAIT_FINDER(terminal, { FROM_PATH, REASON(TERMINAL) | REASON(OUTSIDER), .knows = is_on_terminal,
			.explain = explain_terminal })

static int64_t explain_stop(const struct cause *cause, struct buffer *message)
{
	buffer_printf(message,
		      "%s was stopped for %s, by a signal such as SIGSTOP or Ctrl-Z, or by a "
		      "debugger. Find what stops it, or continue it sooner.",
		      cause->who, cause->time);
	return cause->wall_ns;
}

WAIT_FINDER(stopped, { FROM_PATH, REASON(STOPPED), .explain = explain_stop })

/* A timeout expired: on a socket or a pipe, on a command, or on one that ignored a signal. */
#include <signal.h>

#include "analysis/findings/price.h"
#include "analysis/findings/waits/cause.h"

/* The time in which the job was only waiting to end a process. */
struct countdown {
	int64_t start_ns;
	int64_t end_ns;
	process_id victim;
	process_id killer;
};

typedef VECTOR(struct countdown) countdown_list;

struct countdown_rule {
	/* Fills in the times, or returns false. */
	bool (*applies)(const struct report *report, const struct process *victim,
			struct countdown *countdown);
	void (*explain)(const char *victim, const char *killer, const char *time,
			struct buffer *message);
};

/* The path may have stayed in the victim, or gone to the timer of its killer. */
static bool is_part_of(const struct report *report, const struct segment *segment,
		       const struct countdown *countdown)
{
	process_id id = report->tree->threads.items[segment->thread].process;

	return process_is_within(report->tree, id, countdown->victim) ||
	       (segment->state == STATE_BLOCKED &&
		(id == countdown->killer ||
		 (segment->reason == WAIT_TIMER &&
		  process_is_within(report->tree, id, countdown->killer))));
}

/* Adds the open parts of the path that the countdowns explain to `parts`, and returns their sum. */
static int64_t find_parts(const struct report *report, const struct findings *findings,
			  const countdown_list *all, struct claims *parts)
{
	countdown_list running = { 0 }; /* in the order of their starts, as `all` is */
	int64_t open_ns = 0;
	size_t next = 0;

	report_for_each_segment(segment, report) {
		int64_t counted_until_ns = segment->start_ns;
		size_t kept = 0;

		while (next < all->count && all->items[next].start_ns < segment->end_ns)
			vector_push(&running, all->items[next++]);
		vector_for_each(countdown, &running) {
			int64_t start_ns = max64(counted_until_ns, countdown->start_ns);
			int64_t end_ns = min64(segment->end_ns, countdown->end_ns);

			if (start_ns < end_ns && segment->thread != NO_ID &&
			    is_part_of(report, segment, countdown)) {
				open_ns += claims_open_ns(&findings->claims, start_ns, end_ns);
				if (parts)
					claims_add(parts, start_ns, end_ns);
				counted_until_ns = end_ns;
			}
			if (countdown->end_ns > segment->end_ns)
				running.items[kept++] = *countdown;
		}
		running.count = kept;
	}
	vector_deinit(&running);
	return open_ns;
}

static void add_finding(const struct countdown_rule *rule, const struct report *report,
			struct findings *findings, const countdown_list *all)
{
	int64_t wall_ns = find_parts(report, findings, all, NULL), count = (int64_t)all->count;
	const struct countdown *longest = all->items;

	if (!finding_is_worthwhile(report, wall_ns))
		return;
	vector_for_each(countdown, all)
		if (countdown->end_ns - countdown->start_ns > longest->end_ns - longest->start_ns)
			longest = countdown;
	string_id label = report->tree->processes.items[longest->victim].label;
	AUTO_FREE char *victim = finding_quote(report, label);
	AUTO_FREE char *killer = finding_quote(
		report,
		program_name_beside(
			report,
			programs_get(report->tree, programs_last_of(report->tree, longest->killer)),
			label));
	AUTO(buffer_deinit) struct buffer time = { 0 };
	AUTO(buffer_deinit) struct buffer message = { 0 };

	buffer_append_string(&time, finding_time(report, wall_ns).text);
	if (count > 1)
		buffer_printf(&time, ", over %s such processes", format_count(count).text);
	rule->explain(victim, killer, buffer_string(&time), &message);

	struct finding *finding = finding_add(findings, wall_ns, "%s", buffer_string(&message));

	finding->subject = finding_subject(report, label);
	/* The replay would keep the killer waiting for its timer. */
	finding_set_price(findings, wall_ns);
	find_parts(report, findings, all, &findings->claims);
	claims_settle(&findings->claims);
}

static void apply(const struct countdown_rule *rule, const struct report *report,
		  struct findings *findings)
{
	const struct tree *tree = report->tree;
	countdown_list all = { 0 };
	int64_t total_ns = 0;

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *victim = &tree->processes.items[id];

		if (victim->killer == NO_ID)
			continue;
		struct countdown countdown = {
			.victim = id, .killer = tree->threads.items[victim->killer].process
		};

		if (countdown.killer == id || finding_is_of_ansible(report, countdown.killer) ||
		    !rule->applies(report, victim, &countdown) ||
		    countdown.end_ns <= countdown.start_ns)
			continue;
		total_ns = add_known(total_ns, countdown.end_ns - countdown.start_ns);
		vector_push(&all, countdown);
	}
	vector_sort(&all, compare64_at);
	if (all.count && finding_is_worthwhile(report, total_ns))
		add_finding(rule, report, findings, &all);
	vector_deinit(&all);
}

static bool outlived_signal(const struct report *report, const struct process *victim,
			    struct countdown *countdown)
{
	/* The first signal may have been SIGKILL, after which it takes time to free the memory. */
	int64_t dying_ns = LEAST_COST / 2 + known_or(victim->peak_rss_bytes, 0) / 4;

	countdown->start_ns = victim->killed_ns;
	countdown->end_ns = known_or(victim->exit_ns, victim->end_ns);
	return status_signal(victim->status) == SIGKILL &&
	       countdown->end_ns - countdown->start_ns > dying_ns;
}

static void explain_ignored_signal(const char *victim, const char *killer, const char *time,
				   struct buffer *message)
{
	buffer_printf(message,
		      "%s ignored the signal with which %s told it to end, until a timeout expired "
		      "and SIGKILL ended it. That took %s. Make it exit on that signal (such as "
		      "SIGTERM), or shorten the grace period.",
		      victim, killer, time);
}

void find_ignored_signal(const struct report *report, struct findings *findings)
{
	static const struct countdown_rule rule = { outlived_signal, explain_ignored_signal };

	apply(&rule, report, findings);
}

static bool ran_out_of_time(const struct report *report, const struct process *victim,
			    struct countdown *countdown)
{
	const struct process *killer = &report->tree->processes.items[countdown->killer];

	countdown->start_ns = victim->start_ns;
	countdown->end_ns = victim->killed_ns;
	/* It also passes on the signals that it is sent. */
	return victim->parent == countdown->killer &&
	       command_matches(report, killer->command, "timeout") &&
	       (killer->killer == NO_ID || killer->killed_ns >= victim->killed_ns);
}

static void explain_command(const char *victim, const char *killer, const char *time,
			    struct buffer *message)
{
	buffer_printf(message,
		      "%s did not finish, and ran until the timeout of %s expired. That took %s. "
		      "Find out what holds it up, or end it as soon as it has done its work.",
		      victim, killer, time);
}

/* An event loop watches its own pipes whatever its timers are for. */
static bool expired_on_object(const struct report *report, struct wait *wait)
{
	const struct object *object = wait_object(report, wait);

	return wait->has_timed_out && wait->object != NO_ID &&
	       (wait->call != CALL_EPOLL || wait_is_for_outsider(report, wait) ||
		object->kind == OBJECT_PIDFD);
}

static int64_t explain_child(const struct cause *cause, const struct process *child,
			     struct buffer *message)
{
	AUTO_FREE char *name = finding_quote(cause->report, child->label);

	buffer_printf(
		message,
		"%s waited %s for %s, and ended it when a timeout expired. Find out what holds "
		"it up, or end it as soon as it has done its work.",
		cause->who, cause->time, name);
	return cause->wall_ns;
}

/* wait() has no timeout, so libraries poll for the child, with sleeps that start very short. */
static int64_t explain_polled_child(const struct cause *cause, struct buffer *message)
{
	const struct process *child = cause_victim(cause);
	bool is_polling =
		cause->count >= 5 && cause->waits.items->waited_ns < cause->main.waited_ns / 4;

	return is_polling && child && child->parent == cause->program.process
		       ? explain_child(cause, child, message)
		       : 0;
}

/* A socket that listens has no far end. One whose far end was not found looks the same. */
static bool is_likely_listener(const struct cause *cause)
{
	const struct calls *calls = &cause->report->of_job->calls;

	if (cause->main.reason != WAIT_SOCKET || cause->main.call == CALL_CONNECT ||
	    objects_peers_at(&calls->objects, cause->main.object, cause->program.process,
			     cause->main.end_ns)
		    .count)
		return false;
	return cause->main.call == CALL_ACCEPT || cause_outlasted_request(cause);
}

static int64_t explain_interval(const struct cause *cause, struct buffer *message)
{
	buffer_printf(message, "%s waited %s for the timeout of `%s` on %s", cause->who,
		      cause->time, call_name(cause->main.call), cause->what ?: "a socket");
	cause_append_lengths(cause, "waits", message);
	buffer_append_string(message, ".");
	cause_append_context(cause, message);
	buffer_append_string(message,
			     " That is likely a listener's polling interval, and it notices a "
			     "request to stop only then: shorten the interval, or wake it.");
	return cause->wall_ns;
}

static int64_t explain_object(const struct cause *cause, struct buffer *message)
{
	const struct process *victim = cause_victim(cause);
	bool is_child = cause->object->kind == OBJECT_PIDFD;

	if (victim && !cause->what)
		return explain_child(cause, victim, message);
	if (is_likely_listener(cause))
		return explain_interval(cause, message);
	buffer_printf(message, "%s waited %s for ", cause->who, cause->time);
	if (cause->what || is_child)
		buffer_append_string(message, cause->what ?: "a child");
	else
		buffer_printf(message, "a %s%s",
			      object_kind_name(cause->object->kind) ?: "descriptor",
			      cause->main.reason == WAIT_SOCKET ? " socket" : "");
	cause_append_lengths(cause, "waits", message);
	buffer_printf(message, ". Nothing came, and %s timeout of `%s` expired.",
		      plural(cause->count, "the", "each"), call_name(cause->main.call));
	cause_append_context(cause, message);
	buffer_append_string(
		message,
		wait_is_for_continue(cause->report, &cause->main) &&
				!tree_process_of(cause->report->tree, cause->main.thread)->status
			? " It likely waited for a `100 Continue` before an upload: "
			  "give it `-H Expect:`."
			: " Find out why there is no answer, or if none is expected, "
			  "do not wait for one.");
	if (cause->main.call == CALL_EPOLL)
		buffer_append_string(message, " If that timer was only a delay, shorten it.");
	return cause->wall_ns;
}

void find_timeout(const struct report *report, struct findings *findings)
{
	static const struct countdown_rule of_command = { ran_out_of_time, explain_command };
	static const struct wait_rule on_object = { FROM_PATH, ANY_REASON & ~REASON(TIMER),
						    .knows = expired_on_object,
						    .explain = explain_object };
	static const struct wait_rule on_child = { FROM_PATH, REASON(TIMER),
						   .explain = explain_polled_child };

	if (!findings->is_hung)
		apply(&of_command, report, findings);
	wait_rule_apply(&on_object, report, findings);
	wait_rule_apply(&on_child, report, findings);
}

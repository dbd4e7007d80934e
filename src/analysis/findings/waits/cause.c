/* Sorts the waits that a rule knows into causes, and makes findings of those. */
#include "analysis/findings/waits/cause.h"

struct application {
	const struct wait_rule *rule;
	const struct report *report;
	struct findings *findings;
	wait_list waits;
};

static int64_t open_ns(const struct claims *claims, const struct wait *wait)
{
	return scale64(wait->waited_ns, claims_open_ns(claims, wait->start_ns, wait->end_ns),
		       wait->end_ns - wait->start_ns);
}

/* Waits may overlap: those of several threads, or the reads and the writes of one. */
static int64_t sum_open_ns(const struct claims *claims, const struct cause *cause)
{
	int64_t sum_ns = 0, covered_ns = 0, reached_ns = 0;

	vector_for_each(wait, &cause->waits) {
		sum_ns = add_known(sum_ns, open_ns(claims, wait));
		covered_ns +=
			claims_open_ns(claims, max64(wait->start_ns, reached_ns), wait->end_ns);
		reached_ns = max64(reached_ns, wait->end_ns);
	}
	return min64(sum_ns, covered_ns);
}

/* The work between the calls goes with them, unless it is the greater part. */
static void claim(struct claims *claims, const struct cause *cause)
{
	int64_t span_ns = cause_last_wait(cause)->end_ns - cause->waits.items->start_ns;

	vector_for_each(wait, &cause->waits) {
		bool is_mostly_work = wait->waited_ns < (wait->end_ns - wait->start_ns) / 2 &&
				      cause->wall_ns < span_ns / 2;

		claims_add(claims, is_mostly_work ? wait->end_ns - wait->waited_ns : wait->start_ns,
			   wait->end_ns);
	}
	claims_settle(claims);
}

/* The far end of a mere pipe is seldom a server. */
static void suggest_joining(const struct cause *cause, struct buffer *message)
{
	const struct report *report = cause->report;
	struct peer_list peers = objects_peers_at(
		&report->of_job->calls.objects, cause->main.object,
		report->tree->threads.items[cause->main.thread].process, cause->main.end_ns);

	if (!peers.count || !peers.items->can_be_joined || cause->object->kind == OBJECT_PIPE)
		return;
	buffer_append_string(message, " To see what it does meanwhile, record with `--also ");
	if (peers.items->pid)
		buffer_printf(message, "%d`.", peers.items->pid);
	else
		buffer_printf(message, "%.*s`.",
			      BYTES(strings_get(&report->strings, peers.items->outsider)));
}

static void judge(const struct application *application, struct cause *cause)
{
	AUTO(buffer_deinit) struct buffer message = { 0 };
	struct findings *findings = application->findings;

	cause->wall_ns = sum_open_ns(&findings->claims, cause);
	if (!finding_is_worthwhile(cause->report, cause->wall_ns))
		return;
	cause_complete(cause);

	int64_t saving_ns = application->rule->explain(cause, &message);

	if (!message.size)
		return;
	if (application->rule->source == FROM_PATH)
		suggest_joining(cause, &message);
	if (is_known(saving_ns) && !finding_is_worthwhile(cause->report, saving_ns)) {
		finding_pass_over(findings);
	} else {
		struct finding *finding =
			finding_add(findings, cause->wall_ns, "%s", buffer_string(&message));

		finding->subject = xstrdup(cause->subject);
		finding->saving_ns = saving_ns;
		finding_latest_quote(findings)->is_final = application->rule->is_priced;
		if (application->rule->set_aside)
			application->rule->set_aside(cause, finding);
	}
	claim(&findings->claims, cause);
}

static uint32_t number_cause(const struct application *application, struct strings *keys,
			     const struct wait *wait, bool by_command)
{
	const struct report *report = application->report;
	bool is_in_poll =
		wait->call == CALL_POLL || wait->call == CALL_SELECT || wait->call == CALL_EPOLL;
	const struct object *object = wait_object(report, wait);
	/* A runtime may use any of several calls for its timers. */
	bool is_timer = wait->reason == WAIT_TIMER && wait->call != CALL_SLEEP;
	uint32_t key[] = {
		by_command ? wait_program(report, wait).command : 0,
		wait_is_remote(report, wait),
		/* Waiting until there is something to read is as good as reading. */
		is_timer || (is_in_poll && wait->object != NO_ID && !object->writes) ? CALL_READ
										     : wait->call,
		wait->reason,
		wait->has_timed_out && wait->reason != WAIT_TIMER,
		is_timer ? OBJECT_UNKNOWN : object->kind,
		/* The far end of a pipe may be a different one of its holders each time. */
		object->kind == OBJECT_PIPE ? NO_ID : wait->peer,
		/* One may be a mutex and the next a condition. */
		by_command && object->kind == OBJECT_FUTEX && !is_timer ? wait->object : 0,
	};
	/* Such a rule has chosen the calls that belong together. */
	size_t size = application->rule->source == FROM_CALLS ? 2 * sizeof(key[0]) : sizeof(key);

	return strings_intern(keys, (struct bytes){ (char *)key, size });
}

static void judge_all(const struct application *application, bool by_command)
{
	const wait_list *waits = &application->waits;
	AUTO(strings_deinit) struct strings keys = { 0 };
	AUTO(tally_deinit) struct tally totals = { 0 };
	AUTO_FREE uint32_t *numbers = xcalloc(waits->count + 1, sizeof(*numbers));

	for (size_t i = 0; i < waits->count; i++) {
		const struct wait *wait = &waits->items[i];
		int64_t length_ns = open_ns(&application->findings->claims, wait);
		bool is_open = length_ns > wait->waited_ns / 16;

		numbers[i] = is_open ? number_cause(application, &keys, wait, by_command) : NO_ID;
		if (is_open)
			tally_add(&totals, 0, numbers[i], length_ns);
	}
	tally_sort(&totals);
	vector_for_each(total, &totals.rows) {
		AUTO(cause_deinit) struct cause cause = { application->report };

		if (!finding_is_worthwhile(application->report, total->sum))
			break;
		for (size_t i = 0; i < waits->count; i++)
			if (numbers[i] == total->item)
				vector_push(&cause.waits, waits->items[i]);
		judge(application, &cause);
	}
}

void wait_rule_apply(const struct wait_rule *rule, const struct report *report,
		     struct findings *findings)
{
	struct application application = { rule, report, findings, wait_rule_gather(rule, report) };

	judge_all(&application, true);
	/* Many commands may each have waited a little, and all alike. */
	judge_all(&application, false);
	vector_deinit(&application.waits);
}

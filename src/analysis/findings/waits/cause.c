/* Gathers the waits that a rule knows into causes, and makes findings of those. */
#include "analysis/findings/waits/cause.h"

#define MOST_AT_ONCE 256

typedef VECTOR(struct wait) wait_list;

struct gathering {
	const struct wait_rule *rule;
	const struct report *report;
	struct findings *findings;
	wait_list waits;
};

static bool knows_reason(const struct wait_rule *rule, enum wait_reason reason)
{
	return rule->reasons >> reason & 1;
}

/* It spares most rules a pass over the path. */
static bool may_be_worthwhile(const struct wait_rule *rule, const struct report *report)
{
	int64_t total_ns = 0;

	if (rule->source == FROM_PATH) {
		vector_for_each(group, &report->of_job->waits.groups)
			if (knows_reason(rule, group->reason))
				total_ns = add_known(total_ns, group->total_ns);
	} else {
		vector_for_each(total, &report->of_job->calls.totals)
			if (knows_reason(rule, total->reason))
				total_ns = add_known(total_ns, total->total_ns);
	}
	return finding_is_worthwhile(report, total_ns);
}

/* Ansible waits for its hosts in ssh. */
static bool is_of_ansible(const struct report *report, thread_id thread)
{
	process_id id = report->tree->threads.items[thread].process;

	return finding_is_of_ansible(report, id) ||
	       (report->of_job->playbook.parts &&
		finding_is_run_of(report, report->tree->processes.items[id].label,
				  "ssh sftp scp sshpass"));
}

static bool is_wanted(const struct gathering *gathering, struct wait *wait)
{
	const struct wait_rule *rule = gathering->rule;
	const struct report *report = gathering->report;

	return knows_reason(rule, wait->reason) && wait->thread != NO_ID &&
	       (rule->includes_ansible || !is_of_ansible(report, wait->thread)) &&
	       (!rule->knows || rule->knows(report, wait));
}

/* Scans cut a long call into several segments, of which only the last counts it. */
static bool continues(const struct wait *wait, const struct wait *earlier)
{
	return !earlier->count && earlier->thread == wait->thread && earlier->call == wait->call &&
	       earlier->object == wait->object && wait->start_ns - earlier->end_ns < MILLISECOND;
}

static void gather_segments(struct gathering *gathering)
{
	wait_list *waits = &gathering->waits;

	report_for_each_segment(segment, gathering->report) {
		struct wait wait = {
			.start_ns = segment->start_ns,
			.end_ns = segment->end_ns,
			.waited_ns = segment->end_ns - segment->start_ns,
			.count = segment->call == CALL_UNKNOWN ? 1 : segment->call_count,
			.thread = segment->thread,
			.waker = NO_ID,
			.object = segment->object,
			.peer = segment->peer,
			.call = segment->call,
			.reason = segment->reason,
			.has_timed_out = segment->has_timed_out,
			.is_inferred = segment->is_inferred,
		};

		if (segment->state != STATE_BLOCKED || !is_wanted(gathering, &wait) ||
		    finding_blames_straggler(gathering->report, segment))
			continue;
		if (waits->count && continues(&wait, &waits->items[waits->count - 1])) {
			const struct wait *earlier = &waits->items[--waits->count];

			wait.start_ns = earlier->start_ns;
			wait.waited_ns += earlier->waited_ns;
		}
		vector_push(waits, wait);
	}
}

static void gather_records(struct gathering *gathering, const struct spill *records)
{
	spill_for_each(struct call_record, record, records) {
		struct wait wait = {
			.start_ns = record->start_ns,
			.end_ns = call_return_ns(record),
			.waited_ns = record->total_ns,
			.count = record->count,
			.thread = record->thread,
			.waker = gathering->rule->source == FROM_FOLLOWED ? record->waker : NO_ID,
			.object = record->object,
			.peer = NO_ID,
			.call = record->call,
			.reason = record->reason,
			.has_timed_out = record->outcome == OUTCOME_TIMED_OUT,
			.is_inferred = record->is_inferred,
		};

		if (wait.waited_ns && is_wanted(gathering, &wait))
			vector_push(&gathering->waits, wait);
	}
	vector_sort(&gathering->waits, compare64_at);
}

/* A scan may have found a call that the probe then timed as well. */
static void drop_second_sightings(wait_list *waits)
{
	AUTO(map_deinit) struct map latest = { 0 };
	size_t kept = 0;

	vector_for_each(wait, waits) {
		uint32_t index = map_get(&latest, wait->thread);
		struct wait *earlier = index == NO_ID ? NULL : &waits->items[index];

		if (!earlier || earlier->is_inferred == wait->is_inferred ||
		    earlier->end_ns <= wait->start_ns + wait->waited_ns / 2) {
			map_put(&latest, wait->thread, (uint32_t)kept);
			waits->items[kept++] = *wait;
		} else if (earlier->is_inferred) {
			*earlier = *wait;
		}
	}
	waits->count = kept;
	vector_sort(waits, compare64_at);
}

/* Drops the calls during which the path was mostly in other threads. */
static void keep_those_on_path(const struct report *report, wait_list *waits)
{
	AUTO_FREE int64_t *on_path_ns = xcalloc(waits->count + 1, sizeof(int64_t));
	size_t first = 0, kept = 0;

	report_for_each_segment(segment, report) {
		while (first < waits->count && waits->items[first].end_ns <= segment->start_ns)
			first++;
		for (size_t i = first; i < waits->count && i < first + MOST_AT_ONCE; i++) {
			const struct wait *wait = &waits->items[i];

			if (wait->start_ns >= segment->end_ns)
				break;
			if (wait->thread == segment->thread)
				on_path_ns[i] +=
					max64(min64(wait->end_ns, segment->end_ns) -
						      max64(wait->start_ns, segment->start_ns),
					      0);
		}
	}
	for (size_t i = 0; i < waits->count; i++)
		if (on_path_ns[i] > (waits->items[i].end_ns - waits->items[i].start_ns) / 2)
			waits->items[kept++] = waits->items[i];
	waits->count = kept;
}

/* Followed waits may overlap, so this leaves out what lies before `reached_ns`. */
static int64_t open_ns(const struct claims *claims, const struct wait *wait, int64_t reached_ns)
{
	return scale64(wait->waited_ns,
		       claims_open_ns(claims, max64(wait->start_ns, reached_ns), wait->end_ns),
		       wait->end_ns - wait->start_ns);
}

/* The work between calls goes with them, unless it is the greater part. */
static void claim(struct claims *claims, const struct wait *wait)
{
	bool is_mostly_work = wait->waited_ns < (wait->end_ns - wait->start_ns) / 2;

	claims_add(claims, is_mostly_work ? wait->end_ns - wait->waited_ns : wait->start_ns,
		   wait->end_ns);
}

static void judge(const struct gathering *gathering, struct cause *cause)
{
	AUTO(buffer_deinit) struct buffer message = { 0 };
	struct findings *findings = gathering->findings;
	int64_t reached_ns = 0;

	vector_for_each(wait, &cause->waits) {
		cause->wall_ns += open_ns(&findings->claims, wait, reached_ns);
		reached_ns = max64(reached_ns, wait->end_ns);
	}
	if (!finding_is_worthwhile(cause->report, cause->wall_ns))
		return;
	cause_complete(cause);

	int64_t saving_ns = gathering->rule->explain(cause, &message);

	if (!message.size)
		return;
	vector_for_each(wait, &cause->waits)
		claim(&findings->claims, wait);
	claims_settle(&findings->claims);
	if (is_known(saving_ns) && !finding_is_worthwhile(cause->report, saving_ns))
		return;
	struct finding *finding =
		finding_add(findings, cause->wall_ns, "%s", buffer_string(&message));

	finding->subject = xstrdup(cause->subject);
	finding->saving_ns = saving_ns;
}

static uint32_t number_cause(const struct report *report, struct strings *keys,
			     const struct wait *wait, bool by_command)
{
	bool is_in_poll = wait->call == CALL_POLL || wait->call == CALL_SELECT;
	const struct object *object = wait_object(report, wait);
	uint32_t key[] = {
		by_command ? programs_at(report->tree, wait->thread, wait->start_ns).command : 0,
		/* Waiting until there is something to read is as good as reading. */
		is_in_poll && wait->object != NO_ID && !object->writes ? CALL_READ : wait->call,
		wait->reason,
		wait->has_timed_out,
		object->kind,
		wait->peer,
	};

	return strings_intern(keys, (struct bytes){ (char *)key, sizeof(key) });
}

static void judge_all(const struct gathering *gathering, bool by_command)
{
	const wait_list *waits = &gathering->waits;
	AUTO(strings_deinit) struct strings keys = { 0 };
	AUTO(tally_deinit) struct tally totals = { 0 };
	AUTO_FREE uint32_t *numbers = xcalloc(waits->count + 1, sizeof(*numbers));

	for (size_t i = 0; i < waits->count; i++) {
		const struct wait *wait = &waits->items[i];
		int64_t length_ns = open_ns(&gathering->findings->claims, wait, 0);

		numbers[i] = length_ns ? number_cause(gathering->report, &keys, wait, by_command)
				       : NO_ID;
		if (length_ns)
			tally_add(&totals, 0, numbers[i], length_ns);
	}
	tally_sort(&totals);
	vector_for_each(total, &totals.rows) {
		AUTO(cause_deinit) struct cause cause = { gathering->report };

		if (!finding_is_worthwhile(gathering->report, total->sum))
			break;
		for (size_t i = 0; i < waits->count; i++)
			if (numbers[i] == total->item)
				vector_push(&cause.waits, waits->items[i]);
		judge(gathering, &cause);
	}
}

void wait_rule_apply(const struct wait_rule *rule, const struct report *report,
		     struct findings *findings)
{
	struct gathering gathering = { rule, report, findings };

	if (!may_be_worthwhile(rule, report))
		return;
	if (rule->source == FROM_PATH)
		gather_segments(&gathering);
	else if (rule->source == FROM_FOLLOWED)
		gather_records(&gathering, &report->of_job->waits.followed);
	else
		gather_records(&gathering, &report->of_job->calls.log);
	if (rule->source == FROM_CALLS && gathering.waits.count) {
		drop_second_sightings(&gathering.waits);
		keep_those_on_path(report, &gathering.waits);
	}
	judge_all(&gathering, true);
	/* Many commands may each have waited a little, and all alike. */
	judge_all(&gathering, false);
	vector_deinit(&gathering.waits);
}

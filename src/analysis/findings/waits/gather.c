/* Finds the waits that a rule knows, among the path's segments or the records of calls. */
#include "analysis/findings/waits/cause.h"

#define MOST_AT_ONCE 256
/* After its wait, a thread may stop briefly for another, such as for the GIL. */
#define RESUMPTION (5 * MILLISECOND)

/* A wait that no scan hit is taken to be like one that a scan found this shortly before. */
#define LONGEST_SCAN_GAP (150 * MILLISECOND)
#define SHORTEST_SCAN_GAP (10 * MILLISECOND)

struct gathering {
	const struct wait_rule *rule;
	const struct report *report;
	wait_list waits;
	struct map scanned; /* by call_key(): the calls that only scans saw */
};

static bool knows_reason(const struct wait_rule *rule, enum wait_reason reason)
{
	return rule->reasons >> reason & 1;
}

/* It spares most rules a pass over the path. */
static bool may_be_worthwhile(const struct wait_rule *rule, const struct report *report)
{
	int64_t total_ns = 0, unknown_ns = 0;

	if (rule->source == FROM_PATH) {
		vector_for_each(group, &report->of_job->waits.groups)
			if (knows_reason(rule, group->reason))
				total_ns += group->total_ns;
			else if (group->reason == WAIT_UNKNOWN)
				unknown_ns += group->total_ns;
		total_ns += total_ns ? unknown_ns : 0;
	} else {
		vector_for_each(total, &report->of_job->calls.totals)
			if (knows_reason(rule, total->reason))
				total_ns = add_known(total_ns, total->total_ns);
	}
	return finding_is_worthwhile(report, total_ns);
}

/* A module may wait on its host for a lock or a server, as any command may. */
static bool is_of_ansible(const struct report *report, thread_id thread)
{
	process_id id = report->tree->threads.items[thread].process;

	return !process_is_remote(&report->tree->processes.items[id]) &&
	       finding_is_of_ansible(report, id);
}

static bool is_wanted(const struct gathering *gathering, struct wait *wait)
{
	const struct wait_rule *rule = gathering->rule;
	const struct report *report = gathering->report;

	return knows_reason(rule, wait->reason) &&
	       (rule->includes_ansible || !is_of_ansible(report, wait->thread)) &&
	       (!rule->knows || rule->knows(report, wait));
}

static uint64_t call_key(uint32_t command, enum call call)
{
	return (uint64_t)command << 8 | call;
}

static void find_scanned_calls(struct gathering *gathering)
{
	const struct report *report = gathering->report;

	vector_for_each(total, &report->of_job->calls.totals)
		if (total->is_inferred && total->count <= report->job.wall_ns / SHORTEST_SCAN_GAP)
			map_put(&gathering->scanned, call_key(total->command, total->call), 0);
}

static struct wait wait_of_segment(const struct gathering *gathering, const struct segment *segment)
{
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
	};

	wait.is_scanned = segment->is_inferred &&
			  (wait.call == CALL_UNKNOWN ||
			   map_get(&gathering->scanned,
				   call_key(wait_program(gathering->report, &wait).command,
					    wait.call)) != NO_ID);
	return wait;
}

/* Switch records show every wait, but scans see the call of only some. */
static void liken(const struct tree *tree, struct wait *wait, const struct wait *sighting)
{
	if (wait->reason != WAIT_UNKNOWN || !sighting->is_scanned ||
	    wait->end_ns - sighting->end_ns > LONGEST_SCAN_GAP ||
	    wait->waited_ns < sighting->waited_ns / 8 ||
	    tree_process_of(tree, wait->thread) != tree_process_of(tree, sighting->thread))
		return;
	wait->object = sighting->object;
	wait->peer = sighting->peer;
	wait->call = sighting->call;
	wait->reason = sighting->reason;
	wait->has_timed_out = sighting->has_timed_out;
}

static bool continues(const struct wait *wait, const struct wait *earlier)
{
	if (earlier->thread != wait->thread || earlier->call != wait->call ||
	    earlier->object != wait->object || wait->start_ns - earlier->end_ns > RESUMPTION)
		return false;
	/*
	 * Scans cut a long call into several segments, of which only the last counts it. And a
	 * library may wake now and then as it waits for a reply, which is no timeout that expired.
	 */
	return !earlier->count || (earlier->has_timed_out && earlier->reason != WAIT_TIMER &&
				   wait->waited_ns > earlier->waited_ns / earlier->count / 32);
}

/* Timeouts of unlike lengths are the pieces of one. */
static bool is_another_try(const struct wait *wait, const struct wait *earlier)
{
	int64_t each_ns = wait->waited_ns / max64(wait->count, 1);

	return wait->has_timed_out &&
	       llabs(earlier->waited_ns / max64(earlier->count, 1) - each_ns) <= each_ns / 8;
}

/* The last millisecond of a timeout that was rounded down, in a call that names no object. */
static bool is_interlude(const struct wait *wait, const struct wait *earlier)
{
	/* A scan that happens to hit that call does find its object. */
	bool is_remainder = wait->has_timed_out &&
			    wait->waited_ns <= earlier->waited_ns / max64(earlier->count, 1) / 32;

	return earlier->thread == wait->thread && earlier->call == wait->call &&
	       earlier->has_timed_out && earlier->reason != WAIT_TIMER &&
	       (wait->reason == WAIT_TIMER || is_remainder) &&
	       wait->end_ns - earlier->end_ns < RESUMPTION;
}

/*
 * A reply may come between two timed waits, and the call that finds it is then too quick to be
 * recorded. These clients wake now and then as they wait, and succeed only if the reply came.
 */
static bool was_answered(const struct report *report, const struct wait *wait)
{
	const struct process *process = tree_process_of(report->tree, wait->thread);

	return wait->has_timed_out && wait_object(report, wait)->kind == OBJECT_TCP &&
	       process->status == 0 && !wait_is_for_continue(report, wait) &&
	       finding_is_run_of(report, process->label,
				 "curl git-remote-http git-remote-https cargo");
}

static void keep_if_wanted(struct gathering *gathering, struct wait wait)
{
	if (!wait.waited_ns)
		return;
	if (gathering->rule->source == FROM_PATH && was_answered(gathering->report, &wait)) {
		wait.has_timed_out = false;
		wait.count = 1;
	}
	if (is_wanted(gathering, &wait))
		vector_push(&gathering->waits, wait);
}

static void gather_segments(struct gathering *gathering)
{
	struct wait latest = { .thread = NO_ID }, sighting = latest;

	find_scanned_calls(gathering);
	report_for_each_segment(segment, gathering->report) {
		if (segment->state != STATE_BLOCKED || segment->thread == NO_ID ||
		    finding_blames_straggler(gathering->report, segment) ||
		    finding_blames_polling(gathering->report, segment))
			continue;
		struct wait wait = wait_of_segment(gathering, segment);

		if (is_interlude(&wait, &latest))
			continue;
		if (wait.call != CALL_UNKNOWN)
			sighting = wait;
		liken(gathering->report->tree, &wait, &sighting);
		if (continues(&wait, &latest)) {
			wait.count += is_another_try(&wait, &latest) ? latest.count : 0;
			wait.start_ns = latest.start_ns;
			wait.waited_ns += latest.waited_ns;
		} else {
			keep_if_wanted(gathering, latest);
		}
		latest = wait;
	}
	keep_if_wanted(gathering, latest);
	map_deinit(&gathering->scanned);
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
			.waker = record->waker,
			.object = record->object,
			.peer = NO_ID,
			.call = record->call,
			.reason = record->reason,
			.has_timed_out = record->outcome == OUTCOME_TIMED_OUT,
			.is_scanned = record->is_inferred,
		};

		if (wait.waker != NO_ID || gathering->rule->source != FROM_FOLLOWED)
			keep_if_wanted(gathering, wait);
	}
	vector_sort(&gathering->waits, compare64_at);
}

static uint64_t pipe_key(int64_t inode, bool writes)
{
	return (uint64_t)inode << 1 | writes;
}

/* Maps the far end of each pipe that was waited on to the youngest process that held it. */
static void find_pipe_holders(const struct report *report, const wait_list *waits,
			      struct map *holders)
{
	const struct tree *tree = report->tree;

	vector_for_each(wait, waits) {
		const struct object *object = wait_object(report, wait);

		if (object->kind == OBJECT_PIPE && is_known(object->inode))
			map_put(holders, pipe_key(object->inode, !object->writes), wait->thread);
	}
	for (process_id id = 0; holders->count && id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];

		tree_for_each_pipe(end, tree, id) {
			uint64_t key = pipe_key(end->inode, end->writes);

			if (map_get(holders, key) != NO_ID)
				map_put(holders, key, process->first_thread);
		}
	}
}

/* The two ends of a connection go by one name. */
static thread_id find_namesake(const struct report *report, const struct wait *wait)
{
	const struct calls *calls = &report->of_job->calls;
	string_id name = wait_object(report, wait)->name;

	for (size_t i = 0; name != NO_ID && i < calls->totals.count && i < MOST_AT_ONCE; i++) {
		const struct call_total *total = &calls->totals.items[i];

		if (objects_get(&calls->objects, total->object)->name == name &&
		    tree_process_of(report->tree, total->thread)->host ==
			    tree_process_of(report->tree, wait->thread)->host &&
		    total->command != wait_program(report, wait).command)
			return total->thread;
	}
	return NO_ID;
}

static void find_far_ends(const struct report *report, wait_list *waits)
{
	const struct tree *tree = report->tree;
	AUTO(map_deinit) struct map pipe_holders = { 0 };

	find_pipe_holders(report, waits, &pipe_holders);
	vector_for_each(wait, waits) {
		const struct object *object = wait_object(report, wait);
		process_id waiter = tree->threads.items[wait->thread].process;
		struct peer_list peers = objects_peers_at(&report->of_job->calls.objects,
							  wait->object, waiter, wait->end_ns);
		const struct peer *peer = peers.count ? peers.items : NULL;

		if (peer && peer->process == NO_ID)
			wait->peer = peer->outsider;
		else if (peer)
			wait->waker = tree->processes.items[peer->process].first_thread;
		else if (object->kind == OBJECT_PIPE)
			wait->waker =
				map_get(&pipe_holders, pipe_key(object->inode, !object->writes));
		else if (wait->reason == WAIT_SOCKET)
			wait->waker = find_namesake(report, wait);
		if (wait->waker != NO_ID && tree->threads.items[wait->waker].process == waiter)
			wait->waker = NO_ID;
	}
}

static bool is_party_to(const struct tree *tree, thread_id thread, const struct wait *wait)
{
	return thread != NO_ID && wait->waker != NO_ID &&
	       tree_process_of(tree, thread) == tree_process_of(tree, wait->waker);
}

/* Drops the calls that did not hold the job up. */
static void keep_those_on_path(struct gathering *gathering)
{
	const struct report *report = gathering->report;
	wait_list *waits = &gathering->waits;
	bool is_for_resumed = gathering->rule->source == FROM_RESUMED;
	int64_t slack_ns = is_for_resumed ? RESUMPTION : 0;
	AUTO_FREE int64_t *on_path_ns = xcalloc(waits->count + 1, sizeof(int64_t));
	size_t open[MOST_AT_ONCE]; /* the waits that outlasted the last segment */
	size_t open_count = 0, next = 0, kept = 0;

	report_for_each_segment(segment, report) {
		size_t carried = open_count;

		open_count = 0;
		for (size_t at = 0; at < carried || (next < waits->count &&
						     waits->items[next].start_ns < segment->end_ns);
		     at++) {
			size_t i = at < carried ? open[at] : next++;
			const struct wait *wait = &waits->items[i];
			int64_t end_ns = add_known(wait->end_ns, slack_ns);

			if (segment->thread == wait->thread ||
			    (!is_for_resumed && is_party_to(report->tree, segment->thread, wait)))
				on_path_ns[i] +=
					max64(min64(end_ns, segment->end_ns) -
						      max64(wait->start_ns, segment->start_ns),
					      0);
			if (end_ns > segment->end_ns && open_count < MOST_AT_ONCE)
				open[open_count++] = i;
		}
	}
	for (size_t i = 0; i < waits->count; i++) {
		const struct wait *wait = &waits->items[i];

		if (on_path_ns[i] > (is_for_resumed ? 0 : (wait->end_ns - wait->start_ns) / 2))
			waits->items[kept++] = *wait;
	}
	waits->count = kept;
}

wait_list wait_rule_gather(const struct wait_rule *rule, const struct report *report)
{
	struct gathering gathering = { rule, report };

	if (!may_be_worthwhile(rule, report))
		return gathering.waits;
	if (rule->source == FROM_PATH)
		gather_segments(&gathering);
	else if (rule->source == FROM_FOLLOWED)
		gather_records(&gathering, &report->of_job->waits.followed);
	else
		gather_records(&gathering, &report->of_job->calls.log);
	if (rule->source == FROM_CALLS)
		find_far_ends(report, &gathering.waits);
	if ((rule->source == FROM_CALLS || rule->source == FROM_RESUMED) && gathering.waits.count)
		keep_those_on_path(&gathering);
	return gathering.waits;
}

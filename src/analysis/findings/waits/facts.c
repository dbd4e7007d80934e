/* What can be said of a cause: who waited, where, on what, and for how long each time. */
#include "analysis/findings/subtrees.h"
#include "analysis/findings/waits/cause.h"
#include "base/containers/sorted.h"
#include "base/text.h"

bool process_is_within(const struct tree *tree, process_id id, process_id ancestor)
{
	for (int i = 0; i < MOST_GENERATIONS && id != NO_ID && id != ancestor; i++)
		id = tree->processes.items[id].parent;
	return id == ancestor;
}

const struct wait *cause_wait_at(const struct cause *cause, int64_t time_ns)
{
	size_t count = sorted_upper_bound(&cause->waits, &time_ns, compare64_at);

	return count ? &cause->waits.items[count - 1] : NULL;
}

/* An Ansible worker is better known by its task. */
static string_id label_of(const struct report *report, struct program program)
{
	const struct span *task =
		spans_task_of(report->spans, report->tree->processes.items[program.process].span);

	return task && task->worker == program.process && task->label != NO_ID ? task->label
									       : program.label;
}

process_id cause_common_ancestor(const struct cause *cause)
{
	const struct tree *tree = cause->report->tree;
	process_id last = tree->threads.items[cause_last_wait(cause)->thread].process;
	process_id id = tree_process_of(tree, cause->waits.items->thread)->parent;

	for (int i = 0; i < MOST_GENERATIONS && id != NO_ID; i++) {
		if (process_is_within(tree, last, id))
			return id;
		id = tree->processes.items[id].parent;
	}
	return NO_ID;
}

/* The task's name says more than the ssh, the shell or the module that ran a remote command. */
static bool is_users_on_host(const struct report *report, process_id id)
{
	const struct process *process = id == NO_ID ? NULL : &report->tree->processes.items[id];

	return process && process_is_remote(process) && !process->is_remote_command &&
	       !finding_is_of_ansible(report, id);
}

static struct program find_caller(const struct cause *cause)
{
	const struct tree *tree = cause->report->tree;
	struct program caller = cause->program;
	process_id above = cause_common_ancestor(cause);

	/* Each waiter may have a shell of its own. */
	if (above != NO_ID && !process_is_within(tree, caller.process, above))
		above = NO_ID;
	for (int i = 0; i < MOST_GENERATIONS && caller.process != NO_ID; i++) {
		caller = process_starter(cause->report, caller.process);
		if (caller.process == above)
			above = NO_ID;
		if (wait_is_remote(cause->report, &cause->main) &&
		    !is_users_on_host(cause->report, caller.process))
			break;
		if (caller.command != cause->program.command && above == NO_ID)
			return caller;
	}
	return programs_get(tree, NO_ID);
}

static stack_id find_stack(const struct cause *cause)
{
	AUTO(tally_deinit) struct tally stacks = { 0 };

	vector_for_each(wait, &cause->waits) {
		stack_id stack = wait_stacks_find(&cause->report->of_job->waits.stacks,
						  wait->thread, wait->start_ns, wait->end_ns);

		if (stack != NO_ID)
			tally_add(&stacks, 0, stack, wait->waited_ns);
	}
	tally_sort(&stacks);
	return stacks.rows.count ? stacks.rows.items[0].item : NO_ID;
}

static int64_t find_typical_length(const struct cause *cause)
{
	struct length {
		int64_t each_ns, total_ns;
	};
	VECTOR(struct length) lengths = { 0 };
	int64_t left_ns = 0, typical_ns = 0;

	vector_for_each(wait, &cause->waits) {
		vector_push(&lengths, (struct length){ wait->waited_ns / max64(wait->count, 1),
						       wait->waited_ns });
		left_ns = add_known(left_ns, wait->waited_ns / 2);
	}
	vector_sort(&lengths, compare64_at);
	for (size_t i = 0; i < lengths.count && left_ns >= 0; i++) {
		typical_ns = lengths.items[i].each_ns;
		left_ns -= lengths.items[i].total_ns;
	}
	vector_deinit(&lengths);
	return typical_ns;
}

static void find_lengths(struct cause *cause)
{
	VECTOR(int64_t) lengths = { 0 };
	int64_t writes = 0;

	vector_for_each(wait, &cause->waits) {
		cause->count += wait->count;
		cause->waited_ns = add_known(cause->waited_ns, wait->waited_ns);
		writes += wait->call == CALL_WRITE ? wait->count : 0;
		vector_push(&lengths, wait->waited_ns / max64(wait->count, 1));
	}
	vector_sort(&lengths, compare64_at);
	/* A request and its reply count as one. */
	cause->is_exchange = writes && writes < cause->count;
	cause->count =
		cause->is_exchange ? min64(writes, cause->count - writes) : max64(cause->count, 1);
	if (lengths.count) {
		size_t outliers = lengths.count / 5;

		cause->each_ns = lengths.items[lengths.count / 2];
		cause->are_equal =
			lengths.items[lengths.count - 1 - outliers] - lengths.items[outliers] <=
			cause->each_ns / 4;
	}
	vector_deinit(&lengths);
	/* Where scans saw only some of the calls, or cut them up, the median misleads. */
	if (!cause->are_equal || cause->is_exchange ||
	    cause->each_ns < cause->wall_ns / cause->count / 2) {
		cause->each_ns =
			(cause->is_exchange ? cause->wall_ns : cause->waited_ns) / cause->count;
		cause->are_equal = false;
	}
}

/* Long waits of one length may come with many brief ones, such as a runtime's own. */
static void ignore_brief_waits(struct cause *cause)
{
	int64_t count = 0, total_ns = 0;

	vector_for_each(wait, &cause->waits) {
		if (llabs(wait->waited_ns / max64(wait->count, 1) - cause->typical_ns) >
		    cause->typical_ns / 8)
			continue;
		count += wait->count;
		total_ns = add_known(total_ns, wait->waited_ns);
	}
	if (count < 2 || cause->is_exchange || ratio(total_ns, cause->waited_ns) < 0.95)
		return;
	cause->count = count;
	cause->each_ns = cause->typical_ns;
	cause->are_equal = true;
}

/* Returns how many other objects with a name were waited on. */
static size_t find_main_wait(struct cause *cause)
{
	AUTO(tally_deinit) struct tally names = { 0 };

	vector_for_each(wait, &cause->waits) {
		const struct object *object = wait_object(cause->report, wait);

		/* A folder stands for any of its files, so one of those says more. */
		if (object->name != NO_ID)
			tally_add(&names, 0, object->name,
				  object->kind == OBJECT_FOLDER ? wait->waited_ns / 16
								: wait->waited_ns);
	}
	tally_sort(&names);
	vector_for_each(wait, &cause->waits)
		if (wait->waited_ns > cause->main.waited_ns &&
		    (!names.rows.count ||
		     wait_object(cause->report, wait)->name == names.rows.items[0].item))
			cause->main = *wait;
	return names.rows.count ? names.rows.count - 1 : 0;
}

static char *describe_object(const struct cause *cause, size_t others)
{
	const struct report *report = cause->report;
	struct buffer text = { 0 };
	struct bytes name = strings_get(&report->strings, cause->object->name);
	AUTO_FREE char *peer =
		cause->main.peer == NO_ID ? NULL : finding_quote(report, cause->main.peer);

	if (cause->object->is_withheld)
		name.size = 0;
	if (peer && cause->main.reason != WAIT_LOCK)
		buffer_printf(&text, "%s%s%.*s%s", peer, name.size ? " (" : "", (int)name.size,
			      name.size ? name.data : "", name.size ? ")" : "");
	else if (name.size)
		buffer_append(&text, name.data, name.size);
	else
		return NULL;
	if (others && name.size)
		buffer_printf(&text, " and %s %s", format_count((int64_t)others).text,
			      plural((int64_t)others, "other", "others"));
	return buffer_detach(&text);
}

/* Returns how many other commands waited. */
static size_t find_subject(struct cause *cause, string_id *subject)
{
	const struct report *report = cause->report;
	AUTO(tally_deinit) struct tally commands = { 0 };
	AUTO(tally_deinit) struct tally processes = { 0 };
	int64_t with_label_ns = 0, whole_ns = 0;

	vector_for_each(wait, &cause->waits) {
		struct program program = wait_program(report, wait);

		tally_add(&commands, 0, program.command, 0);
		tally_add(&processes, 0, program.process, 0);
		if (program.command == cause->program.command)
			whole_ns = add_known(whole_ns, wait->waited_ns);
		if (program.label == cause->program.label)
			with_label_ns = add_known(with_label_ns, wait->waited_ns);
	}
	cause->process_count = (int64_t)processes.rows.count;
	*subject = ratio(with_label_ns, whole_ns) > 0.75
			   ? label_of(report, cause->program)
			   : report->ranking->commands.items[cause->program.command].name;
	return commands.rows.count - 1;
}

/* Whether a name is right for every waiter, as `sleep 2` is not for a `sleep 0.1`. */
static bool names_all(const struct cause *cause, string_id name)
{
	if (name != cause->program.label ||
	    name == command_name(cause->report, cause->program.command))
		return true;
	vector_for_each(wait, &cause->waits)
		if (wait_program(cause->report, wait).label != name)
			return false;
	return true;
}

static void describe_waiter(struct cause *cause)
{
	const struct report *report = cause->report;
	string_id subject;
	int64_t others = (int64_t)find_subject(cause, &subject);
	AUTO_FREE char *name = finding_quote(report, subject);
	AUTO_FREE char *frame = wait_describe_place(report, cause->stack);
	struct buffer who = { 0 };

	buffer_append_string(&who, name);
	if (others)
		buffer_printf(&who, " and %s other %s", format_count(others).text,
			      plural(others, "command", "commands"));
	if (frame) {
		buffer_printf(&who, ", in %s,", frame);
	} else if (cause->caller.process != NO_ID) {
		string_id label = label_of(report, cause->caller);
		AUTO_FREE char *caller = finding_quote(
			report, label == subject
					? program_name_beside(report, cause->caller, subject)
					: label);

		buffer_append_string(&who, ", run ");
		cause->counts_runs =
			cause->process_count > 1 && !others && names_all(cause, subject);
		if (cause->counts_runs)
			buffer_printf(&who, "%s times ", format_count(cause->process_count).text);
		buffer_printf(&who, "by %s,", caller);
	}
	cause->who = buffer_detach(&who);
	cause->subject = finding_subject(report, subject);
}

void cause_complete(struct cause *cause)
{
	const struct report *report = cause->report;
	size_t other_objects = find_main_wait(cause);

	cause->object = wait_object(report, &cause->main);
	cause->program = wait_program(report, &cause->main);
	cause->stack = find_stack(cause);
	cause->caller = find_caller(cause);
	cause->what = describe_object(cause, other_objects);
	cause->time = xstrdup(finding_time(report, cause->wall_ns).text);
	find_lengths(cause);
	cause->typical_ns = find_typical_length(cause);
	ignore_brief_waits(cause);
	describe_waiter(cause);
}

void cause_deinit(struct cause *cause)
{
	vector_deinit(&cause->waits);
	free(cause->subject);
	free(cause->who);
	free(cause->time);
	free(cause->what);
}

process_id cause_owner_of(const struct cause *cause, const struct wait *wait)
{
	const struct tree *tree = cause->report->tree;
	process_id parent = tree_process_of(tree, wait->thread)->parent;

	return parent != NO_ID && finding_is_run_of(cause->report, cause->program.label,
						    "sleep usleep")
		       ? parent
		       : tree->threads.items[wait->thread].process;
}

const struct process *cause_victim(const struct cause *cause)
{
	const struct tree *tree = cause->report->tree;

	vector_for_each(process, &tree->processes) {
		const struct wait *wait =
			process->killer == NO_ID ? NULL : cause_wait_at(cause, process->killed_ns);

		if (wait && process->killed_ns - wait->end_ns <= AT_ONCE &&
		    process->start_ns < wait->end_ns &&
		    tree->threads.items[process->killer].process == cause_owner_of(cause, wait))
			return process;
	}
	return NULL;
}

void cause_append_lengths(const struct cause *cause, const char *nouns, struct buffer *message)
{
	/* Without switch records, waits that are shorter than scans run into each other. */
	bool is_undercounted = cause->main.is_scanned && cause->each_ns < 3 * AT_ONCE &&
			       (!(cause->report->job.sources & CAPTURE_PERF) ||
				wait_is_remote(cause->report, &cause->main));

	if (cause->count > 1 && cause->main.count == 1 && !cause->main.is_scanned &&
	    ratio(cause->main.waited_ns, cause->waited_ns) > 0.6 && !cause->are_equal)
		buffer_printf(message, ", in %s %s, one of which took %s",
			      format_count(cause->count).text, nouns,
			      format_duration(cause->main.waited_ns).text);
	else if (cause->counts_runs && cause->count == cause->process_count)
		buffer_printf(message, ", %s %s", format_duration(cause->each_ns).text,
			      cause->are_equal ? "each time" : "on average");
	else if (cause->count > 1 && is_undercounted)
		buffer_printf(message, ", in at least %s %s", format_count(cause->count).text,
			      nouns);
	else if (cause->count > 1)
		buffer_printf(message, ", in %s %s of %s %s", format_count(cause->count).text,
			      nouns, format_duration(cause->each_ns).text,
			      cause->are_equal ? "each" : "on average");
}

bool wait_is_for_continue(const struct report *report, const struct wait *wait)
{
	/* That takes a second. Its other timeouts add up to 0.2 s, 1.2 s and so on. */
	return wait->has_timed_out && llabs(wait->end_ns - wait->start_ns - SECOND) <= AT_ONCE &&
	       finding_is_run_of(report, wait_program(report, wait).label, "curl");
}

bool wait_is_for_outsider(const struct report *report, const struct wait *wait)
{
	struct peer_list peers =
		objects_peers_at(&report->of_job->calls.objects, wait->object,
				 report->tree->threads.items[wait->thread].process, wait->end_ns);

	for (size_t i = 0; i < peers.count; i++)
		if (peers.items[i].process == NO_ID)
			return true;
	return wait->peer != NO_ID || wait->reason == WAIT_OUTSIDER;
}

struct call_sum cause_sum_calls(const struct cause *cause, uint32_t command, enum call call)
{
	const struct calls *calls = &cause->report->of_job->calls;
	struct call_sum sum = { 0, UNKNOWN };

	vector_for_each(total, &calls->totals) {
		if (total->command != command || total->call != call ||
		    objects_get(&calls->objects, total->object)->kind != cause->object->kind)
			continue;
		sum.count = add_known(sum.count, total->count);
		sum.bytes = add_known(sum.bytes, total->bytes);
	}
	return sum;
}

static void add_cores(const struct report *report, const struct claims *waits,
		      struct meanwhile *meanwhile)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;
	int64_t cores = max64(report->job.cores, 1);

	for (int i = 0; i < utilisation->count; i++) {
		const struct interval *interval = &utilisation->intervals[i];
		int64_t length_ns = interval->end_ns - interval->start_ns;
		int64_t waited_ns =
			length_ns - claims_open_ns(waits, interval->start_ns, interval->end_ns);
		int64_t demand_ns = interval_demand_ns(interval);
		int64_t idle_ns = scale64(length_ns, cores, 1) - demand_ns;

		meanwhile->demand_ns =
			add_known(meanwhile->demand_ns, scale64(demand_ns, waited_ns, length_ns));
		meanwhile->idle_ns += scale64(clamp64(idle_ns, 0, length_ns), waited_ns, length_ns);
		meanwhile->cpu_ns = add_known(meanwhile->cpu_ns,
					      scale64(interval->cpu_ns, waited_ns, length_ns));
	}
	if (!utilisation->count)
		meanwhile->idle_ns = report->job.wall_ns;
	/* No change makes a job shorter than its work shared among all its cores. */
	meanwhile->saving_ns =
		clamp64(report->job.wall_ns - known_or(report->of_job->totals.cpu_ns, 0) / cores, 0,
			meanwhile->idle_ns);
}

struct meanwhile cause_meanwhile(const struct cause *cause)
{
	const struct report *report = cause->report;
	AUTO(claims_deinit) struct claims waits = { 0 };
	AUTO(tally_deinit) struct tally labels = { 0 };
	struct meanwhile meanwhile = { .label = NO_ID };

	vector_for_each(wait, &cause->waits)
		claims_add(&waits, wait->start_ns, wait->end_ns);
	claims_settle(&waits);
	if (wait_is_remote(report, &cause->main)) /* it held up none of our cores */
		meanwhile.idle_ns = meanwhile.saving_ns = cause->wall_ns;
	else
		add_cores(report, &waits, &meanwhile);
	meanwhile.saving_ns = min64(meanwhile.saving_ns, cause->wall_ns);
	report_for_each_segment(segment, report) {
		int64_t inside_ns = segment->end_ns - segment->start_ns -
				    claims_open_ns(&waits, segment->start_ns, segment->end_ns);

		if (!inside_ns || segment->thread == NO_ID)
			continue;
		tally_add(&labels, 0,
			  programs_at(report->tree, segment->thread, segment->start_ns).label,
			  inside_ns);
		if (segment_is_busy(segment))
			meanwhile.busy_ns += inside_ns;
		else if (segment->reason == WAIT_TIMER)
			meanwhile.asleep_ns += inside_ns;
	}
	tally_sort(&labels);
	if (labels.rows.count)
		meanwhile.label = labels.rows.items[0].item;
	return meanwhile;
}

bool cause_is_beside_work(const struct cause *cause)
{
	return cause_meanwhile(cause).demand_ns > cause->wall_ns / 4 * 3;
}

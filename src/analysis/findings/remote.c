#include "analysis/findings/remote.h"

#include "analysis/process/lookup.h"
#include "base/text.h"

/* These rest on our cores, memory and forks, or on steps and files, which are only known here. */
#define LOCAL_KINDS                                                                                \
	"short_of_memory cpu_quota affinity oversubscribed other_load gil job_slots costly_forks " \
	"shared_input needless_rebuild late_start slow_worker sub_make in_turn needless_wait "     \
	"independent_steps shared_headers gating_step serial"

struct place {
	const struct process
		*process;	 /* that had the most, or NULL if the claims are mostly local */
	const struct span *task; /* or NULL */
	int64_t other_tasks;
};

static uint32_t group_of(const struct report *report, const struct process *process)
{
	const struct span *task = spans_task_of(report->spans, process->span);

	return task ? groups_index_of(report->groups, task) : NO_ID;
}

static struct place find_place(const struct report *report, const struct claims *claims)
{
	const struct process *processes = report->tree->processes.items;
	AUTO(tally_deinit) struct tally by_task = { 0 }, by_process = { 0 };
	int64_t remote_ns = 0;

	report_for_each_segment(segment, report) {
		int64_t claimed_ns = claims_covered_ns(claims, segment->start_ns, segment->end_ns);

		if (!claimed_ns || !segment_is_remote(report->tree, segment))
			continue;
		process_id id = segment_process(report->tree, segment);

		tally_add(&by_task, 0, group_of(report, &processes[id]), claimed_ns);
		tally_add(&by_process, group_of(report, &processes[id]), id, claimed_ns);
		remote_ns += claimed_ns;
	}
	if (remote_ns <= claims_covered_ns(claims, 0, report->job.wall_ns) / 2)
		return (struct place){ 0 };
	tally_sort(&by_task);
	tally_sort(&by_process);
	const struct tally_row *top = by_task.rows.items;
	const struct process *process = &processes[tally_group(&by_process, top->item).rows->item];
	struct place place = { process, spans_task_of(report->spans, process->span) };

	/* One with next to nothing is left out, as for the `sleep 0` that ends every module. */
	vector_for_each(task, &by_task.rows)
		place.other_tasks += task != top && task->sum >= top->sum / 10;
	return place;
}

/* The path goes through one host at a time, but the same may have happened on others beside it. */
static int64_t count_hosts(const struct report *report, const struct process *model)
{
	const struct process *processes = report->tree->processes.items;
	int64_t least_ns = process_life_ns(report, (process_id)(model - processes)) / 2;
	AUTO(map_deinit) struct map hosts = { 0 };

	for (process_id id = 0; id < report->tree->processes.count; id++)
		if (process_is_remote(&processes[id]) && processes[id].label == model->label &&
		    process_life_ns(report, id) >= least_ns &&
		    group_of(report, &processes[id]) == group_of(report, model))
			map_put(&hosts, processes[id].host, 0);
	return (int64_t)hosts.count;
}

static void append_unquoted(struct buffer *out, const struct report *report, string_id name)
{
	AUTO_FREE char *quoted = finding_quote(report, name);

	buffer_append(out, quoted + 1, strlen(quoted) - 2);
}

/* "Migrate (db1 +2)" */
static void append_place(struct buffer *out, const struct report *report, struct place place)
{
	int64_t others = count_hosts(report, place.process) - 1;

	if (place.task && place.task->label != NO_ID) {
		append_unquoted(out, report, place.task->label);
		buffer_append_byte(out, ' ');
	}
	buffer_append_byte(out, '(');
	append_unquoted(out, report, place.process->host);
	if (others)
		buffer_printf(out, " +%s", format_count(others).text);
	buffer_append_byte(out, ')');
}

bool remote_place_finding(const struct report *report, struct finding *finding,
			  const struct claims *claims)
{
	struct place place =
		report_is_remote(report) ? find_place(report, claims) : (struct place){ 0 };

	if (!place.process)
		return true;
	AUTO_FREE char *message = finding->message;
	AUTO(buffer_deinit) struct buffer where = { 0 };

	append_place(&where, report, place);
	if (place.other_tasks)
		finding->message = xasprintf("In `%s` and %s other %s: %s", buffer_string(&where),
					     format_count(place.other_tasks).text,
					     plural(place.other_tasks, "task", "tasks"), message);
	else if (*message == '`')
		finding->message = xasprintf("`%s > %s", buffer_string(&where), message + 1);
	else
		finding->message = xasprintf("In `%s`: %s", buffer_string(&where), message);
	return !text_is_one_of(bytes_of(finding->kind), LOCAL_KINDS);
}

bool remote_explains_straggler(const struct report *report, const struct claims *claims)
{
	int64_t explained_ns = 0;

	if (!report_is_remote(report))
		return false;
	report_for_each_segment(segment, report)
		if (segment_is_remote(report->tree, segment) &&
		    finding_is_in_late_task(report, segment))
			explained_ns +=
				claims_covered_ns(claims, segment->start_ns, segment->end_ns);
	return explained_ns > report->of_job->playbook.straggler.lateness_ns / 2;
}

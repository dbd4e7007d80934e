#include "analysis/findings/ansible/tasks.h"

#include "analysis/process/lookup.h"
#include "base/text.h"

/* These choose their module by a fact, and gather that themselves if they must. */
#define FACT_READERS "package service yum dnf"
#define SECONDS_IN_A_YEAR (365 * 24 * 3600)

bool task_uses(const struct report *report, const struct span *task, const char *modules)
{
	struct bytes rest = strings_get(&report->strings, task->texts[TEXT_MODULE]), name = rest;

	while (rest.size)
		name = text_take_until(&rest, '.');
	return text_is_one_of(name, modules);
}

bool task_succeeded(const struct report *report, const struct span *task)
{
	return text_is_one_of(strings_get(&report->strings, task->texts[TEXT_STATUS]),
			      "ok changed");
}

bool task_is_set_to(const struct report *report, const struct span *task, enum setting setting,
		    const char *values)
{
	struct bytes value = setting_text(report->spans, task, setting);

	return value.size && text_is_one_of(value, values);
}

bool task_would_pipeline(const struct report *report, const struct span *task)
{
	return task_is_set_to(report, task, SETTING_PIPELINING, "0") &&
	       task_is_set_to(report, task, SETTING_CAN_PIPELINE, "1");
}

int64_t task_setting_ns(const struct report *report, const struct span *task, enum setting setting)
{
	int64_t seconds = setting_number(report->spans, task, setting);

	return is_known(seconds) && seconds <= SECONDS_IN_A_YEAR ? seconds * SECOND : UNKNOWN;
}

void tasks_find_runs(const struct report *report, struct cuts *runs)
{
	const struct phases *phases = &report->of_job->phases;

	vector_for_each(stretch, &phases->stretches)
		if (stretch->phase == SSH_EXECUTE && stretch->activity == SSH_ROUND_TRIP)
			cuts_add(runs, spans_at(report->spans, stretch->task), stretch->start_ns,
				 stretch->end_ns);
	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];
		const struct span *task = spans_task_of(report->spans, process->span);

		if (task && process->parent == task->worker && task->worker != NO_ID &&
		    report->of_job->playbook.parts[id] != PART_TRANSPORT &&
		    !phases_of_task(phases, task->task).count)
			cuts_add(runs, task, process->start_ns,
				 min64(process_end_ns(report, id), task->end_ns));
	}
	cuts_sort(runs);
}

bool task_is_implicit_gathering(const struct report *report, const struct span *task)
{
	return task_uses(report, task, "gather_facts") &&
	       text_equals(strings_get(&report->strings, task->texts[TEXT_NAME]),
			   "Gathering Facts");
}

bool task_facts_go_unread(const struct report *report, const struct span *task)
{
	if (!task_is_set_to(report, task, SETTING_FACT_CACHE, "memory"))
		return false;
	vector_for_each(span, &report->spans->all) {
		struct bytes flags = buffer_bytes(&span->attributes);

		if (span->kind == SPAN_TASK && task_uses(report, span, FACT_READERS))
			return false;
		if (span->kind == SPAN_PLAYBOOK && (attribute_is_on(flags, "facts_read") ||
						    !attribute_is_on(flags, "facts_unnamed")))
			return false;
	}
	return true;
}

/* Ansible looks for a host's Python before the first module, with calls that move no module. */
static bool is_discovery(const struct ssh_stretch *stretch)
{
	return stretch->phase == SSH_PREPARE && stretch->activity == SSH_ROUND_TRIP &&
	       !stretch->is_for_module;
}

void task_cut_whole(const struct report *report, const struct span *task, struct cuts *cuts)
{
	struct ssh_stretches all = phases_of_task(&report->of_job->phases, task->task);
	int64_t start_ns = task->start_ns;

	for (size_t i = 0; i < all.count; i++) {
		if (is_discovery(&all.items[i])) {
			cuts_add_calls(cuts, report, task, start_ns, all.items[i].start_ns);
			start_ns = all.items[i].end_ns;
		}
	}
	cuts_add_calls(cuts, report, task, start_ns, task->end_ns);
}

#include "analysis/findings/ansible/tasks.h"

#include "analysis/process/lookup.h"
#include "base/text.h"

#define SECONDS_IN_A_YEAR (INT64_C(365) * 24 * 3600)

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

/* One host held up the others. */
#include "analysis/ansible/settings.h"
#include "analysis/findings/price.h"

/* Whether the others could go on without it is for find_lockstep() to say. */
static const char *straggler_remedy(const struct report *report, const struct span *play)
{
	if (setting_toggle(report->spans, play, SETTING_SERIAL) == TOGGLE_ON)
		return "Speed that up: under `serial`, later batches wait for it too.";
	return "Speed that up, or move some of that host's work to others.";
}

/* The host is as quick as the others. */
static double on_time(const struct report *report, const struct process *process, const void *worst)
{
	const struct span *task = spans_task_of(report->spans, process->span);

	return task && task->texts[TEXT_HOST] == ((const struct span *)worst)->texts[TEXT_HOST]
		       ? 1 - ratio(clamp64(task->lateness_ns, 0, span_length_ns(task)),
				   span_length_ns(task))
		       : 1;
}

/* The time in a host's tasks that no finding explains, as that of a slow login does. */
static int64_t unexplained_ns(const struct report *report, const struct findings *findings,
			      string_id host)
{
	int64_t sum_ns = 0;

	vector_for_each(task, &report->spans->all)
		if (task->kind == SPAN_TASK && task->texts[TEXT_HOST] == host)
			sum_ns = add_known(sum_ns, claims_open_ns(&findings->claims, task->start_ns,
								  task->end_ns));
	return sum_ns;
}

void find_straggler(const struct report *report, struct findings *findings)
{
	const struct straggler *straggler = &report->of_job->playbook.straggler;
	const struct span *worst = straggler->worst_task;

	if (!worst ||
	    unexplained_ns(report, findings, worst->texts[TEXT_HOST]) < straggler->lateness_ns / 2)
		return;
	AUTO_FREE char *host = finding_quote(report, worst->texts[TEXT_HOST]);
	AUTO_FREE char *task = finding_quote(report, worst->label);

	finding_add(findings, straggler->lateness_ns,
		    "%s held up %s other %s for %s, longest in %s. %s", host,
		    format_count(worst->waiter_count).text,
		    plural(worst->waiter_count, "host", "hosts"),
		    finding_time(report, straggler->lateness_ns).text, task,
		    straggler_remedy(report, spans_at(report->spans, worst->play)));
	finding_set_price(findings,
			  price_of_processes(report, on_time, worst, straggler->lateness_ns));
}

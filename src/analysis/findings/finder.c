#include "analysis/findings/finder.h"

#include <stdio.h>

#include "analysis/spans/labels.h"
#include "base/text.h"

#define LONGEST_NAME 48
/* A remote module with this much CPU time is at work, and not just starting. */
#define LEAST_MODULE_WORK SECOND

struct finding *finding_add(struct findings *findings, int64_t wall_ns, const char *format, ...)
{
	struct buffer message = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&message, format, arguments);
	va_end(arguments);
	vector_push(&findings->list, (struct finding){ .message = buffer_detach(&message),
						       .cost_ns = UNKNOWN,
						       .wall_ns = wall_ns,
						       .saving_ns = UNKNOWN });
	vector_push(&findings->quotes, (struct quote){ .removed_ns = UNKNOWN });
	findings->claims.copy = &finding_latest_quote(findings)->claims;
	return &findings->list.items[findings->list.count - 1];
}

void finding_pass_over(struct findings *findings)
{
	findings->claims.copy = &findings->upheld;
}

bool finding_was_made(const struct findings *findings, const char *kind)
{
	vector_for_each(finding, &findings->earlier)
		if (!strcmp(finding->kind, kind))
			return true;
	return false;
}

char *finding_subject(const struct report *report, string_id id)
{
	return id == NO_ID ? NULL : xstrdup(strings_get(&report->strings, id).data);
}

char *finding_quote(const struct report *report, string_id id)
{
	struct bytes name = strings_get(&report->strings, id), tail = label_tail(name);

	name.size -= tail.size;
	struct bytes start = text_prefix(name, LONGEST_NAME);

	return xasprintf("`%.*s%s%.*s`", (int)start.size, start.data,
			 start.size < name.size ? "…" : "", BYTES(tail));
}

char *finding_quote_step(const struct report *report, const struct step *step)
{
	if (step->output == NO_ID)
		return finding_quote(report, step->label);
	AUTO_FREE char *file = finding_quote(report, step->label);
	AUTO_FREE char *command =
		finding_quote(report, report->tree->processes.items[step->busiest].label);

	return xasprintf("%s (%s)", file, command);
}

struct phrase finding_share(const struct report *report, int64_t wall_ns)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.4s of the %s",
		 format_share(wall_ns, report->job.wall_ns).text,
		 report_is_narrowed(report) ? "selection" : "job");
	return phrase;
}

struct phrase finding_time(const struct report *report, int64_t wall_ns)
{
	struct phrase phrase;

	snprintf(phrase.text, sizeof(phrase.text), "%.12s (%.24s)", format_duration(wall_ns).text,
		 finding_share(report, wall_ns).text);
	return phrase;
}

bool finding_is_run_of(const struct report *report, string_id name, const char *programs)
{
	struct bytes text = strings_get(&report->strings, name);

	return text_is_one_of(text_basename(text_take_until(&text, ' ')), programs);
}

bool finding_is_worthwhile(const struct report *report, int64_t saving_ns)
{
	return cost_is_notable(saving_ns, report->job.wall_ns, 0.1);
}

int64_t finding_open_ns(const struct report *report, const struct findings *findings,
			segment_test *test, const void *context)
{
	int64_t open_ns = 0;

	report_for_each_segment(segment, report)
		if (test(report, segment, context))
			open_ns += claims_open_ns(&findings->claims, segment->start_ns,
						  segment->end_ns);
	return open_ns;
}

void finding_claim(const struct report *report, struct findings *findings, segment_test *test,
		   const void *context)
{
	report_for_each_segment(segment, report)
		if (test(report, segment, context))
			claims_add(&findings->claims, segment->start_ns, segment->end_ns);
}

/* A master calls itself `ssh:`. It detaches so quickly that its parent and name may be missed. */
static bool may_be_connection(const struct report *report, const struct process *process)
{
	return !process_is_remote(process) &&
	       ((process->parent == NO_ID && process->argv == NO_ID) ||
		finding_is_run_of(report, process->label, "ssh ssh: sftp scp sshpass"));
}

bool finding_is_of_ansible(const struct report *report, process_id id)
{
	const enum part *parts = report->of_job->playbook.parts;
	const struct process *process = &report->tree->processes.items[id];

	if (process_is_remote(process) && process->own.cpu_ns >= LEAST_MODULE_WORK)
		return false;
	return parts && ((parts[id] != PART_SHARED && parts[id] != PART_COMMAND) ||
			 may_be_connection(report, process));
}

bool finding_are_scheduled_apart(const struct report *report, process_id a, process_id b)
{
	const struct steps *steps = &report->of_job->steps;
	step_id first = steps->by_process[a], second = steps->by_process[b];

	return first != NO_ID && second != NO_ID && steps_lift(steps, &first, &second) &&
	       group_is_scheduled(step_group_of(steps, steps_at(steps, second)));
}

bool finding_is_in_late_task(const struct report *report, const struct segment *segment)
{
	const struct span *task = spans_task_of(report->spans, segment->span);
	const struct span *worst = report->of_job->playbook.straggler.worst_task;

	return task && worst && task->texts[TEXT_HOST] == worst->texts[TEXT_HOST] &&
	       task->lateness_ns > span_length_ns(task) / 4;
}

/* What a process did on the host says more than that the host was slow. */
bool finding_blames_straggler(const struct report *report, const struct segment *segment)
{
	return finding_is_in_late_task(report, segment) &&
	       !segment_is_remote(report->tree, segment);
}

double finding_runnable_threads(const struct report *report)
{
	return ratio(add_known(report->of_job->totals.cpu_ns, report->of_job->totals.runqueue_ns),
		     report->job.wall_ns);
}

int64_t finding_core_shortage_ns(const struct report *report)
{
	const struct job_facts *job = &report->job;
	int64_t queued_ns = report->ranking->local_queued_ns;

	/*
	 * Somewhat more work than cores is how cores are kept busy. Queueing behind the rest of the
	 * machine is no fault of the job's, and shows in the table of the path.
	 */
	if (job->cores < 1 || finding_runnable_threads(report) < 1.6 * (double)job->cores ||
	    !cost_is_notable(queued_ns, job->wall_ns, 0.3))
		return 0;
	return queued_ns;
}

bool finding_blames_forks(const struct report *report)
{
	return report->of_job->playbook.parts &&
	       report->spans->most_forks_in_use > report->job.cores;
}

/* Each module was copied to a file and removed again, where a pipe would do. */
#include "analysis/findings/ansible/option.h"
#include "analysis/findings/ansible/tasks.h"
#include "analysis/process/lookup.h"

/* These need a temporary folder even with pipelining. */
#define FILE_MOVERS "copy template unarchive assemble script uri"

static const struct ansible_option over_ssh = { "pipelining", "ssh_connection",
						"ANSIBLE_SSH_PIPELINING",
						"ansible_ssh_pipelining" };
static const struct ansible_option over_others = { "pipelining", "connection", "ANSIBLE_PIPELINING",
						   "ansible_pipelining" };

struct chores {
	struct cuts cuts;
	int64_t count;
	const struct span *example;
	bool has_sudo;
};

static bool would_pipeline(const struct report *report, const struct span *task,
			   const char *connection)
{
	return task_would_pipeline(report, task) &&
	       task_is_set_to(report, task, SETTING_CONNECTION, connection);
}

static void add_chore(struct chores *chores, const struct report *report, const struct span *task,
		      int64_t start_ns, int64_t end_ns)
{
	cuts_add_calls(&chores->cuts, report, task, start_ns, end_ns);
	chores->count++;
	chores->example = chores->example ?: task;
	chores->has_sudo |= task_is_set_to(report, task, SETTING_BECOME, "sudo");
}

static void find_remote_chores(struct chores *chores, const struct report *report)
{
	const struct ssh_stretch *login = NULL;

	vector_for_each(stretch, &report->of_job->phases.stretches) {
		const struct span *task = spans_at(report->spans, stretch->task);

		if (stretch->activity == SSH_ROUND_TRIP && stretch->is_for_module &&
		    would_pipeline(report, task, "ssh"))
			add_chore(chores, report, task, (login ?: stretch)->start_ns,
				  stretch->end_ns);
		login = stretch->activity == SSH_LOGIN && !stretch->is_cut_short ? stretch : NULL;
	}
}

static void find_local_chores(struct chores *chores, const struct report *report)
{
	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];
		const struct span *task = spans_task_of(report->spans, process->span);

		if (report->of_job->playbook.parts[id] == PART_TRANSPORT && task &&
		    process->parent == task->worker && would_pipeline(report, task, "local") &&
		    !task_uses(report, task, FILE_MOVERS))
			add_chore(chores, report, task, process->start_ns,
				  process_end_ns(report, id));
	}
}

void find_no_pipelining(const struct report *report, struct findings *findings)
{
	struct chores chores = { 0 };

	find_remote_chores(&chores, report);
	bool is_remote = chores.count;

	/* The line for SSH would not reach the local connection. */
	if (!is_remote)
		find_local_chores(&chores, report);
	AUTO(cuts_deinit) struct cuts cuts = chores.cuts;
	int64_t cost_ns = cuts_cost_ns(&cuts, report, findings);

	if (!cost_ns)
		return;
	AUTO_FREE char *line =
		option_line(report, chores.example, is_remote ? &over_ssh : &over_others, "True");

	finding_add(findings, cost_ns,
		    "Pipelining is off, so %s %s only copied modules or cleaned up, which took %s. "
		    "Set %s.%s",
		    format_count(chores.count).text, is_remote ? "round trips" : "commands",
		    finding_time(report, cost_ns).text, line,
		    chores.has_sudo ? " With `become`, first see that no host's sudoers has "
				      "`requiretty`."
				    : "");
	cuts_conclude(&cuts, report, findings);
}

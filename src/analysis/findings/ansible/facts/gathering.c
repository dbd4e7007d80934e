#include "analysis/findings/ansible/facts/gathering.h"

#include "base/text.h"

/* These choose their module by a fact, and gather that themselves if they must. */
#define FACT_READERS "package service yum dnf"
#define FACT_CHANGERS "reboot hostname"

bool gathering_is_implicit(const struct report *report, const struct span *task)
{
	return task_uses(report, task, "gather_facts") &&
	       text_equals(strings_get(&report->strings, task->texts[TEXT_NAME]),
			   "Gathering Facts");
}

bool gathering_is_unused(const struct report *report, const struct span *task)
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

/* Before a host's first module, Ansible looks for its Python, and `--remote` sends the helper. */
static bool is_host_setup(const struct ssh_stretch *stretch)
{
	return (stretch->phase == SSH_PREPARE || stretch->phase == SSH_TRANSFER) &&
	       stretch->activity == SSH_ROUND_TRIP && !stretch->is_for_module;
}

void gathering_cut(const struct report *report, const struct span *task, struct cuts *cuts)
{
	struct ssh_stretches all = phases_of_task(&report->of_job->phases, task->task);
	int64_t start_ns = task->start_ns;

	for (size_t i = 0; i < all.count; i++) {
		if (is_host_setup(&all.items[i])) {
			cuts_add_calls(cuts, report, task, start_ns, all.items[i].start_ns);
			start_ns = all.items[i].end_ns;
		}
	}
	cuts_add_calls(cuts, report, task, start_ns, task->end_ns);
}

/* Each controller has facts of its own. */
static uint64_t host_key(const struct span *task)
{
	return (uint64_t)task->owner << 32 | task->texts[TEXT_HOST];
}

/* Root sees more facts, and has another home and environment. */
static bool would_serve(const struct report *report, const struct span *first,
			const struct span *later)
{
	return setting_toggle(report->spans, first, SETTING_GATHER_SUBSET) == TOGGLE_OFF &&
	       setting_toggle(report->spans, first, SETTING_BECOME) ==
		       setting_toggle(report->spans, later, SETTING_BECOME);
}

struct repeats repeats_find(const struct report *report)
{
	AUTO(map_deinit) struct map firsts = { 0 }, changed = { 0 };
	struct repeats repeats = { 0 };

	report_for_each_task(task, report) {
		uint64_t host = host_key(task);
		const struct span *first = spans_at(report->spans, map_get(&firsts, host));

		if (!task_succeeded(report, task))
			continue;
		if (first && task_uses(report, task, FACT_CHANGERS))
			map_put(&changed, host, 0);
		if (!gathering_is_implicit(report, task))
			continue;
		if (!first) {
			map_put(&firsts, host, task->task);
			continue;
		}
		vector_push(&repeats.tasks, task->task);
		repeats.is_any_needed |=
			!would_serve(report, first, task) || map_get(&changed, host) != NO_ID;
	}
	return repeats;
}

void repeats_deinit(struct repeats *repeats)
{
	vector_deinit(&repeats->tasks);
}

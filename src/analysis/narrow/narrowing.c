#include "analysis/narrow/choice.h"

static void cover(struct narrowing *narrowing, int64_t start_ns, int64_t end_ns)
{
	narrowing->start_ns = min64(narrowing->start_ns, start_ns);
	narrowing->end_ns = max64(narrowing->end_ns, end_ns);
}

static void keep_as_context(enum share *shares, uint32_t id)
{
	if (id != NO_ID && shares[id] == SHARE_NONE)
		shares[id] = SHARE_CONTEXT;
}

static enum share share_by_spans(const struct narrowing *narrowing, const struct process *process)
{
	const struct membership *memberships = narrowing->whole->spans->memberships.items;
	bool has_visited = narrowing_selects(narrowing, process->birth_span);

	if (has_visited && narrowing_selects(narrowing, process->span))
		return SHARE_ALL;
	for (uint32_t at = process->latest_membership; at != NO_ID; at = memberships[at].earlier)
		has_visited |= narrowing_selects(narrowing, memberships[at].span);
	return has_visited ? SHARE_CONTEXT : SHARE_NONE;
}

/* The owners of the spans are kept already. */
static void keep_processes(struct narrowing *narrowing)
{
	const struct tree *tree = narrowing->whole->tree;
	enum share *processes = narrowing->processes;

	keep_as_context(processes, tree->root);
	for (process_id id = (process_id)tree->processes.count; id--;) {
		const struct process *process = &tree->processes.items[id];

		processes[id] = share_by_spans(narrowing, process) ?: processes[id];
		if (processes[id] != SHARE_NONE)
			keep_as_context(processes, process->parent);
		if (processes[id] == SHARE_ALL)
			cover(narrowing, process->start_ns,
			      known_or(process->end_ns, narrowing->whole->job.wall_ns));
	}
	for (thread_id id = 0; id < tree->threads.count; id++)
		narrowing->threads[id] = processes[tree->threads.items[id].process];
}

static void keep_delegates(struct narrowing *narrowing)
{
	vector_for_each(stretch, &narrowing->whole->of_job->phases.stretches)
		if (narrowing_selects(narrowing, stretch->task))
			map_put(&narrowing->hosts, stretch->host, 0);
}

struct error *narrowing_init(struct narrowing *narrowing, const struct report *whole,
			     const struct narrow_request *request, const char *name)
{
	*narrowing = (struct narrowing){ whole, request,
					 xcalloc(report_span_count(whole), sizeof(enum share)),
					 .start_ns = INT64_MAX };
	struct error *error = choose_spans(whole, request, name, narrowing->spans);

	if (error)
		return error;
	const struct tree *tree = whole->tree;

	narrowing->processes = xcalloc(tree->processes.count, sizeof(enum share));
	narrowing->threads = xcalloc(tree->threads.count, sizeof(enum share));
	for (span_id id = (span_id)whole->spans->all.count; id--;) {
		const struct span *span = spans_at(whole->spans, id);

		if (narrowing->spans[id] == SHARE_NONE)
			continue;
		if (narrowing->spans[id] == SHARE_ALL) {
			cover(narrowing, span->start_ns, span->end_ns);
			map_put(&narrowing->hosts, span->texts[TEXT_HOST], 0);
		}
		keep_as_context(narrowing->spans, span->parent);
		keep_as_context(narrowing->processes, span->owner);
		if (whole->kind == REPORT_TRACE)
			narrowing->threads[span->thread] =
				narrowing
					->threads[tree->processes.items[span->owner].first_thread] =
					SHARE_ALL;
	}
	if (whole->kind == REPORT_JOB) {
		keep_processes(narrowing);
		keep_delegates(narrowing);
	}
	return NULL;
}

void narrowing_deinit(struct narrowing *narrowing)
{
	free(narrowing->spans);
	free(narrowing->processes);
	free(narrowing->threads);
	map_deinit(&narrowing->hosts);
}

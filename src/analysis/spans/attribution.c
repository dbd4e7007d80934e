/* Charges each process, and each part of the critical path, to a span. */
#include "analysis/path/segment.h"
#include "analysis/spans/spans.h"
#include "base/containers/sorted.h"
#include "base/text.h"

struct item {
	span_id task;
	span_id id;
	int64_t start_ns;
};

typedef VECTOR(struct item) item_list;

static int by_task_and_start(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return compare64(a->task, b->task) ?: compare64(a->start_ns, b->start_ns);
}

/* The item of a task's loop that was under way at a time, or else the task. */
static span_id item_at(const struct spans *spans, const item_list *items, span_id task,
		       int64_t time_ns)
{
	struct item wanted = { task, NO_ID, time_ns };
	size_t count = sorted_upper_bound(items, &wanted, by_task_and_start);
	const struct item *item = count ? &items->items[count - 1] : NULL;

	return item && item->task == task && time_ns <= spans_at(spans, item->id)->end_ns ? item->id
											  : task;
}

/* An ssh master or a network connection daemon is started by one task, and then serves many. */
static bool is_shared_connection(const struct tree *tree, const struct process *process,
				 const struct span *task)
{
	struct bytes argv = strings_get(tree->strings, process->argv), rest = argv;
	struct bytes program = text_take_until(&rest, '\0');

	if (is_known(process->end_ns) && process->end_ns <= task->end_ns)
		return false;
	return text_equals(text_basename(program), "ssh") || text_starts_with(program, "ssh:") ||
	       text_contains(argv, "ansible-connection") ||
	       text_contains(argv, "ansible_connection_cli_stub");
}

static span_id true_birth_span(const struct spans *spans, const struct tree *tree,
			       const item_list *items, const struct process *process,
			       const span_id *born_in)
{
	const struct span *task = spans_at(spans, process->birth_span);

	if (!task || task->kind != SPAN_TASK || process->parent == NO_ID ||
	    born_in[process->parent] != process->birth_span)
		return process->birth_span;
	if (is_shared_connection(tree, process, task))
		return task->playbook;
	if (process->parent != task->worker)
		return tree->processes.items[process->parent].birth_span;
	/* An item's bounds are known only roughly, so its processes are placed by their middle. */
	int64_t end_ns = clamp64(process->end_ns, process->start_ns, task->end_ns);

	return item_at(spans, items, process->birth_span,
		       process->start_ns + (end_ns - process->start_ns) / 2);
}

void spans_assign_processes(const struct spans *spans, struct tree *tree)
{
	if (!spans->all.count)
		return;
	AUTO_FREE span_id *born_in = xcalloc(tree->processes.count, sizeof(*born_in));
	item_list items = { 0 };

	for (span_id id = 0; id < spans->all.count; id++) {
		const struct span *span = spans_at(spans, id);

		if (span->kind == SPAN_ITEM)
			vector_push(&items, (struct item){ span->parent, id, span->start_ns });
	}
	vector_sort(&items, by_task_and_start);
	vector_for_each(process, &tree->processes) {
		born_in[process - tree->processes.items] = process->birth_span;
		process->birth_span = true_birth_span(spans, tree, &items, process, born_in);
		if (process->latest_membership == NO_ID)
			process->span = process->birth_span;
	}
	vector_deinit(&items);
}

static void charge(const struct spans *spans, span_id id, struct load part)
{
	if (id != NO_ID)
		load_add(&spans_at(spans, id)->load, &part);
}

/* A process that moved between spans has its CPU divided, and its other figures go to the last. */
static void charge_process(const struct spans *spans, const struct process *process)
{
	struct load whole = LOAD_NONE, share = LOAD_NONE;
	int64_t left_ns = process->own.cpu_ns;

	whole.process_count = 1;
	whole.runqueue_ns = process_is_remote(process) ? UNKNOWN : process->runqueue_ns;
	whole.peak_rss_bytes = process->peak_rss_bytes;
	if (process->unattributed_cpu_ns)
		whole.cpu_ns = process->unattributed_cpu_ns;
	charge(spans, process->span, whole);
	for (uint32_t at = process->latest_membership; at != NO_ID && is_known(left_ns);) {
		const struct membership *membership = &spans->memberships.items[at];

		share.cpu_ns = left_ns - clamp64(membership->cpu_before_ns, 0, left_ns);
		left_ns -= share.cpu_ns;
		charge(spans, membership->span, share);
		at = membership->earlier;
	}
	share.cpu_ns = left_ns;
	charge(spans, process->birth_span, share);
}

void spans_sum_loads(struct spans *spans, const struct tree *tree, const struct spill *path)
{
	if (!spans->all.count)
		return;
	struct load on_path = LOAD_NONE;

	vector_for_each(process, &tree->processes)
		charge_process(spans, process);
	spill_for_each(struct segment, segment, path) {
		on_path.critical_ns = segment->end_ns - segment->start_ns;
		charge(spans, segment->span, on_path);
	}
	for (span_id id = (span_id)spans->all.count; id--;) {
		const struct span *span = spans_at(spans, id);
		struct load load = span->load;

		/* The hosts of a playbook that a task runs are not that task's host. */
		if (span->kind == SPAN_PLAYBOOK)
			load.slot_wait_ns = load.host_wait_ns = UNKNOWN;
		charge(spans, span->parent, load);
	}
}

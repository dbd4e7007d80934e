/*
 * A missing edge does not prove that two steps are independent. This finds the other ways in which
 * one may have needed another: both touched a file or folder, or something was out of our sight.
 */
#include "analysis/steps/passes.h"
#include "base/containers/sorted.h"

enum touch {
	TOUCH_READ,
	TOUCH_LIST,
	TOUCH_WRITE,
	TOUCH_ENTRIES,
	TOUCH_COUNT
};

#define ANY_TOUCH ((1U << TOUCH_COUNT) - 1)

static const struct {
	enum touch touch;
	unsigned conflicts; /* a set of the touches that must not change places with it */
} rules[USE_CHANGED_INPUT] = {
	[USE_READ] = { TOUCH_READ, 1 << TOUCH_WRITE },
	[USE_LOOK_UP] = { TOUCH_READ, 1 << TOUCH_WRITE },
	[USE_LIST] = { TOUCH_LIST, 1 << TOUCH_WRITE | 1 << TOUCH_ENTRIES },
	[USE_CHANGE_ENTRIES] = { TOUCH_ENTRIES, 1 << TOUCH_LIST },
	[USE_REPLACE] = { TOUCH_WRITE, ANY_TOUCH },
	[USE_MODIFY] = { TOUCH_WRITE, ANY_TOUCH },
	[USE_MOVE] = { TOUCH_WRITE, ANY_TOUCH },
	[USE_REMOVE] = { TOUCH_WRITE, ANY_TOUCH },
};

struct toucher {
	int64_t time_ns;
	file_id file;
	step_id step;
	enum file_use use;
	bool is_by_script; /* which did it on its way to starting the step */
};

typedef VECTOR(struct toucher) toucher_list;

static void mark_around(struct steps *steps, process_id process, bool is_unseen)
{
	for (struct step *step = steps_at(steps, steps->by_process[process]); step;
	     step = steps_at(steps, step->parent))
		*(is_unseen ? &step->is_unseen : &step->has_side_channel) = true;
}

static void mark_signal(struct steps *steps, const struct tree *tree, thread_id sender,
			process_id target)
{
	process_id from = tree->threads.items[sender].process;

	if (steps->by_process[from] == steps->by_process[target])
		return;
	mark_around(steps, from, false);
	mark_around(steps, target, false);
}

static void mark_processes(struct steps *steps, const struct report *report)
{
	const struct tree *tree = report->tree;
	int sources = gaps_have_flag(&report->gaps, GAP_MISSES_EVENTS) ? 0 : steps->files.sources;

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];

		/* A step that calls a daemon has a side channel, whether or not that was joined. */
		if (!(sources & (CAPTURE_BPF | CAPTURE_PTRACE)) && !process_is_remote(process) &&
		    !process_is_of_daemon(process) &&
		    !(sources & CAPTURE_PROBE && process->has_probe))
			mark_around(steps, id, true);
		if (process->killer != NO_ID)
			mark_signal(steps, tree, process->killer, id);
	}
	vector_for_each(signal, &tree->signals)
		mark_signal(steps, tree, signal->sender,
			    tree->threads.items[signal->target].process);
	vector_for_each(access, &steps->files.accesses)
		if (access->use >= USE_SOCKET)
			mark_around(steps, access->process, access->use == USE_UNSEEN);
}

/* What a script does itself, such as a redirection or a test for a file, goes with its next step.
 */
static toucher_list list_touchers(const struct steps *steps, const struct tree *tree)
{
	AUTO_FREE step_id *next_steps = ids_create(tree->processes.count); /* by their runner */
	size_t unstarted = steps->all.count;
	toucher_list touchers = { 0 };

	for (size_t i = steps->groups.count ? steps->files.accesses.count : 0; i--;) {
		const struct file_access *access = &steps->files.accesses.items[i];

		for (; unstarted && steps->all.items[unstarted - 1].start_ns >= access->time_ns;
		     unstarted--) {
			const struct step_group *group =
				&steps->groups.items[steps->all.items[unstarted - 1].group];

			if (!group_is_scheduled(group))
				next_steps[group->program.process] = (step_id)unstarted - 1;
		}
		step_id next = next_steps[access->process];
		struct toucher toucher = { access->time_ns, access->file,
					   steps->by_process[access->process], access->use };

		if (next != NO_ID)
			toucher = (struct toucher){ steps_at(steps, next)->start_ns, access->file,
						    next, access->use, true };
		if (toucher.step != NO_ID && access->use < USE_CHANGED_INPUT)
			vector_push(&touchers, toucher);
	}
	return touchers;
}

static int by_file_and_time(const void *left, const void *right)
{
	const struct toucher *a = left, *b = right;

	return compare64(a->file, b->file) ?: compare64(a->time_ns, b->time_ns)
		?: compare64(a->step, b->step) ?: compare64(a->use, b->use);
}

static int by_time(const void *toucher, const void *time_ns)
{
	return compare64(((const struct toucher *)toucher)->time_ns, *(const int64_t *)time_ns);
}

static const struct toucher *last_before(const toucher_list *list, int64_t time_ns)
{
	size_t count = sorted_lower_bound(list, &time_ns, by_time);

	return count ? &list->items[count - 1] : NULL;
}

static void look_back(struct steps *steps, const toucher_list *earlier, step_id id)
{
	for (struct step *step = steps_at(steps, id); step; step = steps_at(steps, step->parent)) {
		const struct toucher *other = last_before(earlier, step->start_ns);
		step_id theirs = other ? other->step : NO_ID, ours = steps_id(steps, step);

		if (other && steps_lift(steps, &theirs, &ours))
			step->conflict_ns = clamp64(steps_at(steps, theirs)->end_ns,
						    step->conflict_ns, step->start_ns);
	}
}

static void add_toucher(struct steps *steps, toucher_list earlier[TOUCH_COUNT],
			const struct toucher *toucher)
{
	enum touch touch = rules[toucher->use].touch;

	for (int other = 0; other < TOUCH_COUNT; other++)
		if (rules[toucher->use].conflicts & 1 << other)
			look_back(steps, &earlier[other], toucher->step);
	/* The first change of a folder may be its making. */
	if (touch == TOUCH_ENTRIES && !earlier[touch].count)
		vector_push(&earlier[TOUCH_WRITE], *toucher);
	/* A script that ran its steps side by side would still expand `*.txt` before them all. */
	if (!toucher->is_by_script || touch != TOUCH_LIST)
		vector_push(&earlier[touch], *toucher);
}

/* A look-up that fails is not recorded, so any later step may count on an old file being gone. */
static void follow_removals(struct steps *steps)
{
	AUTO_FREE bool *is_written = xcalloc(steps->files.files.count, sizeof(bool));
	AUTO_FREE bool *is_remover = xcalloc(steps->all.count, sizeof(bool));
	AUTO_FREE int64_t *cleared_ns = xcalloc(steps->groups.count, sizeof(*cleared_ns));

	vector_for_each(access, &steps->files.accesses) {
		if (use_writes(access->use))
			is_written[access->file] = true;
		if (access->use != USE_REMOVE || is_written[access->file])
			continue;
		step_id id = steps->by_process[access->process];

		/* One that writes may only be replacing its own output. */
		if (id != NO_ID && !steps_at(steps, id)->has_outputs)
			for (; id != NO_ID; id = steps_at(steps, id)->parent)
				is_remover[id] = true;
	}
	vector_for_each(step, &steps->all) {
		if (step->group == NO_ID)
			continue;
		if (cleared_ns[step->group])
			step->conflict_ns = max64(step->conflict_ns,
						  min64(cleared_ns[step->group], step->start_ns));
		if (is_remover[steps_id(steps, step)])
			cleared_ns[step->group] = max64(cleared_ns[step->group], step->end_ns);
	}
}

void steps_find_conflicts(struct steps *steps, const struct report *report)
{
	toucher_list touchers = list_touchers(steps, report->tree), earlier[TOUCH_COUNT] = { 0 };

	mark_processes(steps, report);
	follow_removals(steps);
	vector_sort(&touchers, by_file_and_time);
	vector_for_each(toucher, &touchers) {
		for (int i = 0; i < TOUCH_COUNT; i++)
			if (toucher > touchers.items && toucher->file != toucher[-1].file)
				earlier[i].count = 0;
		add_toucher(steps, earlier, toucher);
	}
	for (int i = 0; i < TOUCH_COUNT; i++)
		vector_deinit(&earlier[i]);
	vector_deinit(&touchers);
}

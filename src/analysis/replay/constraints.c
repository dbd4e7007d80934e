#include "analysis/replay/constraints.h"

#include "analysis/report.h"

/* Beyond this, the replay of the unchanged job comes out short, and says so. */
#define MOST_HANDOFFS 500000

struct listing {
	const struct report *report;
	const struct steps *steps;
	const struct process *processes;
	struct constraint_sink *sink;
	bool *is_scheduler; /* these two are by process */
	bool *meets_others;
};

static void add(const struct listing *listing, struct moment from, struct moment to,
		enum link_kind kind)
{
	listing->sink->add(listing->sink, from, to, kind);
}

static struct moment reach(process_id process, int64_t time_ns)
{
	return (struct moment){ time_ns, process, MOMENT_REACH };
}

static struct moment wake(process_id process, int64_t time_ns)
{
	return (struct moment){ time_ns, process, MOMENT_WAKE };
}

static struct moment launch_of(const struct listing *listing, process_id process)
{
	return (struct moment){ listing->processes[process].start_ns, process, MOMENT_LAUNCH };
}

static struct moment end_of(const struct listing *listing, process_id process)
{
	return reach(process, process_end_ns(listing->report, process));
}

static bool is_alive(const struct listing *listing, process_id process, int64_t time_ns)
{
	return listing->processes[process].start_ns < time_ns &&
	       time_ns <= process_end_ns(listing->report, process);
}

/* A daemon's own work counts as its clients', so that it does not make them take turns. */
static bool is_shared(const struct listing *listing, process_id process)
{
	return requests_share(&listing->report->of_job->requests, listing->report->tree, process);
}

/* A wait for a child that took no time must still come after its start. */
static void add_join(const struct listing *listing, process_id child, struct moment end)
{
	const struct process *process = &listing->processes[child];
	bool outlived = !is_known(process->end_ns) && listing->report->job.is_complete;
	process_id parent = process_caller(listing->report, child);
	int64_t parent_end_ns = process_end_ns(listing->report, parent);

	if (!outlived && end.time_ns <= parent_end_ns && process->start_ns < parent_end_ns)
		add(listing, end, wake(parent, max64(end.time_ns, process->start_ns + 1)),
		    LINK_FIRM);
}

static void list_children(const struct listing *listing)
{
	const struct tree *tree = listing->report->tree;
	AUTO_FREE process_id *latest_lines = ids_create(listing->steps->all.count);

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &listing->processes[id];
		const struct step *step = steps_started_as(listing->steps, tree, id);
		struct moment birth = wake(id, process->start_ns),
			      spawn = reach(process_caller(listing->report, id), process->start_ns);

		if (process->parent == NO_ID)
			continue;
		add_join(listing, id,
			 step && step->last_process == id ? step_end_moment(step)
							  : end_of(listing, id));
		add(listing, step ? launch_of(listing, id) : spawn, birth, LINK_FIRM);
		if (!step)
			continue;
		process_id *latest_line = &latest_lines[steps_id(listing->steps, step)];

		if (*latest_line != NO_ID)
			add(listing, end_of(listing, *latest_line), launch_of(listing, id),
			    LINK_FIRM);
		*latest_line = id;
	}
}

static void add_barrier(const struct listing *listing, const struct step *step, int64_t time_ns,
			enum link_kind kind)
{
	const struct step_group *group = step_group_of(listing->steps, step);

	if (time_ns > group->first_start_ns)
		add(listing, (struct moment){ time_ns, group->program.process, MOMENT_WOKEN },
		    launch_of(listing, step->process), kind);
}

/* Like steps are a batch. Any other may hide a prerequisite, the more so if it shows none. */
static int64_t doubt_of(const struct listing *listing, const struct step *step,
			const struct step *previous)
{
	if (step->has_side_channel)
		return step->start_ns;
	if (!previous || (listing->processes[previous->busiest].command ==
				  listing->processes[step->busiest].command &&
			  previous->has_inputs == step->has_inputs &&
			  previous->has_outputs == step->has_outputs))
		return UNKNOWN;
	return step->has_inputs ? step->conflict_ns : step->start_ns;
}

/* A loop that feeds a pipe is known only by the last command that it ran. */
static struct moment feeding_of(const struct listing *listing, process_id feeder, int64_t time_ns)
{
	process_id parent = listing->processes[feeder].parent;

	return is_alive(listing, feeder, time_ns) || parent == NO_ID
		       ? reach(feeder, time_ns)
		       : (struct moment){ time_ns, parent, MOMENT_WOKEN };
}

/* Of a task's barrier, only the start of its play would hold under another strategy too. */
static void add_own_barrier(const struct listing *listing, const struct step *step)
{
	const struct spans *spans = listing->report->spans;
	const struct span *task = spans_at(spans, step->span);
	const struct span *play =
		task && task->worker == step->process ? spans_at(spans, task->play) : NULL;

	if (play && task->round_start_ns > play->round_start_ns) {
		add_barrier(listing, step, min64(play->round_start_ns, step->barrier_ns),
			    LINK_FIRM);
		add_barrier(listing, step, step->barrier_ns, LINK_ORDER);
	} else {
		add_barrier(listing, step, step->barrier_ns, LINK_FIRM);
	}
}

static void list_step(const struct listing *listing, const struct step *step,
		      const struct step *previous)
{
	const struct step_group *group = step_group_of(listing->steps, step);
	struct moment launch = launch_of(listing, step->process);
	process_id runner = group->program.process;

	add(listing, (struct moment){ group->first_start_ns, runner, MOMENT_PHASE }, launch,
	    LINK_FIRM);
	add_own_barrier(listing, step);
	add_barrier(listing, step, step->unseen_barrier_ns, LINK_UNSEEN);
	if (is_known(step->fed_ns))
		add(listing, feeding_of(listing, group->feeder, step->fed_ns), launch, LINK_FIRM);
	if (group_hides_prerequisites(group))
		add_barrier(listing, step, doubt_of(listing, step, previous), LINK_POSSIBLE);
	if (step->waited_for == STEP_WAIT_SLOT)
		add(listing, step_end_moment(steps_at(listing->steps, step->trigger)), launch,
		    LINK_SLOT);
	if (group_is_scheduled(group))
		return;
	add_barrier(listing, step, step->conflict_ns, LINK_POSSIBLE);
	add(listing, reach(runner, step->start_ns), launch, LINK_SCRIPT);
	add(listing, launch, (struct moment){ step->start_ns, runner, MOMENT_REACH }, LINK_FIRM);
}

static void list_steps(const struct listing *listing)
{
	const struct steps *steps = listing->steps;
	AUTO_FREE step_id *latest = ids_create(steps->groups.count);

	vector_for_each(step, &steps->all) {
		if (step->group == NO_ID || step_is_in_suite(steps, step))
			continue;
		list_step(listing, step, steps_at(steps, latest[step->group]));
		latest[step->group] = steps_id(steps, step);
	}
	vector_for_each(dependency, &steps->dependencies) {
		const struct step *from = steps_at(steps, dependency->outer_from);
		const struct step *to = steps_at(steps, dependency->outer_to);
		const struct step_group *group = step_group_of(steps, to);
		bool is_order = dependency->kind == DEPENDENCY_ORDER;

		if (!is_known(dependency->met_ns) || dependency->kind == DEPENDENCY_UNSEEN ||
		    (is_order && !group_is_scheduled(group)))
			continue;
		add(listing,
		    dependency->met_ns < from->end_ns ? reach(from->busiest, dependency->met_ns)
						      : step_end_moment(from),
		    launch_of(listing, to->process), is_order ? LINK_ORDER : LINK_FIRM);
		if (is_order && !group->is_playbook)
			add_barrier(listing, to, dependency->met_ns, LINK_POSSIBLE);
	}
}

/* A worker is ready for any of its tests when it is for the first, and goes on once all are over.
 */
static void list_suites(const struct listing *listing)
{
	const struct steps *steps = listing->steps;
	size_t process_count = listing->report->tree->processes.count;
	AUTO_FREE step_id *firsts = NULL;
	AUTO_FREE step_id *lasts = NULL;

	vector_for_each(test, &steps->all) {
		if (!step_is_in_suite(steps, test))
			continue;
		firsts = firsts ?: ids_create(process_count);
		lasts = lasts ?: ids_create(process_count);
		if (test->trigger == NO_ID)
			firsts[test->process] = steps_id(steps, test);
		lasts[test->process] = steps_id(steps, test);
		listing->is_scheduler[test->process] = true;
	}
	vector_for_each(test, &steps->all) {
		if (!firsts || !step_is_in_suite(steps, test))
			continue;
		int64_t over_ns = clamp64(step_group_of(steps, test)->last_end_ns,
					  steps_at(steps, lasts[test->process])->end_ns + 1,
					  process_end_ns(listing->report, test->process) - 1);

		listing->sink->add_test(listing->sink,
					test_start_moment(steps_at(steps, firsts[test->process])),
					test);
		add(listing, step_end_moment(test), wake(test->process, over_ns), LINK_FIRM);
	}
}

/* A reader finishes only once its last writer has. */
static void list_pipes(const struct listing *listing)
{
	const struct tree *tree = listing->report->tree;
	AUTO(map_deinit) struct map first_readers = { 0 };

	for (process_id id = 0; id < tree->processes.count; id++) {
		tree_for_each_pipe(end, tree, id) {
			process_id writer = end->writes ? NO_ID
							: map_get(&listing->steps->pipe_writers,
								  (uint64_t)end->inode);

			if (writer == NO_ID || writer == id ||
			    map_get(&first_readers, (uint64_t)end->inode) != NO_ID ||
			    listing->processes[writer].parent == id || is_shared(listing, id) ||
			    !is_alive(listing, id, listing->processes[writer].end_ns))
				continue;
			add(listing, end_of(listing, writer),
			    wake(id, listing->processes[writer].end_ns), LINK_FIRM);
			map_put(&first_readers, (uint64_t)end->inode, id);
		}
	}
}

/* A helper lasts until it is killed, and so do its children. */
static void list_kills(const struct listing *listing)
{
	const struct tree *tree = listing->report->tree;
	AUTO_FREE process_id *targets =
		ids_create(tree->processes.count); /* each, or one above it */

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &listing->processes[id];

		targets[id] = process->killer != NO_ID	 ? id
			      : process->parent == NO_ID ? NO_ID
							 : targets[process->parent];
		if (targets[id] == NO_ID || id == tree->root)
			continue;
		const struct process *target = &listing->processes[targets[id]];
		process_id killer = tree->threads.items[target->killer].process;

		if (killer != id && is_alive(listing, id, target->killed_ns))
			listing->sink->add_kill(listing->sink, reach(killer, target->killed_ns),
						wake(id, target->killed_ns));
	}
}

/* Slots and dependencies alone decide what a scheduler and its steps wait for, unless the
 * steps meet. */
static bool is_for_scheduler(const struct listing *listing, process_id a, process_id b)
{
	const struct steps *steps = listing->steps;
	step_id first = steps->by_process[a], second = steps->by_process[b];

	if (listing->is_scheduler[a] || listing->is_scheduler[b])
		return true;
	return !listing->meets_others[b] && first != NO_ID && second != NO_ID &&
	       steps_lift(steps, &first, &second) &&
	       group_is_scheduled(step_group_of(steps, steps_at(steps, second)));
}

/* The critical path knows of all other waits that mattered, such as a client's for its server. */
static void list_handoffs(const struct listing *listing)
{
	process_id from = NO_ID;
	int64_t count = 0;

	report_for_each_segment(segment, listing->report) {
		process_id to = segment_process(listing->report->tree, segment);
		int64_t time_ns = segment->start_ns;

		if (from != NO_ID && to != NO_ID && from != to && is_alive(listing, to, time_ns) &&
		    !is_shared(listing, from) && !is_shared(listing, to) &&
		    !(process_caller(listing->report, from) == to &&
		      end_of(listing, from).time_ns <= time_ns) &&
		    !is_for_scheduler(listing, from, to) && count++ < MOST_HANDOFFS)
			add(listing, reach(from, time_ns), wake(to, time_ns), LINK_FIRM);
		from = to;
	}
}

/* Where two steps can meet without their scheduler: at a file's lock, a FIFO or a socket. */
static bool is_rendezvous(const struct report *report, const struct call_record *call)
{
	enum object_kind kind = objects_get(&report->of_job->calls.objects, call->object)->kind;

	return call->call == CALL_FLOCK || call->call == CALL_FCNTL || kind == OBJECT_FIFO ||
	       kind == OBJECT_UNIX || kind == OBJECT_TCP;
}

void constraints_list(const struct report *report, struct constraint_sink *sink)
{
	AUTO_FREE bool *is_scheduler = xcalloc(report->tree->processes.count, sizeof(bool));
	AUTO_FREE bool *meets_others = xcalloc(report->tree->processes.count, sizeof(bool));
	const struct listing listing = {
		report, &report->of_job->steps, report->tree->processes.items,
		sink,	is_scheduler,		meets_others
	};

	vector_for_each(group, &listing.steps->groups)
		is_scheduler[group->program.process] |= group_is_scheduled(group);
	spill_for_each(struct call_record, call, &report->of_job->calls.log)
		if (is_rendezvous(report, call))
			meets_others[report->tree->threads.items[call->thread].process] = true;
	list_children(&listing);
	list_steps(&listing);
	list_suites(&listing);
	list_pipes(&listing);
	list_kills(&listing);
	list_handoffs(&listing);
}

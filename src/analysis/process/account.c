#include "analysis/process/account.h"

#include <sys/wait.h>

/* For one process: the sums over the children that count towards its own rusage. */
struct child_totals {
	struct usage usage;
	bool has_children;
	bool reaps_unheard; /* no source told of the reaping of one of them */
};

/* One of the figures in a struct usage, with all that is known of it for one process. */
struct figures {
	int64_t read;
	int64_t sampled; /* the same, or what switch records add up to if that is more */
	int64_t sampled_children;
	int64_t reaped;
	int64_t known_children;
};

struct settled {
	int64_t own;
	int64_t with_children;
};

/*
 * `knows_children` means that whatever the reaped figure holds beyond the known or sampled children
 * is the process's own. Otherwise the last sample of its own is all that can be claimed for it.
 */
static struct settled settle(struct figures figures, bool knows_children, bool is_final)
{
	/* A final sample is exact; the known children may include some that it never reaped. */
	int64_t children = is_final && is_known(figures.sampled_children)
				   ? figures.sampled_children
				   : max64(figures.sampled_children, figures.known_children);
	int64_t own = figures.sampled;

	if (is_known(figures.reaped) && knows_children)
		own = max64(figures.reaped - children, 0);
	else if (is_known(figures.reaped))
		own = min64(own, max64(figures.reaped - figures.known_children, 0));
	/* Children that were taken for reaped may not have been. Switches are nearly certain. */
	if (is_known(figures.reaped) && !is_final) {
		bool is_refuted = own < figures.sampled - figures.sampled / 10;

		own = max64(own,
			    min64(is_refuted ? figures.sampled : figures.read, figures.reaped));
	}
	return (struct settled){ own, known_or(figures.reaped, add_known(own, children)) };
}

/* Returns its usage together with that of the children it reaped. */
static struct usage settle_usage(struct process *process, const struct readings *readings,
				 const struct child_totals *child_totals, bool has_losses)
{
	const struct usage *own = &readings->sampled, *children = &readings->sampled_children;
	bool knows_children = process->has_final_usage || process->has_probe ||
			      (!child_totals->reaps_unheard &&
			       children->minor_faults <= child_totals->usage.minor_faults);
	/* A process's own last reading is exact; switch records run a little over or under, and far
	 * over if some were lost. */
	bool goes_by_reading = process->has_final_usage || (has_losses && is_known(own->cpu_ns));
	int64_t best_cpu_ns =
		goes_by_reading ? own->cpu_ns : max64(own->cpu_ns, process->on_cpu_ns);
	struct settled cpu =
		settle((struct figures){ own->cpu_ns, best_cpu_ns, children->cpu_ns,
					 readings->reaped.cpu_ns, child_totals->usage.cpu_ns },
		       knows_children, process->has_final_usage);
	struct settled minor = settle(
		(struct figures){ own->minor_faults, own->minor_faults, children->minor_faults,
				  readings->reaped.minor_faults, child_totals->usage.minor_faults },
		knows_children, process->has_final_usage);
	struct settled major = settle(
		(struct figures){ own->major_faults, own->major_faults, children->major_faults,
				  readings->reaped.major_faults, child_totals->usage.major_faults },
		knows_children, process->has_final_usage);

	process->own = (struct usage){ cpu.own, minor.own, major.own };
	return (struct usage){ cpu.with_children, minor.with_children, major.with_children };
}

/*
 * What was reaped beyond the last reading is taken for its own, unless it is known to have had
 * unseen children. That is a guess if nothing would have told of one. But no child lives without a
 * fault.
 */
static int64_t uncertain_cpu_of(const struct process *process, const struct readings *readings,
				bool has_losses)
{
	bool tells_of_children =
		process->has_final_usage || process->has_probe ||
		(process->was_followed && is_known(process->exit_ns) && !has_losses);

	if (tells_of_children || !is_known(process->own.cpu_ns) ||
	    usage_faults(process->own) <= usage_faults(readings->sampled))
		return 0;
	int64_t seen_ns = max64(readings->sampled.cpu_ns, process->on_cpu_ns);

	return max64(process->own.cpu_ns - known_or(seen_ns, 0), 0);
}

/* The ssh of a remote command is no parent that any kernel knows of. */
static process_id kernel_parent_of(const struct process *process)
{
	return process->is_remote_command ? NO_ID : process->parent;
}

/* The process whose rusage took in this one's, or NO_ID. */
static process_id reaper_of(const struct tree *tree, const struct process *process)
{
	if (is_known(process->reap_ns))
		return process->reaper == NO_ID ? NO_ID
						: tree->threads.items[process->reaper].process;
	if (kernel_parent_of(process) == NO_ID ||
	    (!process->is_gone && !is_known(process->exit_ns)))
		return NO_ID;
	const struct process *parent = &tree->processes.items[process->parent];
	int64_t parent_end_ns = known_or(parent->exit_ns, known_or(parent->reap_ns, INT64_MAX));

	/* If its children have no faults it reaped none: it ignores SIGCHLD, or never waited. */
	if (parent->has_final_usage &&
	    tree_readings_of(tree, parent)->sampled_children.minor_faults == 0)
		return NO_ID;
	return tree_readings_of(tree, process)->last_seen_ns <= parent_end_ns ? process->parent
									      : NO_ID;
}

/* ru_maxrss is the greatest of its own, its children's and what it inherited through exec. */
static void settle_peak(const struct tree *tree, struct process *process,
			const struct child_totals *child_totals)
{
	const struct readings *readings = tree_readings_of(tree, process);
	int64_t inherited = kernel_parent_of(process) == NO_ID
				    ? UNKNOWN
				    : tree->processes.items[process->parent].peak_rss_bytes;

	if (!process->has_final_usage && !child_totals->has_children && is_known(inherited) &&
	    readings->sampled_children.minor_faults <= 0 &&
	    readings->reaped_max_rss_bytes > scale64(inherited, 5, 4))
		process->peak_rss_bytes = readings->reaped_max_rss_bytes;
}

static void settle_runqueue(struct process *process)
{
	process->runqueue_is_partial |= !process->has_final_usage;
	if (process->runqueue_is_partial)
		process->runqueue_ns = max64(process->runqueue_ns, process->preempted_ns);
}

/* A child keeps its parent's argv only if we would have heard of an exec. */
static void doubt_inherited_argv(struct process *process, bool has_losses)
{
	bool exited_unheard = !process->has_final_usage && is_known(process->status) &&
			      WIFEXITED(process->status);

	if (process->seen_from_birth && !process->has_execed &&
	    (process->was_followed ? has_losses && !process->has_final_usage
				   : has_losses || exited_unheard))
		process->argv = process->name = NO_ID;
}

static void add_to_totals(struct totals *totals, const struct process *process)
{
	int64_t *cpu_ns = process_is_remote(process) ? &totals->remote_cpu_ns : &totals->cpu_ns;

	*cpu_ns = add_known(*cpu_ns, process->own.cpu_ns);
	*cpu_ns = add_known(*cpu_ns, process->unattributed_cpu_ns ?: UNKNOWN);
	totals->unattributed_cpu_ns =
		add_known(totals->unattributed_cpu_ns, process->unattributed_cpu_ns);
	totals->uncertain_cpu_ns = add_known(totals->uncertain_cpu_ns, process->uncertain_cpu_ns);
	if (!process_is_remote(process))
		totals->runqueue_ns = add_known(totals->runqueue_ns, process->runqueue_ns);
	if (process_is_of_daemon(process))
		totals->daemon_cpu_ns =
			add_known(totals->daemon_cpu_ns,
				  add_known(process->own.cpu_ns, process->unattributed_cpu_ns));
}

struct totals account(struct tree *tree, bool has_losses)
{
	AUTO_FREE struct child_totals *all_child_totals =
		xcalloc(tree->processes.count, sizeof(*all_child_totals));
	struct totals totals = { UNKNOWN, 0, UNKNOWN, UNKNOWN, 0, UNKNOWN, UNKNOWN };

	for (size_t id = tree->processes.count; id--;) {
		struct process *process = &tree->processes.items[id];
		const struct readings *readings = &tree->readings.items[id];
		struct usage whole =
			settle_usage(process, readings, &all_child_totals[id], has_losses);
		int64_t explained_ns =
			add_known(process->own.cpu_ns, all_child_totals[id].usage.cpu_ns);
		process_id reaper = reaper_of(tree, process);

		settle_peak(tree, process, &all_child_totals[id]);
		settle_runqueue(process);
		doubt_inherited_argv(process, has_losses);
		process->unattributed_cpu_ns = max64(whole.cpu_ns - explained_ns, 0);
		process->uncertain_cpu_ns = uncertain_cpu_of(process, readings, has_losses);
		add_to_totals(&totals, process);
		if (kernel_parent_of(process) != NO_ID) {
			all_child_totals[process->parent].has_children = true;
			all_child_totals[process->parent].reaps_unheard |= process->reaper == NO_ID;
		}
		if (reaper != NO_ID) {
			struct usage *sum = &all_child_totals[reaper].usage;

			sum->cpu_ns = add_known(sum->cpu_ns, whole.cpu_ns);
			sum->minor_faults = add_known(sum->minor_faults, whole.minor_faults);
			sum->major_faults = add_known(sum->major_faults, whole.major_faults);
		} else if (is_known(process->reap_ns) && !process_is_remote(process)) {
			totals.reaped_cpu_ns = add_known(totals.reaped_cpu_ns, whole.cpu_ns);
		}
	}
	return totals;
}

int64_t account_blocked_ns(const struct process *process)
{
	if (!is_known(process->end_ns) || !is_known(process->own.cpu_ns) ||
	    !is_known(process->runqueue_ns))
		return UNKNOWN;
	return max64(process->end_ns - process->start_ns -
			     add_known(process->own.cpu_ns, process->runqueue_ns),
		     0);
}

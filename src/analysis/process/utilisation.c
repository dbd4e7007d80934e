#include "analysis/process/utilisation.h"

static void spread(struct utilisation *utilisation, const struct activity *activity,
		   const struct tree *tree, int64_t wall_ns)
{
	struct split split = activity_split(activity, tree);
	int64_t cpu_ns = activity_cpu_ns(activity, tree);
	int64_t length_ns = activity->end_ns - activity->start_ns;

	if ((!cpu_ns && !split.ns[STATE_RUNNABLE]) ||
	    process_is_remote(tree_process_of(tree, activity->thread)))
		return;
	utilisation->count = UTILISATION_INTERVALS;
	for (int64_t i = scale64(activity->start_ns, UTILISATION_INTERVALS, wall_ns);
	     i < UTILISATION_INTERVALS && utilisation->intervals[i].start_ns < activity->end_ns;
	     i++) {
		struct interval *interval = &utilisation->intervals[i];
		int64_t overlap_ns =
			max64(0, min64(interval->end_ns, activity->end_ns) -
					 max64(interval->start_ns, activity->start_ns));

		interval->cpu_ns =
			add_known(interval->cpu_ns, scale64(cpu_ns, overlap_ns, length_ns));
		interval->runnable_ns =
			add_known(interval->runnable_ns,
				  scale64(split.ns[STATE_RUNNABLE], overlap_ns, length_ns));
	}
}

static void add_activity(struct utilisation *utilisation, const struct activity *activity,
			 const struct tree *tree, int64_t wall_ns)
{
	int64_t *cpu_ns = &utilisation->thread_cpu_ns[activity->thread];

	*cpu_ns = add_known(*cpu_ns, activity_cpu_ns(activity, tree));
	spread(utilisation, activity, tree, wall_ns);
}

void utilisation_init(struct utilisation *utilisation, const struct timeline *timeline,
		      int64_t wall_ns)
{
	*utilisation = (struct utilisation){
		.thread_cpu_ns = xcalloc(timeline->tree->threads.count, sizeof(int64_t)),
	};
	if (wall_ns < UTILISATION_INTERVALS)
		return;
	for (int i = 0; i < UTILISATION_INTERVALS; i++) {
		utilisation->intervals[i].start_ns = scale64(wall_ns, i, UTILISATION_INTERVALS);
		utilisation->intervals[i].end_ns = scale64(wall_ns, i + 1, UTILISATION_INTERVALS);
	}
	timeline_for_each_activity(activity, timeline) {
		struct activity part = *activity;

		/* A wait whose wake-up is on record queued only from then on. */
		part.start_ns = known_or(activity_woken_ns(activity), activity->start_ns);
		add_activity(utilisation, &part, timeline->tree, wall_ns);
	}
	/* Of unseen children's time, it is known only that it lies within their parent's. */
	vector_for_each(process, &timeline->tree->processes) {
		struct activity life = {
			.start_ns = process->start_ns,
			.end_ns = known_or(process->end_ns, wall_ns),
			.cpu_ns = process->unattributed_cpu_ns,
			.thread = process->first_thread,
			.state = STATE_MIXED,
			.reason = WAIT_CHILD,
		};

		spread(utilisation, &life, timeline->tree, wall_ns);
	}
}

void utilisation_deinit(struct utilisation *utilisation)
{
	free(utilisation->thread_cpu_ns);
}

int64_t utilisation_wall_share(const struct utilisation *utilisation, const struct process *process,
			       int64_t cpu_ns)
{
	int64_t wall_ns = utilisation->intervals[UTILISATION_INTERVALS - 1].end_ns;
	int64_t end_ns = known_or(process->end_ns, wall_ns), used_ns = 0, busy_ns = 0;

	for (int64_t i = scale64(process->start_ns, UTILISATION_INTERVALS, wall_ns);
	     i < utilisation->count && utilisation->intervals[i].start_ns <= end_ns; i++) {
		const struct interval *interval = &utilisation->intervals[i];

		used_ns = add_known(used_ns, interval->cpu_ns);
		busy_ns += min64(interval->cpu_ns, interval->end_ns - interval->start_ns);
	}
	return used_ns && is_known(cpu_ns) && !process_is_remote(process)
		       ? scale64(cpu_ns, busy_ns, used_ns)
		       : cpu_ns;
}

int64_t utilisation_denied_ns(const struct utilisation *utilisation, int64_t cores)
{
	int64_t denied_ns = 0;

	for (int i = 0; i < utilisation->count && cores > 0; i++) {
		const struct interval *interval = &utilisation->intervals[i];
		int64_t length_ns = interval->end_ns - interval->start_ns;
		int64_t unused_ns = scale64(length_ns, cores, 1) - interval->cpu_ns;

		denied_ns += clamp64(min64(unused_ns, interval->runnable_ns), 0, length_ns);
	}
	return denied_ns;
}

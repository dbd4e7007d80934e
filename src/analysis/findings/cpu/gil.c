/* Threads of a Python process held each other up, since only one can run Python code at a time. */
#include "analysis/findings/cpu/consumers.h"
#include "analysis/findings/subtrees.h"
#include "analysis/profile/hottest.h"
#include "base/patterns.h"

/* Python's default switch interval is 5 ms, so threads that fight take turns well within this. */
#define LONGEST_TURN (40 * MILLISECOND)
#define MOST_PROCESSES 16

struct contender {
	thread_id thread;
	int64_t cpu_ns; /* by its samples */
	int64_t wait_ns;
};

struct fight {
	process_id process;
	KEYED_VECTOR(struct contender) threads;
	struct claims times; /* in which one thread wanted the GIL while another had it */
	struct tally stacks; /* by thread */
	bool is_inferred;    /* from samples */
};

static void fight_deinit(struct fight *fight)
{
	keyed_vector_deinit(&fight->threads);
	claims_deinit(&fight->times);
	tally_deinit(&fight->stacks);
}

/* NULL for a thread of another process. */
static struct contender *contender_of(struct fight *fight, const struct tree *tree,
				      thread_id thread)
{
	if (thread == NO_ID || tree->threads.items[thread].process != fight->process)
		return NULL;
	if (!keyed_vector_find(&fight->threads, thread))
		keyed_vector_add(&fight->threads, thread, (struct contender){ thread });
	return keyed_vector_find(&fight->threads, thread);
}

static void add_waits(struct fight *fight, const struct report *report)
{
	const struct calls *calls = &report->of_job->calls;

	spill_for_each(struct call_record, record, &calls->log) {
		struct contender *waiter =
			objects_get(&calls->objects, record->object)->kind == OBJECT_GIL
				? contender_of(fight, report->tree, record->thread)
				: NULL;

		if (!waiter)
			continue;
		waiter->wait_ns = add_known(waiter->wait_ns, record->total_ns);
		/* Between two waits the thread has the GIL, and another may be waiting. */
		claims_add(
			&fight->times,
			max64(record->start_ns, record->end_ns - scale64(record->total_ns, 2, 1)),
			record->end_ns);
		fight->is_inferred = false;
	}
}

/* Without the probe's word, samples that keep passing from thread to thread show the fight. */
static void infer_turns(struct fight *fight, const struct report *report)
{
	thread_id later_thread = NO_ID;
	int64_t switch_ns = INT64_MAX;

	spill_for_each(struct sample, sample, &report->profile->samples) {
		if (sample->thread == later_thread ||
		    !contender_of(fight, report->tree, sample->thread))
			continue;
		if (switch_ns - sample->time_ns <= LONGEST_TURN)
			claims_add(&fight->times, sample->time_ns, switch_ns);
		later_thread = sample->thread;
		switch_ns = sample->time_ns;
	}
}

static void add_samples(struct fight *fight, const struct report *report)
{
	spill_for_each(struct sample, sample, &report->profile->samples) {
		struct contender *holder = contender_of(fight, report->tree, sample->thread);
		int64_t cpu_ns = known_or(profile_cpu_of(report->profile, sample), 0);

		if (!holder || !claims_cover(&fight->times, sample->time_ns))
			continue;
		holder->cpu_ns = add_known(holder->cpu_ns, cpu_ns);
		tally_add(&fight->stacks, sample->thread, sample->stack, cpu_ns);
	}
	tally_sort(&fight->stacks);
}

static bool is_in_fight(const struct report *report, const struct segment *segment,
			const void *context)
{
	const struct fight *fight = context;

	if (segment->thread == NO_ID ||
	    report->tree->threads.items[segment->thread].process != fight->process)
		return false;
	/* A wait for the GIL has a timeout, and so may look like a timer. */
	return (segment_is_busy(segment) || segment->reason == WAIT_LOCK ||
		segment->reason == WAIT_UNKNOWN || segment->call == CALL_FUTEX ||
		objects_get(&report->of_job->calls.objects, segment->object)->kind == OBJECT_GIL) &&
	       claims_covered_ns(&fight->times, segment->start_ns, segment->end_ns);
}

static int64_t path_time_ns(const struct report *report, const struct findings *findings,
			    const struct fight *fight)
{
	int64_t ns = 0;

	report_for_each_segment(segment, report)
		if (is_in_fight(report, segment, fight))
			ns += min64(claims_covered_ns(&fight->times, segment->start_ns,
						      segment->end_ns),
				    claims_open_ns(&findings->claims, segment->start_ns,
						   segment->end_ns));
	return ns;
}

/* Samples pass between threads too when those have released the GIL, or mostly wait. */
static bool used_one_core(const struct report *report, const struct fight *fight)
{
	const struct process *process = &report->tree->processes.items[fight->process];
	int64_t life_ns = process_life_ns(report, fight->process);
	double threads = process_load(report, fight->process);

	return threads >= 0.7 && threads <= 1.6 && ratio(process->own.cpu_ns, life_ns) <= 1.15;
}

/* The thread that waited most although it hardly computes, or NULL. */
static const struct contender *find_convoy(const struct report *report, const struct fight *fight,
					   int64_t path_ns)
{
	const struct process *process = &report->tree->processes.items[fight->process];
	const struct contender *worst = NULL;

	vector_for_each(contender, &fight->threads) {
		int64_t end_ns = report->tree->threads.items[contender->thread].end_ns;

		/* If the process went on long after the thread, it was not waiting for it. */
		if (contender->wait_ns >
			    max64(5 * min64(contender->cpu_ns, INT64_MAX / 5), path_ns / 2) &&
		    (!is_known(end_ns) ||
		     known_or(process->end_ns, end_ns) - end_ns < path_ns / 2) &&
		    (!worst || contender->wait_ns > worst->wait_ns))
			worst = contender;
	}
	return worst;
}

/* Where a thread computed, or NULL. */
static char *describe_work(const struct report *report, const struct fight *fight, thread_id thread,
			   function_id *function)
{
	struct hottest hottest = hottest_find(report->profile, &report->strings,
					      tally_group(&fight->stacks, thread));

	*function = hottest.function == NO_ID
			    ? NO_ID
			    : profile_function_id_at(report->profile, hottest.function);
	return hottest_describe(report->profile, &report->strings, &hottest);
}

static struct finding *add_convoy(const struct report *report, struct findings *findings,
				  const struct fight *fight, const char *name, int64_t wait_ns)
{
	function_id function;
	AUTO_FREE char *place =
		describe_work(report, fight, fight->threads.items[0].thread, &function);

	return finding_add(findings, wait_ns,
			   "A thread of %s waited %s for Python's GIL, while "
			   "another computed%s%s. Each of its calls gives up the GIL, and then "
			   "waits about 5 ms to get it back: move the computing to a process "
			   "of its own.",
			   name, finding_time(report, wait_ns).text, place ? " in " : "",
			   place ?: "");
}

/* Of at least two threads. */
static struct finding *add_turns(const struct report *report, struct findings *findings,
				 const struct fight *fight, const char *name, int64_t path_ns,
				 int64_t count)
{
	function_id first_function, second_function;
	AUTO_FREE char *first =
		describe_work(report, fight, fight->threads.items[0].thread, &first_function);
	AUTO_FREE char *second =
		describe_work(report, fight, fight->threads.items[1].thread, &second_function);
	bool differ = first && second && first_function != second_function;
	AUTO_FREE char *places =
		differ ? xasprintf(", one in %s and another in %s", first, second)
		       : xasprintf("%s%s", first ? ", mostly in " : "", first ?: "");

	return finding_add(
		findings, path_ns,
		"%s threads of %s %s turns with Python's GIL for %s%s. "
		"Only one thread runs Python code at a time: use processes, as "
		"`ProcessPoolExecutor` does.%s",
		format_count(count).text, name, fight->is_inferred ? "likely took" : "took",
		finding_time(report, path_ns).text, places,
		differ ? " If one only spins until another is done, make it block instead." : "");
}

/* Those that other processes did not keep busy. */
static int64_t count_free_cores(const struct report *report, const struct process *process)
{
	int64_t others_ns =
		known_or(report->of_job->totals.cpu_ns, 0) - known_or(process->own.cpu_ns, 0);
	int64_t wall_ns = max64(report->job.wall_ns, 1);

	return report->job.cores - add_known(max64(others_ns, 0), wall_ns / 2) / wall_ns;
}

/* The busiest thread comes first. */
static void add_finding(const struct report *report, struct findings *findings,
			const struct fight *fight, int64_t path_ns)
{
	const struct contender *delayed = find_convoy(report, fight, path_ns);
	const struct process *process = &report->tree->processes.items[fight->process];
	int64_t count = 0, most_ns = fight->threads.items[0].cpu_ns;

	vector_for_each(contender, &fight->threads)
		count += most_ns ? contender->cpu_ns > most_ns / 5
				 : contender->wait_ns > path_ns / 5;
	int64_t convoy_ns = delayed && most_ns && count == 1 ? min64(delayed->wait_ns, path_ns) : 0;
	int64_t width = max64(min64(count, count_free_cores(report, process)), 1);
	int64_t saving_ns = convoy_ns ? scale64(convoy_ns, 9, 10) : path_ns - path_ns / width;

	if (!finding_is_worthwhile(report, saving_ns))
		return;
	AUTO_FREE char *name = finding_quote(report, process->label);
	struct finding *finding =
		convoy_ns ? add_convoy(report, findings, fight, name, convoy_ns)
			  : add_turns(report, findings, fight, name, path_ns, count);

	finding->subject = finding_subject(report, process->label);
	finding->saving_ns = saving_ns;
	finding_claim(report, findings, is_in_fight, fight);
}

static int by_falling_cpu(const void *left, const void *right)
{
	const struct contender *a = left, *b = right;

	return compare64(b->cpu_ns, a->cpu_ns) ?: compare64(a->thread, b->thread);
}

static bool feeds_processes(const struct profile *profile, const struct strings *strings,
			    const struct function *function, const void *context)
{
	return patterns_match("Pool._handle_* _ExecutorManagerThread.run Queue._feed",
			      strings_get(strings, function->name));
}

/* The threads that carry items to and from a pool of processes cannot be processes themselves. */
static bool is_about_a_pool(const struct report *report, const struct fight *fight)
{
	AUTO(frame_search_deinit) struct frame_search feeders;
	int64_t count = 0, feeding_count = 0;

	frame_search_init(&feeders, report->profile, &report->strings, feeds_processes, NULL);
	vector_for_each(row, &fight->stacks.rows) {
		count += row->count;
		feeding_count += frame_search_in(&feeders, row->item) == NO_ID ? 0 : row->count;
	}
	return feeding_count > count / 2;
}

static void examine(const struct report *report, struct findings *findings, process_id process,
		    bool may_infer)
{
	AUTO(fight_deinit) struct fight fight = { process, .is_inferred = true };

	add_waits(&fight, report);
	if (fight.is_inferred && may_infer && used_one_core(report, &fight))
		infer_turns(&fight, report);
	claims_settle(&fight.times);
	add_samples(&fight, report);
	vector_sort(&fight.threads, by_falling_cpu);
	if (fight.threads.count && !is_about_a_pool(report, &fight))
		add_finding(report, findings, &fight, path_time_ns(report, findings, &fight));
}

static bool is_python(const struct profile *profile, const struct strings *strings,
		      const struct function *function, const void *context)
{
	return function->kind == FRAME_PYTHON;
}

void find_gil(const struct report *report, struct findings *findings)
{
	const struct tree *tree = report->tree;

	if (tree->threads.count == tree->processes.count)
		return;
	AUTO_FREE bool *is_suspect = xcalloc(tree->processes.count, sizeof(bool));
	AUTO(frame_search_deinit) struct frame_search python;
	bool has_waits = false;
	int tried = 0;

	frame_search_init(&python, report->profile, &report->strings, is_python, NULL);
	spill_for_each(struct sample, sample, profile_subsample(report->profile))
		if (sample->thread != NO_ID &&
		    sample->thread != tree_process_of(tree, sample->thread)->first_thread &&
		    frame_search_in(&python, sample->stack) != NO_ID)
			is_suspect[tree->threads.items[sample->thread].process] = true;
	vector_for_each(total, &report->of_job->calls.totals)
		if (objects_get(&report->of_job->calls.objects, total->object)->kind == OBJECT_GIL)
			has_waits = is_suspect[tree->threads.items[total->thread].process] = true;
	for (process_id id = 0; id < tree->processes.count && tried < MOST_PROCESSES; id++) {
		const struct process *process = &tree->processes.items[id];

		if (!is_suspect[id] || !finding_is_worthwhile(report, process->own.cpu_ns) ||
		    finding_is_of_ansible(report, id))
			continue;
		tried++;
		examine(report, findings, id, !has_waits);
	}
}

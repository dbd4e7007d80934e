/* A thread kept a core busy by asking, again and again, whether something had happened. */
#include "analysis/findings/code.h"
#include "analysis/findings/cpu/work.h"
#include "analysis/label/label.h"

#define FEWEST_CALLS 1000
#define FEWEST_RUNS 30
/* Each suspect costs a pass over the path. */
#define MOST_TRIED 8
/* A loop that takes longer than this for a round either sleeps, or has work to do. */
#define LONGEST_ROUND (100 * MICROSECOND)

/* clang-format off */
static const struct work_kind spinning[] = {
	{ "spinning on a lock or a barrier",
	  "Use a lock that sleeps, such as a mutex, or fewer threads. For OpenMP, set "
	  "`OMP_WAIT_POLICY=passive`.",
	  ALWAYS, 50,
	  .functions = "pthread_spin_lock pthread_spin_trylock pthread_mutex_trylock sched_yield "
		       "SpinPause os::naked_yield runtime.procyield runtime.osyield "
		       "runtime.goschedImpl gomp_*barrier_wait* __kmp_wait*" },
	{ "asking whether something was ready, likely in a busy wait",
	  "Block until it is, with a call such as `wait`, `join` or `get`.",
	  ALWAYS, 50,
	  .functions = "subprocess.py:Popen.poll threading.py:Event.is_set "
		       "threading.py:Thread.is_alive queue.py:Queue.empty queue.py:Queue.qsize "
		       "queue.py:Queue.get_nowait queues.py:Queue.empty process.py:*.is_alive "
		       "_base.py:Future.done pool.py:ApplyResult.ready" },
	{ "reading the clock, likely in a busy wait",
	  "Sleep until the time has come, or wait for the event itself. If it only times its "
	  "work, read the clock less often.",
	  IF_ALONE, 50,
	  .functions = "*clock_gettime* *gettimeofday time.Now time.Since runtime.nanotime* "
		       "os::javaTime* v8::internal::*Date*Now "
		       "v8::internal::Runtime_DateCurrentTime",
	  .paths = "[vdso]" },
};
/* clang-format on */

/* A call that can come back at once with nothing. */
static const struct {
	const char *deed;
	const char *remedy;
	bool has_object; /* whose name follows the deed */
} polls[CALL_END] = {
	[CALL_READ] = { "found nothing to read from", "Use a blocking read, or `poll`.", true },
	[CALL_WRITE] = { "found no room to write to", "Use a blocking write, or `poll`.", true },
	[CALL_ACCEPT] = { "found no connection on", "Use a blocking socket, or `poll`.", true },
	[CALL_CONNECT] = { "failed to connect to", "Sleep between tries.", true },
	[CALL_POLL] = { "polled with a timeout of zero",
			"Give the call a longer timeout, so that it blocks." },
	[CALL_SELECT] = { "polled with a timeout of zero",
			  "Give the call a longer timeout, so that it blocks." },
	[CALL_EPOLL] = { "polled with a timeout of zero",
			 "Wait for the event itself, or on a timer." },
	[CALL_SLEEP] = { "slept for next to no time",
			 "Wait for the event itself, or sleep longer." },
	[CALL_CHILD] = { "asked whether a child had ended", "Use a blocking wait." },
	[CALL_FLOCK] = { "failed to lock", "Use a blocking lock.", true },
	[CALL_FCNTL] = { "failed to lock", "Use a blocking lock.", true },
	[CALL_OPEN] = { "failed to open", "Wait for whatever makes it, or sleep between looks.",
			true },
	[CALL_STAT] = { "looked in vain for", "Wait for whatever makes it, or sleep between looks.",
			true },
	[CALL_MKDIR] = { "failed to make", "Use `flock`, or sleep between tries.", true },
	[CALL_YIELD] = { "yielded its core", "Block on a condition variable, or on a lock." },
};

/* The times in which one command spun. */
struct spin {
	struct claims times;
	int64_t count;
	struct map threads; /* that did */
	thread_id thread;   /* the one to name */
};

static void spin_deinit(struct spin *spin)
{
	claims_deinit(&spin->times);
	map_deinit(&spin->threads);
}

/*
 * Returns the time of the path that a spin took, or in which the path waited for the core or the
 * GIL that the spin had. It claims that time if there are `claims`.
 */
static int64_t path_time_ns(const struct report *report, const struct findings *findings,
			    const struct spin *spin, struct claims *claims, int64_t *delay_ns)
{
	const struct tree *tree = report->tree;
	process_id spinner = tree->threads.items[spin->thread].process;
	int64_t own_ns = 0;

	*delay_ns = 0;
	report_for_each_segment(segment, report) {
		int64_t spun_ns =
			claims_covered_ns(&spin->times, segment->start_ns, segment->end_ns);

		if (!spun_ns || segment->thread == NO_ID)
			continue;
		bool is_spinner = map_get(&spin->threads, segment->thread) != NO_ID;
		bool lacks_gil =
			tree->threads.items[segment->thread].process == spinner &&
			objects_get(&report->of_job->calls.objects, segment->object)->kind ==
				OBJECT_GIL;
		bool is_delay = !is_spinner && (segment->state == STATE_RUNNABLE || lacks_gil);

		if (!is_delay && !(is_spinner && segment_is_busy(segment)))
			continue;
		*(is_delay ? delay_ns : &own_ns) +=
			min64(spun_ns, claims_open_ns(&findings->claims, segment->start_ns,
						      segment->end_ns));
		if (claims && spun_ns > (segment->end_ns - segment->start_ns) / 4)
			claims_add(claims, segment->start_ns, segment->end_ns);
	}
	return own_ns + *delay_ns;
}

/* The user's code that the spinning thread was in, or NULL. */
static char *place_of(const struct report *report, const struct spin *spin)
{
	AUTO(frame_search_deinit) struct frame_search own;
	AUTO(tally_deinit) struct tally stacks = { 0 };

	frame_search_init(&own, report->profile, &report->strings, function_is_own, NULL);
	spill_for_each(struct sample, sample, profile_subsample(report->profile))
		if (sample->thread == spin->thread && claims_cover(&spin->times, sample->time_ns) &&
		    frame_search_in(&own, sample->stack) != NO_ID)
			tally_add(&stacks, 0, frame_search_in(&own, sample->stack), 1);
	tally_sort(&stacks);
	return finding_own_frame(report, stacks.rows.count ? stacks.rows.items[0].item : NO_ID);
}

static void add_spin(const struct report *report, struct findings *findings, struct spin *spin,
		     const char *deed, const char *remedy)
{
	claims_settle(&spin->times);
	int64_t delay_ns, wall_ns = path_time_ns(report, findings, spin, NULL, &delay_ns);

	if (!finding_is_worthwhile(report, wall_ns))
		return;
	string_id label = tree_process_of(report->tree, spin->thread)->label;
	AUTO_FREE char *name = finding_quote(report, label);
	AUTO_FREE char *place = place_of(report, spin);
	struct finding *finding = finding_add(
		findings, wall_ns, "%s spun in a busy wait for %s%s%s: it %s, %s times. %s", name,
		format_duration(claims_covered_ns(&spin->times, 0, report->job.wall_ns)).text,
		place ? " in " : "", place ?: "", deed, format_count(spin->count).text, remedy);

	finding->subject = finding_subject(report, label);
	/* Otherwise what it waited for would still take as long, and only a core would be freed. */
	if (delay_ns > wall_ns / 2)
		finding->saving_ns = delay_ns;
	path_time_ns(report, findings, spin, &findings->claims, &delay_ns);
}

static bool may_be_spin(const struct report *report, const struct call_total *total)
{
	const struct object *object = objects_get(&report->of_job->calls.objects, total->object);
	bool is_by_path =
		total->call == CALL_OPEN || total->call == CALL_STAT || total->call == CALL_MKDIR;

	/* Failures on many paths are a search. */
	if (!polls[total->call].deed || total->count < FEWEST_CALLS || total->command == NO_ID ||
	    (is_by_path && (object->name == NO_ID || object->kind == OBJECT_FOLDER)) ||
	    finding_is_of_ansible(report, report->tree->threads.items[total->thread].process))
		return false;
	/* Even the shortest sleep lasts for the timer's slack, and leaves the core idle. */
	if (total->call == CALL_SLEEP)
		return total->total_ns / total->count < 10 * MICROSECOND;
	return total->call == CALL_YIELD || total->outcome == OUTCOME_TIMED_OUT ||
	       total->outcome == OUTCOME_FAILED || total->outcome == OUTCOME_END_OF_FILE;
}

static void add_spin_of_calls(const struct report *report, struct findings *findings,
			      const struct call_total *total)
{
	const struct calls *calls = &report->of_job->calls;
	const struct object *object = objects_get(&calls->objects, total->object);
	AUTO(spin_deinit) struct spin spin = { .thread = total->thread };

	spill_for_each(struct call_record, record, &calls->log) {
		if (record->call != total->call || record->outcome != total->outcome ||
		    record->count < 2 ||
		    (record->end_ns - record->start_ns) / record->count > LONGEST_ROUND ||
		    objects_get(&calls->objects, record->object)->name != object->name ||
		    programs_at(report->tree, record->thread, record->start_ns).command !=
			    total->command)
			continue;
		claims_add(&spin.times, record->start_ns, record->end_ns);
		map_put(&spin.threads, record->thread, 0);
		spin.count += record->count;
	}
	const char *deed = polls[total->call].deed;
	AUTO_FREE char *name = object->name == NO_ID ? NULL : finding_quote(report, object->name);
	AUTO_FREE char *whole = xasprintf("%s %s", deed, name ?: "a descriptor");

	add_spin(report, findings, &spin, polls[total->call].has_object ? whole : deed,
		 polls[total->call].remedy);
}

/* A shell's latest children, which had one command line and ended in one way. */
struct streak {
	process_id first;
	uint32_t count;
};

static void add_spin_of_runs(const struct report *report, struct findings *findings,
			     struct streak streak, const struct process *last)
{
	const struct process *first = &report->tree->processes.items[streak.first];
	const struct process *shell = &report->tree->processes.items[first->parent];
	AUTO(spin_deinit)
	struct spin spin = { .count = streak.count + 1, .thread = shell->first_thread };
	AUTO_FREE char *name = finding_quote(report, first->label);
	AUTO_FREE char *deed = xasprintf("ran %s with no pause until its result changed", name);

	if (!label_is_of_shell(strings_get(&report->strings, shell->argv)) ||
	    finding_is_of_ansible(report, first->parent))
		return;
	claims_add(&spin.times, first->start_ns, last->start_ns);
	map_put(&spin.threads, shell->first_thread, 0);
	for (const struct process *run = first; run < last; run++)
		if (run->parent == first->parent)
			map_put(&spin.threads, run->first_thread, 0);
	add_spin(report, findings, &spin, deed,
		 "Wait for the event itself, or add a `sleep` to the loop.");
}

/* As in `until grep -q ready log; do :; done`. */
static void find_loops_of_runs(const struct report *report, struct findings *findings)
{
	const struct tree *tree = report->tree;
	AUTO_FREE struct streak *streaks = xcalloc(tree->processes.count, sizeof(*streaks));
	int tried = 0;

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];

		if (process->parent == NO_ID)
			continue;
		struct streak *streak = &streaks[process->parent];
		const struct process *first = &tree->processes.items[streak->first];
		bool is_same = streak->count && process->has_execed && process->argv != NO_ID &&
			       process->argv == first->argv && is_known(process->status);

		if (is_same && process->status == first->status) {
			streak->count++;
			continue;
		}
		if (is_same && streak->count >= FEWEST_RUNS &&
		    finding_is_worthwhile(report, process->start_ns - first->start_ns) &&
		    tried++ < MOST_TRIED)
			add_spin_of_runs(report, findings, *streak, process);
		*streak = (struct streak){ id, 1 };
	}
}

void find_busy_wait(const struct report *report, struct findings *findings)
{
	int tried = 0;

	vector_for_each(total, &report->of_job->calls.totals) {
		if (!may_be_spin(report, total) || tried++ >= MOST_TRIED)
			continue;
		add_spin_of_calls(report, findings, total);
		/* One loop may make several kinds of call. */
		claims_settle(&findings->claims);
	}
	find_loops_of_runs(report, findings);
	if (findings->list.count || !report_has_samples(report))
		return;
	AUTO(consumers_deinit) struct consumers consumers;

	consumers_init(&consumers, report, findings);
	work_find_in_samples(report, findings, &consumers,
			     (struct work_table){ spinning, ARRAY_SIZE(spinning) });
}

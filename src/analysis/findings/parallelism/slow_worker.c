/* One worker, thread or step ran on long after those beside it had finished. */
#include "analysis/findings/parallelism/load.h"
#include "analysis/findings/subtrees.h"
#include "analysis/steps/runners.h"
#include "base/text.h"

/* Of the wrappers between a step and the process that does its work. */
#define DEEPEST 6
#define RUNTIMES_WITH_HELPERS "java java?* javac node node?* dotnet*"
/* The threads of a pool start within this of each other. */
#define POOL_START (20 * MILLISECOND)

/* A worker, and the others that were given the same kind of work. */
struct team {
	thread_id thread; /* that did the worker's work */
	process_id step;  /* the worker, which may wrap that thread's process; NO_ID for a thread */
	int64_t start_ns; /* of the worker */
	int64_t cpu_ns;
	int64_t others_start_ns;
	int64_t last_start_ns; /* of the others */
	int64_t others_end_ns;
	VECTOR(int64_t) others_cpu_ns;
	int64_t others_total_ns;
};

static void team_deinit(struct team *team)
{
	vector_deinit(&team->others_cpu_ns);
}

static void add_other(struct team *team, int64_t start_ns, int64_t end_ns, int64_t cpu_ns)
{
	/* What never worked is no worker. */
	if (cpu_ns < team->cpu_ns / 200)
		return;
	if (!team->others_cpu_ns.count)
		team->others_start_ns = start_ns;
	team->last_start_ns = max64(team->last_start_ns, start_ns);
	team->others_end_ns = max64(team->others_end_ns, end_ns);
	team->others_total_ns = add_known(team->others_total_ns, cpu_ns);
	vector_push(&team->others_cpu_ns, cpu_ns);
}

static bool has_others(const struct team *team)
{
	return team->others_cpu_ns.count && team->others_total_ns >= team->cpu_ns / 25;
}

/* The open part of a segment's work that lies in serial intervals after a time. */
static int64_t alone_in(const struct report *report, struct findings *findings,
			const struct segment *segment, int64_t after_ns, bool claims)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;
	int64_t alone_ns = 0;

	if (!segment_is_busy(segment))
		return 0;
	utilisation_for_each_in(interval, utilisation, segment->start_ns, segment->end_ns) {
		int64_t start_ns = max64(max64(interval->start_ns, segment->start_ns), after_ns);
		int64_t end_ns = min64(interval->end_ns, segment->end_ns);

		if (!interval_is_serial(interval))
			continue;
		alone_ns += claims_open_ns(&findings->claims, start_ns, end_ns);
		if (claims)
			claims_add(&findings->claims, start_ns, end_ns);
	}
	return alone_ns;
}

static int64_t time_alone(const struct report *report, struct findings *findings, thread_id thread,
			  int64_t after_ns, bool claims)
{
	int64_t alone_ns = 0;

	report_for_each_segment(segment, report)
		if (segment->thread == thread)
			alone_ns += alone_in(report, findings, segment, after_ns, claims);
	return alone_ns;
}

/* The thread that was alone on the path for longest, if that is long enough; or else NO_ID. */
static thread_id find_loner(const struct report *report, struct findings *findings)
{
	AUTO_FREE int64_t *alone_ns = xcalloc(report->tree->threads.count, sizeof(*alone_ns));
	thread_id top = NO_ID;

	report_for_each_segment(segment, report) {
		if (segment->thread == NO_ID)
			continue;
		alone_ns[segment->thread] += alone_in(report, findings, segment, 0, false);
		if (top == NO_ID || alone_ns[segment->thread] > alone_ns[top])
			top = segment->thread;
	}
	return top != NO_ID && finding_is_worthwhile(report, alone_ns[top]) ? top : NO_ID;
}

static struct team team_of_threads(const struct report *report, thread_id id)
{
	const struct tree *tree = report->tree;
	const int64_t *cpu_ns = report->of_job->utilisation.thread_cpu_ns;
	const struct thread *worker = &tree->threads.items[id];
	const struct process *process = tree_process_of(tree, id);
	struct team team = { id, NO_ID, worker->start_ns, cpu_ns[id] };
	bool has_helpers = command_matches(report, process->command, RUNTIMES_WITH_HELPERS);

	/* A main thread has only helpers beside it, such as those that collect its garbage. */
	if (id == process->first_thread)
		return team;
	for (thread_id other = 0; other < tree->threads.count; other++) {
		const struct thread *thread = &tree->threads.items[other];

		/* A runtime starts its helpers before the program starts its workers. */
		if (other != id && other != process->first_thread &&
		    thread->process == worker->process && thread->creator == worker->creator &&
		    (!has_helpers || llabs(thread->start_ns - worker->start_ns) < POOL_START))
			add_other(&team, thread->start_ns, thread->end_ns, cpu_ns[other]);
	}
	return team;
}

static bool has_argument(const struct report *report, const struct process *process,
			 const char *part)
{
	return text_contains(strings_get(&report->strings, process->argv), part);
}

static struct team team_of_steps(const struct report *report, const struct subtree *subtrees,
				 thread_id thread, process_id step)
{
	const struct process *processes = report->tree->processes.items;
	struct team team = { thread, step, processes[step].start_ns, subtrees[step].cpu_ns };
	bool is_scheduled = runner_of(report, process_starter(report, step))->is_scheduler;
	uint32_t command = tree_process_of(report->tree, thread)->command;

	subtrees_for_each_child(other, subtrees, process_caller(report, step)) {
		bool is_beside = process_end_ns(report, other) - team.start_ns > MILLISECOND;
		bool is_alike = processes[subtrees[other].busiest].command == command;

		/* A server's earlier children served other clients, and shared no work with it. */
		if (other != step && !has_argument(report, &processes[other], "resource_tracker") &&
		    processes[other].start_ns < process_end_ns(report, step) &&
		    (is_scheduled ? is_alike || is_beside : is_alike && is_beside))
			add_other(&team, processes[other].start_ns, process_end_ns(report, other),
				  subtrees[other].cpu_ns);
	}
	return team;
}

/* When the job first used several cores while the others lived; or UNKNOWN if it never did. */
static int64_t parallel_start_ns(const struct report *report, const struct team *team)
{
	const struct utilisation *utilisation = &report->of_job->utilisation;

	for (int i = 0; i < utilisation->count && has_others(team); i++) {
		const struct interval *interval = &utilisation->intervals[i];

		if (interval->start_ns >= team->others_start_ns &&
		    interval->start_ns < team->others_end_ns &&
		    load_between(report, interval->start_ns, interval->end_ns) > SERIAL_LOAD)
			return interval->start_ns;
	}
	return UNKNOWN;
}

static struct team find_team(const struct report *report, const struct findings *findings,
			     thread_id thread)
{
	const struct process *processes = report->tree->processes.items;
	struct team team = team_of_threads(report, thread);
	process_id step = report->tree->threads.items[thread].process;
	AUTO_FREE struct subtree *subtrees = subtrees_weigh(report, findings);

	for (int depth = 0; depth < DEEPEST && !is_known(parallel_start_ns(report, &team)) &&
			    processes[step].parent != NO_ID;
	     depth++, step = process_caller(report, step)) {
		team_deinit(&team);
		team = team_of_steps(report, subtrees, thread, step);
	}
	return team;
}

/* Whether it was started as another ended, and so had waited for its turn. */
static bool started_late(const struct report *report, const struct team *team)
{
	return team->start_ns - team->others_start_ns > report->job.wall_ns / 10;
}

static const char *remedy_for(const struct report *report, const struct team *team)
{
	const struct process *process = tree_process_of(report->tree, team->thread);

	if (team->step == NO_ID)
		return "Share the work out more evenly, or let the threads take small pieces from "
		       "a queue.";
	struct program starter = process_starter(report, team->step);

	if (command_matches(report, starter.command, PYTEST))
		return "Split its longest test, or let idle workers take its tests with `--dist "
		       "worksteal`.";
	if (started_late(report, team))
		return "It started late: start it first, or split it into smaller steps.";
	if (command_matches(report, starter.command, "python* pypy*") &&
	    (!process->has_execed || has_argument(report, process, "multiprocessing")))
		return "Split its longest item, or hand out the longest first, with a `chunksize` "
		       "of 1.";
	return "Split it into smaller steps, or share the work out more evenly.";
}

/* The workers and servers of Python's multiprocessing go by the program that they work for. */
static string_id label_of(const struct report *report, process_id id, string_id label)
{
	const struct process *processes = report->tree->processes.items;

	while (id != NO_ID && processes[id].parent != NO_ID &&
	       has_argument(report, &processes[id], "from multiprocessing")) {
		id = processes[id].parent;
		label = processes[id].label;
	}
	return label;
}

static void report_team(const struct report *report, struct findings *findings,
			const struct team *team, int64_t alone_ns, int64_t typical_ns)
{
	const struct process *process = tree_process_of(report->tree, team->thread);
	int64_t count = (int64_t)team->others_cpu_ns.count;
	string_id label =
		label_of(report, report->tree->threads.items[team->thread].process, process->label);
	AUTO_FREE char *name = finding_quote(report, label);
	AUTO_FREE char *hot_spot = describe_hot_spot(report, ", and was mostly in", process->label);
	AUTO_FREE char *starter = NULL, *worker = NULL;

	if (team->step == NO_ID) {
		worker = xasprintf("One thread of %s", name);
	} else {
		struct program above = process_starter(report, team->step);

		starter = finding_quote(report, label_of(report, above.process, above.label));
		worker = strcmp(name, starter) ? xasprintf("%s, one worker of %s,", name, starter)
					       : xasprintf("One worker of %s", name);
	}
	struct finding *finding = finding_add(
		findings, alone_ns,
		"%s ran alone for %s, after the other%s%s had finished. It used %s "
		"of CPU against %s for %s%s. %s",
		worker, finding_time(report, alone_ns).text, count > 1 ? " " : "",
		count > 1 ? format_count(count).text : "", format_duration(team->cpu_ns).text,
		format_duration(typical_ns).text, plural(count, "the other", "a typical one"),
		hot_spot, remedy_for(report, team));

	finding->subject = finding_subject(report, label);
	finding->saving_ns = load_spread_saving_ns(alone_ns, min64(report->job.cores, count + 1));
}

void find_slow_worker(const struct report *report, struct findings *findings)
{
	thread_id thread = load_can_be_spread(report) ? find_loner(report, findings) : NO_ID;

	if (thread == NO_ID || report->of_job->playbook.parts)
		return;
	AUTO(team_deinit) struct team team = find_team(report, findings, thread);
	int64_t after_ns = parallel_start_ns(report, &team);
	int64_t count = (int64_t)team.others_cpu_ns.count;

	if (!is_known(after_ns))
		return;
	/* While others were still to come, it was not the last at work. */
	after_ns = max64(after_ns, team.last_start_ns);
	vector_sort(&team.others_cpu_ns, compare64_at);
	int64_t typical_ns = team.others_cpu_ns.items[count / 2];
	int64_t alone_ns = time_alone(report, findings, thread, after_ns, false);

	/* Steps of one size can leave a tail too, which no order would shorten. */
	if (ratio(team.cpu_ns, typical_ns) < 1.25 ||
	    !finding_is_worthwhile(
		    report, load_spread_saving_ns(alone_ns, min64(report->job.cores, count + 1))))
		return;
	report_team(report, findings, &team, alone_ns, typical_ns);
	time_alone(report, findings, thread, after_ns, true);
}

#include "support/jobs.h"

struct event *job_add(struct job *job, track_id track, enum event_kind kind, const char *text)
{
	struct event *event = event_add(&job->events, kind, job->processes[track].now, track);
	struct buffer list = { 0 };

	if (text) {
		event->text = list_from(&list, text);
		vector_push(&job->texts, list.data);
	}
	return event;
}

static void switch_to(struct job *job, track_id track, enum sched_state state)
{
	if (job->has_switches)
		job_add(job, track, EVENT_SCHED, NULL)->sched.state = state;
}

static struct event *add_usage(struct job *job, track_id track)
{
	struct event *event = job_add(job, track, EVENT_USAGE, NULL);

	event->usage.own = job->processes[track].own;
	return event;
}

void job_scan(struct job *job, track_id track)
{
	add_usage(job, track)->usage.children = job->processes[track].children;
}

/* What the probe does as a wait begins or ends. */
static void declare(struct job *job, track_id track, enum wait_reason reason)
{
	if (job->processes[track].is_hidden)
		return;
	if (!job->has_switches)
		job_add(job, track, EVENT_USAGE, NULL)->usage.own.cpu_ns =
			job->processes[track].own.cpu_ns;
	job_add(job, track, EVENT_WAIT, NULL)->wait.reason = reason;
}

static track_id add_process(struct job *job, track_id parent)
{
	track_id track = ++job->count;

	assert_true(track <= JOB_MOST_PROCESSES);
	job->processes[track] = (struct job_process){ job->processes[parent].now,
						      .pages = job->processes[parent].pages };

	struct event *start = job_add(job, track, EVENT_PROCESS_START, NULL);

	start->start.creator = parent ?: UNKNOWN;
	start->start.kernel_id = track;
	start->start.seen_from_birth = parent != TRACK_JOB;
	switch_to(job, track, SCHED_RUNNING);
	return track;
}

void job_begin(struct job *job, const char *argv)
{
	struct event *start = job_add(job, TRACK_JOB, EVENT_JOB_START, argv);

	start->job_start.cores = JOB_MOST_PROCESSES;
	start->job_start.sources = CAPTURE_PROBE | (job->has_switches ? CAPTURE_PERF : 0);
	start->job_start.parent_fault_ns = JOB_PARENT_FAULT_NS;
	start->job_start.child_fault_ns = JOB_CHILD_FAULT_NS;
	start->job_start.page_bytes = JOB_PAGE_BYTES;
	job_exec(job, add_process(job, TRACK_JOB), argv);
}

track_id job_fork(struct job *job, track_id parent, enum fork_call call)
{
	struct job_process *process = &job->processes[parent];

	if (!process->has_forked) {
		struct event *booted = job_add(job, parent, EVENT_BOOTED, NULL);

		booted->booted.faults = process->own.minor_faults;
		booted->booted.is_first_fork = process->has_forked = true;
	}
	job_work(job, parent, JOB_CALL_NS);
	declare(job, parent, WAIT_UNKNOWN);

	struct event *event = job_add(job, parent, EVENT_FORK, NULL);

	event->fork.call = call;
	event->fork.latency_ns = event->fork.cpu_ns = JOB_CALL_NS;
	return add_process(job, parent);
}

void job_exec(struct job *job, track_id track, const char *argv)
{
	struct job_process *process = &job->processes[track];

	add_usage(job, track);
	job_add(job, track, EVENT_EXEC, NULL);
	process->is_hidden = !strncmp(argv, "static", strlen("static"));
	process->pages = 0;
	job_add(job, track, EVENT_ARGV, argv)->argv.origin =
		process->is_hidden ? ARGV_CALLER : ARGV_PROBE;
}

void job_work(struct job *job, track_id track, int64_t length_ns)
{
	job->processes[track].own.cpu_ns += length_ns;
	job->processes[track].now += length_ns;
}

void job_fault(struct job *job, track_id track, int64_t new_count, int64_t shared_count)
{
	job->processes[track].own.minor_faults += new_count + shared_count;
	job->processes[track].pages += new_count;
}

void job_block(struct job *job, track_id track, int64_t length_ns)
{
	switch_to(job, track, SCHED_BLOCKED);
	job->processes[track].now += length_ns;
	switch_to(job, track, SCHED_RUNNING);
}

static void block_until(struct job *job, track_id track, enum wait_reason reason, int64_t time_ns)
{
	declare(job, track, reason);
	if (time_ns > job->processes[track].now)
		job_block(job, track, time_ns - job->processes[track].now);
}

void job_sleep(struct job *job, track_id track, int64_t length_ns)
{
	block_until(job, track, WAIT_TIMER, job->processes[track].now + length_ns);
	declare(job, track, WAIT_UNKNOWN);
}

void job_exit(struct job *job, track_id track)
{
	const struct job_process *process = &job->processes[track];

	if (!process->is_hidden) {
		struct event *event = add_usage(job, track);

		event->usage.children = process->children;
		event->usage.runqueue_ns = 0;
		event->usage.peak_rss_bytes = process->pages * JOB_PAGE_BYTES;
		event->usage.is_final = true;
	}
	switch_to(job, track, SCHED_UNTRACKED);
	if (!process->is_hidden || job->has_switches)
		job_add(job, track, EVENT_EXIT, NULL)->exit.status = 0;
}

static void reap(struct job *job, track_id parent, track_id child)
{
	const struct job_process *ended = &job->processes[child];
	struct usage total = { ended->own.cpu_ns + ended->children.cpu_ns,
			       ended->own.minor_faults + ended->children.minor_faults };
	struct event *event = job_add(job, parent, EVENT_REAP, NULL);

	event->reap.child = child;
	event->reap.status = 0;
	event->reap.total = total;
	job->processes[parent].children.cpu_ns += total.cpu_ns;
	job->processes[parent].children.minor_faults += total.minor_faults;
}

void job_wait(struct job *job, track_id parent, track_id child)
{
	block_until(job, parent, WAIT_CHILD, job->processes[child].now);
	declare(job, parent, WAIT_CHILD);
	reap(job, parent, child);
	job_add(job, parent, EVENT_WAIT, NULL)->wait.reason = WAIT_UNKNOWN;
}

track_id job_start(struct job *job, track_id parent, const char *argv, int64_t length_ns)
{
	track_id child = job_fork(job, parent, FORK_CALL_FORK);

	if (argv)
		job_exec(job, child, argv);
	job_work(job, child, length_ns);
	job_exit(job, child);
	return child;
}

static void drop_after(struct job *job, int64_t end_ns)
{
	size_t kept = 0;

	vector_for_each(event, &job->events)
		if (event->time <= end_ns)
			job->events.items[kept++] = *event;
	job->events.count = kept;
}

void job_end(struct job *job)
{
	int64_t end_ns = job->processes[TRACK_JOB].now = job->processes[JOB_ROOT].now;

	job_exit(job, JOB_ROOT);
	reap(job, TRACK_JOB, JOB_ROOT);
	job_add(job, TRACK_JOB, EVENT_JOB_END, NULL)->job_end.status = 0;
	drop_after(job, end_ns);
}

void job_cut_short(struct job *job, uint64_t *seed)
{
	int64_t end_ns = random_below(seed, job->processes[JOB_ROOT].now);

	drop_after(job, end_ns);
	job_add(job, TRACK_JOB, EVENT_TICK, NULL)->time = end_ns;
}

void job_falsify(struct job *job, uint64_t *seed)
{
	static const int64_t lies[] = { UNKNOWN, 0, 1, UINT32_MAX, INT64_MAX / 2, INT64_MAX };
	event_list *events = &job->events;
	enum event_kind kind = events->items[random_below(seed, (int64_t)events->count)].kind;
	int64_t index = random_below(seed, EVENT_MAX_VALUES);
	int64_t lie = lies[random_below(seed, ARRAY_SIZE(lies))];

	vector_for_each(event, events)
		if (event->kind == kind && kind != EVENT_JOB_START)
			event->values[index] = lie;
}

const struct report *job_report(struct job *job)
{
	const struct report *report = report_from(&job->events);

	vector_for_each(text, &job->texts)
		free(*text);
	vector_deinit(&job->texts);
	return report;
}

const struct command *command_named(const struct report *report, const char *name)
{
	vector_for_each(command, &report->ranking->commands)
		if (!strcmp(strings_get(&report->strings, command->name).data, name))
			return command;
	return NULL;
}

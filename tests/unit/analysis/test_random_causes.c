/* What must hold of findings, on seeded random jobs that wait in every way and meet every limit. */
#include "support/jobs.h"

#include <signal.h>

#include "output/tables/json.h"
#include "output/text/summary.h"

#define ROUNDS 1000
#define OBJECTS 3

static const char *const starters[] = { "sh|a.sh", "make", "make|-j2", "xargs", "timeout|1" };
static const char *const programs[] = { "cc|a.c", "python3|a.py", "sleep|1", "gzip", "strace" };

struct simulation {
	struct job job;
	uint64_t seed;
	track_id daemon; /* that --also joined, if any */
};

/* What all the children of a job do, so that it adds up to a finding. */
struct habit {
	const char *program;
	enum call call;
	enum call_outcome outcome;
	int64_t object;
	int64_t count; /* of calls in each record */
	int64_t wait_ns;
	int64_t work_ns;
	bool is_scanned;
};

static int64_t below(struct simulation *sim, int64_t limit)
{
	return random_below(&sim->seed, limit);
}

#define ANY_OF(sim, array) ((array)[below(sim, ARRAY_SIZE(array))])

/* Each order of magnitude is about as likely. */
static int64_t up_to_bits(struct simulation *sim, int bits)
{
	return 1 + below(sim, INT64_C(1) << below(sim, bits + 1));
}

static void define_objects(struct simulation *sim)
{
	for (int64_t number = 1; number <= OBJECTS; number++) {
		struct event *event =
			job_add(&sim->job, TRACK_JOB, EVENT_OBJECT, below(sim, 4) ? "/a.h" : NULL);

		event->object.number = event->object.inode = number;
		event->object.kind = below(sim, OBJECT_KIND_END);
		event->object.writes = !below(sim, 4);
		event->object.size_bytes = up_to_bits(sim, 24);
	}
}

static struct habit any_habit(struct simulation *sim)
{
	struct habit habit = { ANY_OF(sim, programs) };

	habit.call = (enum call)(below(sim, 3) ? below(sim, CALL_END) : CALL_READ);
	habit.outcome = (enum call_outcome)(below(sim, 2) ? below(sim, OUTCOME_END) : OUTCOME_DONE);
	habit.object = below(sim, OBJECTS + 1);
	habit.count = below(sim, 2) ? up_to_bits(sim, 16) : 1;
	habit.wait_ns = up_to_bits(sim, 14) * 20 * MICROSECOND;
	habit.work_ns = up_to_bits(sim, 14) * 20 * MICROSECOND;
	habit.is_scanned = !below(sim, 4);
	return habit;
}

/* It has been running for a while, so it does not start with the job. */
static void join_daemon(struct simulation *sim)
{
	struct job *job = &sim->job;
	struct event *start = job_add(job, sim->daemon = ++job->count, EVENT_PROCESS_START, NULL);

	start->start.kernel_id = sim->daemon;
	start->start.is_daemon = true;
	start->start.seen_from_birth = false;
	job_exec(job, sim->daemon, "sccache");
}

/* About when a client starts to wait. The work may well outlast that wait. */
static void serve(struct simulation *sim, track_id client, int64_t wait_ns)
{
	struct job *job = &sim->job;
	int64_t idle_ns = job->processes[client].now - job->processes[sim->daemon].now;

	if (idle_ns > 0)
		job_block(job, sim->daemon, idle_ns);
	job_scan(job, sim->daemon);
	job_work(job, sim->daemon, 1 + below(sim, wait_ns / 2));
	job_scan(job, sim->daemon);
	if (below(sim, 2) && job->count < JOB_MOST_PROCESSES / 2)
		job_wait(job, sim->daemon,
			 job_start(job, sim->daemon, "cc1|a.c", 1 + below(sim, wait_ns)));
}

static void add_peer(struct simulation *sim, track_id track, int64_t object)
{
	int64_t holder =
		sim->daemon && below(sim, 4) ? sim->daemon : below(sim, sim->job.count + 1);
	struct event *event = job_add(&sim->job, track, EVENT_PEER, holder ? NULL : "postgres");

	event->peer.object = object;
	event->peer.track = holder;
}

static void wait_once(struct simulation *sim, track_id track, const struct habit *habit)
{
	struct job *job = &sim->job;
	struct event *event;

	if (below(sim, 2))
		add_peer(sim, track, habit->object);
	if (sim->daemon)
		serve(sim, track, habit->wait_ns);
	if (habit->is_scanned) {
		event = job_add(job, track, EVENT_SEEN_WAITING, NULL);
		event->time += habit->wait_ns / 2;
		event->wait.reason =
			call_reason(habit->call, habit->outcome, OBJECT_UNKNOWN, false);
		event->wait.call = habit->call;
		event->wait.object = habit->object;
		event->wait.age_ns = habit->wait_ns / 2;
		event->wait.length_ns =
			habit->outcome == OUTCOME_TIMED_OUT ? habit->wait_ns : UNKNOWN;
	}
	job_block(job, track, habit->wait_ns);
	if (habit->is_scanned)
		return;
	event = job_add(job, track, EVENT_CALLS, NULL);
	event->calls.call = habit->call;
	event->calls.outcome = habit->outcome;
	event->calls.object = habit->object;
	event->calls.count = habit->count;
	event->calls.total_ns = event->calls.age_ns = habit->wait_ns;
	event->calls.bytes = habit->count * up_to_bits(sim, 16);
	event->calls.cpu_ns = job->processes[track].own.cpu_ns;
	event->calls.waker = below(sim, job->count + 1);
}

/* For kinds that are all counts and sizes. */
static void add_figures(struct simulation *sim, track_id track, enum event_kind kind)
{
	struct event *event = job_add(&sim->job, track, kind, below(sim, 2) ? "name" : NULL);

	for (int i = 0; i < EVENT_MAX_VALUES; i++)
		event->values[i] = up_to_bits(sim, 32);
}

static track_id run_child(struct simulation *sim, const struct habit *habit)
{
	struct job *job = &sim->job;
	track_id child = job_fork(job, JOB_ROOT, FORK_CALL_FORK);

	job_exec(job, child, habit->program);
	job_add(job, child, EVENT_CWD, "/src");
	for (int64_t left = up_to_bits(sim, 3); left; left--) {
		job_work(job, child, habit->work_ns);
		job_scan(job, child);
		wait_once(sim, child, habit);
	}
	job_fault(job, child, up_to_bits(sim, 20), 0);
	add_figures(sim, child, EVENT_RESOURCES);
	add_figures(sim, child, EVENT_IO);
	if (!below(sim, 4)) {
		struct event *kill = job_add(job, JOB_ROOT, EVENT_KILL, NULL);

		kill->time = job->processes[child].now - below(sim, habit->wait_ns);
		kill->kill.target = child;
		kill->kill.signal = below(sim, 2) ? SIGTERM : SIGUSR1;
	}
	job_exit(job, child);
	return child;
}

static struct simulation *simulate(uint64_t seed)
{
	struct simulation *sim = xcalloc(1, sizeof(*sim));
	struct job *job = &sim->job;

	sim->seed = seed;
	job->has_switches = seed % 2;
	job_begin(job, ANY_OF(sim, starters));
	job->events.items[0].job_start.cores = up_to_bits(sim, 3);
	define_objects(sim);
	if (seed % 3 == 0)
		join_daemon(sim);
	const struct habit habit = any_habit(sim), other = any_habit(sim);

	for (int64_t left = up_to_bits(sim, 5); left; left--) {
		track_id beside = below(sim, 4) ? TRACK_JOB : run_child(sim, &other);

		job_wait(job, JOB_ROOT, run_child(sim, &habit));
		if (beside)
			job_wait(job, JOB_ROOT, beside);
	}
	for (enum event_kind kind = EVENT_MACHINE; kind <= EVENT_MEMORY_LIMIT; kind++)
		if (!below(sim, 4))
			add_figures(sim, TRACK_JOB, kind);
	job_end(job);
	if (!below(sim, 4))
		job_cut_short(job, &sim->seed);
	return sim;
}

/* Adds the kinds of its findings to `kinds`. Returns whether the path enters a daemon. */
static bool check(struct simulation *sim, struct strings *kinds)
{
	const struct report *report = job_report(&sim->job);
	FILE *out = fopen("/dev/null", "we");
	int64_t reached_ns = 0;
	bool enters_daemon = false;

	report_for_each_segment(segment, report) {
		assert_int_equal(segment->start_ns, reached_ns);
		assert_true(segment->end_ns > reached_ns);
		reached_ns = segment->end_ns;
		enters_daemon |=
			segment->thread != NO_ID &&
			process_is_of_daemon(tree_process_of(report->tree, segment->thread));
	}
	assert_int_equal(reached_ns, report->job.wall_ns);
	vector_for_each(finding, &report->findings) {
		assert_in_range(finding->wall_ns, 0, report->job.wall_ns);
		assert_in_range(known_or(finding->saving_ns, 0), 0, finding->wall_ns);
		assert_null(strstr(finding->message, "(null)"));
		strings_intern(kinds, bytes_of(finding->kind));
	}
	summary_write(&(struct printer){ out }, report, (struct summary_options){ 15, true });
	json_write_report(out, report);
	fclose(out);
	report_destroy(report);
	return enters_daemon;
}

static void the_path_is_whole_and_findings_lie_within_it(void **state)
{
	AUTO(strings_deinit) struct strings kinds = { 0 };
	int through_daemons = 0;

	for (uint64_t seed = 1; seed <= ROUNDS; seed++) {
		AUTO_FREE struct simulation *sim = simulate(seed);

		through_daemons += check(sim, &kinds);
	}
	/* Or else these jobs have stopped reaching the finders. */
	assert_in_range(kinds.ends.count, 20, SIZE_MAX);
	assert_in_range(through_daemons, ROUNDS / 20, ROUNDS);
}

static void that_holds_whatever_the_numbers_are(void **state)
{
	AUTO(strings_deinit) struct strings kinds = { 0 };

	for (uint64_t seed = 1; seed <= 2 * (uint64_t)ROUNDS; seed++) {
		AUTO_FREE struct simulation *sim = simulate(seed);

		for (int64_t left = up_to_bits(sim, 5); left; left--)
			job_falsify(&sim->job, &sim->seed);
		check(sim, &kinds);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_path_is_whole_and_findings_lie_within_it),
		cmocka_unit_test(that_holds_whatever_the_numbers_are),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

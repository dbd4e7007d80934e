/* Property tests of the critical path, on seeded random jobs whose answer the generator knows. */
#include "support/support.h"

#include "base/units.h"

#define MOST_PROCESSES 400
#define MOST_CHILDREN 4

struct wait {
	track_id parent;
	track_id child;
	int64_t until_ns;
};

struct simulation {
	uint64_t seed;
	bool has_switches;
	event_list events;
	track_id count;
	struct {
		int64_t cpu_ns;
		int64_t children_cpu_ns;
		int64_t start_ns;
		int64_t end_ns;
	} processes[MOST_PROCESSES + 1];
	VECTOR(struct wait) waits; /* those that blocked */
};

static void switch_to(struct simulation *job, int64_t now, track_id track, enum sched_state state)
{
	if (job->has_switches)
		event_add(&job->events, EVENT_SCHED, now, track)->sched.state = state;
}

static void checkpoint(struct simulation *job, int64_t now, track_id track, bool is_final)
{
	struct event *event = event_add(&job->events, EVENT_USAGE, now, track);

	event->usage.own = (struct usage){ job->processes[track].cpu_ns, 1, 0 };
	event->usage.children = (struct usage){ job->processes[track].children_cpu_ns, 1, 0 };
	event->usage.runqueue_ns = 0;
	event->usage.is_final = is_final;
}

static int64_t work(struct simulation *job, int64_t now, track_id track)
{
	int64_t length_ns = 1 + random_below(&job->seed, 50 * MILLISECOND);

	job->processes[track].cpu_ns += length_ns;
	return now + length_ns;
}

static int64_t reap(struct simulation *job, int64_t now, track_id parent, track_id child)
{
	int64_t total_ns = job->processes[child].cpu_ns + job->processes[child].children_cpu_ns;

	checkpoint(job, now, parent, false);
	event_add(&job->events, EVENT_WAIT, now, parent)->wait.reason = WAIT_CHILD;
	if (job->processes[child].end_ns > now) {
		switch_to(job, now, parent, SCHED_BLOCKED);
		now = job->processes[child].end_ns;
		switch_to(job, now, parent, SCHED_RUNNING);
		vector_push(&job->waits, (struct wait){ parent, child, now });
	}
	checkpoint(job, now, parent, false);
	struct event *event = event_add(&job->events, EVENT_REAP, now, parent);

	event->reap.child = child;
	event->reap.total = (struct usage){ total_ns, 2, 0 };
	event_add(&job->events, EVENT_WAIT, now, parent)->wait.reason = WAIT_UNKNOWN;
	job->processes[parent].children_cpu_ns += total_ns;
	return now;
}

/* Rounds of: start some children, work, and wait for each in turn. */
/* NOLINTNEXTLINE(misc-no-recursion): at most four deep */
static track_id simulate(struct simulation *job, int64_t now, int64_t parent, int depth)
{
	track_id track = ++job->count;
	struct event *start = event_add(&job->events, EVENT_PROCESS_START, now, track);

	start->start.creator = parent;
	start->start.kernel_id = track;
	job->processes[track].start_ns = now;
	switch_to(job, now, track, SCHED_RUNNING);
	for (int64_t rounds = depth ? random_below(&job->seed, 3) + (track == 1) : 0; rounds;
	     rounds--) {
		track_id children[MOST_CHILDREN];
		int count = 0;

		for (int64_t n = 1 + random_below(&job->seed, MOST_CHILDREN);
		     n && job->count < MOST_PROCESSES; n--) {
			now = work(job, now, track);
			checkpoint(job, now, track, false);
			children[count++] = simulate(job, now, track, depth - 1);
		}
		for (int i = 0; i < count; i++)
			now = reap(job, work(job, now, track), track, children[i]);
	}
	now = work(job, now, track);
	checkpoint(job, now, track, true);
	switch_to(job, now, track, SCHED_UNTRACKED);
	event_add(&job->events, EVENT_EXIT, now, track)->exit.status = 0;
	job->processes[track].end_ns = now;
	return track;
}

/* Asserts that the path has no gap or overlap, and stays within the lives of its threads. */
static void assert_tiles(const struct report *report, int64_t *ns_by_pid)
{
	AUTO(spill_reader_deinit) struct spill_reader reader = spill_read(report->path);
	int64_t reached_ns = 0;

	for (const struct segment *segment; (segment = spill_reader_next(&reader));) {
		assert_int_equal(segment->start_ns, reached_ns);
		assert_true(segment->end_ns > segment->start_ns);
		reached_ns = segment->end_ns;
		if (segment->state == STATE_UNKNOWN)
			continue;
		const struct thread *thread = &report->tree->threads.items[segment->thread];

		assert_true(segment->start_ns >= thread->start_ns &&
			    segment->end_ns <= thread->end_ns);
		if (ns_by_pid && segment->state == STATE_RUNNING)
			ns_by_pid[thread->tid] += segment->end_ns - segment->start_ns;
	}
	assert_int_equal(reached_ns, report->job.wall_ns);
}

/* Adds up the true path from `track` at `now` back to its birth, which it returns. */
/* NOLINTNEXTLINE(misc-no-recursion): as above */
static int64_t true_path(const struct simulation *job, track_id track, int64_t now,
			 int64_t *ns_by_pid)
{
	for (size_t i = job->waits.count; i--;) {
		const struct wait *wait = &job->waits.items[i];

		if (wait->parent == track && wait->until_ns <= now) {
			ns_by_pid[track] += now - wait->until_ns;
			now = true_path(job, wait->child, wait->until_ns, ns_by_pid);
		}
	}
	ns_by_pid[track] += now - job->processes[track].start_ns;
	return job->processes[track].start_ns;
}

static void check_random_trees(bool has_switches)
{
	for (uint64_t seed = 1; seed <= 300; seed++) {
		struct simulation job = { .seed = seed, .has_switches = has_switches };
		int64_t expected[MOST_PROCESSES + 1] = { 0 }, found[MOST_PROCESSES + 1] = { 0 };
		track_id root = simulate(&job, 0, UNKNOWN, 4);
		const struct report *report = report_from(&job.events);

		assert_int_equal(report->job.wall_ns, job.processes[root].end_ns);
		assert_int_equal(report->of_job->totals.cpu_ns,
				 job.processes[root].cpu_ns + job.processes[root].children_cpu_ns);
		assert_tiles(report, found);
		true_path(&job, root, report->job.wall_ns, expected);
		assert_memory_equal(found, expected, sizeof(found));
		report_destroy(report);
		vector_deinit(&job.waits);
	}
}

static void the_true_path_is_found_from_switches(void **state)
{
	check_random_trees(true);
}

static void the_true_path_is_found_from_accounts_alone(void **state)
{
	check_random_trees(false);
}

static int64_t random_value(uint64_t *seed)
{
	int64_t choice = random_below(seed, 20);

	return choice == 0  ? INT64_MAX
	       : choice < 3 ? UNKNOWN
			    : random_below(seed, choice < 6 ? SECOND : 8);
}

static struct bytes random_attributes(uint64_t *seed)
{
	static const char lists[][32] = {
		"kind=playbook",
		"kind=play\0forks=1",
		"kind=play\0strategy=free",
		"kind=item",
		"kind=task\0host=a",
		"kind=task\0host=b",
		"kind=task\0name=x\0forks=0",
		"kind=role",
		"=",
	};

	return (struct bytes){ lists[random_below(seed, ARRAY_SIZE(lists))], sizeof(*lists) };
}

/* As a file with lost records, or a forged one, could hold. */
static void any_events_at_all_give_a_path_that_tiles(void **state)
{
	for (uint64_t round = 1; round <= 4000; round++) {
		uint64_t seed = round;
		event_list events = { 0 };
		int64_t now = 0;

		for (int i = 0; i < 200; i++) {
			int64_t kind = round % 2 && i > 20 && random_below(&seed, 2)
					       ? EVENT_SPAN_BEGIN + random_below(&seed, 5)
					       : random_below(&seed, EVENT_KIND_END + 12);

			/* A job is never mixed with virtual machines. */
			if (kind >= EVENT_VMS_START && kind <= EVENT_VM_UNHANDLED)
				kind = EVENT_SCHED;
			struct event *event =
				event_add(&events,
					  kind < EVENT_KIND_END ? (enum event_kind)kind
					  : i < 20		? EVENT_PROCESS_START
								: EVENT_SCHED,
					  now, (track_id)random_below(&seed, 9));

			for (int v = 0; v < EVENT_MAX_VALUES; v++)
				event->values[v] = random_value(&seed);
			if (event->kind >= EVENT_SPAN_BEGIN)
				event->text = random_attributes(&seed);
			now += random_below(&seed, 3) * random_below(&seed, 20 * MILLISECOND);
		}
		const struct report *report = report_from(&events);

		if (report->path)
			assert_tiles(report, NULL);
		report_destroy(report);
	}
}

static void a_chain_of_any_depth_is_walked(void **state)
{
	enum {
		DEPTH = 100000
	};
	event_list events = { 0 };

	for (track_id track = 1; track <= DEPTH; track++) {
		event_add(&events, EVENT_PROCESS_START, track - 1, track)->start.creator =
			track - 1;
		event_add(&events, EVENT_WAIT, track, track)->wait.reason = WAIT_CHILD;
		event_add(&events, EVENT_REAP, 2 * DEPTH + 1 - track, track - 1)->reap.child =
			track;
	}
	const struct report *report = report_from(&events);

	assert_tiles(report, NULL);
	assert_int_equal(report->ranking->path_rows.items[0].process_count, DEPTH);
	report_destroy(report);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_true_path_is_found_from_switches),
		cmocka_unit_test(the_true_path_is_found_from_accounts_alone),
		cmocka_unit_test(any_events_at_all_give_a_path_that_tiles),
		cmocka_unit_test(a_chain_of_any_depth_is_walked),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

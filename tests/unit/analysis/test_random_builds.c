/*
 * What must hold of steps, predictions and the first screen, on seeded random builds, scripts and
 * playbooks. For a longer search, give it a first seed and a number of rounds.
 */
#include "support/jobs.h"

#include <math.h>
#include <signal.h>

#include "output/answers/whatif.h"
#include "output/answers/why.h"
#include "output/diff/diff.h"
#include "output/tables/json.h"
#include "output/text/screen.h"
#include "output/text/summary.h"
#include "store/format.h"

#define MOST_SLOTS 4
#define MOST_PROCESSES 60
#define DEEPEST 3

static uint64_t first_seed = 1, rounds = 100;

static const struct starter {
	const char *argv;
	int slots;
	bool is_playbook;
} starters[] = {
	{ "make", 1 },
	{ "make|-j2", 2 },
	{ "make|-j", 4 },
	{ "make|-j9223372036854775807", 3 },
	{ "ninja", 3 },
	{ "xargs|-P2", 2 },
	{ "sh|a.sh", 1 },
	{ "sh|b.sh", 3 },
	{ "ansible-playbook|site.yml", 2, true },
};
static const char *const programs[] = { "cc|a.c", "cc|b.c", "ld", "sleep|1", "static", "make" };
static const char *const paths[] = {
	"/src/a.o", "/src/lib/b.o", "/src/CMakeFiles/c.dir/c.o", "/src", "/", "d", NULL,
};

struct simulation {
	struct job job;
	uint64_t seed;
	int64_t file_count;
	int64_t span_count;
	int64_t use_count; /* the most by one process */
};

/* A runner at work. */
struct schedule {
	const struct starter *starter;
	track_id track;
	int64_t play;
	track_id latest;
	int count;
	struct {
		track_id track;
		int64_t task;
	} running[MOST_SLOTS];
};

static int64_t below(struct simulation *sim, int64_t limit)
{
	return random_below(&sim->seed, limit);
}

#define ANY_OF(sim, array) ((array)[below(sim, ARRAY_SIZE(array))])

static int64_t any_length_ns(struct simulation *sim)
{
	return below(sim, INT64_C(1) << below(sim, 12)) * MILLISECOND;
}

static void use_files(struct simulation *sim, track_id track, enum file_use usual)
{
	for (int64_t left = below(sim, sim->use_count + 1); left; left--) {
		struct event *event = job_add(&sim->job, track, EVENT_FILE_USE, NULL);

		event->file_use.use = below(sim, 4) ? usual : below(sim, USE_END);
		event->file_use.file = 1 + below(sim, sim->file_count);
	}
}

static int64_t begin_span(struct simulation *sim, track_id track, int64_t parent, const char *text)
{
	struct event *event = job_add(&sim->job, track, EVENT_SPAN_BEGIN, text);

	event->span.parent = parent;
	event->span.age_ns = 0;
	return event->span.number = ++sim->span_count;
}

static void end_span(struct simulation *sim, track_id track, int64_t number)
{
	if (number)
		job_add(&sim->job, track, EVENT_SPAN_END, NULL)->span.number = number;
}

static void run_leaf(struct simulation *sim, track_id track)
{
	struct job *job = &sim->job;

	job_exec(job, track, ANY_OF(sim, programs));
	if (!below(sim, 6)) {
		struct event *event = job_add(job, track, EVENT_PIPE, NULL);

		event->pipe.inode = 1 + below(sim, 2);
		event->pipe.writes = below(sim, 2);
	}
	use_files(sim, track, below(sim, 4) ? USE_READ : USE_CHANGED_INPUT);
	job_work(job, track, any_length_ns(sim));
	if (!below(sim, 3))
		job_sleep(job, track, any_length_ns(sim));
	use_files(sim, track, USE_REPLACE);
	if (!below(sim, 20)) {
		struct event *event = job_add(job, track, EVENT_KILL, NULL);

		event->kill.target = 1 + below(sim, job->count);
		event->kill.signal = SIGTERM;
	}
}

static void run_steps(struct simulation *sim, track_id track, const struct starter *starter,
		      int depth);

/* NOLINTNEXTLINE(misc-no-recursion): no deeper than DEEPEST */
static void start_step(struct simulation *sim, struct schedule *schedule, int depth)
{
	static const char *const tasks[] = {
		"kind=task|name=A|host=a",
		"kind=task|name=A|host=b",
		"kind=task|name=B|host=a|forks=1",
		"kind=task|name=B|host=b|forks=9223372036854775807",
	};
	struct job *job = &sim->job;
	int64_t task = schedule->play ? begin_span(sim, schedule->track, schedule->play,
						   ANY_OF(sim, tasks))
				      : 0;
	track_id child = job_fork(job, schedule->track, FORK_CALL_FORK);

	if (task) {
		struct event *event = job_add(job, child, EVENT_SPAN_JOIN, NULL);

		event->membership.span = task;
		event->membership.cpu_ns = 0;
	} else if (!below(sim, 8)) {
		job_add(job, child, EVENT_RECIPE_LINE, NULL)->recipe_line.previous =
			schedule->latest;
	}
	if (depth < DEEPEST && !below(sim, 6)) {
		const struct starter *starter = &ANY_OF(sim, starters);

		job_exec(job, child, starter->argv);
		run_steps(sim, child, starter, depth + 1);
	} else {
		run_leaf(sim, child);
	}
	job_exit(job, child);
	schedule->running[schedule->count].track = schedule->latest = child;
	schedule->running[schedule->count++].task = task;
}

/* Now and then it leaves the step to run on. */
static void await_step(struct simulation *sim, struct schedule *schedule)
{
	const struct job_process *processes = sim->job.processes;
	int first = 0;

	for (int i = 1; i < schedule->count; i++)
		if (processes[schedule->running[i].track].now <
		    processes[schedule->running[first].track].now)
			first = i;
	if (below(sim, 40))
		job_wait(&sim->job, schedule->track, schedule->running[first].track);
	end_span(sim, schedule->track, schedule->running[first].task);
	schedule->running[first] = schedule->running[--schedule->count];
}

/* NOLINTNEXTLINE(misc-no-recursion): likewise */
static void run_steps(struct simulation *sim, track_id track, const struct starter *starter,
		      int depth)
{
	static const char *const plays[] = { "kind=play|strategy=linear|forks=2",
					     "kind=play|strategy=free|forks=9223372036854775807" };
	struct schedule schedule = { starter, track };

	if (starter->is_playbook)
		schedule.play = begin_span(sim, track, begin_span(sim, track, 0, "kind=playbook"),
					   ANY_OF(sim, plays));
	for (int64_t left = below(sim, 12); left && sim->job.count < MOST_PROCESSES; left--) {
		while (schedule.count && (schedule.count == starter->slots || !below(sim, 4)))
			await_step(sim, &schedule);
		if (!below(sim, 10))
			use_files(sim, track, USE_LIST);
		start_step(sim, &schedule, depth);
	}
	while (schedule.count)
		await_step(sim, &schedule);
	end_span(sim, track, schedule.play);
}

static struct simulation *simulate(uint64_t seed)
{
	const struct starter *starter = &starters[seed % ARRAY_SIZE(starters)];
	struct simulation *sim = xcalloc(1, sizeof(*sim));
	struct job *job = &sim->job;

	sim->seed = seed;
	sim->file_count = 1 + below(sim, 30);
	sim->use_count = below(sim, 4);
	job->has_switches = below(sim, 2);
	job_begin(job, starter->argv);
	job->events.items->job_start.cores = 1 + below(sim, 8);
	job->events.items->job_start.file_sources = below(sim, 8) ? CAPTURE_PROBE : 0;
	job_add(job, JOB_ROOT, EVENT_CWD, "/src")->text.size--;
	for (int64_t number = 1; number <= sim->file_count; number++) {
		struct event *event = job_add(job, TRACK_JOB, EVENT_FILE, ANY_OF(sim, paths));

		event->file.number = number;
		event->text.size -= event->text.size > 0; /* it is no list */
	}
	job_work(job, JOB_ROOT, MICROSECOND);
	run_steps(sim, JOB_ROOT, starter, 0);
	job_end(job);
	return sim;
}

/* The whole job, or only its end, is moved as late as a time can be. */
static void stretch(struct simulation *sim)
{
	int64_t end_ns = 1, latest_ns = (TIME_LIMIT - 1) >> below(sim, 4);

	vector_for_each(event, &sim->job.events)
		end_ns = max64(end_ns, event->time);
	int64_t from_ns = below(sim, 2) ? below(sim, end_ns) : UNKNOWN;

	if (end_ns > latest_ns)
		return;
	vector_for_each(event, &sim->job.events)
		if (!is_known(from_ns))
			event->time *= latest_ns / end_ns;
		else if (event->time > from_ns)
			event->time += latest_ns - end_ns;
}

/* Each text of one kind of event becomes a long run of one awkward piece, or nothing. */
static void garble(struct simulation *sim, enum event_kind kind)
{
	static const char *const pieces[] = { "a", "/", "a/", "a ", "\n", "\xff", "界", "%s", "" };
	const char *piece = ANY_OF(sim, pieces);
	struct buffer text = { 0 };

	for (int64_t left = below(sim, 200); left; left--)
		buffer_append_string(&text, piece);
	buffer_append_byte(&text, '\0');
	vector_push(&sim->job.texts, text.data);
	text.size -= (size_t)below(sim, 2); /* only a list ends in a NUL */
	vector_for_each(event, &sim->job.events)
		if (event->kind == kind)
			event->text = buffer_bytes(&text);
}

static void damage(struct simulation *sim)
{
	static const int64_t extremes[] = { UNKNOWN, 0, 1, MOST_CORES, INT64_MAX / 2, INT64_MAX };
	event_list *events = &sim->job.events;
	struct event *event = &events->items[1 + below(sim, (int64_t)events->count - 1)];
	int64_t extreme = ANY_OF(sim, extremes), track = below(sim, sim->job.count + 1);

	switch (below(sim, 9)) {
	case 0:
		events->items->job_start.cores = extreme;
		break;
	case 1:
		stretch(sim);
		break;
	case 2:
		job_falsify(&sim->job, &sim->seed);
		break;
	case 3:
		event->values[below(sim, EVENT_MAX_VALUES)] = extreme;
		break;
	case 4: /* which may name another process, and so close a cycle */
		event->values[below(sim, 2)] = track;
		break;
	case 5:
		event->track = (track_id)track;
		break;
	case 6:
		event->time = events->items[below(sim, (int64_t)events->count)].time;
		break;
	case 7:
		garble(sim, below(sim, 4) ? event->kind : EVENT_FILE);
		break;
	default:
		*event = event_of(EVENT_TICK, event->time, TRACK_JOB);
	}
}

static void check_steps(FILE *out, const struct report *report)
{
	const struct steps *steps = &report->of_job->steps;

	vector_for_each(step, &steps->all) {
		struct why why = { steps_id(steps, step), 1 };

		assert_true(step->parent == NO_ID || step->parent < why.step);
		assert_in_range(step->start_ns, 0, step->end_ns);
		assert_in_range(step->ready_ns, 0, step->start_ns);
		assert_in_range(known_or(step->potential_ns, 0), 0, step_length_ns(step));
		assert_in_range(known_or(step->slack_ns, 0), 0, report->job.wall_ns);
		if (why.step % 8 != (steps->all.count - 1) % 8)
			continue;
		why.chain = chain_before(steps, why.step);
		why_write_text(&(struct printer){ out }, report, &why);
		why_write_json(out, report, &why);
		vector_deinit(&why.chain);
	}
	vector_for_each(dependency, &steps->dependencies)
		assert_int_not_equal(dependency->from, dependency->to);
}

/* Returns whether there was an answer. */
static bool check_prediction(FILE *out, const struct report *report, struct question question)
{
	AUTO(prediction_deinit) struct prediction prediction;
	struct error *error = prediction_init(&prediction, report, &question);

	if (error) {
		error_destroy(error);
		return false;
	}
	whatif_write_text(&(struct printer){ out }, report, &prediction);
	whatif_write_json(out, report, &prediction);
	if (!is_known(prediction.predicted_ns))
		return false;
	assert_in_range(prediction.low_ns, 0, prediction.predicted_ns);
	assert_in_range(prediction.high_ns, prediction.predicted_ns, INT64_MAX);
	return true;
}

static void compare(FILE *out, const struct report *old, const struct report *new)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	run_set_add(&set, SIDE_OLD, "old", old);
	run_set_add(&set, SIDE_NEW, "new", new);
	run_set_match_random_names(&set);
	diff_init(&diff, &set, (struct diff_options){ TOTAL_CPU, UNKNOWN });
	diff_write_text(&(struct printer){ out }, &diff, 15);
	diff_write_json(out, &diff);
}

/* Returns whether the job could be replayed. */
static bool check(FILE *out, const struct report *report)
{
	struct speedup speedups[] = { { "cc", 0.001 }, { "*", INFINITY } };
	struct printer screen = { out };

	check_steps(out, report);
	vector_for_each(finding, &report->findings) {
		assert_in_range(finding->wall_ns, 0, report->job.wall_ns);
		assert_in_range(known_or(finding->saving_ns, 0), 0, report->job.wall_ns);
		assert_null(strstr(finding->message, "(null)"));
	}
	screen_write(&screen, report, (struct screen_options){ "longpole.data" });
	assert_in_range(screen.line, 1, SCREEN_LINES);
	assert_false(screen.has_overflowed);
	summary_write(&(struct printer){ out }, report, (struct summary_options){ 15, true });
	json_write_report(out, report);
	check_prediction(out, report, (struct question){ 1, 1, 1, { &speedups[0], 1 } });
	check_prediction(out, report, (struct question){ 64, 64, 64, { &speedups[1], 1 } });
	return check_prediction(out, report, (struct question){ 0 });
}

/* Returns how many of the jobs could be replayed. */
static uint64_t check_jobs(int64_t most_damage)
{
	FILE *out = fopen("/dev/null", "we");
	const struct report *previous = NULL;
	uint64_t replayed_count = 0;

	for (uint64_t seed = first_seed; seed < first_seed + rounds; seed++) {
		AUTO_FREE struct simulation *sim = simulate(seed);

		if (!below(sim, 8))
			job_cut_short(&sim->job, &sim->seed);
		for (int64_t left = below(sim, most_damage + 1); left; left--)
			damage(sim);
		const struct report *report = job_report(&sim->job);

		replayed_count += check(out, report);
		if (previous) {
			compare(out, previous, report);
			report_destroy(previous);
		}
		previous = report;
	}
	report_destroy(previous);
	fclose(out);
	return replayed_count;
}

static void every_answer_lies_within_its_bounds(void **state)
{
	assert_in_range(check_jobs(0), rounds / 2, rounds);
}

static void that_holds_of_a_damaged_recording(void **state)
{
	/* Or else the damage is too much for the replay to be reached. */
	assert_in_range(check_jobs(16), rounds / 10, rounds);
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_answer_lies_within_its_bounds),
		cmocka_unit_test(that_holds_of_a_damaged_recording),
	};

	if (argc == 3) {
		first_seed = strtoull(argv[1], NULL, 10);
		rounds = strtoull(argv[2], NULL, 10);
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}

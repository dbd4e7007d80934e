#include "support/support.h"

#include "analysis/diff/diff.h"
#include "analysis/diff/match.h"
#include "analysis/diff/random_names.h"
#include "analysis/diff/stable_names.h"
#include "base/bytes.h"
#include "base/units.h"
#include "output/diff/diff.h"

#define ROOT 1

static void check_steady(const struct live_pids *pids, const char *name, const char *expected)
{
	AUTO(buffer_deinit) struct buffer stable = { 0 };

	name_append_stable(&stable, bytes_of(name), pids);
	assert_string_equal(buffer_string(&stable), expected);
}

static void temporary_names_are_taken_out(void **state)
{
	static const char *const cases[][2] = {
		{ "as /tmp/ccXq3ZbT.s", "as /tmp/cc*.s" },
		{ "ccabcdef.ltrans0.o", "cc*.ltrans0.o" },
		{ "rm tmp.abcdefghij", "rm tmp.*" },
		{ "/tmp/tmp_a3x_k9z/x.py", "/tmp/tmp*/x.py" },
		{ "ansible-tmp-1700000000.12345-4321-98765/AnsiballZ_ping.py",
		  "ansible-tmp-*/AnsiballZ_ping.py" },
		{ "ansible-local-4321ab_cd3fg/tmpq1w2e3r4", "ansible-local-*/tmp*" },
		{ "/tmp/build.123456/out", "/tmp/build.*/out" },
		{ "cmTC_3fa9c.dir", "cmTC_*.dir" },
		{ "job 123e4567-e89b-12d3-a456-426614174000", "job *" },
		{ "123E4567-E89B-12D3-A456-426614174000.py", "*.py" },
		{ "checkout 9fceb02d0ae598e9", "checkout *" },
		{ "cat /proc/77/stat log-1700000123", "cat /proc/*/stat log-*" },
	};
	static const char *const kept[] = {
		"cc1 ccompile.c",     "cc1 file123.c",
		"sleep 0.25",	      "head -c 100000000",
		"tmpfiles.d",	      "java org.example.MainClass",
		"cc1 lib_utf8proc.c", "/tmp/my-script",
		"make CFLAGS_EXTRA1", "",
	};
	const struct live_pids none = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		check_steady(&none, cases[i][0], cases[i][1]);
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		check_steady(&none, kept[i], kept[i]);
}

static void random_names_are_told_in_pairs(void **state)
{
	static const char *const alike[][3] = {
		{ "python3 aB3xYz91Qk", "python3 Tq0LmmW8ez", "python3 *" },
		{ "python3 HqLoPzWxKe", "python3 qzkfmwplxa", "python3 *" },
		{ "AbcDefGhij", "KLMNOPQRST", "*" },
		{ "xkqzvbnwpf", "jgtyhzcmwd", "*" },
		{ "/tmp/build.Abcdef/out", "/tmp/build.x7QpLk/out", "/tmp/build.*/out" },
		{ "jobx7QpLk.py", "jobxM2rrT.py", "jobx*.py" },
		{ "q8ZtLw0bdata", "qR4mXc7Hdata", "*data" },
		{ "test_k3_x9zq1.py", "test_0vw_fj8d.py", "test_*.py" },
		{ "as a-1f2e3d.s", "as a-9c04b7.s", "as a-*.s" },
		{ "cp x7QpLk Wd93Ks", "cp M2rrTb uY6hZq", "cp * *" },
		{ "a-1x9kq7z", "a-w3vj8m", "a-*" },
		{ "out.*", "out.12345678", "out.*" },
	};
	static const char *const apart[][2] = {
		{ "python3 build.py", "python3 check.py" },
		{ "python3 preprocess", "python3 statistics" },
		{ "cc1 parser.c", "cc1 lexers.c" },
		{ "cc1 crypto.c", "cc1 x509v3.c" },
		{ "java BuildProject", "java DeployAssets" },
		{ "/tmp/test_parser1.py", "/tmp/test_parser2.py" },
		{ "seq 1234567", "seq 7654321" },
		{ "sha256sum", "sha512sum" },
		{ "make INSTALL", "make RELEASE" },
		{ "a_x7QpLk", "b_M2rrTb" },
		{ "alpha.x7QpLk", "bravo.M2rrTb" },
		{ "x7QpLk.py", "M2rrTb.sh" },
		{ "run x7QpLk 1", "run M2rrTb 2" },
		{ "run x7QpLk", "run M2rrTb again" },
		{ "kill *", "kill server" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(alike); i++) {
		AUTO(buffer_deinit) struct buffer shared = { 0 };
		struct bytes a = bytes_of(alike[i][0]), b = bytes_of(alike[i][1]);

		if (names_compare_punctuation(a, b) || !names_differ_at_random(a, b, 0))
			fail_msg("%s is kept apart", a.data);
		names_append_shared(&shared, a, b);
		assert_string_equal(buffer_string(&shared), alike[i][2]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(apart); i++)
		if (names_differ_at_random(bytes_of(apart[i][0]), bytes_of(apart[i][1]), 0))
			fail_msg("%s is taken for random", apart[i][0]);
}

static void what_mktemp_makes_is_nearly_always_told(void **state)
{
	static const char alphabet[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
	static const struct {
		size_t size;
		int most_missed;
	} templates[] = { { 6, 100 }, { 8, 25 }, { 10, 5 }, { 16, 0 } };
	unsigned short seed[3] = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(templates); i++) {
		size_t size = templates[i].size;
		int missed = 0;

		for (int pair = 0; pair < 10000; pair++) {
			char text[32];

			for (size_t at = 0; at < 2 * size; at++)
				text[at] = alphabet[(size_t)nrand48(seed) % strlen(alphabet)];
			missed += !names_differ_at_random((struct bytes){ text, size },
							  (struct bytes){ text + size, size }, 0);
		}
		assert_in_range(missed, 0, templates[i].most_missed);
	}
}

static void only_a_live_process_makes_a_number_a_pid(void **state)
{
	AUTO(tree_deinit) struct tree tree;
	struct live_pids pids = { &tree, .time_ns = 10 };

	tree_init(&tree);
	map_put(&pids.latest, 4321, vector_push(&tree.processes, (struct process){ .end_ns = 20 }));
	map_put(&pids.latest, 4322, vector_push(&tree.processes, (struct process){ .end_ns = 5 }));
	map_put(&pids.latest, 7, 0);
	check_steady(&pids, "kill 4321 out4321.txt 4322 43210 7", "kill * out*.txt 4322 43210 7");
	map_deinit(&pids.latest);
}

static void clones_of_a_function_have_its_name(void **state)
{
	static const char *const names[] = {
		"parse",      "parse.isra.0",	     "parse.part.3.constprop.1",
		"parse.cold", "parse [clone .cold]", "parse::h0123456789abcdef"
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_true(text_equals(name_without_clone_suffix(bytes_of(names[i])), "parse"));
}

/* Each list ends in 0. */
static struct change change_of(const int64_t *before, const int64_t *after)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	int64_t values[32];

	for (; *before; before++)
		values[vector_push(&set.runs, (struct run){ SIDE_OLD })] = *before;
	for (; *after; after++)
		values[vector_push(&set.runs, (struct run){ SIDE_NEW })] = *after;
	return change_between(&set, values);
}

#define RUNS(...) ((const int64_t[]){ __VA_ARGS__, 0 })

static void a_change_within_the_spread_is_noise(void **state)
{
	struct change change = change_of(RUNS(130, 100, UNKNOWN, 110, 120), RUNS(125, 140, 135));

	assert_int_equal(change.sides[SIDE_OLD].median, 115);
	assert_int_equal(spread_width(&change.sides[SIDE_OLD]), 30);
	assert_true(change.is_noise);
	assert_false(change_of(RUNS(100), RUNS(101)).is_noise);
	assert_true(change_of(RUNS(90, 100, 110), RUNS(115)).is_noise);
	assert_false(change_of(RUNS(90, 100, 110), RUNS(125)).is_noise);
	/* One outlier hides nothing: not among the new runs, and not among ten old ones. */
	assert_false(change_of(RUNS(100, 101, 102), RUNS(150, 151, 900)).is_noise);
	assert_false(
		change_of(RUNS(900, 100, 101, 102, 103, 104, 105, 106, 107, 108), RUNS(150, 151))
			.is_noise);
	change = change_of(RUNS(UNKNOWN), RUNS(100));
	assert_false(change_is_known(&change));
}

/* A child of the root, which runs and then waits, in a span of its own if that has attributes. */
struct child {
	const char *argv;
	int64_t start_ms, cpu_ms, wait_ms;
	const char *span;
	int64_t queued_ms; /* after its wait */
};

struct script {
	event_list events;
	struct buffer texts[64];
	size_t text_count;
};

static struct event *add_text(struct script *script, enum event_kind kind, int64_t time,
			      track_id track, const char *text)
{
	struct event *event = event_add(&script->events, kind, time, track);

	event->text = list_from(&script->texts[script->text_count++], text);
	return event;
}

static void start(struct script *script, int64_t time, track_id track, const char *argv)
{
	event_add(&script->events, EVENT_PROCESS_START, time, track)->start.creator =
		track == ROOT ? UNKNOWN : ROOT;
	event_add(&script->events, EVENT_EXEC, time, track);
	add_text(script, EVENT_ARGV, time, track, argv)->argv.origin = ARGV_PROBE;
	event_add(&script->events, EVENT_SCHED, time, track)->sched.state = SCHED_RUNNING;
}

static void reap(struct script *script, int64_t time, track_id reaper, track_id track,
		 int64_t cpu_ns)
{
	event_add(&script->events, EVENT_EXIT, time, track);
	struct event *event = event_add(&script->events, EVENT_REAP, time, reaper);

	event->reap.child = track;
	event->reap.total.cpu_ns = cpu_ns;
}

static int64_t add_child(struct script *script, track_id track, const struct child *child)
{
	int64_t start_ns = child->start_ms * MILLISECOND, cpu_ns = child->cpu_ms * MILLISECOND;
	int64_t end_ns = start_ns + cpu_ns + (child->wait_ms + child->queued_ms) * MILLISECOND;

	start(script, start_ns, track, child->argv);
	if (child->span) {
		add_text(script, EVENT_SPAN_BEGIN, start_ns, track, child->span)->span.number =
			track;
		struct event *join = event_add(&script->events, EVENT_SPAN_JOIN, start_ns, track);

		join->membership.span = track;
		join->membership.cpu_ns = 0;
		event_add(&script->events, EVENT_SPAN_END, end_ns, track)->span.number = track;
	}
	event_add(&script->events, EVENT_SCHED, start_ns + cpu_ns, track)->sched.state =
		SCHED_BLOCKED;
	if (child->queued_ms)
		event_add(&script->events, EVENT_SCHED, end_ns - child->queued_ms * MILLISECOND,
			  track)
			->sched.state = SCHED_RUNNABLE;
	event_add(&script->events, EVENT_SCHED, end_ns, track)->sched.state = SCHED_RUNNING;
	event_add(&script->events, EVENT_SCHED, end_ns, ROOT)->sched.state = SCHED_RUNNING;
	reap(script, end_ns, ROOT, track, cpu_ns);
	event_add(&script->events, EVENT_SCHED, end_ns, ROOT)->sched.state = SCHED_BLOCKED;
	return end_ns;
}

static void enter_script(struct run_set *set, enum side side, struct script *script)
{
	struct report *report = report_from(&script->events);

	run_set_add(set, side, "run", report);
	report_destroy(report);
	while (script->text_count)
		buffer_deinit(&script->texts[--script->text_count]);
}

static void enter_job(struct run_set *set, enum side side, const struct child *children)
{
	struct script script = { 0 };
	int64_t end_ns = 0, cpu_ns = 0;

	event_add(&script.events, EVENT_JOB_START, 0, TRACK_JOB);
	start(&script, 0, ROOT, "make");
	event_add(&script.events, EVENT_SCHED, 0, ROOT)->sched.state = SCHED_BLOCKED;
	for (track_id track = ROOT + 1; children->argv; children++, track++) {
		end_ns = max64(end_ns, add_child(&script, track, children));
		cpu_ns += children->cpu_ms * MILLISECOND;
	}
	reap(&script, end_ns, TRACK_JOB, ROOT, cpu_ns);
	event_add(&script.events, EVENT_JOB_END, end_ns, TRACK_JOB)->job_end.status = 0;
	enter_script(set, side, &script);
}

static void compare(struct diff *diff, struct run_set *set)
{
	run_set_match_random_names(set);
	diff_init(diff, set, (struct diff_options){ .limit_millionths = UNKNOWN });
}

static void compare_jobs(struct diff *diff, struct run_set *set, const struct child *old,
			 const struct child *new)
{
	enter_job(set, SIDE_OLD, old);
	enter_job(set, SIDE_NEW, new);
	compare(diff, set);
}

static void check_row(const struct diff *diff, const struct diff_row *row, const char *name,
		      int64_t members, int64_t effect_ms)
{
	assert_string_equal(diff_string(diff, row->entry.key.name).data, name);
	assert_int_equal(row->member_count, members);
	assert_int_equal(row->effect, effect_ms * MILLISECOND);
}

#define JOB(...) ((const struct child[]){ __VA_ARGS__, { 0 } })

static void work_that_only_takes_the_path_over_is_not_blamed(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set,
		     JOB({ "left", 1, 1, 1000 }, { "right", 1, 1, 999 }, { "last", 1003, 1, 100 }),
		     JOB({ "left", 1, 1, 999 }, { "right", 1, 1, 1000 }, { "last", 1003, 1, 300 }));
	check_row(&diff, &diff.changes.items[0], "last", 1, 200);
	assert_false(diff.changes.items[1].is_notable);
}

static void work_with_a_random_name_is_one_row(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set,
		     JOB({ "python3|aB3xYz91Qk", 1, 100 }, { "python3|Tq0LmmW8ez", 102, 100 },
			 { "sh|x7QpLk.sh", 203, 10, .span = "name=in Wd93Ks" }),
		     JOB({ "python3|HqLoPzWxKe", 1, 100 }, { "python3|qzkfmwplxa", 102, 400 },
			 { "sh|M2rrTb.sh", 503, 90, .span = "name=in uY6hZq" }));
	check_row(&diff, &diff.changes.items[0], "python3 *", 1, 300);
	check_row(&diff, &diff.changes.items[1], "in *", 1, 80);
	assert_string_equal(diff_string(&diff, diff.changes.items[1].cause).data, "sh *.sh");
	vector_for_each(row, &diff.commands)
		assert_int_equal(row->presence, PRESENCE_BOTH);
}

static void a_busy_machine_does_not_outrank_the_cause(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set, JOB({ "steady", 1, 100 }, { "slower", 102, 1, 100 }),
		     JOB({ "steady", 1, 100, .queued_ms = 900 }, { "slower", 1002, 1, 300 }));
	check_row(&diff, &diff.changes.items[0], "slower", 1, 200);
	check_row(&diff, &diff.changes.items[2], "steady", 1, 0);
	assert_true(diff.changes.items[2].is_notable);
	assert_non_null(strstr(diff.notes.items[0], "busier on the new side"));
}

static void a_family_shares_a_row_but_for_those_that_stand_out(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set,
		     JOB({ "cc1|a.c", 1, 100 }, { "cc1|b.c", 102, 100 }, { "cc1|c.c", 203, 100 }),
		     JOB({ "cc1|a.c", 1, 130 }, { "cc1|b.c", 132, 500 }, { "cc1|c.c", 633, 140 }));
	check_row(&diff, &diff.changes.items[0], "cc1 b.c", 1, 400);
	check_row(&diff, &diff.changes.items[1], "cc1", 2, 70);
	assert_true(diff.changes.items[1].is_rest);
}

static void a_step_that_slows_on_every_host_is_one_row_with_its_cause(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set,
		     JOB({ "pull", 1, 1, 100, "name=Fetch|host=a" },
			 { "pull", 1, 1, 101, "name=Fetch|host=b" }),
		     JOB({ "pull", 1, 1, 600, "name=Fetch|host=a" },
			 { "pull", 1, 1, 601, "name=Fetch|host=b" }));
	check_row(&diff, &diff.changes.items[0], "Fetch", 2, 500);
	assert_string_equal(diff_string(&diff, diff.changes.items[0].cause).data, "pull");
	assert_int_equal(diff.spans.count, 2);
}

/* A playbook whose one task runs `argv`, which waits. */
static void enter_playbook(struct run_set *set, enum side side, const char *argv, int wait_ms)
{
	struct script script = { 0 };
	struct child child = { argv, 1, 1, wait_ms, "name=Fetch|host=a" };

	event_add(&script.events, EVENT_JOB_START, 0, TRACK_JOB);
	start(&script, 0, ROOT, "ansible-playbook");
	add_text(&script, EVENT_SPAN_BEGIN, 0, ROOT, "kind=playbook")->span.number = ROOT;
	event_add(&script.events, EVENT_SCHED, 0, ROOT)->sched.state = SCHED_BLOCKED;
	int64_t end_ns = add_child(&script, ROOT + 1, &child);

	reap(&script, end_ns, TRACK_JOB, ROOT, MILLISECOND);
	event_add(&script.events, EVENT_JOB_END, end_ns, TRACK_JOB)->job_end.status = 0;
	enter_script(set, side, &script);
}

static void the_shells_around_a_module_are_not_blamed(void **state)
{
	static const char *const cases[][2] = {
		{ "/bin/sh|-c|/bin/sh -c 'python3 /t/AnsiballZ_uri.py && sleep 0'", "" },
		{ "/bin/sh|-c|python3 /t/AnsiballZ_uri.py && sleep 0", "" },
		{ "/bin/sh|-c|/bin/sh -c 'python3 && sleep 0'", "" },
		{ "/bin/sh|-c|python3 && sleep 0", "" },
		{ "/bin/sh|-c|pull && sleep 0.5", "sh -c pull && sleep 0.5" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO(run_set_deinit) struct run_set set = { 0 };
		AUTO(diff_deinit) struct diff diff;

		enter_playbook(&set, SIDE_OLD, cases[i][0], 100);
		enter_playbook(&set, SIDE_NEW, cases[i][0], 600);
		compare(&diff, &set);
		check_row(&diff, &diff.changes.items[0], "Fetch", 1, 500);
		assert_string_equal(diff_string(&diff, diff.changes.items[0].cause).data,
				    cases[i][1]);
	}
}

static char *text_of(const struct diff *diff)
{
	char *text = NULL;
	size_t size = 0;
	struct printer printer = { open_memstream(&text, &size) };

	diff_write_text(&printer, diff, 10);
	assert_int_equal(fclose(printer.out), 0);
	return text;
}

#define LONG_FILE "a_source_file_whose_name_is_rather_long_indeed.cpp"

static void a_long_file_name_is_not_cut(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	compare_jobs(&diff, &set, JOB({ "ld", 1, 100 }),
		     JOB({ "ld", 1, 100 }, { "cc1plus|src/" LONG_FILE, 102, 500 }));
	AUTO_FREE char *text = text_of(&diff);

	assert_non_null(strstr(text, "\n  cc1plus " LONG_FILE " added\n"));
	assert_non_null(strstr(text, LONG_FILE "`"));
}

static void enter_with_gap(struct run_set *set, enum side side, const char *gap, int64_t count)
{
	struct script script = { 0 };

	event_add(&script.events, EVENT_JOB_START, 0, TRACK_JOB);
	start(&script, 0, ROOT, "make");
	add_text(&script, EVENT_GAP, 1, TRACK_JOB, gap)->gap.count = count;
	reap(&script, 2, TRACK_JOB, ROOT, 1);
	event_add(&script.events, EVENT_JOB_END, 2, TRACK_JOB)->job_end.status = 0;
	enter_script(set, side, &script);
}

static void a_gap_loses_its_count_only_if_every_run_had_it_once(void **state)
{
	for (int64_t in_old = 1; in_old <= 2; in_old++) {
		AUTO(run_set_deinit) struct run_set set = { 0 };
		AUTO(diff_deinit) struct diff diff;

		enter_with_gap(&set, SIDE_OLD, "probe_lost|some news", in_old);
		enter_with_gap(&set, SIDE_NEW, "probe_lost|some news", 2 - in_old);
		compare(&diff, &set);
		AUTO_FREE char *text = text_of(&diff);

		assert_non_null(strstr(text, in_old == 1 ? "some news\n" : "some news (×2)\n"));
	}
}

static void lost_messages_forbid_judging_the_process_count(void **state)
{
	static const char *const gaps[] = { "probe_lost|x", "ptrace_lost|x", "ptrace_ended|x" };

	for (size_t i = 0; i < ARRAY_SIZE(gaps); i++) {
		AUTO(run_set_deinit) struct run_set set = { 0 };

		enter_job(&set, SIDE_OLD, JOB({ "cc", 1, 10 }));
		enter_with_gap(&set, SIDE_NEW, gaps[i], 1);
		for (enum total metric = 0; metric < METRIC_COUNT; metric++) {
			AUTO(diff_deinit) struct diff diff;

			diff_init(&diff, &set, (struct diff_options){ metric });
			assert_int_equal(diff.verdict, metric == TOTAL_PROCESSES ? VERDICT_REFUSED
										 : VERDICT_PASSED);
		}
	}
}

struct sampling {
	const char *event;
	int64_t period, interval_ns;
	bool is_clock;
};

static const struct sampling by_clock = { "cpu-clock", MILLISECOND, MILLISECOND, true };
static const struct sampling by_timed_cycles = { "cycles", 7000000, 2 * MILLISECOND };
static const struct sampling by_cycles = { "cycles", 7000000, UNKNOWN };

static void enter_samples(struct run_set *set, enum side side, struct sampling how, int64_t stable,
			  int64_t hot)
{
	struct script script = { 0 };

	event_add(&script.events, EVENT_JOB_START, 0, TRACK_JOB)->job_start.only_samples = 1;
	struct event *event = add_text(&script, EVENT_SAMPLED, 0, TRACK_JOB, how.event);

	event->text.size--;
	event->sampled.number = 1;
	event->sampled.interval_ns = how.interval_ns;
	event->sampled.is_clock = how.is_clock;
	for (int64_t number = 1; number <= 2; number++) {
		add_text(&script, EVENT_FRAME, 0, TRACK_JOB, number == 1 ? "steady" : "hot")
			->frame.number = number;
		event = event_add(&script.events, EVENT_STACK, 0, TRACK_JOB);
		event->stack.number = event->stack.frame = number;
	}
	for (int64_t i = 0; i < stable + hot; i++) {
		event = event_add(&script.events, EVENT_SAMPLE, i, TRACK_JOB);
		event->sample.sampled = 1;
		event->sample.stack = i < stable ? 1 : 2;
		event->sample.period = how.period;
	}
	enter_script(set, side, &script);
}

static void a_function_must_change_by_more_than_sampling_noise(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	enter_samples(&set, SIDE_OLD, by_clock, 1000, 10);
	enter_samples(&set, SIDE_NEW, by_clock, 1100, 60);
	compare(&diff, &set);
	check_row(&diff, &diff.functions.items[0], "hot", 1, 50);
	check_row(&diff, &diff.functions.items[1], "steady", 1, 0);
	assert_true(diff.functions.items[1].changes[MEASURE_CPU].is_noise);
}

static void different_events_are_compared_as_time(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	enter_samples(&set, SIDE_OLD, by_clock, 1000, 100);
	enter_samples(&set, SIDE_NEW, by_timed_cycles, 500, 250);
	compare(&diff, &set);
	check_row(&diff, &diff.functions.items[0], "hot", 1, 400);
	check_row(&diff, &diff.functions.items[1], "steady", 1, 0);
}

static void different_events_with_no_time_are_compared_as_shares(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	enter_samples(&set, SIDE_OLD, by_clock, 900, 100);
	enter_samples(&set, SIDE_NEW, by_cycles, 450, 50);
	compare(&diff, &set);
	assert_int_equal(diff.function_measure, MEASURE_MILLIONTHS);
	assert_int_equal(diff.functions.items[0].effect, 0);
	assert_false(change_is_known(&diff.functions.items[0].changes[MEASURE_CPU]));
}

static void what_one_side_cannot_see_is_neither_added_nor_removed(void **state)
{
	AUTO(run_set_deinit) struct run_set set = { 0 };
	AUTO(diff_deinit) struct diff diff;

	enter_job(&set, SIDE_OLD, JOB({ "pull", 1, 1, 100, "name=Fetch" }));
	enter_samples(&set, SIDE_NEW, by_clock, 900, 100);
	compare(&diff, &set);
	assert_int_equal(diff.changes.count + diff.spans.count + diff.commands.count +
				 diff.functions.count,
			 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(temporary_names_are_taken_out),
		cmocka_unit_test(random_names_are_told_in_pairs),
		cmocka_unit_test(what_mktemp_makes_is_nearly_always_told),
		cmocka_unit_test(work_with_a_random_name_is_one_row),
		cmocka_unit_test(only_a_live_process_makes_a_number_a_pid),
		cmocka_unit_test(clones_of_a_function_have_its_name),
		cmocka_unit_test(a_change_within_the_spread_is_noise),
		cmocka_unit_test(work_that_only_takes_the_path_over_is_not_blamed),
		cmocka_unit_test(a_busy_machine_does_not_outrank_the_cause),
		cmocka_unit_test(a_family_shares_a_row_but_for_those_that_stand_out),
		cmocka_unit_test(a_step_that_slows_on_every_host_is_one_row_with_its_cause),
		cmocka_unit_test(the_shells_around_a_module_are_not_blamed),
		cmocka_unit_test(a_long_file_name_is_not_cut),
		cmocka_unit_test(a_gap_loses_its_count_only_if_every_run_had_it_once),
		cmocka_unit_test(lost_messages_forbid_judging_the_process_count),
		cmocka_unit_test(a_function_must_change_by_more_than_sampling_noise),
		cmocka_unit_test(different_events_are_compared_as_time),
		cmocka_unit_test(different_events_with_no_time_are_compared_as_shares),
		cmocka_unit_test(what_one_side_cannot_see_is_neither_added_nor_removed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

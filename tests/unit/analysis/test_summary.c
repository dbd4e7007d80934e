/* What the summary says of made-up jobs that have the shapes of real builds. */
#include "support/support.h"

#include "output/text/sections.h"

#define MOST_PROCESSES 400

/* A job on 4 cores in which each process waits for its one live child. */
struct script {
	event_list events;
	int64_t now;
	track_id count, current;
	struct {
		track_id parent;
		int64_t cpu_ns, children_cpu_ns;
		struct buffer argv;
	} processes[MOST_PROCESSES];
};

static struct event *add(struct script *job, enum event_kind kind)
{
	return event_add(&job->events, kind, job->now, job->current);
}

static void checkpoint(struct script *job, bool is_final)
{
	struct event *event = add(job, EVENT_USAGE);

	event->usage.own = (struct usage){ job->processes[job->current].cpu_ns };
	event->usage.children = (struct usage){ job->processes[job->current].children_cpu_ns };
	event->usage.is_final = is_final;
}

static void work(struct script *job, int ms)
{
	job->processes[job->current].cpu_ns += ms * MILLISECOND;
	job->now += ms * MILLISECOND;
}

static void queue(struct script *job, int ms)
{
	add(job, EVENT_SCHED)->sched.state = SCHED_RUNNABLE;
	job->now += ms * MILLISECOND;
	add(job, EVENT_SCHED)->sched.state = SCHED_RUNNING;
}

/* Without `argv`, it is a copy of its parent. */
static void begin(struct script *job, const char *argv)
{
	track_id parent = job->current;

	if (parent) {
		work(job, 1);
		checkpoint(job, false);
		add(job, EVENT_WAIT)->wait.reason = WAIT_CHILD;
		add(job, EVENT_SCHED)->sched.state = SCHED_BLOCKED;
	} else {
		add(job, EVENT_JOB_START)->job_start.cores = 4;
	}
	job->current = ++job->count;
	job->processes[job->current].parent = parent;
	struct event *start = add(job, EVENT_PROCESS_START);

	start->start.creator = parent ?: UNKNOWN;
	start->start.kernel_id = job->current;
	start->start.seen_from_birth = true;
	add(job, EVENT_SCHED)->sched.state = SCHED_RUNNING;
	if (!argv)
		return;
	add(job, EVENT_EXEC);
	struct event *event = add(job, EVENT_ARGV);

	event->text = list_from(&job->processes[job->current].argv, argv);
	event->argv.origin = ARGV_PROBE;
}

static void end(struct script *job)
{
	track_id child = job->current;

	work(job, 1);
	int64_t total_ns = job->processes[child].cpu_ns + job->processes[child].children_cpu_ns;

	checkpoint(job, true);
	add(job, EVENT_SCHED)->sched.state = SCHED_ENDED;
	add(job, EVENT_EXIT)->exit.status = 0;
	job->current = job->processes[child].parent;
	if (!job->current) {
		add(job, EVENT_JOB_END)->job_end.status = 0;
		return;
	}
	add(job, EVENT_SCHED)->sched.state = SCHED_RUNNING;
	struct event *event = add(job, EVENT_REAP);

	event->reap.child = child;
	event->reap.total = (struct usage){ total_ns };
	add(job, EVENT_WAIT)->wait.reason = WAIT_UNKNOWN;
	job->processes[job->current].children_cpu_ns += total_ns;
}

static void run(struct script *job, const char *argv, int ms)
{
	begin(job, argv);
	work(job, ms);
	end(job);
}

static void squeeze_blanks(char *text)
{
	char *out = text;

	for (const char *in = text; *in; in++)
		if (!strchr(" \n", *in) || (out > text && out[-1] != ' '))
			*out++ = (char)(*in == '\n' ? ' ' : *in);
	*out = '\0';
}

/* Ends the job. Each run of blanks and line breaks becomes one space. */
static char *summarise(struct script *job)
{
	char *text = NULL;
	size_t size = 0;
	struct printer printer = { open_memstream(&text, &size) };

	while (job->current)
		end(job);
	const struct report *report = report_from(&job->events);

	summary_write(&printer, report, (struct summary_options){ .top = 6 });
	assert_int_equal(fclose(printer.out), 0);
	report_destroy(report);
	for (track_id track = 1; track <= job->count; track++)
		buffer_deinit(&job->processes[track].argv);
	squeeze_blanks(text);
	return text;
}

static void assert_says(const char *text, const char *part)
{
	if (!strstr(text, part))
		fail_msg("\"%s\" is not in: %s", part, text);
}

static void run_checks(struct script *job)
{
	for (int i = 0; i < 10; i++) {
		run(job, "cc1|conftest.c", 48);
		run(job, "as|-o|conftest.o", 48);
		run(job, "ld|-o|conftest", 48);
	}
}

static void stages_are_found_under_wrappers(void **state)
{
	struct script job = { 0 };

	begin(&job, "env|sh|build.sh");
	begin(&job, "sh|build.sh");
	run(&job, "mkdir|out", 1);
	begin(&job, "sh|./configure");
	run_checks(&job);
	end(&job);
	begin(&job, "sh|-c|cd src && make all");
	begin(&job, "make|all");
	run(&job, "cc1|a.c", 495);
	AUTO_FREE char *text = summarise(&job);

	assert_says(text, "procs configure 1.50 s 75% 31 make all 500 ms 25% 3 Commands");
	assert_null(strstr(text, "queueing"));
}

static void single_processes_are_no_stages(void **state)
{
	struct script job = { 0 };

	begin(&job, "sh|a.sh");
	run(&job, "sort", 900);
	run(&job, "gzip", 900);
	AUTO_FREE char *text = summarise(&job);

	assert_null(strstr(text, "Stages"));
}

static void mixed_serial_work_is_blamed_on_what_started_it(void **state)
{
	static const char *const cases[][2] = {
		{ "sh|./configure", "`configure` and what that started. Its checks run one at a "
				    "time: `configure -C`" },
		{ "cmake|-S|.",
		  "`cmake -S .` and what that started. Its checks run one at a time: keep" },
		{ "cmake|--build|.", "`cmake --build .` ran 30 steps" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct script job = { 0 };

		begin(&job, "sh|ci.sh");
		begin(&job, cases[i][0]);
		run_checks(&job);
		AUTO_FREE char *text = summarise(&job);

		assert_says(text, cases[i][1]);
	}
}

static void make_is_told_to_run_its_compilers_at_once(void **state)
{
	struct script job = { 0 };

	begin(&job, "make");
	run(&job, "cc1|a.c", 400);
	run(&job, "cc1|b.c", 400);
	run(&job, "cc1|c.c", 400);
	AUTO_FREE char *text = summarise(&job);

	assert_says(text, "`make` ran `cc1` 3 times one after another on a machine with 4 cores.");
	assert_says(text, "run `make -j$(nproc)`");
}

static void subshells_are_not_taken_for_workers(void **state)
{
	static const char *const cases[][2] = {
		{ "bash|../libtool", "A shell forks for each" },
		{ "bash|./configure", "`CONFIG_SHELL=/bin/dash`" },
		{ "/bin/dash|./configure", "checks: `configure -C` saves" },
		{ "python3|pool.py", "Reuse a few workers" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct script job = { 0 };

		begin(&job, cases[i][0]);
		for (int copies = 0; copies < 200; copies++)
			run(&job, NULL, 1);
		AUTO_FREE char *text = summarise(&job);

		assert_says(text, cases[i][1]);
	}
}

static void a_busy_machine_is_pointed_out(void **state)
{
	struct script job = { 0 };

	begin(&job, "gzip");
	for (int i = 0; i < 40; i++) {
		work(&job, 20);
		queue(&job, 80);
	}
	AUTO_FREE char *text = summarise(&job);

	assert_says(text, "80% of this was queueing");
	assert_says(text, "`gzip` spent 4.00 s (100% of the job) compressing.");
	assert_says(text, "`pigz`");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stages_are_found_under_wrappers),
		cmocka_unit_test(single_processes_are_no_stages),
		cmocka_unit_test(mixed_serial_work_is_blamed_on_what_started_it),
		cmocka_unit_test(make_is_told_to_run_its_compilers_at_once),
		cmocka_unit_test(subshells_are_not_taken_for_workers),
		cmocka_unit_test(a_busy_machine_is_pointed_out),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

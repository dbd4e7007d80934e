#include "support/diff_runs.h"

#define ROOT 1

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

static void add_scripted_run(struct run_set *set, enum side side, struct script *script)
{
	const struct report *report = report_from(&script->events);

	run_set_add(set, side, "run", report);
	report_destroy(report);
	while (script->text_count)
		buffer_deinit(&script->texts[--script->text_count]);
}

void add_job_run(struct run_set *set, enum side side, const struct child *children)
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
	add_scripted_run(set, side, &script);
}

void compare_runs(struct diff *diff, struct run_set *set)
{
	run_set_match_random_names(set);
	diff_init(diff, set, (struct diff_options){ .limit_millionths = UNKNOWN });
}

void compare_jobs(struct diff *diff, struct run_set *set, const struct child *old,
		  const struct child *new)
{
	add_job_run(set, SIDE_OLD, old);
	add_job_run(set, SIDE_NEW, new);
	compare_runs(diff, set);
}

void check_row(const struct diff *diff, const struct diff_row *row, const char *name,
	       int64_t members, int64_t effect_ms)
{
	assert_string_equal(diff_string(diff, row->entry.key.name).data, name);
	assert_int_equal(row->member_count, members);
	assert_int_equal(row->effect, effect_ms * MILLISECOND);
}

void add_playbook_run(struct run_set *set, enum side side, const char *argv, int wait_ms)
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
	add_scripted_run(set, side, &script);
}

void add_run_with_gap(struct run_set *set, enum side side, const char *gap, int64_t count)
{
	struct script script = { 0 };

	event_add(&script.events, EVENT_JOB_START, 0, TRACK_JOB);
	start(&script, 0, ROOT, "make");
	add_text(&script, EVENT_GAP, 1, TRACK_JOB, gap)->gap.count = count;
	reap(&script, 2, TRACK_JOB, ROOT, 1);
	event_add(&script.events, EVENT_JOB_END, 2, TRACK_JOB)->job_end.status = 0;
	add_scripted_run(set, side, &script);
}

void add_sampled_run(struct run_set *set, enum side side, struct sampling how, int64_t steady,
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
	for (int64_t i = 0; i < steady + hot; i++) {
		event = event_add(&script.events, EVENT_SAMPLE, i, TRACK_JOB);
		event->sample.sampled = 1;
		event->sample.stack = i < steady ? 1 : 2;
		event->sample.period = how.period;
	}
	add_scripted_run(set, side, &script);
}

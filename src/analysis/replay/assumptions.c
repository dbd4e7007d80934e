/* Says in plain words what a prediction takes for granted. */
#include <math.h>

#include "analysis/replay/prediction.h"
#include "analysis/replay/replay.h"
#include "analysis/report.h"

#define NOTABLE_ERROR 0.05
#define NOTABLE_TESTS 0.1 /* of the wall time */

PRINTF_LIKE(2, 3) static void say(struct buffer *list, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	AUTO_FREE char *sentence = xvasprintf(format, arguments);

	va_end(arguments);
	buffer_append(list, sentence, strlen(sentence) + 1);
}

void assume_speedup(struct buffer *list, const struct speedup *speedup, int64_t count,
		    const char *noun)
{
	AUTO_FREE char *what = xasprintf("`%s` (%s %s%s)", speedup->name, format_count(count).text,
					 noun, plural(count, "", "s"));

	if (isinf(speedup->factor))
		say(list, "%s takes no time, and all else stays as it was.", what);
	else
		say(list, "%s is %g times as fast, in its work and in its own waits.", what,
		    speedup->factor);
}

static const struct step_group *group_of(const struct report *report, const struct pool *pool)
{
	return pool_first_group(&report->of_job->steps, pool);
}

static struct bytes name_of(const struct report *report, const struct pool *pool)
{
	return strings_get(&report->strings,
			   command_name(report, group_of(report, pool)->program.command));
}

static struct figure format_slots(int64_t slots)
{
	return slots == INT64_MAX ? (struct figure){ "any number" } : format_count(slots);
}

static void assume_workers(struct buffer *list, const struct report *report,
			   const struct pool *pool, int64_t workers)
{
	bool is_jest = suite_is_jests(report, pool);

	say(list,
	    "`%.*s` has %s %s in place of %s, as with %s %lld`. A worker that is "
	    "free takes the next test, and no test needs another or gets in its way.",
	    BYTES(name_of(report, pool)), format_count(workers).text,
	    plural(workers, "worker", "workers"), format_slots(pool->slots).text,
	    is_jest ? "jest's `--maxWorkers" : "pytest-xdist's `-n", (long long)workers);
	say(list, "%s",
	    is_jest ? "Every worker starts Node and loads jest."
		    : "Every worker starts Python, collects the tests and repeats the set-up of "
		      "its first "
		      "test, where session fixtures are made. Each other fixture is made only as "
		      "often "
		      "as it was.");
	if (pool->slots == 1 && workers > 1)
		say(list, "The controller takes up to 0.3 s to start, and 0.7 ms for each test.");
}

static void assume_slots(struct buffer *list, const struct report *report,
			 const struct question *question)
{
	const struct pool *jobs = pool_for_option(&report->of_job->steps, false);
	const struct pool *forks = pool_for_option(&report->of_job->steps, true);

	if (question->jobs && jobs && group_is_suite(group_of(report, jobs)))
		assume_workers(list, report, jobs, question->jobs);
	else if (question->jobs && jobs)
		say(list,
		    "`%.*s` has %s job %s in place of %s, and starts the steps that are ready in "
		    "their recorded order.",
		    BYTES(name_of(report, jobs)), format_count(question->jobs).text,
		    plural(question->jobs, "slot", "slots"), format_slots(jobs->slots).text);
	else if (question->jobs)
		say(list,
		    "No make, ninja, xargs or the like ran several steps, so --jobs changes "
		    "nothing.%s",
		    forks ? " For Ansible, give --forks." : "");
	else if (jobs && question->cores > jobs->slots)
		say(list, "`%.*s` keeps its %s job %s. To change that too, give --jobs.",
		    BYTES(name_of(report, jobs)), format_count(jobs->slots).text,
		    plural(jobs->slots, "slot", "slots"));
	if (jobs && jobs->slots == 1 && question->jobs > 1 &&
	    group_hides_prerequisites(group_of(report, jobs)))
		say(list, "A run with one slot cannot show a rule that keeps steps apart, such as "
			  "`.NOTPARALLEL` or a pool. One with more slots can.");
	if (jobs && group_of(report, jobs)->runner == &runner_with_own_pool)
		say(list,
		    "`%.*s` kept %s steps running, so it is taken to start the next whenever one "
		    "ends.",
		    BYTES(name_of(report, jobs)), format_count(jobs->slots).text);
	if (question->forks && forks)
		say(list,
		    "Ansible has %s %s in place of %s, and each host answers as fast as it did.",
		    format_count(question->forks).text, plural(question->forks, "fork", "forks"),
		    format_count(forks->slots).text);
	else if (question->forks)
		say(list, "No playbook ran, so --forks changes nothing.");
}

static void assume_order(struct buffer *list, const struct steps *steps)
{
	bool has_hidden = false, has_script = false;

	vector_for_each(group, &steps->groups) {
		has_hidden |= group_hides_prerequisites(group);
		has_script |= !group_is_scheduled(group);
	}
	if (has_script)
		say(list, "A script starts each step only once all that had ended before it have "
			  "ended again.");
	if (!has_hidden)
		return;
	if (!steps->files.sources) {
		say(list,
		    "The recording does not say which files the steps used, so they keep their "
		    "recorded order. Only the low end of the range assumes that they need not.");
		return;
	}
	say(list, "A step waits only for the steps whose files it read, and for those that it was "
		  "seen to wait for. A prerequisite that passes no data may be missed.");
	if (steps->unseen_count)
		say(list,
		    "%s of the %s steps could not be seen into, as static, Go and setuid programs "
		    "cannot, and so %s recorded order.",
		    format_count(steps->unseen_count).text,
		    format_count((int64_t)steps->all.count).text,
		    plural(steps->unseen_count, "keeps its", "keep their"));
}

static void assume_servers(struct buffer *list, const struct steps *steps)
{
	int64_t count = 0;

	vector_for_each(step, &steps->all)
		count += step->has_side_channel && !step->has_steps && step->group != NO_ID &&
			 step_group_of(steps, step)->runner->is_scheduler;
	if (count)
		say(list,
		    "%s %s a socket, a lock or a signal, which is taken to bind no step to "
		    "another, unless it was seen to wait for that one's lock. A server is as fast "
		    "with more clients, and the files that it used "
		    "are unknown.",
		    format_count(count).text, plural(count, "step used", "steps used"));
}

static void assume_machine(struct buffer *list, const struct report *report,
			   const struct question *question)
{
	const struct replay_graph *graph = &report->of_job->replay;

	if (question->cores)
		say(list,
		    "The job has %s %s in place of %s, and its programs start as many threads as "
		    "they did.",
		    format_count(question->cores).text, plural(question->cores, "core", "cores"),
		    format_count(graph->cores).text);
	else if (!question_is_empty(question))
		say(list, "The job keeps its %s %s.", format_count(graph->cores).text,
		    plural(graph->cores, "core", "cores"));
	say(list, "Waits for timers, disks and other machines are as long as they were, memory "
		  "does not run short, and busy cores slow each other a little.");
	if (graph->efficiency < 0.9)
		say(list,
		    "The job got only %.0f%% of its cores when it wanted them all, and gets the "
		    "same share again.",
		    100 * graph->efficiency);
	else if (report->of_job->crowded_out_ns)
		say(list, "Other work on the machine kept the job from its cores, and delays each "
			  "step as "
			  "much again. A recording from a quiet machine predicts better.");
}

/*
 * Whether much of the job is tests whose workers --jobs cannot stand for. A program with inferred
 * tests may seem to keep a pool, but its children are then workers that each run many.
 */
static bool has_unknown_workers(const struct report *report)
{
	const struct tests *tests = &report->of_job->tests;
	const struct pool *pool = pool_for_option(&report->of_job->steps, false);

	if (tests->count < 2 || ratio(tests->wall_ns, report->job.wall_ns) < NOTABLE_TESTS)
		return false;
	return !pool || (group_of(report, pool)->runner == &runner_with_own_pool &&
			 spans_at(report->spans, tests->slowest.items->span)->is_inferred);
}

bool assume_the_rest(struct buffer *list, const struct report *report,
		     const struct question *question)
{
	const struct replay_graph *graph = &report->of_job->replay;
	struct figure replayed = format_duration(graph->replayed_ns),
		      recorded = format_duration(graph->recorded_ns);

	if (!replay_is_usable(graph)) {
		list->size = 0;
		say(list,
		    "There is no prediction, because the replay of the unchanged job takes %s, and "
		    "the job took %s. Its processes waited for each other, or for a core, in ways "
		    "that the replay does not follow.",
		    replayed.text, recorded.text);
		return false;
	}
	if (question->jobs && has_unknown_workers(report)) {
		list->size = 0;
		say(list,
		    "There is no prediction, because it is unknown how these tests would be shared "
		    "among workers. --jobs covers pytest, ctest, `meson test`, `go test`, "
		    "`node --test`, and jest with no JUnit reporter.");
		return false;
	}
	assume_slots(list, report, question);
	assume_machine(list, report, question);
	assume_order(list, graph->steps);
	assume_servers(list, graph->steps);
	if (graph->requests->all.count)
		say(list,
		    "A daemon's work, and what it starts, is part of the step that was waiting "
		    "for it. It serves any number at once, and its own job slots are unknown.");
	if (!report->job.is_complete)
		say(list,
		    "The recording was cut short, so this is only about its %s, and not about the "
		    "whole job.",
		    recorded.text);
	if (replay_error(graph) > NOTABLE_ERROR)
		say(list,
		    "The replay of the unchanged job takes %s, which is %.0f%% off. The prediction "
		    "is corrected by that, and the range is that much wider.",
		    replayed.text, 100 * replay_error(graph));
	return true;
}

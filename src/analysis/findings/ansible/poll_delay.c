/*
 * A task checked so seldom that it went on waiting after the thing was ready. Only that overshoot
 * can be saved. Unless the thing was timed, it is taken to be ready halfway through the last delay.
 */
#include "analysis/findings/ansible/tasks.h"
#include "analysis/findings/price.h"

/* What is advised. Ansible takes only whole seconds for most of these. */
#define SHORT_DELAY SECOND

/* The ways to poll, each with the setting that has its delay. */
static const struct way {
	enum setting delay;
	const char *keyword;
} ways[] = { { SETTING_POLL, "poll" }, { SETTING_DELAY, "delay" }, { SETTING_SLEEP, "sleep" } };

struct polling {
	const struct report *report;
	struct cuts *runs;
	struct cuts waits;
	struct cuts overshoots;
	const struct span *example;
	bool is_guessed;
};

static const struct way *way_of(const struct report *report, const struct span *task)
{
	for (size_t i = 0; i < ARRAY_SIZE(ways); i++)
		if (task_setting_ns(report, task, ways[i].delay) > 0)
			return &ways[i];
	return NULL;
}

bool finding_blames_polling(const struct report *report, const struct segment *segment)
{
	const struct span *task = spans_task_of(report->spans, segment->span);
	process_id id = segment_process(report->tree, segment);

	return task && id != NO_ID && finding_is_of_ansible(report, id) &&
	       (way_of(report, task) ||
		task_uses(report, task, "pause wait_for wait_for_connection"));
}

static void add_guess(struct polling *polling, const struct span *task, const struct cut *delay,
		      int64_t delay_ns)
{
	cuts_add(&polling->overshoots, task, delay->end_ns - (delay_ns - SHORT_DELAY) / 2,
		 delay->end_ns);
	polling->is_guessed = true;
}

/* `wait_for` sleeps inside its one run, so only that run's length shows whether it had to. */
static void add_inner_delay(struct polling *polling, const struct span *task, int64_t delay_ns)
{
	struct cut_view runs = cuts_of_task(polling->runs, task);
	struct cut wait = { task->task, task->start_ns, task->end_ns };

	if (runs.count && task_uses(polling->report, task, "wait_for"))
		wait = runs.items[runs.count - 1];
	wait.start_ns +=
		min64(known_or(task_setting_ns(polling->report, task, SETTING_FIRST_SLEEP), 0),
		      cut_length_ns(&wait));
	if (cut_length_ns(&wait) < delay_ns)
		return;
	cuts_add(&polling->waits, task, wait.start_ns, wait.end_ns);
	add_guess(polling, task, &wait, delay_ns);
}

/* Without SSH phases, a delay shows as a gap between two runs. */
static void find_delays(struct polling *polling, const struct span *task, int64_t delay_ns,
			struct cuts *delays)
{
	struct ssh_stretches all = phases_of_task(&polling->report->of_job->phases, task->task);
	struct cut_view runs = cuts_of_task(polling->runs, task);

	for (const struct ssh_stretch *at = all.items; at && at < all.items + all.count; at++)
		if (at->phase == SSH_EXECUTE && ssh_stretch_ns(at) >= delay_ns - delay_ns / 20 &&
		    (at->activity == SSH_RETRY_DELAY || at->activity == SSH_POLL_DELAY))
			cuts_add(delays, task, at->start_ns, at->end_ns);
	for (size_t i = 1; !all.count && i < runs.count; i++)
		if (runs.items[i].start_ns - runs.items[i - 1].end_ns >= delay_ns)
			cuts_add(delays, task, runs.items[i - 1].end_ns, runs.items[i].start_ns);
}

/* An async command says how long it ran, so the check that would first see it done is known. */
static void add_timed(struct polling *polling, const struct span *task, struct cut_view delays,
		      int64_t work_ns, int64_t check_ns)
{
	const struct cut *last = &delays.items[delays.count - 1];
	int64_t waited_ns = last->end_ns - delays.items[0].start_ns;
	int64_t period_ns = add_known(SHORT_DELAY, check_ns);
	int64_t needed_ns = max64(min64(work_ns, waited_ns) - SHORT_DELAY, 0);
	int64_t new_wait_ns = add_known(
		SHORT_DELAY, needed_ns ? ((needed_ns - 1) / period_ns + 1) * period_ns : 0);

	cuts_add(&polling->overshoots, task,
		 last->end_ns - clamp64(waited_ns - new_wait_ns, 0, cut_length_ns(last)),
		 last->end_ns);
}

static void add_outer_delays(struct polling *polling, const struct span *task, int64_t delay_ns)
{
	AUTO(cuts_deinit) struct cuts found = { 0 };
	const struct spans *spans = polling->report->spans;

	find_delays(polling, task, delay_ns, &found);
	struct cut_view delays = cuts_of_task(&found, task),
			runs = cuts_of_task(polling->runs, task);
	bool is_loop = setting_toggle(spans, task, SETTING_LOOP) == TOGGLE_ON;
	int64_t work_ns = setting_number(spans, task, SETTING_WORK);
	size_t next = 0; /* the first run after the delay */

	for (size_t i = 0; i < delays.count; i++) {
		const struct cut *delay = &delays.items[i];

		cuts_add(&polling->waits, task, delay->start_ns, delay->end_ns);
		while (next < runs.count && runs.items[next].start_ns < delay->end_ns)
			next++;
		/* In a loop, two runs with no delay between them are of two items. */
		if (i + 1 < delays.count && !(is_loop && next + 1 < runs.count &&
					      runs.items[next + 1].end_ns <= delay[1].start_ns))
			continue;
		if (!is_loop && is_known(work_ns) && next < runs.count)
			add_timed(polling, task, delays, work_ns,
				  runs.items[next].end_ns - delay->end_ns);
		else
			add_guess(polling, task, delay, delay_ns);
	}
}

/* `poll` and `sleep` leave the timeout as it is, but the deadline of `until` is a count of tries.
 */
static char *advice_for(const struct report *report, const struct span *task)
{
	const struct way *way = way_of(report, task);
	int64_t retries = setting_number(report->spans, task, SETTING_RETRIES);

	if (way->delay != SETTING_DELAY)
		return xasprintf("Set `%s: 1`.", way->keyword);
	int64_t delay = setting_number(report->spans, task, SETTING_DELAY);

	if (!is_known(retries) || retries > INT32_MAX)
		return xasprintf("Set `delay: 1`, with %s times the `retries`.",
				 format_count(delay).text);
	return xasprintf("Set `delay: 1` and `retries: %lld`, which keep the deadline.",
			 (long long)retries * delay);
}

static void judge(struct polling *polling, struct findings *findings, const struct group *group)
{
	const struct report *report = polling->report;

	report_for_each_task(task, report) {
		const struct way *way =
			task_group(report, task) == group ? way_of(report, task) : NULL;
		int64_t delay_ns = way ? task_setting_ns(report, task, way->delay) : 0;

		/* One that ran out of tries would take as long with shorter ones. */
		if (delay_ns <= SHORT_DELAY || !task_succeeded(report, task))
			continue;
		(way->delay == SETTING_SLEEP ? add_inner_delay : add_outer_delays)(polling, task,
										   delay_ns);
		polling->example = task;
	}
	int64_t cost_ns = cuts_cost_ns(&polling->waits, report, findings);
	int64_t saving_ns = cost_ns ? cuts_saving_ns(&polling->overshoots, report) : 0;

	if (!finding_is_worthwhile(report, saving_ns))
		return;
	AUTO_FREE char *name = finding_quote(report, group->label);
	AUTO_FREE char *advice = advice_for(report, polling->example);
	enum setting delay = way_of(report, polling->example)->delay;

	finding_add(findings, cost_ns,
		    "%s waited for %s, and checked only every %s s, so it %s. %s", name,
		    finding_time(report, cost_ns).text,
		    format_count(setting_number(report->spans, polling->example, delay)).text,
		    polling->is_guessed ? "overshoots by half of that on average"
					: "went on long after its command had ended",
		    advice)
		->subject = finding_subject(report, group->label);
	cuts_claim(&polling->waits, report, findings);
	finding_set_price(findings, saving_ns);
}

void find_poll_delay(const struct report *report, struct findings *findings)
{
	AUTO(cuts_deinit) struct cuts runs = { 0 };

	tasks_find_runs(report, &runs);
	vector_for_each(group, &report->groups->by[BY_TASK]) {
		struct polling polling = { report, &runs };

		if (finding_is_worthwhile(report, group->load.critical_ns))
			judge(&polling, findings, group);
		cuts_deinit(&polling.waits);
		cuts_deinit(&polling.overshoots);
	}
}

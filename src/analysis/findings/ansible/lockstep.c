/* Hosts waited for each other after every task, and need not have. */
#include "analysis/ansible/host_order.h"
#include "analysis/findings/price.h"
#include "base/text.h"

/* NULL for a strategy that has no barrier, or that we do not know. */
static const char *free_strategy_for(const struct report *report, const struct span *play)
{
	struct bytes strategy = strings_get(&report->strings, play->texts[TEXT_STRATEGY]);

	if (text_is_one_of(strategy, "linear ansible.builtin.linear"))
		return "free";
	return text_equals(strategy, "mitogen_linear") ? "mitogen_free" : NULL;
}

static int64_t saving_if_free(const struct report *report, const struct span *play)
{
	const struct steps *steps = &report->of_job->steps;
	AUTO_FREE bool *is_freed = xcalloc(steps->all.count, sizeof(bool));

	vector_for_each(step, &steps->all)
		is_freed[steps_id(steps, step)] =
			step->span != NO_ID &&
			spans_at(report->spans, step->span)->play == play->play &&
			spans_at(report->spans, step->span)->worker == step->process;
	return price_of(report, &(struct scenario){ .is_freed = is_freed }, 0);
}

static int64_t count_hosts(const struct report *report, const struct span *play)
{
	AUTO(map_deinit) struct map hosts = { 0 };

	vector_for_each(task, &report->spans->all)
		if (task->kind == SPAN_TASK && task->play == play->play)
			map_put(&hosts, task->texts[TEXT_HOST], 0);
	return (int64_t)hosts.count;
}

void find_lockstep(const struct report *report, struct findings *findings)
{
	vector_for_each(play, &report->spans->all) {
		const char *strategy =
			play->kind == SPAN_PLAY ? free_strategy_for(report, play) : NULL;

		if (!strategy || !finding_is_worthwhile(report, span_length_ns(play)) ||
		    !finding_is_worthwhile(report, play->load.host_wait_ns) ||
		    host_order_may_matter(report->spans, &report->strings, play))
			continue;
		int64_t saving_ns = saving_if_free(report, play);
		int64_t each_ns = play->load.host_wait_ns / max64(count_hosts(report, play), 1);

		if (!finding_is_worthwhile(report, saving_ns))
			continue;
		AUTO_FREE char *name = finding_quote(report, play->texts[TEXT_NAME]);

		finding_add(
			findings, each_ns,
			"In the play %s, the average host waited %s for the others to finish "
			"each task, and the last was not always the same. Set `strategy: %s` in "
			"the play, unless a task needs every host to have done the one before.",
			name, finding_time(report, each_ns).text, strategy)
			->subject = finding_subject(report, play->texts[TEXT_NAME]);
		finding_set_price(findings, saving_ns);
	}
}

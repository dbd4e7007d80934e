#include "analysis/results/suite.h"
#include "base/containers/sorted.h"

static int by_executor_and_end(const void *left, const void *right)
{
	const struct test_interval *a = left, *b = right;

	return compare64(a->executor, b->executor) ?: compare64(a->end_ns, b->end_ns);
}

/* The first of an executor's that ends after a time, or NULL. */
static struct test_interval *interval_after(const interval_list *intervals, process_id executor,
					    int64_t time_ns)
{
	struct test_interval wanted = { executor, .end_ns = time_ns };
	size_t at = sorted_upper_bound(intervals, &wanted, by_executor_and_end);

	return at < intervals->count && intervals->items[at].executor == executor
		       ? &intervals->items[at]
		       : NULL;
}

/* Spreads its CPU evenly. So far each figure of an interval counts only from the one before. */
static void add_activity(const interval_list *intervals, const struct activity *activity,
			 const struct tree *tree)
{
	process_id executor = tree->threads.items[activity->thread].process;
	struct test_interval *interval = interval_after(intervals, executor, activity->start_ns);

	if (!interval)
		return;
	int64_t cpu_ns = activity_split(activity, tree).ns[STATE_RUNNING], given_ns = 0;
	int64_t length_ns = activity->end_ns - activity->start_ns;

	for (; given_ns < cpu_ns && interval < intervals->items + intervals->count &&
	       interval->executor == executor;
	     interval++) {
		int64_t by_start_ns = scale64(
			cpu_ns, clamp64(interval->start_ns - activity->start_ns, 0, length_ns),
			length_ns);
		int64_t by_end_ns = scale64(
			cpu_ns, clamp64(interval->end_ns - activity->start_ns, 0, length_ns),
			length_ns);

		interval->cpu_at_start_ns =
			add_known(interval->cpu_at_start_ns, max64(by_start_ns - given_ns, 0));
		interval->cpu_at_end_ns =
			add_known(interval->cpu_at_end_ns, by_end_ns - by_start_ns);
		given_ns = by_end_ns;
	}
}

static void measure(interval_list *intervals, const struct timeline *timeline)
{
	timeline_for_each_activity(activity, timeline)
		add_activity(intervals, activity, timeline->tree);
	vector_for_each(interval, intervals) {
		if (interval > intervals->items && interval[-1].executor == interval->executor)
			interval->cpu_at_start_ns =
				add_known(interval->cpu_at_start_ns, interval[-1].cpu_at_end_ns);
		interval->cpu_at_end_ns =
			add_known(interval->cpu_at_end_ns, interval->cpu_at_start_ns);
	}
}

/*
 * `link` leads to a membership of the executor that is no earlier than the interval, and is moved
 * on. False if the executor was in another span for some of the time.
 */
static bool insert(const struct test_interval *interval, struct spans *spans,
		   const struct process *executor, uint32_t **link)
{
	struct membership *all = spans->memberships.items;
	span_id parent = spans_at(spans, interval->test)->parent;

	while (**link != NO_ID && all[**link].from_ns >= interval->end_ns)
		*link = &all[**link].earlier;
	struct membership around =
		**link == NO_ID ? (struct membership){ executor->birth_span } : all[**link];

	if (around.from_ns > interval->start_ns || around.span != parent)
		return false;
	uint32_t enters = (uint32_t)spans->memberships.count, leaves = enters + 1;

	all[enters] = (struct membership){ interval->test, **link, interval->start_ns,
					   max64(interval->cpu_at_start_ns, around.cpu_before_ns) };
	all[leaves] = (struct membership){ parent, enters, interval->end_ns,
					   max64(interval->cpu_at_end_ns, around.cpu_before_ns) };
	spans->memberships.count += 2;
	**link = leaves;
	*link = &all[enters].earlier;
	return true;
}

/* A process that was started during a test is of that test, and so are those that it starts. */
static void adopt_children(const interval_list *intervals, const struct spans *spans,
			   struct tree *tree)
{
	AUTO_FREE span_id *adopters = ids_create(tree->processes.count);

	for (process_id id = 0; id < tree->processes.count; id++) {
		struct process *process = &tree->processes.items[id];

		if (process->parent == NO_ID)
			continue;
		int64_t life_ns = max64(known_or(process->end_ns, 0) - process->start_ns, 0);
		/* A test's bounds are known only roughly, so a short process goes by its middle. */
		int64_t time_ns = process->start_ns + min64(life_ns / 2, LONGEST_SHIFT);
		const struct test_interval *interval =
			interval_after(intervals, process->parent, time_ns);
		span_id test = interval && interval->start_ns <= time_ns
				       ? interval->test
				       : adopters[process->parent];

		if (test == NO_ID || process->birth_span != spans_at(spans, test)->parent ||
		    process->latest_membership != NO_ID)
			continue;
		adopters[id] = process->span = process->birth_span = test;
	}
}

int64_t intervals_apply(interval_list *intervals, struct spans *spans,
			const struct timeline *timeline)
{
	uint32_t *link = NULL;
	int64_t refused = 0;

	if (!intervals->count)
		return 0;
	measure(intervals, timeline);
	vector_reserve(&spans->memberships, 2 * intervals->count);
	for (size_t i = intervals->count; i--;) {
		struct test_interval *interval = &intervals->items[i];
		struct process *executor = &timeline->tree->processes.items[interval->executor];

		if (i + 1 == intervals->count || interval[1].executor != interval->executor)
			link = &executor->latest_membership;
		if (insert(interval, spans, executor, &link))
			continue;
		interval->test = NO_ID;
		refused++;
	}
	adopt_children(intervals, spans, timeline->tree);
	return refused;
}

#include "analysis/results/suite.h"
#include "base/containers/sorted.h"

static int by_host_and_end(const void *left, const void *right)
{
	const struct stay *a = left, *b = right;

	return compare64(a->host, b->host) ?: compare64(a->end_ns, b->end_ns);
}

/* The first of a host's that ends after a time, or NULL. */
static struct stay *stay_after(const stay_list *stays, process_id host, int64_t time_ns)
{
	struct stay wanted = { host, .end_ns = time_ns };
	size_t at = sorted_upper_bound(stays, &wanted, by_host_and_end);

	return at < stays->count && stays->items[at].host == host ? &stays->items[at] : NULL;
}

/* Spreads its CPU evenly. So far each figure of a stay counts only from the one before. */
static void add_activity(const stay_list *stays, const struct activity *activity,
			 const struct tree *tree)
{
	process_id host = tree->threads.items[activity->thread].process;
	struct stay *stay = stay_after(stays, host, activity->start_ns);

	if (!stay)
		return;
	int64_t cpu_ns = activity_split(activity, tree).ns[STATE_RUNNING], given_ns = 0;
	int64_t length_ns = activity->end_ns - activity->start_ns;

	for (; given_ns < cpu_ns && stay < stays->items + stays->count && stay->host == host;
	     stay++) {
		int64_t by_start_ns =
			scale64(cpu_ns, clamp64(stay->start_ns - activity->start_ns, 0, length_ns),
				length_ns);
		int64_t by_end_ns =
			scale64(cpu_ns, clamp64(stay->end_ns - activity->start_ns, 0, length_ns),
				length_ns);

		stay->cpu_at_start_ns =
			add_known(stay->cpu_at_start_ns, max64(by_start_ns - given_ns, 0));
		stay->cpu_at_end_ns = add_known(stay->cpu_at_end_ns, by_end_ns - by_start_ns);
		given_ns = by_end_ns;
	}
}

static void measure(stay_list *stays, const struct timeline *timeline)
{
	timeline_for_each_activity(activity, timeline)
		add_activity(stays, activity, timeline->tree);
	vector_for_each(stay, stays) {
		if (stay > stays->items && stay[-1].host == stay->host)
			stay->cpu_at_start_ns =
				add_known(stay->cpu_at_start_ns, stay[-1].cpu_at_end_ns);
		stay->cpu_at_end_ns = add_known(stay->cpu_at_end_ns, stay->cpu_at_start_ns);
	}
}

/*
 * `link` leads to a membership of the host that is no earlier than the stay, and is moved on.
 * False if the host was in another span for some of the time.
 */
static bool insert(const struct stay *stay, struct spans *spans, const struct process *host,
		   uint32_t **link)
{
	struct membership *all = spans->memberships.items;
	span_id parent = spans_at(spans, stay->test)->parent;

	while (**link != NO_ID && all[**link].from_ns >= stay->end_ns)
		*link = &all[**link].earlier;
	struct membership around =
		**link == NO_ID ? (struct membership){ host->birth_span } : all[**link];

	if (around.from_ns > stay->start_ns || around.span != parent)
		return false;
	uint32_t enters = (uint32_t)spans->memberships.count, leaves = enters + 1;

	all[enters] = (struct membership){ stay->test, **link, stay->start_ns,
					   max64(stay->cpu_at_start_ns, around.cpu_before_ns) };
	all[leaves] = (struct membership){ parent, enters, stay->end_ns,
					   max64(stay->cpu_at_end_ns, around.cpu_before_ns) };
	spans->memberships.count += 2;
	**link = leaves;
	*link = &all[enters].earlier;
	return true;
}

/* A process that was started during a test is of that test, and so are those that it starts. */
static void adopt_children(const stay_list *stays, const struct spans *spans, struct tree *tree)
{
	AUTO_FREE span_id *adopters = ids_create(tree->processes.count);

	for (process_id id = 0; id < tree->processes.count; id++) {
		struct process *process = &tree->processes.items[id];

		if (process->parent == NO_ID)
			continue;
		int64_t life_ns = max64(known_or(process->end_ns, 0) - process->start_ns, 0);
		/* A test's bounds are known only roughly, so a short process goes by its middle. */
		int64_t time_ns = process->start_ns + min64(life_ns / 2, LONGEST_SHIFT);
		const struct stay *stay = stay_after(stays, process->parent, time_ns);
		span_id test =
			stay && stay->start_ns <= time_ns ? stay->test : adopters[process->parent];

		if (test == NO_ID || process->birth_span != spans_at(spans, test)->parent ||
		    process->latest_membership != NO_ID)
			continue;
		adopters[id] = process->span = process->birth_span = test;
	}
}

int64_t stays_apply(stay_list *stays, struct spans *spans, const struct timeline *timeline)
{
	uint32_t *link = NULL;
	int64_t refused = 0;

	if (!stays->count)
		return 0;
	measure(stays, timeline);
	vector_reserve(&spans->memberships, 2 * stays->count);
	for (size_t i = stays->count; i--;) {
		struct stay *stay = &stays->items[i];
		struct process *host = &timeline->tree->processes.items[stay->host];

		if (i + 1 == stays->count || stay[1].host != stay->host)
			link = &host->latest_membership;
		if (insert(stay, spans, host, &link))
			continue;
		stay->test = NO_ID;
		refused++;
	}
	adopt_children(stays, spans, timeline->tree);
	return refused;
}

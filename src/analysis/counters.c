#include "analysis/counters.h"

#include "base/text.h"
#include "base/units.h"

#define MOST_DECIMALS 18

const char *count_state_name(enum count_state state)
{
	static const char *const names[COUNT_STATE_END] = { "counted", "not_counted",
							    "not_supported", "not_permitted" };

	return names[state];
}

bool count_is_idle(const struct count_figures *figures)
{
	return figures->state == COUNT_NOT_COUNTED && !figures->running_ns &&
	       !is_known(figures->running_millionths);
}

void counters_add(counter_list *counters, struct strings *strings, const struct event *event)
{
	struct counter counter = { .figures = event->count };
	string_id *texts[] = { &counter.event, &counter.name, &counter.cgroup, &counter.scope,
			       &counter.unit };
	struct count_figures *figures = &counter.figures;
	struct bytes list = event->text;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		struct bytes item = text_take_until(&list, '\0');

		*texts[i] = item.size || i < 2 ? strings_intern(strings, item) : NO_ID;
	}
	if ((uint64_t)figures->state >= COUNT_STATE_END)
		figures->state = COUNT_NOT_COUNTED;
	if (figures->state != COUNT_COUNTED)
		figures->value = UNKNOWN;
	figures->flags = known_or(figures->flags, 0);
	figures->decimals = clamp64(figures->decimals, 0, MOST_DECIMALS);
	vector_push(counters, counter);
}

/* The rows of an interval, or of one of a file's several runs. */
struct run {
	const struct strings *strings;
	struct strings keys;
	VECTOR(const struct counter *) rows; /* for each key */
	struct buffer key;
};

static void run_deinit(struct run *run)
{
	strings_deinit(&run->keys);
	vector_deinit(&run->rows);
	buffer_deinit(&run->key);
}

/* Rows are comparable if they differ only in the event's name, and not in modifiers or PMU. */
static struct bytes key_for(struct run *run, const struct counter *counter, struct bytes event,
			    const char *name)
{
	struct bytes pmu = text_contains(event, "/") ? text_take_until(&event, '/') : bytes_of("");
	const string_id numbers[] = { counter->cgroup, counter->scope };

	text_take_until(&event, pmu.size ? '/' : ':');
	run->key.size = 0;
	buffer_append(&run->key, numbers, sizeof(numbers));
	buffer_printf(&run->key, "%s/%.*s/%.*s", name, (int)pmu.size, pmu.data, (int)event.size,
		      event.data);
	return buffer_bytes(&run->key);
}

static string_id run_intern(struct run *run, const struct counter *counter)
{
	return strings_intern(&run->keys,
			      key_for(run, counter, strings_get(run->strings, counter->event),
				      strings_get(run->strings, counter->name).data));
}

/* Of the row that is called `name`, is for the same target, and has the modifiers of `event`. */
static int64_t value_beside(struct run *run, const struct counter *counter, struct bytes event,
			    const char *name)
{
	string_id id = strings_find(&run->keys, key_for(run, counter, event, name));

	return id < run->rows.count ? run->rows.items[id]->figures.value : UNKNOWN;
}

static const struct metric cpus_used = { "cpus_used", "CPUs used", "CPUs utilized" };
static const struct metric per_second = { "per_second", "a second", "/sec" };
static const struct metric per_cpu_second = { "per_cpu_second", "a CPU second", "/sec" };
static const struct metric gigahertz = { "gigahertz", "GHz", "GHz" };
static const struct metric per_cycle = { "instructions_per_cycle", "a cycle", "insn per cycle" };
static const struct metric missed = { "miss_percent", "missed", "of all accesses", true };
static const struct metric stalled = { "stalled_percent", "of cycles", "of all cycles", true };

struct rule {
	const char *base; /* the event that it is divided by */
	const struct metric *metric;
};

static struct rule rule_for(const char *name, struct buffer *storage)
{
	static const struct {
		const char *name;
		struct rule rule;
	} rules[] = {
		{ "instructions", { "cycles", &per_cycle } },
		{ "cycles", { "task_clock", &gigahertz } },
		{ "branch_misses", { "branches", &missed } },
		{ "cache_misses", { "cache_references", &missed } },
		{ "stalled_cycles_frontend", { "cycles", &stalled } },
		{ "stalled_cycles_backend", { "cycles", &stalled } },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (!strcmp(name, rules[i].name))
			return rules[i].rule;
	if (!text_ends_with(bytes_of(name), "_misses"))
		return (struct rule){ NULL };
	/* llc_load_misses is divided by llc_loads, and llc_prefetch_misses by llc_prefetches. */
	storage->size = 0;
	buffer_append(storage, name, strlen(name) - strlen("_misses"));
	buffer_append_string(storage, text_ends_with(buffer_bytes(storage), "ch") ? "es" : "s");
	return (struct rule){ buffer_string(storage), &missed };
}

/* A clock runs on whatever its modifiers are, so one with none will do. */
static int64_t clock_beside(struct run *run, const struct counter *counter)
{
	static const char *const clocks[] = { "task_clock", "cpu_clock" };
	const struct bytes events[] = { strings_get(run->strings, counter->event), bytes_of("") };
	int64_t clock_ns = UNKNOWN;

	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++)
		for (size_t k = 0; k < ARRAY_SIZE(events) && clock_ns <= 0; k++)
			clock_ns = value_beside(run, counter, events[k], clocks[i]);
	return clock_ns;
}

static void set_metric(struct counter *counter, const struct metric *metric, int64_t factor,
		       int64_t divisor)
{
	if (divisor <= 0)
		return;
	counter->metric = metric;
	counter->metric_value = ratio(counter->figures.value, divisor) * (double)factor;
}

static void derive_from_time(struct run *run, struct counter *counter)
{
	const struct count_figures *figures = &counter->figures;

	if (text_is_one_of(strings_get(run->strings, counter->name), "task_clock cpu_clock")) {
		bool includes_idle =
			text_equals(strings_get(run->strings, counter->scope), "host") &&
			!(figures->flags & COUNT_FROM_ACCOUNTS);

		if (!includes_idle)
			set_metric(counter, &cpus_used, 1, figures->duration_ns);
	} else if (counter->unit == NO_ID) {
		/* perf's rates are for each second of its clock. */
		set_metric(counter, &per_cpu_second, SECOND, clock_beside(run, counter));
		if (!counter->metric)
			set_metric(counter, &per_second, SECOND, figures->duration_ns);
	}
}

/* It ends where one of its rows comes again, unless for the same time, as in two groups. */
static size_t run_index(struct run *run, const counter_list *counters, size_t first)
{
	size_t end = first;

	for (; end < counters->count; end++) {
		const struct counter *counter = &counters->items[end];
		string_id id = run_intern(run, counter);

		if (id >= run->rows.count)
			vector_push(&run->rows, counter);
		else if (!is_known(counter->figures.end_ns) ||
			 counter->figures.end_ns != run->rows.items[id]->figures.end_ns)
			break;
	}
	return end;
}

void counters_derive(counter_list *counters, const struct strings *strings)
{
	AUTO(buffer_deinit) struct buffer storage = { 0 };

	for (size_t first = 0, end, number = 0; first < counters->count; first = end, number++) {
		AUTO(run_deinit) struct run run = { strings };

		end = run_index(&run, counters, first);
		for (struct counter *counter = &counters->items[first];
		     counter < &counters->items[end]; counter++) {
			struct bytes event = strings_get(strings, counter->event);
			struct rule rule =
				rule_for(strings_get(strings, counter->name).data, &storage);

			counter->run = (int64_t)number;
			/* Of a repeated event, the nearest is the likeliest to share a group. */
			run.rows.items[run_intern(&run, counter)] = counter;
			if (!is_known(counter->figures.value))
				continue;
			if (rule.base)
				set_metric(counter, rule.metric, rule.metric->is_percent ? 100 : 1,
					   value_beside(&run, counter, event, rule.base));
			if (!counter->metric)
				derive_from_time(&run, counter);
		}
	}
}

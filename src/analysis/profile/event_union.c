#include "analysis/profile/event_union.h"

#include "base/text.h"

/* Far more than any CPU can count at once. It bounds the cost of comparing them all. */
#define MOST_EVENTS 256

/* An event's name in perf's syntax: `cycles:u`, `cpu_core/cycles/u` or `cpu_core/cycles:u/`. */
struct event_name {
	struct bytes core_pmu; /* empty unless it names one kind of core */
	struct bytes event;
	bool has_user, has_kernel;
};

static bool is_core_pmu(struct bytes name)
{
	return text_starts_with(name, "cpu_") || text_starts_with(name, "armv") ||
	       text_starts_with(name, "apple_");
}

/* Takes any modifiers that follow the last `separator`, and that too. */
static void take_modifiers(struct event_name *name, char separator)
{
	const char *at = memrchr(name->event.data, separator, name->event.size);

	if (!at)
		return;
	struct bytes modifiers = text_after(name->event, (size_t)(at + 1 - name->event.data));

	for (size_t i = 0; i < modifiers.size; i++)
		if (!strchr("ukhIGHpPSDWebR", modifiers.data[i]))
			return;
	name->has_user |= text_contains(modifiers, "u");
	name->has_kernel |= text_contains(modifiers, "k");
	name->event.size -= modifiers.size + 1;
}

static struct event_name parse_name(struct bytes text)
{
	struct event_name name = { .event = text };
	struct bytes rest = text, pmu = text_take_until(&rest, '/');

	if (rest.size && is_core_pmu(pmu))
		name = (struct event_name){ pmu, rest };
	take_modifiers(&name, ':');
	take_modifiers(&name, '/');
	take_modifiers(&name, ':');
	return name;
}

static bool are_parts_by_name(struct bytes left, struct bytes right)
{
	struct event_name a = parse_name(left), b = parse_name(right);

	if (!text_same(a.event, b.event))
		return false;
	if (a.core_pmu.size && b.core_pmu.size && !text_same(a.core_pmu, b.core_pmu))
		return true;
	return a.has_user != a.has_kernel && b.has_user == a.has_kernel &&
	       b.has_kernel == a.has_user;
}

static bool are_parts(const struct strings *strings, const struct sampled *a,
		      const struct sampled *b)
{
	if (a->samples && b->samples && sampled_is_cpu(a) && sampled_is_cpu(b) &&
	    !(a->shared_a_window && b->shared_a_window))
		return true;
	return a->is_clock == b->is_clock && sampled_is_cpu(a) == sampled_is_cpu(b) &&
	       are_parts_by_name(strings_get(strings, a->name), strings_get(strings, b->name));
}

/* The first of the earlier unions with none of whose events it overlaps; or else a new one. */
static uint32_t union_for(const struct profile *profile, const struct strings *strings,
			  const uint32_t *unions, uint32_t union_count, uint32_t index)
{
	const struct sampled *events = profile->events.items;
	bool is_barred[MOST_EVENTS + 1] = { false };
	uint32_t first = 0;

	for (uint32_t i = 0; i < index; i++)
		is_barred[unions[i]] |= !are_parts(strings, &events[i], &events[index]);
	while (first < union_count && is_barred[first])
		first++;
	return first;
}

static int by_name(const void *left, const void *right, void *strings)
{
	return strcmp(strings_get(strings, *(const string_id *)left).data,
		      strings_get(strings, *(const string_id *)right).data);
}

/* In sorted order, so that two recordings give the same. */
static string_id join_names(struct strings *strings, string_id *names, size_t count)
{
	AUTO(buffer_deinit) struct buffer joined = { 0 };

	qsort_r(names, count, sizeof(*names), by_name, strings);
	for (size_t i = 0; i < count; i++)
		if (!i || names[i] != names[i - 1])
			buffer_printf(&joined, "%s%.*s", i ? "+" : "",
				      BYTES(strings_get(strings, names[i])));
	return strings_intern(strings, buffer_bytes(&joined));
}

/* Its samples and period are left at 0. Periods in different units become CPU time. */
static struct sampled describe_union(const struct profile *profile, struct strings *strings,
				     const uint32_t *unions, uint32_t id)
{
	string_id names[MOST_EVENTS];
	size_t count = 0;
	struct sampled whole = { .is_user_only = true, .is_by_cpu = true };

	for (uint32_t i = 0; i < profile->events.count; i++) {
		const struct sampled *part = &profile->events.items[i];

		if (unions[i] != id)
			continue;
		if (!count)
			whole.interval_ns = part->interval_ns;
		whole.is_clock |= part->is_clock || part->interval_ns != whole.interval_ns;
		whole.is_user_only &= part->is_user_only;
		whole.is_by_cpu &= part->is_by_cpu;
		names[count++] = part->name;
	}
	whole.name = join_names(strings, names, count);
	return whole;
}

static void move_samples(struct profile *profile, const uint32_t *unions)
{
	AUTO(spill_deinit) struct spill reversed;

	spill_init(&reversed, sizeof(struct sample));
	spill_for_each(struct sample, next, &profile->samples) {
		const struct sampled *part = &profile->events.items[next->sampled];
		struct sampled *whole = &profile->sampled.items[unions[next->sampled]];
		struct sample sample = *next;

		sample.sampled = unions[next->sampled];
		if (whole->is_clock && !part->is_clock)
			sample.period = part->interval_ns;
		whole->samples++;
		whole->period = add_known(whole->period, sample.period);
		spill_push(&reversed, &sample);
	}
	spill_deinit(&profile->samples);
	spill_init(&profile->samples, sizeof(struct sample));
	spill_for_each(struct sample, sample, &reversed)
		spill_push(&profile->samples, sample);
}

bool event_union_apply(struct profile *profile, struct strings *strings)
{
	uint32_t unions[MOST_EVENTS], union_count = 0;

	vector_for_each(sampled, &profile->sampled)
		vector_push(&profile->events, *sampled);
	if (profile->events.count > MOST_EVENTS)
		return false;
	for (uint32_t i = 0; i < profile->events.count; i++) {
		unions[i] = union_for(profile, strings, unions, union_count, i);
		union_count += unions[i] == union_count;
	}
	if (union_count == profile->events.count)
		return false;
	profile->sampled.count = 0;
	for (uint32_t id = 0; id < union_count; id++)
		vector_push(&profile->sampled, describe_union(profile, strings, unions, id));
	move_samples(profile, unions);
	return true;
}

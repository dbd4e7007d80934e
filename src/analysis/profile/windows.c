#include "analysis/profile/windows.h"

#include "base/bytes.h"
#include "base/containers/tally.h"

void windows_deinit(struct windows *windows)
{
	vector_deinit(&windows->all);
	vector_deinit(&windows->counter_totals);
}

void windows_add(struct windows *windows, struct strings *strings, const struct event *event,
		 int64_t sample_count, size_t counter_count)
{
	struct window *last =
		windows->all.count ? &windows->all.items[windows->all.count - 1] : NULL;

	if (event->window.is_end != 1) {
		vector_push(&windows->all,
			    (struct window){ strings_intern(strings, event->text), event->time,
					     event->time, .first_sample = sample_count,
					     .first_counter = counter_count, .cpu_ns = UNKNOWN,
					     .busiest = NO_ID });
	} else if (last) {
		last->end_ns = max64(event->time, last->start_ns);
		last->is_complete = event->window.is_complete == 1;
		last->sample_count = sample_count - last->first_sample;
		last->counter_count = counter_count - last->first_counter;
		last->cpu_ns = event->window.was_sampled == 1 ? 0 : UNKNOWN;
	}
}

/* Windows of several hosts overlap in time, so a sample's window is told by its index. */
static void add_samples(struct windows *windows, const struct profile *profile,
			const struct tree *tree, const struct ranking *ranking)
{
	AUTO(tally_deinit) struct tally commands = { 0 };
	struct window *all = windows->all.items;
	uint32_t cpu_sampled = profile_cpu_sampled(profile);
	uint32_t at = (uint32_t)windows->all.count - 1;
	int64_t index = profile->sample_count;

	spill_for_each(struct sample, sample, &profile->samples) {
		for (index--; at && all[at].first_sample > index;)
			at--;
		if (sample->sampled != cpu_sampled)
			continue;
		int64_t cpu_ns = profile_cpu_of(profile, sample);

		all[at].cpu_ns = is_known(cpu_ns) ? add_known(all[at].cpu_ns, cpu_ns) : UNKNOWN;
		if (sample->thread != NO_ID)
			tally_add(&commands, at, tree_process_of(tree, sample->thread)->command,
				  cpu_ns);
	}
	tally_sort(&commands);
	vector_for_each(row, &commands.rows)
		if (all[row->group].busiest == NO_ID)
			all[row->group].busiest = ranking->commands.items[row->item].name;
}

static bool has_counted_ancestor(const struct strings *strings, const struct counter *counter,
				 const struct map *cgroups)
{
	struct bytes name = strings_get(strings, counter->cgroup);

	for (const char *slash; name.size && (slash = memrchr(name.data, '/', name.size));) {
		name.size = (size_t)(slash - name.data);
		if (map_get(cgroups, strings_find(strings, name)) != NO_ID)
			return true;
	}
	return false;
}

/* The clocks of the host and of the root cgroup run while it is idle too, so they are left out. */
static int64_t counted_cpu_ns(const struct strings *strings, const counter_list *counters,
			      const struct window *window)
{
	AUTO(map_deinit) struct map cgroups = { 0 };
	int64_t cpu_ns = UNKNOWN;

	for (size_t i = 0; i < window->counter_count; i++)
		if (counters->items[window->first_counter + i].cgroup != NO_ID)
			map_put(&cgroups, counters->items[window->first_counter + i].cgroup, 1);
	for (size_t i = 0; i < window->counter_count; i++) {
		const struct counter *counter = &counters->items[window->first_counter + i];

		if (text_equals(strings_get(strings, counter->name), "task_clock") &&
		    !text_equals(strings_get(strings, counter->scope), "host") &&
		    !text_equals(strings_get(strings, counter->cgroup), "/") &&
		    !has_counted_ancestor(strings, counter, &cgroups))
			cpu_ns = add_known(cpu_ns, count_is_idle(&counter->figures)
							   ? 0
							   : counter->figures.value);
	}
	return cpu_ns;
}

/* Time counts if the event was counted in it, or if its target was idle. */
static void add_to_total(struct count_figures *total, const struct count_figures *figures,
			 const struct window *window)
{
	if (figures->state == COUNT_COUNTED) {
		total->state = COUNT_COUNTED;
		total->value = add_known(total->value, figures->value);
		total->running_ns = add_known(total->running_ns, figures->running_ns);
		total->flags |= figures->flags;
		if (is_known(figures->running_millionths))
			total->running_millionths =
				min64(figures->running_millionths,
				      known_or(total->running_millionths, INT64_MAX));
	}
	if (figures->state == COUNT_COUNTED || count_is_idle(figures))
		total->duration_ns =
			add_known(total->duration_ns, known_or(figures->duration_ns,
							       window->end_ns - window->start_ns));
}

static void add_counters(counter_list *totals, const counter_list *counters,
			 const struct window *window, struct strings *keys)
{
	for (size_t i = 0; i < window->counter_count; i++) {
		struct counter counter = counters->items[window->first_counter + i];
		const struct count_figures figures = counter.figures;
		const uint32_t key[] = { counter.event, counter.cgroup, counter.scope, counter.unit,
					 (uint32_t)figures.decimals };
		size_t index =
			strings_intern(keys, (struct bytes){ (const char *)key, sizeof(key) });

		if (index >= totals->count) {
			counter.metric = NULL;
			counter.figures = event_of(EVENT_COUNT, 0, TRACK_JOB).count;
			counter.figures.state = figures.state;
			counter.figures.flags = 0;
			counter.figures.decimals = figures.decimals;
			index = vector_push(totals, counter);
		}
		add_to_total(&totals->items[index].figures, &figures, window);
	}
}

void windows_finish(struct windows *windows, const struct profile *profile, const struct tree *tree,
		    const struct ranking *ranking, const counter_list *counters)
{
	AUTO(strings_deinit) struct strings keys = { 0 };
	size_t kept = 0;

	windows->cpu_ns = UNKNOWN;
	if (!windows->all.count)
		return;
	add_samples(windows, profile, tree, ranking);
	vector_for_each(window, &windows->all) {
		if (!is_known(window->cpu_ns) && !window->sample_count && !window->counter_count)
			continue;
		if (!profile->sampled.count)
			window->cpu_ns = counted_cpu_ns(tree->strings, counters, window);
		add_counters(&windows->counter_totals, counters, window, &keys);
		windows->covered_ns =
			add_known(windows->covered_ns, window->end_ns - window->start_ns);
		if (is_known(window->cpu_ns))
			windows->measured_ns =
				add_known(windows->measured_ns, window->end_ns - window->start_ns);
		windows->cpu_ns = add_known(windows->cpu_ns, window->cpu_ns);
		windows->all.items[kept++] = *window;
	}
	windows->all.count = kept;
	if (!is_known(windows->cpu_ns))
		windows->measured_ns = windows->covered_ns;
	counters_derive(&windows->counter_totals, tree->strings);
}

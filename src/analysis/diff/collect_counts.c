/* Collects what a run sampled and counted: functions, counters and the times of VMs. */
#include "analysis/diff/collector.h"
#include "base/text.h"
#include "model/function_name.h"

/* The event that the runs before were sampled on, if this one was too; or else its main one. */
static const struct hot_group *choose_sampled(const struct collector *collector)
{
	const struct profile *profile = collector->report->profile;
	const struct hot_group *chosen = NULL;
	struct bytes earlier =
		strings_get(&collector->set->strings, collector->set->runs.items->sampled);

	vector_for_each(group, &collector->report->hotspots->by[HOT_BY_SAMPLED].groups) {
		if (earlier.size &&
		    text_same(collector_text(collector, profile->sampled.items[group->id].name),
			      earlier))
			return group;
		if (group->id == profile_main_sampled(profile))
			chosen = group;
	}
	return chosen;
}

/* The stable form of `text`, with `suffix`. */
static string_id stable_name(struct collector *collector, struct bytes text, const char *suffix)
{
	collector->stable.size = 0;
	name_append_stable(&collector->stable, text, &collector->pids);
	buffer_append_string(&collector->stable, suffix);
	return collector_intern(collector, buffer_bytes(&collector->stable));
}

/* Addresses move with every build, so all of a file's code that has no symbol counts as one. */
static string_id function_name(struct collector *collector, const struct function *function)
{
	struct bytes name = collector_text(collector, function->name);

	if (!is_known(function->address) || function->module == NO_ID)
		return collector_intern(collector, name_without_clone_suffix(name));
	string_id path = collector->report->profile->modules.items[function->module].path;

	return stable_name(collector, text_basename(collector_text(collector, path)), NO_SYMBOL);
}

static void collect_functions(struct collector *collector, const struct hot_group *group)
{
	const struct profile *profile = collector->report->profile;
	const struct sampled *sampled = &profile->sampled.items[group->id];
	const struct hotspot *rows =
		collector->report->hotspots->by[HOT_BY_SAMPLED].rows.items + group->first;
	int64_t cpu_ns = sampled_cpu_ns(sampled);

	collector->run->observes[ENTRY_FUNCTION] = true;
	collector->run->sampled =
		collector_intern(collector, collector_text(collector, sampled->name));
	collector->run->is_user_only = sampled->is_user_only;
	collector->run->has_timed_samples = is_known(cpu_ns);
	for (const struct hotspot *row = rows; row < rows + group->count; row++) {
		const struct function *function = &profile->functions.items[row->function];
		int64_t period = row->self.period, whole = group->weight.period;

		if (!row->self.samples || function->kind == FRAME_THREAD)
			continue;
		string_id name = function_name(collector, function);

		collector_add(
			collector, entry_key_for(BREAKDOWN_FUNCTIONS, ENTRY_FUNCTION, name), name,
			VALUES(0, is_known(cpu_ns) ? scale64(cpu_ns, period, whole) : UNKNOWN, 0, 0,
			       row->self.samples, period, scale64(1000000, period, whole)));
	}
}

/* `qualifier` is a cgroup or an owner of CPUs, and may be empty. */
static void collect_count(struct collector *collector, struct bytes name, struct bytes qualifier,
			  struct bytes unit, int64_t value)
{
	struct entry_key key =
		entry_key_for(BREAKDOWN_COUNTERS, ENTRY_COUNTER, collector_intern(collector, name));

	if (!is_known(value))
		return;
	key.qualifier = collector_intern(collector, qualifier);
	collector_add(collector, key, collector_intern(collector, unit),
		      VALUES(0, UNKNOWN, 0, 0, 1, value));
}

/* Intervals and CPUs are added up, in whole units. */
static void collect_counters(struct collector *collector)
{
	const struct samples_report *samples = collector->report->of_samples;

	vector_for_each(counter, collector->run->is_merged ? &samples->windows.counter_totals
							   : &collector->report->counters) {
		/* A total has a duration only if it was counted, or its target was idle. */
		bool was_measured = collector->run->is_merged && counter->figures.duration_ns > 0;
		int64_t value = known_or(counter->figures.value, was_measured ? 0 : UNKNOWN);

		if (!is_known(value))
			continue;
		for (int64_t i = 0; i < counter->figures.decimals && value; i++)
			value /= 10;
		/* A target may have been there for only some of the windows. */
		if (was_measured)
			value = scale64(value, samples->windows.measured_ns,
					counter->figures.duration_ns);
		collect_count(collector, collector_text(collector, counter->event),
			      collector_text(collector, counter->cgroup),
			      collector_text(collector, counter->unit), value);
	}
}

/* Windows have no accounts, so the CPU of their commands and cgroups is that of their samples. */
static void collect_sampled_cpu(struct collector *collector)
{
	const struct report *report = collector->report;

	vector_for_each(row, &report->of_samples->cgroup_use.commands.rows) {
		struct bytes cgroup = collector_text(collector, row->group);
		string_id command = report->ranking->commands.items[row->item].name;
		string_id name = stable_name(collector, collector_text(collector, command), "");
		const int64_t *values = VALUES(0, row->sum, 0, 0, 1);

		collector_add(collector, entry_key_for(BREAKDOWN_COMMANDS, ENTRY_COMMAND, name),
			      name, values);
		collector_add(collector, entry_key_for(BREAKDOWN_ACTIVITIES, ENTRY_COMMAND, name),
			      name, values);
		if (cgroup.size)
			collect_count(collector, bytes_of(SAMPLED_CPU), cgroup, bytes_of("ns"),
				      row->sum);
	}
}

/* Each owner's times are compared as a cgroup's counters are. */
static void collect_vms(struct collector *collector)
{
	const struct vms *vms = collector->report->vms;

	vector_for_each(total, &vms->totals) {
		struct bytes owner = vms_owner_name(vms, total->owner);

		collect_count(collector, bytes_of("cpu-time"), owner, bytes_of("ns"),
			      vms_ns(vms, total->usage.time));
		collect_count(collector, bytes_of("cpu-wait"), owner, bytes_of("ns"),
			      total->usage.wait_ns);
	}
}

void collect_counts(struct collector *collector)
{
	const struct hot_group *sampled =
		collector->report->profile ? choose_sampled(collector) : NULL;

	if (sampled)
		collect_functions(collector, sampled);
	collect_counters(collector);
	if (collector->report->vms)
		collect_vms(collector);
	if (collector->run->is_merged)
		collect_sampled_cpu(collector);
}

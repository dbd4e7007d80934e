#include "analysis/diff/collect_counts.h"

#include "base/text.h"

/* The event that the runs before were sampled on, if this one was too; or else its main one. */
static const struct hot_group *choose_sampled(const struct clerk *clerk)
{
	const struct profile *profile = &clerk->report->profile;
	const struct hot_group *chosen = NULL;
	struct bytes earlier =
		strings_get(&clerk->ledger->strings, clerk->ledger->runs.items->sampled);

	vector_for_each(group, &clerk->report->hotspots.by[HOT_BY_SAMPLED].groups) {
		if (earlier.size &&
		    text_same(clerk_text(clerk, profile->sampled.items[group->id].name), earlier))
			return group;
		if (group->id == profile_main_sampled(profile))
			chosen = group;
	}
	return chosen;
}

/* Addresses move with every build, so all of a file's code that has no symbol counts as one. */
static string_id function_name(struct clerk *clerk, const struct function *function)
{
	const struct profile *profile = &clerk->report->profile;

	if (!is_known(function->address) || function->module == NO_ID)
		return clerk_keep(clerk,
				  name_without_clone_suffix(clerk_text(clerk, function->name)));
	clerk->steady.size = 0;
	name_append_steady(
		&clerk->steady,
		text_basename(clerk_text(clerk, profile->modules.items[function->module].path)),
		&clerk->pids);
	buffer_append_string(&clerk->steady, NO_SYMBOL);
	return clerk_keep(clerk, buffer_bytes(&clerk->steady));
}

static void enter_functions(struct clerk *clerk, const struct hot_group *group)
{
	const struct profile *profile = &clerk->report->profile;
	const struct sampled *sampled = &profile->sampled.items[group->id];
	const struct hotspot *rows =
		clerk->report->hotspots.by[HOT_BY_SAMPLED].rows.items + group->first;
	int64_t cpu_ns = sampled->is_clock ? sampled->period
			 : is_known(sampled->interval_ns)
				 ? scale64(sampled->samples, sampled->interval_ns, 1)
				 : UNKNOWN;

	clerk->run->sees[WORK_FUNCTION] = true;
	clerk->run->sampled = clerk_keep(clerk, clerk_text(clerk, sampled->name));
	clerk->run->is_user_only = sampled->is_user_only;
	clerk->run->has_timed_samples = is_known(cpu_ns);
	for (const struct hotspot *row = rows; row < rows + group->count; row++) {
		const struct function *function = &profile->functions.items[row->function];
		int64_t period = row->self.period, whole = group->weight.period;

		if (!row->self.samples || function->kind == FRAME_THREAD)
			continue;
		string_id name = function_name(clerk, function);

		ledger_add(clerk->ledger,
			   ledger_work_for(clerk->ledger,
					   work_key_for(BOOK_FUNCTIONS, WORK_FUNCTION, name), name),
			   VALUES(0, is_known(cpu_ns) ? scale64(cpu_ns, period, whole) : UNKNOWN, 0,
				  0, row->self.samples, period, scale64(1000000, period, whole)));
	}
}

/* `place` is a cgroup or an owner of CPUs, and may be empty. */
static void enter_count(struct clerk *clerk, struct bytes name, struct bytes place,
			struct bytes unit, int64_t value)
{
	struct work_key key = work_key_for(BOOK_COUNTERS, WORK_COUNTER, clerk_keep(clerk, name));

	if (!is_known(value))
		return;
	key.place = clerk_keep(clerk, place);
	ledger_add(clerk->ledger, ledger_work_for(clerk->ledger, key, clerk_keep(clerk, unit)),
		   VALUES(0, UNKNOWN, 0, 0, 1, value));
}

/* Intervals and CPUs are added up, in whole units. */
static void enter_counters(struct clerk *clerk)
{
	const struct windows *windows = &clerk->report->windows;

	vector_for_each(counter, clerk->run->is_merged ? &windows->counter_totals
						       : &clerk->report->counters) {
		/* A total has a duration only if it was counted, or its target was idle. */
		bool was_measured = clerk->run->is_merged && counter->figures.duration_ns > 0;
		int64_t value = known_or(counter->figures.value, was_measured ? 0 : UNKNOWN);

		if (!is_known(value))
			continue;
		for (int64_t i = 0; i < counter->figures.decimals && value; i++)
			value /= 10;
		/* A target may have been there for only some of the windows. */
		if (was_measured)
			value = scale64(value, windows->measured_ns, counter->figures.duration_ns);
		enter_count(clerk, clerk_text(clerk, counter->event),
			    clerk_text(clerk, counter->cgroup), clerk_text(clerk, counter->unit),
			    value);
	}
}

/* Windows have no accounts, so the CPU of their commands and cgroups is that of their samples. */
static void enter_sampled_cpu(struct clerk *clerk)
{
	static const enum book books[] = { BOOK_COMMANDS, BOOK_STEPS };
	const struct report *report = clerk->report;

	vector_for_each(row, &report->cgroup_use.commands.rows) {
		struct bytes cgroup = clerk_text(clerk, row->group);

		clerk->steady.size = 0;
		name_append_steady(
			&clerk->steady,
			clerk_text(clerk, report->ranking.commands.items[row->item].name),
			&clerk->pids);
		string_id name = clerk_keep(clerk, buffer_bytes(&clerk->steady));

		for (size_t i = 0; i < ARRAY_SIZE(books); i++) {
			struct work_key key = work_key_for(books[i], WORK_COMMAND, name);

			ledger_add(clerk->ledger, ledger_work_for(clerk->ledger, key, name),
				   VALUES(0, row->sum, 0, 0, 1));
		}
		if (cgroup.size)
			enter_count(clerk, bytes_of(SAMPLED_CPU), cgroup, bytes_of("ns"), row->sum);
	}
}

/* Each owner's times are compared as a cgroup's counters are. */
static void enter_vms(struct clerk *clerk)
{
	const struct vms *vms = &clerk->report->vms;

	vector_for_each(total, &vms->totals) {
		struct bytes owner = vms_owner_name(vms, total->owner);

		enter_count(clerk, bytes_of("cpu-time"), owner, bytes_of("ns"),
			    vms_ns(vms, total->usage.time));
		enter_count(clerk, bytes_of("cpu-wait"), owner, bytes_of("ns"),
			    total->usage.wait_ns);
	}
}

void clerk_enter_counts(struct clerk *clerk)
{
	const struct hot_group *sampled = choose_sampled(clerk);

	if (sampled)
		enter_functions(clerk, sampled);
	enter_counters(clerk);
	enter_vms(clerk);
	if (clerk->run->is_merged)
		enter_sampled_cpu(clerk);
}

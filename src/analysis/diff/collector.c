#include "analysis/diff/collector.h"

static void collector_deinit(struct collector *collector)
{
	map_deinit(&collector->pids.latest);
	map_deinit(&collector->slice_names);
	map_deinit(&collector->example_counts);
	buffer_deinit(&collector->stable);
}

struct bytes collector_text(const struct collector *collector, string_id id)
{
	return strings_get(&collector->report->strings, id);
}

string_id collector_intern(struct collector *collector, struct bytes text)
{
	return strings_intern_unless_empty(&collector->set->strings, text);
}

void collector_add(struct collector *collector, struct entry_key key, string_id family,
		   const int64_t values[MEASURE_COUNT])
{
	run_set_measure(collector->set, run_set_entry_for(collector->set, key, family), values);
}

static bool has_failed_task(const struct report *report)
{
	if (!report->groups)
		return false;
	vector_for_each(task, &report->groups->by[BY_TASK])
		if (task->failed_count)
			return true;
	return false;
}

/* NULL for a run that is whole, and did not fail as far as is known. */
static char *flaw_of(const struct report *report)
{
	int64_t status = report->job.status;

	if (!report->job.is_complete)
		return xstrdup("was cut short");
	if (gaps_find(&report->gaps, GAP_DAMAGED))
		return xstrdup("is damaged");
	if (report->kind == REPORT_TRACE && !report->job.wall_ns)
		return xstrdup("has no slice that took any time");
	if (is_known(status_signal(status)))
		return xasprintf("was killed by signal %d", (int)status_signal(status));
	if (status_exit_code(status) > 0)
		return xasprintf("failed with exit status %d", (int)status_exit_code(status));
	return !is_known(status) && has_failed_task(report) ? xstrdup("has a task that failed")
							    : NULL;
}

/* For a report that has no accounts. */
static int64_t cpu_of_one_sample(const struct profile *profile)
{
	if (!profile->sampled.count)
		return 0;
	const struct sampled *sampled = &profile->sampled.items[profile_cpu_sampled(profile)];

	return sampled->is_clock && sampled->samples ? sampled->period / sampled->samples
						     : known_or(sampled->interval_ns, 0);
}

static int64_t cpu_of(const struct report *report)
{
	if (report_has_windows(report))
		return report->of_samples->windows.cpu_ns;
	return report->kind == REPORT_SAMPLES ? report->hotspots->sampled_cpu_ns
					      : totals_whole_cpu_ns(report_totals(report));
}

static struct run run_of(const struct report *report)
{
	bool has_timeline = report->path, has_processes = report->kind == REPORT_JOB;
	const struct path_row *path =
		has_timeline ? &report->ranking->whole_path : &(struct path_row){ 0 };
	bool has_states = path->split.ns[STATE_UNKNOWN] < path->total_ns;
	bool is_merged = report_has_windows(report);

	return (struct run){
		.totals = { is_merged ? report->of_samples->windows.measured_ns
				      : report->job.wall_ns,
			    cpu_of(report),
			    has_processes ? (int64_t)report->tree->processes.count : UNKNOWN,
			    has_states ? path->split.ns[STATE_RUNNING] : UNKNOWN,
			    has_states ? path->split.ns[STATE_RUNNABLE] : UNKNOWN,
			    has_states ? path->split.ns[STATE_BLOCKED] : UNKNOWN },
		.sample_ns =
			report->kind == REPORT_SAMPLES ? cpu_of_one_sample(report->profile) : 0,
		.cores = report->job.cores,
		.sources = report->job.sources,
		.sampled = NO_ID,
		.may_lack_processes =
			has_processes && gaps_have_flag(&report->gaps, GAP_MISSES_EVENTS),
		.is_only_samples = report->kind == REPORT_SAMPLES,
		.is_merged = is_merged,
		.is_window = is_merged || (report->kind == REPORT_SAMPLES && report->job.sources),
		.is_of_vms = report->kind == REPORT_VMS,
		.is_export = has_timeline && report_is_export(report),
		.knows_path = has_timeline &&
			      !(report->of_trace && report->of_trace->slices.has_declared_path),
		.observes = { [ENTRY_SPAN] = has_timeline,
			      [ENTRY_COMMAND] = has_processes ||
						(is_merged && report->profile->sampled.count) },
	};
}

void run_set_add(struct run_set *set, enum side side, const char *path, const struct report *report)
{
	size_t index = vector_push(&set->runs, run_of(report));
	struct run *run = &set->runs.items[index];
	AUTO(collector_deinit) struct collector collector = { set, report, run, { report->tree } };
	AUTO_FREE char *flaw = flaw_of(report);

	run->side = side;
	run->path = collector_intern(&collector, bytes_of(path));
	run->format = collector_intern(&collector, bytes_of(report->format));
	run->flaw = collector_intern(&collector, bytes_of(flaw ?: ""));
	run->steps = tally_steps(report, &set->strings);
	if (run->observes[ENTRY_SPAN])
		collect_activities(&collector);
	collect_counts(&collector);
	vector_for_each(gap, &report->gaps) {
		struct bytes kind = bytes_of(gap->kind), message = bytes_of(gap->message);

		gaps_add(&set->gaps, kind, gap->count, message);
		if (gap->count > 1)
			gaps_add(&set->repeated_gaps, kind, gap->count, message);
	}
}

#include "analysis/diff/diff.h"

#include "analysis/diff/ranking.h"
#include "base/units.h"

const char *side_name(enum side side)
{
	return side == SIDE_OLD ? "old" : "new";
}

const char *metric_name(enum total metric)
{
	return (const char *const[METRIC_COUNT]){ "wall", "cpu", "processes" }[metric];
}

const char *metric_words(enum total metric)
{
	return (const char *const[METRIC_COUNT]){ "wall time", "CPU time",
						  "process count" }[metric];
}

enum total metric_usual_for(const struct run_set *set)
{
	vector_for_each(run, &set->runs)
		if (!run->is_window && !(run->is_only_samples && is_known(run->totals[TOTAL_CPU])))
			return TOTAL_WALL;
	return TOTAL_CPU;
}

static void compare_totals(struct diff *diff)
{
	const struct run_set *set = diff->set;
	AUTO_FREE int64_t *values = xcalloc(set->runs.count, sizeof(*values));

	vector_for_each(run, &set->runs)
		diff->run_counts[run->side]++;
	for (enum total total = 0; total < TOTAL_COUNT; total++) {
		for (size_t i = 0; i < set->runs.count; i++)
			values[i] = set->runs.items[i].totals[total];
		diff->totals[total] = change_between(set, values);
	}
	change_allow_for_sampling(&diff->totals[TOTAL_CPU], set);
}

#define add_note(diff, ...) vector_push(&(diff)->notes, xasprintf(__VA_ARGS__))

static void choose_function_measure(struct diff *diff)
{
	const struct run *first = NULL, *other = NULL;
	bool are_timed = true, have_same_reach = true;

	vector_for_each(run, &diff->set->runs) {
		if (!run->observes[ENTRY_FUNCTION])
			continue;
		first = first ?: run;
		other = run->sampled == first->sampled ? other : run;
		are_timed &= run->has_timed_samples;
		have_same_reach &= run->is_user_only == first->is_user_only;
	}
	diff->function_measure = are_timed ? MEASURE_CPU
				 : other   ? MEASURE_MILLIONTHS
					   : MEASURE_EVENTS;
	if (other)
		add_note(diff,
			 "The runs were sampled on different events, %s and %s, so functions are "
			 "compared by %s.",
			 diff_string(diff, first->sampled).data,
			 diff_string(diff, other->sampled).data,
			 are_timed ? "the CPU time that their samples stand for"
				   : "their share of each");
	if (!have_same_reach)
		add_note(diff, "Only some runs have samples of the kernel.");
}

static void note_one_sided(struct diff *diff, enum entry_kind kind, const char *what)
{
	bool observes[SIDE_COUNT] = { false };

	vector_for_each(run, &diff->set->runs)
		observes[run->side] |= run->observes[kind];
	if (observes[SIDE_OLD] != observes[SIDE_NEW])
		add_note(diff, "Only the %s side has %s, so they are not compared.",
			 side_name(observes[SIDE_NEW] ? SIDE_NEW : SIDE_OLD), what);
}

/* Why a run cannot be judged on the metric, or NULL. */
static char *reason_against(const struct diff *diff, const struct run *run)
{
	enum total metric = diff->options.metric;
	const char *path = diff_string(diff, run->path).data;

	if (run->flaw != NO_ID)
		return xasprintf("%s %s", path, diff_string(diff, run->flaw).data);
	if (run->is_of_vms)
		return xasprintf("%s is of virtual machines, which are not judged: its wall time "
				 "is only how long they were watched",
				 path);
	if (!is_known(run->totals[metric]))
		return xasprintf("%s does not give its %s", path, metric_words(metric));
	if (metric == TOTAL_PROCESSES && run->may_lack_processes)
		return xasprintf("%s lost messages, so its process count may be too low", path);
	return NULL;
}

static void note_conditions(struct diff *diff)
{
	const struct run *first = diff->set->runs.items, *cores = NULL, *sources = NULL;
	bool mixes_exports = false, has_only_samples = false;

	vector_for_each(run, &diff->set->runs) {
		AUTO_FREE char *reason = reason_against(diff, run);

		if (reason)
			add_note(diff, "%s.", reason);
		has_only_samples |= run->is_only_samples;
		if (run->cores != first->cores && is_known(run->cores) && is_known(first->cores))
			cores = run;
		if (run->sources != first->sources && run->sources && first->sources)
			sources = run;
		mixes_exports |= run->is_export != first->is_export;
	}
	if (cores)
		add_note(diff, "The runs had different numbers of cores: %s and %s.",
			 format_count(first->cores).text, format_count(cores->cores).text);
	if (sources)
		add_note(diff, "The runs were captured with different sources, so some may show "
			       "processes and waits that others miss.");
	if (has_only_samples && diff->options.metric == TOTAL_WALL)
		add_note(diff, "The wall time of a perf.data, or of `longpole record`, is only how "
			       "long it sampled.");
	if (diff->set->is_normalised)
		add_note(diff,
			 "Figures are added up over the time sampled, and scaled to the %s that "
			 "the shortest run covers.",
			 format_duration(first->totals[TOTAL_WALL]).text);
	if (mixes_exports)
		add_note(diff, "Only some runs are exports, in which a process is a span, so work "
			       "may seem to be added or removed.");
	note_one_sided(diff, ENTRY_COMMAND, "processes");
	note_one_sided(diff, ENTRY_FUNCTION, "samples of functions");
}

/* More CPU of the job's own would explain as much queueing, but no more. */
static void note_queueing(struct diff *diff)
{
	const struct change *wall = &diff->totals[TOTAL_WALL];
	int64_t wall_ns = change_beyond_noise(wall), sign = compare64(wall_ns, 0);
	int64_t queued_ns = sign * change_size(&diff->totals[TOTAL_PATH_QUEUED]);

	if (diff->options.metric == TOTAL_WALL &&
	    llabs(wall_ns) > wall->sides[SIDE_OLD].median / 20 &&
	    queued_ns > max64(llabs(wall_ns) / 2, sign * change_size(&diff->totals[TOTAL_CPU])))
		add_note(diff,
			 "Most of the change is time queued for a core, so the machine may have "
			 "been busier on the %s side. `--metric cpu` leaves that out.",
			 side_name(sign > 0 ? SIDE_NEW : SIDE_OLD));
}

static void judge(struct diff *diff)
{
	const struct change *change = &diff->totals[diff->options.metric];

	vector_for_each(run, &diff->set->runs)
		diff->refusal = diff->refusal ?: reason_against(diff, run);
	if (diff->refusal) {
		diff->verdict = VERDICT_REFUSED;
		return;
	}
	int64_t allowed =
		scale64(change->sides[SIDE_OLD].median, diff->options.limit_millionths, 1000000);

	diff->verdict = change_beyond_noise(change) > allowed ? VERDICT_FAILED : VERDICT_PASSED;
	if (!change->is_noise || change_size(change) <= allowed)
		return;
	if (change->has_too_few_samples)
		add_note(diff,
			 "There are too few samples to tell a change of that size from "
			 "chance, so a real one could pass. Sample for longer, or more often.");
	else
		add_note(diff, "The runs vary by more than the limit, so a real change of that "
			       "size could pass. Use a quieter machine, or ten runs or more.");
}

static void rank(struct diff *diff)
{
	const struct spread *walls = diff->totals[TOTAL_WALL].sides;
	struct diff_rules rules = { diff->set, diff->options.metric, diff->function_measure,
				    max64(walls[SIDE_OLD].median, walls[SIDE_NEW].median) / 100 };

	diff->changes = rank_families(&rules, BREAKDOWN_ACTIVITIES);
	diff->programs = rank_families(&rules, BREAKDOWN_COMMANDS);
	diff->spans = rank_each(&rules, BREAKDOWN_SPANS);
	diff->tests = rank_tests(&diff->spans);
	diff->commands = rank_each(&rules, BREAKDOWN_COMMANDS);
	diff->functions = rank_each(&rules, BREAKDOWN_FUNCTIONS);
	diff->counters = rank_each(&rules, BREAKDOWN_COUNTERS);
}

void diff_init(struct diff *diff, const struct run_set *set, struct diff_options options)
{
	*diff = (struct diff){ set, options };
	compare_totals(diff);
	step_change_init(&diff->steps, set);
	note_conditions(diff);
	note_queueing(diff);
	choose_function_measure(diff);
	rank(diff);
	if (is_known(options.limit_millionths))
		judge(diff);
}

void diff_deinit(struct diff *diff)
{
	step_change_deinit(&diff->steps);
	vector_deinit(&diff->changes);
	vector_deinit(&diff->programs);
	vector_deinit(&diff->spans);
	vector_deinit(&diff->tests);
	vector_deinit(&diff->commands);
	vector_deinit(&diff->functions);
	vector_deinit(&diff->counters);
	free(diff->refusal);
	vector_for_each(note, &diff->notes)
		free(*note);
	vector_deinit(&diff->notes);
}

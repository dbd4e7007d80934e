#include "analysis/steps/triggers.h"

#include "analysis/steps/steps.h"

/* Whatever reads a new object reads a rewritten file, so one step alone says nothing. */
#define FEWEST_STEPS_OF_REWRITTEN 2

struct cause {
	uint32_t trigger; /* or NO_ID */
	bool counts;
	bool ran_again; /* it replaced an output from before the job */
};

struct search {
	const struct steps *steps;
	struct cause *causes; /* by step */
	trigger_list triggers;
	struct map trigger_by_key;
};

enum key_kind {
	KEY_PATH,
	KEY_FILE, /* that has no path */
	KEY_WRITER,
};

static void choose_counted(struct search *search, const struct report *report)
{
	const struct tree *tree = report->tree;
	AUTO_FREE bool *is_parent = xcalloc(tree->processes.count, sizeof(bool));
	AUTO(runner_cache_deinit) struct runner_cache runners = runner_cache_create(report);

	for (process_id id = (process_id)tree->processes.count; id--;) {
		process_id parent = tree->processes.items[id].parent;
		step_id step = search->steps->by_process[id];

		if (parent != NO_ID)
			is_parent[parent] = true;
		if (is_parent[id] || step == NO_ID || steps_at(search->steps, step)->has_steps)
			continue;
		struct program program = programs_get(tree, programs_last_of(tree, id));
		const struct runner *runner = runner_cache_get(&runners, program);

		search->causes[step].counts |= !runner->is_scheduler || !runner->is_build_tool;
	}
}

static void add_reader(struct search *search, struct cause *cause, enum key_kind kind, uint32_t id,
		       string_id path)
{
	uint64_t key = (uint64_t)kind << 32 | id;

	cause->trigger = map_get(&search->trigger_by_key, key);
	if (cause->trigger >= search->triggers.count) {
		cause->trigger = (uint32_t)vector_push(
			&search->triggers, (struct trigger){ path, kind == KEY_WRITER,
							     kind == KEY_WRITER ? id : NO_ID });
		map_put(&search->trigger_by_key, key, cause->trigger);
	}
	search->triggers.items[cause->trigger].reader_count++;
}

static void find_changed_inputs(struct search *search)
{
	const struct file_log *log = &search->steps->files;
	AUTO_FREE bool *is_written = xcalloc(log->files.count, sizeof(bool));

	vector_for_each(access, &log->accesses) {
		step_id step = search->steps->by_process[access->process];

		if (use_writes(access->use))
			is_written[access->file] = true;
		if (access->use != USE_CHANGED_INPUT || step == NO_ID)
			continue;
		struct cause *cause = &search->causes[step];
		string_id path = file_log_path(log, access);

		cause->ran_again = true;
		if (is_written[access->file] || !cause->counts || cause->trigger != NO_ID)
			continue;
		if (path == NO_ID)
			add_reader(search, cause, KEY_FILE, access->file, NO_ID);
		else
			add_reader(search, cause, KEY_PATH, path, path);
	}
}

/* So that a step which several lead to goes with the one that explains most. */
static bool outweighs(const struct search *search, uint32_t one, uint32_t other)
{
	if (one >= search->triggers.count || other >= search->triggers.count)
		return one != NO_ID;
	const struct trigger *a = &search->triggers.items[one], *b = &search->triggers.items[other];

	return (compare64(b->is_rewritten, a->is_rewritten)
			?: compare64(a->reader_count, b->reader_count)) > 0;
}

/* These are all the dependencies of one step. */
static void follow(struct search *search, const struct dependency *first,
		   const struct dependency *end)
{
	struct cause *cause = &search->causes[first->to];
	const struct dependency *input = NULL;
	size_t input_count = 0;

	if (!cause->counts || cause->trigger != NO_ID)
		return;
	for (const struct dependency *dependency = first; dependency < end; dependency++) {
		if (dependency->kind != DEPENDENCY_FILE)
			continue;
		if (outweighs(search, search->causes[dependency->from].trigger, cause->trigger))
			cause->trigger = search->causes[dependency->from].trigger;
		input = dependency;
		input_count++;
	}
	if (cause->trigger < search->triggers.count)
		search->triggers.items[cause->trigger].follower_count++;
	else if (cause->ran_again && input_count == 1 &&
		 !steps_at(search->steps, input->from)->has_inputs)
		add_reader(search, cause, KEY_WRITER, input->from, input->path);
}

/* Steps are in the order of their starts, so one pass meets a writer before its readers. */
static void follow_files(struct search *search)
{
	const struct dependency *all = search->steps->dependencies.items;
	size_t count = search->steps->dependencies.count;

	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && all[end].to == all[first].to)
			end++;
		follow(search, &all[first], &all[end]);
	}
}

static void keep_triggers(struct step_tally *tally, const struct search *search,
			  const struct report *report, struct strings *strings)
{
	tally->unexplained_count = tally->count;
	vector_for_each(trigger, &search->triggers) {
		if (trigger->is_rewritten &&
		    trigger_step_count(trigger) < FEWEST_STEPS_OF_REWRITTEN)
			continue;
		if (trigger->path != NO_ID)
			trigger->path =
				strings_intern(strings, steps_short_path(report, trigger->path));
		tally->unexplained_count -= trigger_step_count(trigger);
		vector_push(&tally->triggers, *trigger);
	}
}

/* Returns whether triggers could be seen. No source but the probe sees how old an output was. */
static bool search_init(struct search *search, const struct report *report)
{
	const struct steps *steps = &report->of_job->steps;

	*search = (struct search){ steps, xcalloc(steps->all.count, sizeof(struct cause)) };
	choose_counted(search, report);
	for (step_id id = 0; id < steps->all.count; id++)
		search->causes[id].trigger = NO_ID;
	if (!(steps->files.sources & CAPTURE_PROBE))
		return false;
	find_changed_inputs(search);
	follow_files(search);
	return true;
}

static void search_deinit(struct search *search)
{
	free(search->causes);
	vector_deinit(&search->triggers);
	map_deinit(&search->trigger_by_key);
}

struct step_tally tally_steps(const struct report *report, struct strings *strings)
{
	struct step_tally tally = { UNKNOWN, UNKNOWN };

	if (report->kind != REPORT_JOB || gaps_have_flag(&report->gaps, GAP_MISSES_EVENTS))
		return tally;
	AUTO(search_deinit) struct search search;
	bool has_triggers = search_init(&search, report);

	tally.count = 0;
	for (step_id id = 0; id < search.steps->all.count; id++)
		tally.count += search.causes[id].counts;
	if (has_triggers)
		keep_triggers(&tally, &search, report, strings);
	return tally;
}

struct trigger triggers_worst_rewrite(const struct report *report, bool *is_set_off)
{
	AUTO(search_deinit) struct search search;
	const struct trigger *worst = NULL;

	search_init(&search, report);
	vector_for_each(trigger, &search.triggers)
		if (trigger->is_rewritten &&
		    trigger_step_count(trigger) >=
			    (worst ? trigger_step_count(worst) + 1 : FEWEST_STEPS_OF_REWRITTEN))
			worst = trigger;
	if (!worst)
		return (struct trigger){ NO_ID, .writer = NO_ID };
	for (step_id id = 0; id < search.steps->all.count; id++)
		is_set_off[id] =
			search.causes[id].trigger == (uint32_t)(worst - search.triggers.items);
	return *worst;
}

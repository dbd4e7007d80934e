#include "analysis/findings/parallelism/turns.h"

#include "analysis/findings/commands.h"
#include "analysis/findings/parallelism/load.h"
#include "analysis/findings/price.h"
#include "base/text.h"

#define FEWEST_ALIKE 3
/* Fewer unlike turns are stages, such as a build and then its tests. */
#define FEWEST_UNLIKE 4
#define MOST_FINDINGS 3
/* Of the wrappers and scripts between a make and its sub-make. */
#define DEEPEST 16

/*
 * Children of one runner whose lives overlap, as those of a pipeline do. Mostly there is one.
 * Unlike a step, a turn may be inside a recipe, where the replay cannot rearrange it.
 */
struct turn {
	process_id group; /* the runner, or the first of the schedulers that are taken together */
	process_id first;
	process_id last;
	process_id main; /* the one with most of the path */
	int64_t start_ns;
	int64_t end_ns;
	int64_t cpu_ns;
	int64_t open_ns;
	int64_t saving_ns;
};

struct search {
	const struct report *report;
	const struct subtree *subtrees;
	bool of_sub_makes;
	VECTOR(struct turn) all;
	struct map groups;  /* of schedulers, by command */
	bool *has_overlaps; /* by group */
};

process_id turns_parallel_make_above(const struct report *report, process_id id)
{
	for (int depth = 0; depth < DEEPEST; depth++) {
		struct program starter = process_starter(report, id);

		id = starter.process;
		if (id == NO_ID)
			break;
		if (command_matches(report, starter.command, MAKES) &&
		    is_known(runner_jobs(report, starter)))
			return runner_jobs(report, starter) > 1 ? id : NO_ID;
	}
	return NO_ID;
}

/* As a server does, or the reader of a log. */
static bool stands_by(const struct search *search, process_id runner, process_id child)
{
	int64_t life_ns = process_life_ns(search->report, child);

	return life_ns > process_life_ns(search->report, runner) / 2 &&
	       search->subtrees[child].cpu_ns < life_ns / 4 &&
	       search->subtrees[child].open_ns < life_ns / 2;
}

static void join(const struct search *search, struct turn *turn, process_id child)
{
	const struct subtree *subtree = &search->subtrees[child];

	turn->last = child;
	turn->end_ns = max64(turn->end_ns, process_end_ns(search->report, child));
	turn->cpu_ns = add_known(turn->cpu_ns, subtree->cpu_ns);
	turn->open_ns += subtree->open_ns;
	if (subtree->open_ns > search->subtrees[turn->main].open_ns)
		turn->main = child;
}

/* Appends them to all the turns, and returns whether any two children overlapped. */
static bool list_turns(struct search *search, process_id runner)
{
	struct turn *turn = NULL;
	bool has_overlaps = false;

	subtrees_for_each_child(child, search->subtrees, runner) {
		int64_t start_ns = search->report->tree->processes.items[child].start_ns;

		if (stands_by(search, runner, child))
			continue;
		/* An end is an estimate, so a little overlap means nothing. */
		if (turn && start_ns < turn->end_ns - min64((turn->end_ns - turn->start_ns) / 10,
							    MILLISECOND)) {
			has_overlaps = true;
		} else {
			vector_push(&search->all, (struct turn){ runner, child, child, child,
								 start_ns, start_ns });
			turn = &search->all.items[search->all.count - 1];
		}
		join(search, turn, child);
	}
	return has_overlaps;
}

static uint32_t command_of(const struct search *search, const struct turn *turn)
{
	const struct tree *tree = search->report->tree;
	process_id id = search->subtrees[turn->main].busiest;

	return process_is_mostly_copy(search->report, search->subtrees, id)
		       ? programs_get(tree, programs_first_of(tree, id)).command
		       : tree->processes.items[id].command;
}

/* Whether most of a turn is another run of its scheduler, whose own turns count in its place. */
static bool is_recursion(const struct search *search, const struct turn *turn, uint32_t command)
{
	const struct process *processes = search->report->tree->processes.items;
	process_id id = search->subtrees[turn->main].busiest;

	for (int depth = 0; depth < DEEPEST && id != NO_ID && id >= turn->main; depth++) {
		if (processes[id].command == command)
			return true;
		id = process_caller(search->report, id);
	}
	return false;
}

/* The part of its time that would be saved with other turns beside it on the idle cores. */
static int64_t saving_of(const struct search *search, const struct turn *turn)
{
	const struct report *report = search->report;
	double own = ratio(turn->cpu_ns, turn->end_ns - turn->start_ns);
	double load = load_between(report, turn->start_ns, turn->end_ns);
	double spare = 1 - (load > own ? load : own) / (double)report->job.cores;
	bool is_alone = load <= SERIAL_LOAD || (turn->first == turn->last && load <= own + 0.5);

	if (spare < 0.25 || !(is_alone || search->of_sub_makes) ||
	    (turn->first == turn->last &&
	     command_matches(report, report->tree->processes.items[turn->main].command, "sleep")))
		return 0;
	return scale64(turn->open_ns, (int64_t)(spare * 1000 + 0.5), 1000);
}

/* CMake's makefiles call each other rightly. */
static bool may_lack_jobs(const struct report *report, struct program runner)
{
	return command_matches(report, runner.command, MAKES) && runner_jobs(report, runner) <= 1 &&
	       !text_contains(strings_get(&report->strings, runner.argv), "CMakeFiles/") &&
	       turns_parallel_make_above(report, runner.process) != NO_ID;
}

static void add_runner(struct search *search, process_id id)
{
	const struct report *report = search->report;
	struct program program = process_starter(report, search->subtrees[id].first_child);
	const struct runner *runner = runner_of(report, program);
	size_t first = search->all.count, kept = first;
	process_id group = id;

	if (!runner->side_by_side || (search->of_sub_makes && !may_lack_jobs(report, program)))
		return;
	bool has_overlaps = list_turns(search, id);

	if (search->of_sub_makes && (has_overlaps || search->all.count - first < FEWEST_ALIKE))
		search->all.count = first;
	if (runner->is_scheduler && search->all.count > first) {
		if (map_get(&search->groups, program.command) == NO_ID)
			map_put(&search->groups, program.command, id);
		group = map_get(&search->groups, program.command);
	}
	search->has_overlaps[group] |= has_overlaps;
	for (size_t i = first; i < search->all.count; i++) {
		struct turn turn = search->all.items[i];

		if (!turn.open_ns || (runner->is_scheduler && turn.first != turn.last) ||
		    (runner->is_build_tool && is_recursion(search, &turn, program.command)))
			continue;
		turn.group = group;
		turn.saving_ns = saving_of(search, &turn);
		if (turn.saving_ns)
			search->all.items[kept++] = turn;
	}
	search->all.count = kept;
}

static int by_group_and_falling_length(const void *left, const void *right)
{
	const struct turn *a = left, *b = right;

	return compare64(a->group, b->group) ?: compare64(b->open_ns, a->open_ns)
					     ?: compare64(a->first, b->first);
}

/* Whether the longest `count` of some turns are of much the same order of size. */
static bool has_several(const struct turn *longest, const struct turn *end, int64_t count)
{
	return end - longest >= count && longest[count - 1].open_ns >= longest->open_ns / 8;
}

/* Returns the command with most of their time. `repeated` gets those of a loop. */
static struct tally_row count_commands(const struct search *search, const struct turn *longest,
				       const struct turn *end, struct map *repeated)
{
	AUTO(tally_deinit) struct tally commands = { 0 };

	for (const struct turn *turn = longest; turn < end; turn++)
		tally_add(&commands, 0, command_of(search, turn), turn->open_ns);
	vector_for_each(row, &commands.rows)
		if (row->count >= FEWEST_ALIKE)
			map_put(repeated, row->item, 0);
	tally_sort(&commands);
	return commands.rows.items[0];
}

/* Sums the turns of one group, and takes the saving from those that do not belong with the rest. */
static struct turns sum_turns(const struct search *search, struct turn *longest, struct turn *end)
{
	const struct report *report = search->report;
	AUTO(map_deinit) struct map repeated = { 0 };
	struct tally_row top = count_commands(search, longest, end, &repeated);
	struct turns turns = {
		.runner = process_starter(report, search->subtrees[longest->group].first_child),
		.has_overlaps = search->has_overlaps[longest->group],
		.command = top.item,
	};
	const struct runner *runner = runner_of(report, turns.runner);
	bool was_parallel = turns.has_overlaps || runner_jobs(report, turns.runner) > 1;
	bool are_alike = top.count >= (runner->is_scheduler && !was_parallel ? 2 : FEWEST_ALIKE);

	if (!are_alike && !has_several(longest, end, FEWEST_UNLIKE))
		return turns;
	for (struct turn *turn = longest; turn < end; turn++) {
		uint32_t command = command_of(search, turn);
		bool is_alike = command == top.item || map_get(&repeated, command) != NO_ID;

		/* What a script runs around its loop is a stage, and what is tiny is no turn. */
		if (!is_alike && ((are_alike && !runner->is_scheduler) ||
				  turn->open_ns < longest->open_ns / 50)) {
			turn->saving_ns = 0;
			continue;
		}
		const struct step *step =
			steps_started_as(&report->of_job->steps, report->tree, turn->main);

		turns.has_side_channel |= step && step->has_side_channel;
		turns.count++;
		turns.command_count += command == top.item;
		turns.longest_ns = max64(turns.longest_ns, turn->open_ns);
		turns.wall_ns = min64(add_known(turns.wall_ns, turn->open_ns), report->job.wall_ns);
		turns.saving_ns = add_known(turns.saving_ns, turn->saving_ns);
	}
	turns.saving_ns = min64(turns.saving_ns, turns.wall_ns - turns.longest_ns);
	/* A script's stages that talk to a server, as in `migrate; deploy; test`, have an order. */
	if (turns.has_side_channel && !are_alike && !runner->is_scheduler)
		turns.saving_ns = 0;
	return turns;
}

static void claim_turns(const struct search *search, struct findings *findings, process_id group,
			int64_t longest_ns)
{
	AUTO_FREE bool *is_chosen = xcalloc(search->report->tree->processes.count, sizeof(bool));

	vector_for_each(turn, &search->all)
		if (turn->group == group && turn->saving_ns && turn->open_ns <= longest_ns)
			for (process_id id = turn->first; id <= turn->last;
			     id = search->subtrees[id].next_sibling)
				is_chosen[id] = true;
	subtrees_claim(search->report, findings, is_chosen);
}

/* By process: the index of the turn that it is in, if that is one of a group's; or else NO_ID. */
static uint32_t *place_in_turns(const struct search *search, process_id group)
{
	const struct tree *tree = search->report->tree;
	uint32_t *turn_of = ids_create(tree->processes.count);

	vector_for_each(turn, &search->all)
		if (turn->group == group && turn->saving_ns)
			for (process_id id = turn->first; id <= turn->last;
			     id = search->subtrees[id].next_sibling)
				turn_of[id] = (uint32_t)(turn - search->all.items);
	for (process_id id = 0; id < tree->processes.count; id++)
		if (turn_of[id] == NO_ID && tree->processes.items[id].parent != NO_ID)
			turn_of[id] = turn_of[process_caller(search->report, id)];
	return turn_of;
}

/* The time of the longest row of turns in which each read a file from the one before. */
static int64_t longest_chain_ns(const struct search *search, const uint32_t *turn_of)
{
	const struct file_log *log = &search->report->of_job->steps.files;
	AUTO_FREE uint32_t *writers = ids_create(log->files.count);
	AUTO_FREE int64_t *ready_ns = xcalloc(search->all.count, sizeof(*ready_ns));
	const struct turn *turns = search->all.items;
	int64_t longest_ns = 0;

	vector_for_each(access, &log->accesses) {
		uint32_t turn = turn_of[access->process];

		if (use_writes(access->use))
			writers[access->file] = turn;
		if (access->use != USE_READ || turn == NO_ID)
			continue;
		uint32_t writer = writers[access->file];

		if (writer != NO_ID && writer != turn)
			ready_ns[turn] = max64(ready_ns[turn],
					       add_known(ready_ns[writer], turns[writer].open_ns));
		longest_ns = max64(longest_ns, add_known(ready_ns[turn], turns[turn].open_ns));
	}
	return longest_ns;
}

/* With a slot for each core, and nothing to hold them in order but the files that they read. */
static int64_t price_side_by_side(const struct search *search, const struct turns *turns)
{
	const struct report *report = search->report;
	const struct steps *steps = &report->of_job->steps;
	AUTO_FREE uint32_t *turn_of = place_in_turns(search, turns->runner.process);
	AUTO_FREE bool *is_freed = xcalloc(steps->all.count, sizeof(bool));
	struct scenario scenario = { .least_jobs = max64(report->job.cores, 2),
				     .is_freed = is_freed };

	for (process_id id = 0; id < report->tree->processes.count; id++) {
		if (turn_of[id] == NO_ID || turn_of[process_caller(report, id)] != NO_ID)
			continue;
		const struct step *step = steps_started_as(steps, report->tree, id);

		/* The replay cannot rearrange what is inside a step, such as the loop of a recipe.
		 */
		if (!step)
			return min64(turns->saving_ns,
				     max64(turns->wall_ns - longest_chain_ns(search, turn_of), 0));
		const struct pool *pool = step_pool_of(steps, step);

		is_freed[steps_id(steps, step)] = true;
		if (!pool->is_main && pool->slots < scenario.least_jobs) {
			scenario.pool = pool;
			scenario.jobs = scenario.least_jobs;
		}
	}
	return min64(price_of(report, &scenario, turns->saving_ns), turns->saving_ns);
}

/* A scheduler's remedy is one option, so it is preferred to that of a script around or in it. */
static int64_t merit_of(const struct report *report, const struct turns *turns)
{
	return scale64(turns->saving_ns, runner_of(report, turns->runner)->is_scheduler ? 3 : 2, 2);
}

static bool report_best(struct search *search, struct findings *findings, turns_reporter *reporter)
{
	const struct report *report = search->report;
	struct turns best = { .runner.process = NO_ID };

	vector_sort(&search->all, by_group_and_falling_length);
	for (size_t first = 0, end = 0; first < search->all.count; first = end) {
		struct turn *all = search->all.items;

		while (end < search->all.count && all[end].group == all[first].group)
			end++;
		struct turns turns = sum_turns(search, &all[first], &all[end]);

		if (finding_is_worthwhile(report, turns.saving_ns) &&
		    merit_of(report, &turns) > merit_of(report, &best))
			best = turns;
	}
	if (!best.saving_ns)
		return false;
	/* A turn that outlasts all the others together has some cause of its own. */
	bool has_giant = best.longest_ns > best.wall_ns / 3 * 2;
	struct finding *finding = reporter(report, findings, &best);

	finding->subject = finding_subject(report, best.runner.label);
	finding->wall_ns = best.wall_ns - (has_giant ? best.longest_ns : 0);
	finding_set_price(findings, min64(price_side_by_side(search, &best), finding->wall_ns));
	claim_turns(search, findings, best.runner.process, best.longest_ns - has_giant);
	return true;
}

static bool find_one(const struct report *report, struct findings *findings, bool of_sub_makes,
		     turns_reporter *reporter)
{
	size_t count = report->tree->processes.count;
	AUTO_FREE struct subtree *subtrees = subtrees_weigh(report, findings);
	AUTO_FREE bool *has_overlaps = xcalloc(count, sizeof(bool));
	struct search search = { report, subtrees, of_sub_makes, .has_overlaps = has_overlaps };

	/* A recursive make has many small runs, and what is still smaller cannot add up. */
	for (process_id id = 0; id < count; id++)
		if (subtrees[id].child_count &&
		    subtrees[id].open_ns >= report->job.wall_ns / 10000 &&
		    !finding_is_of_ansible(report, id))
			add_runner(&search, id);
	bool is_found = report_best(&search, findings, reporter);

	vector_deinit(&search.all);
	map_deinit(&search.groups);
	return is_found;
}

void turns_find(const struct report *report, struct findings *findings, bool of_sub_makes,
		turns_reporter *reporter)
{
	if (report->tree->processes.count < 3 || report->job.cores < 1 ||
	    (report->job.cores > 1 && report->of_job->totals.cpu_ns > 0 &&
	     !load_can_be_spread(report)))
		return;
	for (int i = 0; i < MOST_FINDINGS; i++)
		if (!find_one(report, findings, of_sub_makes, reporter))
			break;
}

char *turns_describe(const struct report *report, const struct turns *turns)
{
	AUTO_FREE char *name = command_quote(report, turns->command);
	AUTO_FREE char *hot_spot = turns->command_count > turns->count / 2
					   ? describe_hot_spot(report, ", and were mostly in",
							       command_name(report, turns->command))
					   : xstrdup("");
	AUTO_FREE char *steps =
		turns->command_count == turns->count
			? xasprintf("%s %s times", name, format_count(turns->count).text)
			: xasprintf("%s steps (%s of %s)", format_count(turns->count).text,
				    format_count(turns->command_count).text, name);

	return xasprintf("%s one after another on a machine with %s %s. They took %s"
			 ", the longest %s%s",
			 steps, format_count(report->job.cores).text,
			 plural(report->job.cores, "core", "cores"),
			 finding_time(report, turns->wall_ns).text,
			 format_duration(turns->longest_ns).text, hot_spot);
}

/* The same command was run again and again, in the same folder and with the same input. */
#include "analysis/findings/starts/start_costs.h"
#include "analysis/findings/subtrees.h"
#include "analysis/steps/runners.h"
#include "base/hash.h"
#include "base/text.h"
#include "privacy/mask.h"

/* These are run for their effect, or for an answer that changes. */
#define EFFECTS                                                                                \
	"sleep date mktemp uuidgen true false test [ echo printf touch rm mkdir mv sync kill " \
	"pgrep ps shuf dd seq expr env"
/* With no file among their arguments, these read whatever the shell gave them. */
#define FILTERS                                                                               \
	"cat wc sort uniq head tail tr cut sed *awk *grep jq tee *sum base64 gzip gunzip xz " \
	"zstd bzip2 bc xargs sqlite3 psql mysql sh bash dash python python3 node perl"
/* They name only what a compiler writes. */
#define OUTPUT_FLAGS "-o -MF -MT -MQ"

struct repeat {
	process_id first;
	bool is_compile;
	bool is_chosen;
	int64_t count;
	int64_t failure_count;
	int64_t overlap_count;
	int64_t end_ns;
	int64_t lives_ns;
	int64_t cpu_ns;
	int64_t least_cpu_ns;
	struct gain gain;
};

struct search {
	const struct report *report;
	const struct subtree *subtrees;
	uint32_t *repeat_of; /* by process, or NO_ID */
	VECTOR(struct repeat) repeats;
	int64_t sleep_count;
	struct start_cost *costs; /* NULL until they are needed */
};

/* The first that it was seen to use, or UNKNOWN. */
static int64_t pipe_of(const struct tree *tree, process_id id, bool writes)
{
	int64_t inode = UNKNOWN;

	tree_for_each_pipe(end, tree, id)
		if (end->writes == writes)
			inode = end->inode;
	return inode;
}

/* A pipe that all the runs inherited is the same for each, but one made for a run is not. */
static int64_t input_of(const struct search *search, process_id id)
{
	int64_t inode = pipe_of(search->report->tree, id, false);

	subtrees_for_each_child(child, search->subtrees, id)
		if (pipe_of(search->report->tree, child, true) == inode)
			return UNKNOWN;
	return inode;
}

static uint64_t hash_without_outputs(struct bytes argv)
{
	uint64_t hash = 0;

	for (struct bytes word; text_take_item(&argv, &word);)
		if (text_is_one_of(word, OUTPUT_FLAGS))
			text_take_item(&argv, &word);
		else
			hash = hash_combine(hash, text_hash(word));
	return hash;
}

static void add_run(struct search *search, uint32_t index, process_id id)
{
	const struct process *process = &search->report->tree->processes.items[id];
	struct repeat *repeat = &search->repeats.items[index];

	repeat->overlap_count += repeat->count && process->start_ns < repeat->end_ns;
	repeat->count++;
	repeat->failure_count += status_exit_code(process->status) > 0;
	repeat->end_ns = max64(repeat->end_ns, process_end_ns(search->report, id));
	repeat->lives_ns = add_known(repeat->lives_ns, process_life_ns(search->report, id));
	repeat->cpu_ns = add_known(repeat->cpu_ns, search->subtrees[id].cpu_ns);
	repeat->least_cpu_ns = min64(repeat->least_cpu_ns, search->subtrees[id].cpu_ns);
	gain_add(&repeat->gain, search->report, id, search->subtrees[id].open_ns);
	search->repeat_of[id] = index;
}

/* Returns its index. */
static uint32_t begin_repeat(struct search *search, process_id first, bool is_compile)
{
	uint32_t index = (uint32_t)vector_push(
		&search->repeats, (struct repeat){ first, is_compile, .least_cpu_ns = INT64_MAX });

	add_run(search, index, first);
	return index;
}

static void group_runs(struct search *search)
{
	const struct report *report = search->report;
	AUTO_FREE bool *compiles = xcalloc(report->ranking->commands.count, sizeof(bool));
	AUTO(map_deinit) struct map first_by_key = { 0 };

	for (uint32_t i = 0; i < report->ranking->commands.count; i++) {
		compiles[i] = command_matches(report, i, COMPILER_DRIVERS);
		if (command_matches(report, i, "sleep"))
			search->sleep_count = report->ranking->commands.items[i].count;
	}
	for (process_id id = 0; id < report->tree->processes.count; id++) {
		const struct process *process = &report->tree->processes.items[id];

		search->repeat_of[id] = NO_ID;
		/* Where the arguments are withheld, so is the folder. */
		if (!process->has_execed || process->argv == NO_ID || process->cwd == NO_ID ||
		    process->parent == NO_ID || finding_is_of_ansible(report, id) ||
		    process_is_mostly_copy(report, search->subtrees, id))
			continue;
		bool is_compile = compiles[process->command];
		uint64_t key =
			is_compile
				? hash_without_outputs(strings_get(&report->strings, process->argv))
				: hash_combine(hash_combine(1, process->argv),
					       (uint64_t)input_of(search, id));
		process_id first =
			map_get(&first_by_key,
				key = hash_combine(hash_combine(key, process->host), process->cwd));

		if (first == NO_ID) {
			map_put(&first_by_key, key, id);
			continue;
		}
		bool is_second = !search->repeats.count || search->repeat_of[first] == NO_ID;

		add_run(search,
			is_second ? begin_repeat(search, first, is_compile)
				  : search->repeat_of[first],
			id);
	}
}

static bool is_retry(const struct repeat *repeat)
{
	return repeat->failure_count >= max64(repeat->count - 1, 2);
}

static int64_t saving_of(const struct repeat *repeat)
{
	return scale64(gain_ns(repeat->gain), repeat->count - 1, repeat->count);
}

/* Whether equal arguments say too little, as the input may be elsewhere or may have changed. */
static bool may_differ(const struct search *search, const struct repeat *repeat)
{
	const struct report *report = search->report;
	const struct process *process = &report->tree->processes.items[repeat->first];
	struct bytes argv = strings_get(&report->strings, process->argv);
	struct bytes label = strings_get(&report->strings, process->label);

	return command_matches(report, process->command, EFFECTS) || text_contains(argv, MASK) ||
	       text_contains(argv, "conftest") ||
	       (repeat->is_compile && process->label == command_name(report, process->command)) ||
	       (command_matches(report, process->command, FILTERS) && !text_contains(label, ".") &&
		!text_contains(label, " -c")) ||
	       runner_is_configuring(report, process_starter(report, repeat->first));
}

/* Whether its starter read what it wrote, as `$(…)` does. */
static bool is_captured(const struct report *report, process_id id)
{
	int64_t output = pipe_of(report->tree, id, true);

	return is_known(output) &&
	       output != pipe_of(report->tree, report->tree->processes.items[id].parent, true);
}

/* A loop that does little but start a program, and takes no result from it, is many_starts'. */
static bool is_only_starts(struct search *search, const struct repeat *repeat)
{
	const struct report *report = search->report;
	const struct process *process = &report->tree->processes.items[repeat->first];

	if (repeat->count < FEWEST_STARTS || is_retry(repeat) ||
	    is_captured(report, repeat->first) ||
	    runner_of(report, process_starter(report, repeat->first))->is_build_tool)
		return false;
	search->costs = search->costs ?: start_costs_estimate(report);
	return start_is_most_of(&search->costs[start_cost_index(process)],
				repeat->cpu_ns / repeat->count);
}

static bool is_waste(struct search *search, const struct repeat *repeat)
{
	const struct report *report = search->report;
	int64_t stretch_ns = repeat->end_ns - report->tree->processes.items[repeat->first].start_ns;
	int64_t mean_cpu_ns = repeat->cpu_ns / repeat->count;

	if (!finding_is_worthwhile(report, saving_of(repeat)) || may_differ(search, repeat))
		return false;
	bool is_polling =
		search->sleep_count >= repeat->count - 1 && repeat->lives_ns < stretch_ns / 2;
	/* Workers that share out a job are started alike, and run side by side. */
	bool are_workers = !repeat->is_compile && repeat->overlap_count >= repeat->count / 2 &&
			   (repeat->count <= scale64(report->job.cores, 2, 1) ||
			    ratio(repeat->cpu_ns, report->of_job->totals.cpu_ns) > 0.8);
	bool costs_alike = repeat->least_cpu_ns >= mean_cpu_ns / 3 || is_retry(repeat);

	return costs_alike && !is_polling && !are_workers && !is_only_starts(search, repeat);
}

/* What a repeated command starts is repeated with it, and is not reported again. */
static void choose_outermost(struct search *search)
{
	const struct tree *tree = search->report->tree;
	AUTO_FREE bool *is_covered = xcalloc(tree->processes.count, sizeof(bool));

	vector_for_each(repeat, &search->repeats)
		repeat->is_chosen = is_waste(search, repeat);
	for (process_id id = 0; id < tree->processes.count; id++) {
		process_id parent = tree->processes.items[id].parent;
		uint32_t index = search->repeat_of[id];

		is_covered[id] = parent != NO_ID && is_covered[parent];
		if (index == NO_ID || !search->repeats.items[index].is_chosen)
			continue;
		if (is_covered[id])
			search->repeats.items[index].gain.open_ns -= search->subtrees[id].open_ns;
		is_covered[id] = true;
	}
}

static char *remedy_for(const struct report *report, const struct repeat *repeat)
{
	struct program starter = process_starter(report, repeat->first);
	const char *side_by_side = runner_of(report, starter)->side_by_side;
	bool has_result = is_captured(report, repeat->first);
	bool is_make = command_matches(report, starter.command, MAKES);

	if (is_retry(repeat))
		return xstrdup("Mend what makes it fail, or retry it less often.");
	if (repeat->is_compile)
		return xstrdup("Compile it once, and link that object wherever it is needed.");
	if (is_make && has_result)
		return xstrdup(
			"It is likely a `$(shell …)` in a variable that is set with `=`, and so "
			"runs at each use: set it with `:=`.");
	const char *once = is_make ? "make it a target of its own, which the others depend on"
				   : "run it once and keep the result";

	if (!side_by_side || has_result || repeat->overlap_count || report->job.cores < 2 ||
	    repeat->lives_ns / repeat->count < 20 * MILLISECOND)
		return xasprintf("If nothing that it reads changes, %s.", once);
	return xasprintf("If nothing that it reads changes, %s; if every run is needed, %s.", once,
			 side_by_side);
}

static void report_repeat(const struct report *report, struct findings *findings,
			  const struct repeat *repeat)
{
	const struct process *first = &report->tree->processes.items[repeat->first];
	AUTO_FREE char *name = finding_quote(report, first->label);
	AUTO_FREE char *starter =
		finding_quote(report, process_starter(report, repeat->first).label);
	AUTO_FREE char *remedy = remedy_for(report, repeat);
	AUTO_FREE char *failures =
		is_retry(repeat) ? xasprintf(", and it failed %s times (first with exit code %d)",
					     format_count(repeat->failure_count).text,
					     (int)status_exit_code(first->status))
				 : xstrdup("");
	int64_t wall_ns = gain_ns(repeat->gain);
	struct finding *finding = finding_add(
		findings, wall_ns,
		"%s %s %s %s times with the same %s in the same folder%s. The runs took "
		"%s each, and %s in all (%s). %s",
		starter, is_retry(repeat) ? "tried" : "ran", name, format_count(repeat->count).text,
		repeat->is_compile ? "source and flags" : "arguments", failures,
		format_duration(repeat->lives_ns / repeat->count).text,
		format_duration(wall_ns).text, finding_share(report, wall_ns).text, remedy);

	finding->subject = finding_subject(report, first->label);
	finding->saving_ns = saving_of(repeat);
}

void find_repeated_work(const struct report *report, struct findings *findings)
{
	size_t count = report->tree->processes.count;

	if (count < 3)
		return;
	AUTO_FREE struct subtree *subtrees = subtrees_weigh(report, findings);
	AUTO_FREE uint32_t *repeat_of = xcalloc(count, sizeof(*repeat_of));
	struct search search = { report, subtrees, repeat_of };

	group_runs(&search);
	choose_outermost(&search);
	vector_for_each(repeat, &search.repeats) {
		if (!repeat->is_chosen || !finding_is_worthwhile(report, saving_of(repeat)))
			continue;
		report_repeat(report, findings, repeat);
		subtrees_claim_set(report, findings, repeat_of,
				   (uint32_t)(repeat - search.repeats.items));
	}
	vector_deinit(&search.repeats);
	free(search.costs);
}

/* A tool was run once for each item, though every run redoes a costly part that one could share. */
#include "analysis/findings/commands.h"
#include "analysis/findings/starts/start_costs.h"
#include "base/patterns.h"
#include "base/text.h"

/* A cheaper run is mostly its start, and is many_starts'. */
#define LEAST_CPU_PER_RUN (5 * MILLISECOND)

static const struct tool {
	const char *commands; /* each with its subcommand, if it takes one */
	const char *shared_part;
	const char *one_run;
	bool is_per_label; /* only the runs with one label, which names their file, can be joined */
} tools[] = {
	{ "git?log git?rev-list", "walks the history",
	  "one `git log --name-only` gives the commits of every file" },
	{ "git?status git?diff git?ls-files git?check-ignore", "reads the index",
	  "give it all the paths, or none" },
	{ "git?add git?rm git?mv git?update-index", "rewrites the index", "give it all the paths" },
	{ "*pip?install *pip3?install *npm?install *npm?i *yarn?add gem?install *conda?install",
	  "resolves the dependencies", "name all the packages" },
	{ "apt?install apt-get?install dnf?install yum?install apk?add dpkg-query apt-cache",
	  "reads the database of packages", "name all the packages" },
	{ "ar *-ar", "rewrites the archive and its index", "give it all the members", true },
	{ "javac", "starts a JVM and loads the compiler", "give it all the sources" },
	{ "node?tsc node?eslint node?prettier", "loads the tool and its settings",
	  "give it all the files" },
};

/* Those of one tool that one command started in one folder. */
struct runs {
	const struct tool *tool;
	process_id first;
	bool has_other_arguments;
	int64_t count;
	int64_t cpu_ns;
	int64_t least_cpu_ns;
	struct gain gain;
};

static const struct tool *tool_named(struct bytes name)
{
	for (size_t i = 0; i < ARRAY_SIZE(tools); i++)
		if (patterns_match(tools[i].commands, name))
			return &tools[i];
	return NULL;
}

static void add_run(struct runs *runs, const struct report *report, const struct subtree *subtrees,
		    process_id id)
{
	const struct process *processes = report->tree->processes.items;

	runs->count++;
	runs->has_other_arguments |= processes[id].argv != processes[runs->first].argv;
	runs->cpu_ns = add_known(runs->cpu_ns, subtrees[id].cpu_ns);
	runs->least_cpu_ns = min64(runs->least_cpu_ns, subtrees[id].cpu_ns);
	/* Its waits, as for a download, would be no shorter in one run. */
	gain_add(&runs->gain, report, id, min64(subtrees[id].open_ns, subtrees[id].cpu_ns));
}

static bool report_runs(const struct report *report, struct findings *findings,
			const struct runs *runs)
{
	int64_t wall_ns = gain_ns(runs->gain), each_ns = runs->cpu_ns / runs->count;
	/* What they share cannot be much more than the cheapest of them. */
	int64_t shared_ns = min64(scale64(runs->least_cpu_ns, 2, 1), each_ns);
	int64_t saving_ns = scale64(scale64(wall_ns, shared_ns, max64(each_ns, 1)), runs->count - 1,
				    runs->count);

	if (runs->count < FEWEST_STARTS || !runs->has_other_arguments ||
	    each_ns < LEAST_CPU_PER_RUN || shared_ns < each_ns / 3 ||
	    !finding_is_worthwhile(report, saving_ns))
		return false;
	struct bytes name = process_full_command(report, runs->first);
	AUTO_FREE char *starter = finding_quote(report, process_starter(report, runs->first).label);
	struct finding *finding =
		finding_add(findings, wall_ns,
			    "%s ran `%.*s` %s times, likely once for each item, which took %s. "
			    "Each run used %s of "
			    "CPU, and likely %s again. Make one run for all: %s.",
			    starter, BYTES(name), format_count(runs->count).text,
			    finding_time(report, wall_ns).text, format_duration(each_ns).text,
			    runs->tool->shared_part, runs->tool->one_run);

	finding->subject = xasprintf("%.*s", BYTES(name));
	finding->saving_ns = saving_ns;
	return true;
}

static bool is_candidate(const struct report *report, const struct process *process)
{
	if (!process->has_execed || process->parent == NO_ID || process->command == NO_ID)
		return false;
	const struct command *command = &report->ranking->commands.items[process->command];

	return command->count >= FEWEST_STARTS && command->critical_ns >= LEAST_COST / 2;
}

void find_run_per_item(const struct report *report, struct findings *findings)
{
	const struct tree *tree = report->tree;
	AUTO_FREE struct subtree *subtrees = NULL;
	AUTO_FREE uint32_t *runs_of = xcalloc(tree->processes.count, sizeof(*runs_of));
	AUTO(map_deinit) struct map by_key = { 0 };
	VECTOR(struct runs) all = { 0 };

	for (process_id id = 0; id < tree->processes.count; id++) {
		runs_of[id] = NO_ID;
		if (!is_candidate(report, &tree->processes.items[id]) ||
		    finding_is_of_ansible(report, id))
			continue;
		struct bytes name = process_full_command(report, id);
		uint64_t key = text_hash(name) ^ ((uint64_t)tree->processes.items[id].cwd << 32 |
						  process_starter(report, id).command);
		const struct tool *tool = tool_named(name);

		if (!tool)
			continue;
		/* One run on each of many hosts is no loop. */
		key += tree->processes.items[id].host * UINT64_C(0x9e3779b97f4a7c15);
		if (tool->is_per_label)
			key ^= text_hash(strings_get(&report->strings,
						     tree->processes.items[id].label))
			       << 1;
		uint32_t index = map_get(&by_key, key);

		if (index >= all.count) {
			index = (uint32_t)vector_push(
				&all, (struct runs){ tool, id, .least_cpu_ns = INT64_MAX });
			map_put(&by_key, key, index);
		}
		subtrees = subtrees ?: subtrees_weigh(report, findings);
		if (process_is_mostly_copy(report, subtrees, id))
			continue;
		add_run(&all.items[index], report, subtrees, id);
		runs_of[id] = index;
	}
	vector_for_each(runs, &all)
		if (runs->count && report_runs(report, findings, runs))
			subtrees_claim_set(report, findings, runs_of, (uint32_t)(runs - all.items));
	vector_deinit(&all);
}

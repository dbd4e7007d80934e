/* Programs were started, or forked, so often that starting them is what costs. */
#include "analysis/findings/code.h"
#include "analysis/findings/commands.h"
#include "analysis/findings/starts/start_costs.h"
#include "analysis/findings/subtrees.h"
#include "analysis/label/label.h"
#include "analysis/steps/runners.h"
#include "base/text.h"

/* Of several programs, where none has FEWEST_STARTS. */
#define FEWEST_MIXED_STARTS 20
/* A process with fewer children is a wrapper or one round of a loop, and not the loop. */
#define FEWEST_IN_LOOP 8
/* What a starter itself may need to start a program and reap it. */
#define STARTERS_PART MILLISECOND
#define MOST_NAMED 3

/* A compiler's stages are started once for each unit of real work, and nobody can join them. */
#define TOOLCHAINS COMPILER_DRIVERS " cc1* as ld ld.* rustc libtool *sh?libtool ccache sccache"

/* All the loops of one command. */
struct loop {
	struct program starter; /* one of them */
	bool has_many_labels;
	int64_t count;
	int64_t cpu_ns;
	int64_t start_cpu_ns; /* the part of that which went on starting */
	struct gain gain;
};

struct search {
	const struct report *report;
	const struct subtree *subtrees;
	const struct start_cost *costs;
	struct loop *loops; /* by command */
	uint32_t *loop_of;  /* by process; NO_ID unless it is mostly its start */
	struct tally kinds; /* CPU by loop and start_cost_index() */
};

static void add_start(struct search *search, process_id id, struct program starter)
{
	const struct process *process = &search->report->tree->processes.items[id];
	const struct start_cost *cost = &search->costs[start_cost_index(process)];
	struct loop *loop = &search->loops[starter.command];

	if (!is_known(process->own.cpu_ns) || !start_is_most_of(cost, process->own.cpu_ns))
		return;
	loop->has_many_labels |= loop->count && loop->starter.label != starter.label;
	if (!loop->count++)
		loop->starter = starter;
	loop->cpu_ns = add_known(loop->cpu_ns, process->own.cpu_ns);
	loop->start_cpu_ns =
		add_known(loop->start_cpu_ns, min64(process->own.cpu_ns, cost->start_ns));
	gain_add(&loop->gain, search->report, id, search->subtrees[id].own_work_ns);
	tally_add(&search->kinds, starter.command, (uint32_t)start_cost_index(process),
		  process->own.cpu_ns);
	search->loop_of[id] = starter.command;
}

static void find_loops(struct search *search)
{
	const struct report *report = search->report;
	const struct process *processes = report->tree->processes.items;
	size_t count = report->tree->processes.count;
	AUTO_FREE bool *is_exempt = xcalloc(report->ranking->commands.count, sizeof(bool));
	/* The child of a loop that each descends from; NO_ID within a toolchain. */
	AUTO_FREE process_id *rounds = xcalloc(count, sizeof(*rounds));

	for (uint32_t i = 0; i < report->ranking->commands.count; i++)
		is_exempt[i] = command_matches(report, i, TOOLCHAINS " sleep");
	for (process_id id = 0; id < count; id++) {
		process_id parent = processes[id].parent;

		search->loop_of[id] = NO_ID;
		if (parent != NO_ID &&
		    (rounds[parent] == NO_ID ||
		     (processes[id].has_execed && is_exempt[processes[id].command])))
			rounds[id] = NO_ID;
		else if (parent == NO_ID || processes[parent].parent == NO_ID ||
			 search->subtrees[parent].child_count >= FEWEST_IN_LOOP)
			rounds[id] = id;
		else
			rounds[id] = rounds[parent];
		if (parent != NO_ID && rounds[id] != NO_ID && !finding_is_of_ansible(report, id) &&
		    !finding_is_of_ansible(report, processes[rounds[id]].parent))
			add_start(search, id, process_starter(report, rounds[id]));
	}
	tally_sort(&search->kinds);
}

static bool is_shell(const struct report *report, struct program program)
{
	return label_is_of_shell(strings_get(&report->strings, program.argv));
}

static void append_kind(struct buffer *out, const struct report *report, const struct loop *loop,
			const struct tally_row *kind, const char *noun)
{
	AUTO_FREE char *name = command_quote(report, kind->item / 2);

	buffer_printf(out, "%s ", format_count(kind->count).text);
	if (kind->item % 2 == 0)
		buffer_printf(out, "%sof %s", noun, name);
	else if (kind->item / 2 == loop->starter.command && is_shell(report, loop->starter))
		buffer_append_string(out, *noun ? "starts of subshells" : "subshells");
	else
		buffer_printf(out, "forked copies of %s", name);
}

static bool is_mostly(const struct loop *loop, const struct tally_row *kind)
{
	return ratio(kind->count, loop->count) >= 0.9;
}

/* "1,000 starts of `grep`", or "900 starts of small programs (600 of `sed`, 300 subshells)". */
static char *describe_starts(const struct report *report, const struct loop *loop,
			     struct tally_view kinds)
{
	struct buffer out = { 0 };

	if (is_mostly(loop, kinds.rows)) {
		append_kind(&out, report, loop, kinds.rows, "starts ");
		return buffer_detach(&out);
	}
	buffer_printf(&out, "%s starts of short programs (", format_count(loop->count).text);
	for (size_t i = 0; i < kinds.count && i < MOST_NAMED; i++) {
		buffer_append_string(&out, i ? ", " : "");
		append_kind(&out, report, loop, &kinds.rows[i], "");
	}
	buffer_append_string(&out, kinds.count > MOST_NAMED ? " and others)" : ")");
	return buffer_detach(&out);
}

static const char *remedy_for(const struct search *search, const struct loop *loop,
			      const struct tally_row *top)
{
	const struct report *report = search->report;
	const struct runner *runner = runner_of(report, loop->starter);
	struct bytes argv = strings_get(&report->strings, loop->starter.argv);
	bool is_copy = top->item % 2;

	if (is_copy && !is_shell(report, loop->starter))
		return "Reuse a few workers, or give each more to do.";
	if (runner_is_configuring(report, loop->starter))
		return is_copy && !text_equals(text_basename(text_take_until(&argv, '\0')), "dash")
			       ? "Its subshells cost less with `CONFIG_SHELL=/bin/dash`."
			       : runner->fewer_starts;
	if (is_copy)
		return "A shell forks for each `$(…)`, `(…)` and part of a pipeline: use fewer of "
		       "them in loops, and built-ins such as `${name%.*}` and `$((…))`.";
	if (command_matches(report, top->item / 2, "git") && !runner->is_scheduler &&
	    !command_matches(report, loop->starter.command, "find"))
		return "Give one `git` all the paths, or use its `--stdin` or `--batch`.";
	if (!is_shell(report, loop->starter))
		return runner->fewer_starts
			       ?: "Give each run more of the work, or keep one running.";
	if (search->costs[top->item].has_runtime)
		return "Start it once, and let that one run loop over all the inputs.";
	return runner->fewer_starts;
}

static char *describe_evidence(const struct search *search, const struct tally_row *top)
{
	const struct start_cost *cost = &search->costs[top->item];
	AUTO_FREE char *function =
		cost->is_sampled
			? finding_hottest_function(search->report,
						   command_name(search->report, top->item / 2))
			: NULL;

	if (!cost->is_sampled)
		return xstrdup("which is likely mostly start-up");
	return xasprintf("of which %s is start-up and loading code%s%s",
			 format_duration(cost->start_ns).text, function ? ", most in " : "",
			 function ?: "");
}

/* Adds the starters' own part to `gain`, if they did little else. */
static float *choose_shares(const struct search *search, uint32_t command, struct gain *gain)
{
	const struct tree *tree = search->report->tree;
	float *shares = xcalloc(tree->processes.count, sizeof(*shares));

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct subtree *subtree = &search->subtrees[id];

		if (search->loop_of[id] == command) {
			shares[id] = 1;
		} else if (search->loop_of[id] == NO_ID && subtree->child_count >= FEWEST_IN_LOOP &&
			   process_starter(search->report, subtree->first_child).command ==
				   command &&
			   tree->processes.items[id].own.cpu_ns <=
				   subtree->child_count * STARTERS_PART) {
			shares[id] = 1;
			gain->open_ns = add_known(gain->open_ns, subtree->own_work_ns);
			gain->share_ns = add_known(gain->share_ns, subtree->own_work_ns);
		}
	}
	return shares;
}

static void report_loop(const struct search *search, struct findings *findings, uint32_t command)
{
	const struct report *report = search->report;
	const struct loop *loop = &search->loops[command];
	struct tally_view kinds = tally_group(&search->kinds, command);
	const struct tally_row *top = kinds.rows;
	struct gain gain = loop->gain;

	if ((top->count < FEWEST_STARTS && loop->count < FEWEST_MIXED_STARTS) ||
	    !finding_is_worthwhile(report, scale64(gain_ns(gain), 2, 1)))
		return;
	AUTO_FREE float *shares = choose_shares(search, command, &gain);
	int64_t wall_ns = gain_ns(gain);
	int64_t saving_ns = scale64(scale64(wall_ns, loop->start_cpu_ns, loop->cpu_ns),
				    loop->count - 1, loop->count);
	bool is_ordinary = runner_of(report, loop->starter)->is_build_tool &&
			   !search->costs[top->item].has_runtime &&
			   wall_ns < report->job.wall_ns / 2;

	if (is_ordinary || !finding_is_worthwhile(report, saving_ns))
		return;
	int64_t each_ns = is_mostly(loop, top) ? top->sum / top->count : loop->cpu_ns / loop->count;
	AUTO_FREE char *starts = describe_starts(report, loop, kinds);
	AUTO_FREE char *evidence = describe_evidence(search, top);
	AUTO_FREE char *starter =
		finding_quote(report, loop->has_many_labels ? command_name(report, command)
							    : loop->starter.label);
	struct finding *finding =
		finding_add(findings, wall_ns, "%s by %s took %s. Each used %s of CPU, %s. %s",
			    starts, starter, finding_time(report, wall_ns).text,
			    format_duration(each_ns).text, evidence, remedy_for(search, loop, top));

	finding->subject = finding_subject(report, command_name(report, top->item / 2));
	finding->cost_ns = max64(loop->cpu_ns, wall_ns);
	finding->saving_ns = saving_ns;
	subtrees_claim_work(report, findings, shares);
}

void find_many_starts(const struct report *report, struct findings *findings)
{
	if (report->tree->processes.count <= FEWEST_STARTS)
		return;
	AUTO_FREE struct subtree *subtrees = subtrees_weigh(report, findings);
	AUTO_FREE struct start_cost *costs = start_costs_estimate(report);
	AUTO_FREE struct loop *loops = xcalloc(report->ranking->commands.count, sizeof(*loops));
	AUTO_FREE uint32_t *loop_of = xcalloc(report->tree->processes.count, sizeof(*loop_of));
	struct search search = { report, subtrees, costs, loops, loop_of };

	find_loops(&search);
	for (uint32_t i = 0; i < report->ranking->commands.count; i++)
		if (loops[i].count)
			report_loop(&search, findings, i);
	tally_deinit(&search.kinds);
}

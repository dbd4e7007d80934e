/* A large process forked often, and paid each time to copy its page tables and tear them down. */
#include "analysis/findings/subtrees.h"

/* A small process needs a tenth of this. */
#define LEAST_FORK MILLISECOND

/* The CPU that forks cost. */
struct cost {
	int64_t count;
	int64_t calls_ns;
	int64_t faults_ns;
	int64_t teardown_ns;
	int64_t exec_count;
	int64_t path_ns; /* the part of all that which is on the path, and open */
};

static int64_t each_fork_ns(const struct process *process)
{
	return scale64(process->fork_cost_ns, 1, process->fork_count);
}

static process_id find_worst_forker(const struct tree *tree)
{
	process_id worst = NO_ID;

	for (process_id id = 0; id < tree->processes.count; id++)
		if (each_fork_ns(&tree->processes.items[id]) >= LEAST_FORK &&
		    (worst == NO_ID || tree->processes.items[id].fork_cost_ns >
					       tree->processes.items[worst].fork_cost_ns))
			worst = id;
	return worst;
}

/* Neither part can exceed the CPU that the process used. Returns their sum. */
static int64_t add_parts(struct cost *cost, int64_t *part_ns, int64_t cpu_ns, int64_t call_ns,
			 int64_t faults_ns)
{
	call_ns = min64(call_ns, cpu_ns);
	faults_ns = clamp64(faults_ns, 0, cpu_ns - call_ns);
	*part_ns = add_known(*part_ns, call_ns);
	cost->faults_ns = add_known(cost->faults_ns, faults_ns);
	return call_ns + faults_ns;
}

/* Of all the large processes that ran one command. `shares` gets its part of each one's CPU. */
static struct cost sum_cost(const struct report *report, const struct subtree *subtrees,
			    uint32_t command, float *shares)
{
	const struct tree *tree = report->tree;
	const struct forks *forks = &report->of_job->forks;
	AUTO_FREE bool *is_forker = xcalloc(tree->processes.count, sizeof(bool));
	struct cost cost = { 0 };

	for (process_id id = 0; id < tree->processes.count; id++) {
		const struct process *process = &tree->processes.items[id];
		int64_t cpu_ns = known_or(process->own.cpu_ns, 0), lost_ns = 0;

		is_forker[id] = each_fork_ns(process) >= LEAST_FORK &&
				programs_main_of(tree, id).command == command;
		if (is_forker[id]) {
			cost.count += process->fork_count;
			lost_ns = add_parts(&cost, &cost.calls_ns, cpu_ns, process->fork_cost_ns,
					    forks_parent_faults_ns(forks, process));
		} else if (process->parent != NO_ID && is_forker[process->parent]) {
			/* To tear a copy down costs about as much as to build it. */
			cost.exec_count += process->has_execed;
			lost_ns = add_parts(&cost, &cost.teardown_ns, cpu_ns,
					    each_fork_ns(&tree->processes.items[process->parent]),
					    forks_child_faults_ns(forks, tree, process));
		}
		shares[id] = (float)ratio(lost_ns, cpu_ns);
		cost.path_ns += scale64(subtrees[id].own_work_ns, lost_ns, cpu_ns);
	}
	return cost;
}

static const char *remedy_for(const struct report *report, const struct cost *cost,
			      uint32_t command)
{
	if (cost->exec_count <= cost->count / 2)
		return "Fork a few workers before it grows, and reuse them.";
	if (command_matches(report, command, "python* pypy*"))
		return "Use `subprocess` with no `preexec_fn`, or `os.posix_spawn`, which copy "
		       "nothing.";
	if (command_matches(report, command, "node node?* ruby* perl* php* *sh *sh?*"))
		return "Start the programs before it grows, or from a small helper.";
	return "Use posix_spawn or vfork, or fork from a small helper.";
}

static char *describe_aftermath(const struct cost *cost)
{
	struct buffer out = { 0 };

	if (cost->teardown_ns >= MILLISECOND)
		buffer_printf(&out, " Tearing the copies down at %s took about %s more",
			      cost->exec_count > cost->count / 2 ? "exec" : "exit",
			      format_duration(cost->teardown_ns).text);
	if (cost->faults_ns >= MILLISECOND)
		buffer_printf(&out, "%s faults on shared pages took about %s",
			      out.size ? ", and" : " The", format_duration(cost->faults_ns).text);
	buffer_append_string(&out, out.size ? "." : "");
	return buffer_detach(&out);
}

void find_costly_forks(const struct report *report, struct findings *findings)
{
	process_id worst = find_worst_forker(report->tree);

	if (worst == NO_ID)
		return;
	AUTO_FREE struct subtree *subtrees = subtrees_weigh(report, findings);
	AUTO_FREE float *shares = xcalloc(report->tree->processes.count, sizeof(*shares));
	struct program forker = programs_main_of(report->tree, worst);
	struct cost cost = sum_cost(report, subtrees, forker.command, shares);
	int64_t cpu_ns = add_known(cost.calls_ns, add_known(cost.teardown_ns, cost.faults_ns));
	int64_t wall_ns = min64(cost.path_ns, cpu_ns);
	int64_t peak_bytes = report->tree->processes.items[worst].peak_rss_bytes;

	/* Ansible's workers are forks by design, so a playbook has no such remedy. */
	if (!finding_is_worthwhile(report, wall_ns) || finding_is_of_ansible(report, worst))
		return;
	AUTO_FREE char *name = finding_quote(report, forker.label);
	AUTO_FREE char *aftermath = describe_aftermath(&cost);
	AUTO_FREE char *size = program_is_last(&forker) && is_known(peak_bytes)
				       ? xasprintf(" of %s", format_size(peak_bytes).text)
				       : xstrdup("");
	struct finding *finding = finding_add(
		findings, wall_ns, "%s spent %s in %s %s, %s each, copying the page tables%s.%s %s",
		name, format_duration(cost.calls_ns).text, format_count(cost.count).text,
		plural(cost.count, "fork", "forks"),
		format_duration(scale64(cost.calls_ns, 1, cost.count)).text, size, aftermath,
		remedy_for(report, &cost, forker.command));

	finding->subject = finding_subject(report, forker.label);
	finding->cost_ns = cpu_ns;
	finding->saving_ns = wall_ns;
	subtrees_claim_work(report, findings, shares);
}

#include "analysis/findings/price.h"

#include "analysis/process/lookup.h"
#include "base/text.h"

/* The replay's arithmetic is not exact, and finer figures would mean nothing. */
#define GRAIN (100 * MICROSECOND)

/* Of the critical path, by what it was doing. */
struct times {
	float running;
	float queued;
	float blocked;
};

struct coverage {
	struct times path;
	struct times claimed;
};

/* The runs of one command that a remedy is for. */
struct likeness {
	bool is_claimed;
	string_id label; /* NO_ID if the claims span several */
	struct coverage coverage;
};

struct pricing {
	const struct report *report;
	const struct replay_graph *graph;
	const struct claims *claims;
	process_id last_claimed;
	int64_t last_claimed_ns;
	struct likeness *likenesses; /* by command */
	struct coverage *coverages;  /* by node */
};

int64_t price_of(const struct report *report, const struct scenario *scenario, int64_t estimate_ns)
{
	int64_t saving_ns = replay_saving_ns(&report->of_job->replay, scenario);

	return is_known(saving_ns) ? add_known(saving_ns, GRAIN / 2) / GRAIN * GRAIN : estimate_ns;
}

int64_t price_of_processes(const struct report *report, process_factor *factor, const void *context,
			   int64_t estimate_ns)
{
	AUTO(scenario_deinit) struct scenario scenario = { 0 };

	if (!replay_is_usable(&report->of_job->replay))
		return estimate_ns;
	for (process_id id = 0; id < report->tree->processes.count; id++) {
		float left = (float)factor(report, &report->tree->processes.items[id], context);

		if (left < 1)
			scenario_scale(&scenario, &report->of_job->replay, id, 0, INT64_MAX,
				       (struct factors){ left, left });
	}
	return price_of(report, &scenario, estimate_ns);
}

void finding_set_price(struct findings *findings, int64_t saving_ns)
{
	findings->list.items[findings->list.count - 1].saving_ns = saving_ns;
	finding_latest_quote(findings)->is_final = true;
}

static float *time_in(struct times *times, enum state state)
{
	if (state == STATE_RUNNABLE)
		return &times->queued;
	return state == STATE_RUNNING ? &times->running : &times->blocked;
}

static void cover(const struct pricing *pricing, struct coverage *coverage, enum state state,
		  int64_t start_ns, int64_t end_ns)
{
	if (end_ns <= start_ns)
		return;
	*time_in(&coverage->path, state) += (float)(end_ns - start_ns);
	*time_in(&coverage->claimed, state) +=
		(float)claims_covered_ns(pricing->claims, start_ns, end_ns);
}

/* A finding that names a command and not its arguments is for all its runs, however few it claims.
 */
static bool is_for_every_run(const struct report *report, const struct process *process,
			     const char *subject)
{
	string_id name = report->ranking->commands.items[process->command].name;

	return name != process->label && text_equals(strings_get(&report->strings, name), subject);
}

/* Whose nodes hold a segment's time: in the replay, a daemon's own work is its client's. */
static process_id holder_of(const struct pricing *pricing, const struct segment *segment)
{
	const struct tree *tree = pricing->report->tree;
	process_id id = segment_process(tree, segment);

	if (id != NO_ID && requests_share(pricing->graph->requests, tree, id))
		requests_for_each_in(request, pricing->graph->requests, segment->start_ns,
				     segment->end_ns)
			if (request->daemon == tree->processes.items[id].daemon)
				return request->client;
	return id;
}

static void choose_runs(struct pricing *pricing, const char *subject)
{
	const struct tree *tree = pricing->report->tree;

	report_for_each_segment(segment, pricing->report) {
		if (segment->thread == NO_ID ||
		    !claims_covered_ns(pricing->claims, segment->start_ns, segment->end_ns))
			continue;
		const struct process *process = &tree->processes.items[holder_of(pricing, segment)];
		struct likeness *likeness = &pricing->likenesses[process->command];

		likeness->label = !likeness->is_claimed || likeness->label == process->label
					  ? process->label
					  : NO_ID;
		if (is_for_every_run(pricing->report, process, subject))
			likeness->label = NO_ID;
		likeness->is_claimed = true;
		pricing->last_claimed = holder_of(pricing, segment);
		pricing->last_claimed_ns = segment->end_ns;
	}
}

/* NULL if the remedy is not for that process. */
static struct likeness *likeness_of(const struct pricing *pricing, process_id id)
{
	const struct process *process = &pricing->report->tree->processes.items[id];
	struct likeness *likeness = &pricing->likenesses[process->command];

	return likeness->is_claimed &&
			       (likeness->label == NO_ID || likeness->label == process->label)
		       ? likeness
		       : NULL;
}

static void measure_path(const struct pricing *pricing)
{
	report_for_each_segment(segment, pricing->report) {
		process_id process = holder_of(pricing, segment);
		struct likeness *likeness = process == NO_ID ? NULL : likeness_of(pricing, process);

		if (process == NO_ID)
			continue;
		if (likeness)
			cover(pricing, &likeness->coverage, segment->state, segment->start_ns,
			      segment->end_ns);
		replay_graph_for_each_node_in(id, pricing->graph, process, segment->start_ns,
					      segment->end_ns) {
			const struct node *node = &pricing->graph->nodes.items[id];

			cover(pricing, &pricing->coverages[id], segment->state,
			      max64(segment->start_ns, node->start_ns),
			      min64(segment->end_ns, node->end_ns));
		}
	}
}

static double share_of(double part, double whole)
{
	return part >= whole ? whole > 0 : part / whole;
}

/* Takes as much as `path` from what is `left`, and returns the claimed part of that. */
static double take(double *left, double path, double claimed)
{
	double taken = path < *left ? path : *left;

	*left -= taken;
	return taken * share_of(claimed, path);
}

/*
 * Off the path, a node is taken to be like its command on the path. Returns how much of the claims
 * it holds.
 */
static double shrink(const struct node *node, const struct coverage *own,
		     const struct coverage *like, double share, struct factors *factors)
{
	double cpu_off_path = (double)node->cpu_ns, blocked_off_path = (double)node->blocked_ns;
	double cpu = take(&cpu_off_path, own->path.running, own->claimed.running);
	double blocked = take(&blocked_off_path, own->path.blocked, own->claimed.blocked);

	blocked += take(&blocked_off_path, own->path.queued, own->claimed.queued);
	double held = cpu + blocked;

	cpu += cpu_off_path * share_of(like->claimed.running, like->path.running);
	blocked += blocked_off_path * share_of(like->claimed.blocked, like->path.blocked);
	factors->cpu = (float)(1 - share * share_of(cpu, (double)node->cpu_ns));
	factors->blocked = (float)(1 - share * share_of(blocked, (double)node->blocked_ns));
	return held;
}

static double shrink_all(const struct pricing *pricing, double share, struct scenario *scenario)
{
	const struct replay_graph *graph = pricing->graph;
	double held = 0;

	for (process_id process = 0; process < pricing->report->tree->processes.count; process++) {
		const struct likeness *likeness = likeness_of(pricing, process);

		for (node_id id = graph->first_nodes[process];
		     likeness && id < graph->first_nodes[process + 1]; id++) {
			node_id doer = scenario_doer_of(graph, id);

			held += shrink(&graph->nodes.items[doer], &pricing->coverages[id],
				       &likeness->coverage, share,
				       &scenario_factors(scenario, graph)[doer]);
		}
	}
	return held;
}

/* By process: whether it slept for a set time, or waited for the disk. The caller frees it. */
static bool *find_own_waits(const struct report *report)
{
	bool *has_own_waits = xcalloc(report->tree->processes.count, sizeof(bool));

	spill_for_each(struct call_record, call, &report->of_job->calls.log)
		if ((call->call == CALL_SLEEP || call->reason == WAIT_DISK) &&
		    call->total_ns / max64(call->count, 1) > LONGEST_POLLING_SLEEP)
			has_own_waits[report->tree->threads.items[call->thread].process] = true;
	return has_own_waits;
}

/*
 * A server or an idle worker that outlasts the claims was only standing by, and would do so for
 * less long. The replay takes such waits for its own, and they would hide the gain.
 */
static void shrink_bystanders(const struct pricing *pricing, double share,
			      struct scenario *scenario)
{
	const struct report *report = pricing->report;
	const struct replay_graph *graph = pricing->graph;
	AUTO_FREE bool *has_own_waits = find_own_waits(report);

	for (process_id process = 0; process < report->tree->processes.count; process++) {
		if (has_own_waits[process] ||
		    process_end_ns(report, process) < pricing->last_claimed_ns - MILLISECOND ||
		    finding_are_scheduled_apart(report, process, pricing->last_claimed))
			continue;
		replay_graph_for_each_node_in(id, graph, process, 0, pricing->last_claimed_ns) {
			const struct node *node = &graph->nodes.items[id];
			int64_t claimed_ns =
				claims_covered_ns(pricing->claims, node->start_ns, node->end_ns);
			const struct coverage *own = &pricing->coverages[id];
			/* Its own time on the path is no standing by. */
			double idle_ns = (double)claimed_ns - own->claimed.running -
					 own->claimed.queued - own->claimed.blocked;

			if (idle_ns > 0)
				scenario_factors(scenario, graph)[id].blocked *=
					(float)(1 - share * share_of(idle_ns,
								     (double)node->blocked_ns));
		}
	}
}

int64_t price_of_claims(const struct report *report, const struct finding *finding,
			const struct quote *quote)
{
	const int64_t estimate_ns = finding->saving_ns;
	const struct replay_graph *graph = &report->of_job->replay;
	int64_t claimed_ns = claims_covered_ns(&quote->claims, 0, report->job.wall_ns);
	int64_t removed_ns = known_or(quote->removed_ns, estimate_ns);

	if (!claimed_ns || !replay_is_usable(graph))
		return estimate_ns;
	AUTO_FREE struct likeness *likenesses =
		xcalloc(report->ranking->commands.count, sizeof(*likenesses));
	AUTO_FREE struct coverage *coverages = xcalloc(graph->nodes.count, sizeof(*coverages));
	AUTO(scenario_deinit)
	struct scenario scenario = { clamp64(quote->cores, 0, MOST_CORES),
				     .owns_cores = quote->cores > 0 };
	struct pricing pricing = { report, graph, &quote->claims, .likenesses = likenesses,
				   .coverages = coverages };
	double share = share_of((double)removed_ns, (double)claimed_ns);

	choose_runs(&pricing, finding->subject ?: "");
	measure_path(&pricing);
	/* The replay has no work to shorten for a queue, or for one thread's wait for another. */
	if (shrink_all(&pricing, share, &scenario) < (double)claimed_ns / 4 && !scenario.owns_cores)
		return estimate_ns;
	shrink_bystanders(&pricing, share, &scenario);
	/* What it removes beyond its claims has no place in the replay. */
	return min64(add_known(price_of(report, &scenario, estimate_ns),
			       max64(removed_ns - claimed_ns, 0)),
		     removed_ns);
}

#include "analysis/findings/subtrees.h"

/* Up to this much between a fork and its exec is the ordinary cost of a start. */
#define MOST_SETUP (5 * MILLISECOND)

/* Without perf, a short process's time in the queue is often a wait with no reason. */
static bool is_work(const struct segment *segment)
{
	return segment->state != STATE_BLOCKED || segment->reason == WAIT_CHILD ||
	       segment->reason == WAIT_SPAWN || segment->reason == WAIT_UNKNOWN;
}

static void add_path(const struct report *report, const struct findings *findings,
		     struct subtree *subtrees)
{
	report_for_each_segment(segment, report) {
		process_id id = segment_process(report->tree, segment);

		if (id == NO_ID || finding_is_of_ansible(report, id) ||
		    finding_blames_straggler(report, segment))
			continue;
		int64_t open_ns =
			claims_open_ns(&findings->claims, segment->start_ns, segment->end_ns);

		subtrees[id].own_open_ns += open_ns;
		subtrees[id].own_work_ns += is_work(segment) ? open_ns : 0;
	}
}

static int64_t own_weight(const struct tree *tree, const struct subtree *subtrees, process_id id)
{
	return max64(tree->processes.items[id].own.cpu_ns, subtrees[id].own_open_ns);
}

struct subtree *subtrees_weigh(const struct report *report, const struct findings *findings)
{
	const struct tree *tree = report->tree;
	struct subtree *subtrees = xcalloc(tree->processes.count, sizeof(*subtrees));

	for (process_id id = 0; id < tree->processes.count; id++)
		subtrees[id] = (struct subtree){ .busiest = id,
						 .first_child = NO_ID,
						 .next_sibling = NO_ID };
	add_path(report, findings, subtrees);
	for (process_id id = (process_id)tree->processes.count; id--;) {
		const struct process *process = &tree->processes.items[id];
		process_id caller = process_caller(report, id);
		struct subtree *subtree = &subtrees[id];

		subtree->open_ns += subtree->own_open_ns;
		subtree->cpu_ns = add_known(subtree->cpu_ns, process->own.cpu_ns);
		if (caller == NO_ID)
			continue;
		struct subtree *above = &subtrees[caller];

		above->open_ns += subtree->open_ns;
		above->cpu_ns = add_known(above->cpu_ns, subtree->cpu_ns);
		above->child_count++;
		subtree->next_sibling = above->first_child;
		above->first_child = id;
		if (own_weight(tree, subtrees, subtree->busiest) >=
		    own_weight(tree, subtrees, above->busiest))
			above->busiest = subtree->busiest;
	}
	return subtrees;
}

void subtrees_claim(const struct report *report, struct findings *findings, bool *is_chosen)
{
	for (process_id id = 0; id < report->tree->processes.count; id++) {
		process_id parent = process_caller(report, id);

		is_chosen[id] |= parent != NO_ID && is_chosen[parent];
	}
	report_for_each_segment(segment, report)
		if (segment->thread != NO_ID && is_chosen[segment_process(report->tree, segment)])
			claims_add(&findings->claims, segment->start_ns, segment->end_ns);
	claims_settle(&findings->claims);
}

void subtrees_claim_set(const struct report *report, struct findings *findings,
			const uint32_t *sets, uint32_t set)
{
	AUTO_FREE bool *is_chosen = xcalloc(report->tree->processes.count, sizeof(bool));

	for (process_id id = 0; id < report->tree->processes.count; id++)
		is_chosen[id] = sets[id] == set;
	subtrees_claim(report, findings, is_chosen);
}

void subtrees_claim_work(const struct report *report, struct findings *findings,
			 const float *shares)
{
	enum {
		WHOLE = 1 << 20
	};

	report_for_each_segment(segment, report)
		if (segment->thread != NO_ID && is_work(segment))
			claims_add(&findings->claims, segment->start_ns,
				   segment->start_ns +
					   scale64(segment->end_ns - segment->start_ns,
						   (int64_t)(shares[segment_process(report->tree,
										    segment)] *
							     WHOLE),
						   WHOLE));
	claims_settle(&findings->claims);
}

void gain_add(struct gain *gain, const struct report *report, process_id id, int64_t open_ns)
{
	gain->open_ns = add_known(gain->open_ns, open_ns);
	gain->share_ns =
		add_known(gain->share_ns, utilisation_wall_share(&report->of_job->utilisation,
								 &report->tree->processes.items[id],
								 process_life_ns(report, id)));
}

bool process_is_mostly_copy(const struct report *report, const struct subtree *subtrees,
			    process_id id)
{
	struct program first = programs_get(report->tree, programs_first_of(report->tree, id));

	return first.is_copy && !program_is_last(&first) &&
	       first.cpu_ns > max64(subtrees[id].cpu_ns / 2, MOST_SETUP);
}

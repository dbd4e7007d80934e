/* A point in the graph that moves back in time, and asks: what held this lane up until now? */
#pragma once

#include "analysis/graph/graph.h"

struct query {
	const struct graph *graph;
	lane_id lane;
	int64_t time_ns;
	struct activity activity; /* the lane's at that time */

	struct edge best; /* so far */
	double best_weight;

	/* How it got here. */
	struct edge crossing;  /* the last indirect edge; once crossed, that is from NO_ID at 0 */
	struct edge last_edge; /* the last that led out of an activity */
	struct activity last_wait; /* that activity */

	/* The lanes asked about at `asked_ns`. An edge back to one would close a circle. */
	bool *is_asked;
	VECTOR(lane_id) asked;
	int64_t asked_ns;
};

/* It starts at the end of the job. */
void query_init(struct query *query, const struct graph *graph);
void query_deinit(struct query *query);

/* The best edge into the lane's start. It is from NO_ID if there is none. */
struct edge query_explain_start(struct query *query);
/* Sets the activity, and gives the best edge into it. That is from the lane itself if need be. */
struct edge query_explain_activity(struct query *query);

/* Whether the lane is one that the edge being crossed passes through. */
bool query_is_via(const struct query *query);

/* The rest is for providers. */

/* Whether an edge from `lane` at `time_ns` would end the activity, and lead somewhere new. */
bool query_can_reach(const struct query *query, lane_id lane, int64_t time_ns);

/* Better evidence wins, then the later edge, then the greater weight. */
static inline bool query_would_take(const struct query *query, enum evidence evidence,
				    int64_t from_ns, double weight)
{
	if (evidence != query->best.evidence || evidence == EVIDENCE_NONE)
		return evidence > query->best.evidence;
	if (from_ns != query->best.from_ns)
		return from_ns > query->best.from_ns;
	return weight > query->best_weight;
}

/*
 * Offers an edge into the lane, now; the caller leaves out `to` and `to_ns`. An indirect edge is
 * crossed whatever else wins.
 */
void query_offer(struct query *query, struct edge edge, double weight);
/* Likewise if the edge can be reached. If not, no weaker edge is believed either. */
void query_insist(struct query *query, struct edge edge);
/* Says that the activity is the lane's own, at least back to `floor_ns`. */
void query_offer_own(struct query *query, enum evidence evidence, int64_t floor_ns);

/* The walker's own rules, on lanes and edges that no provider made. */
#include "support/support.h"

#include "analysis/graph/query.h"
#include "analysis/path/path.h"

#define WALL_NS 100
#define LANE_COUNT 4

/* Each lane runs, in one activity, from its start to the end. */
struct fixture {
	struct lanes lanes;
	int64_t starts_ns[LANE_COUNT];
	struct process process;
	struct thread thread;
	struct tree tree;
	struct graph graph;
};

struct piece {
	lane_id lane;
	int64_t end_ns;
	bool is_inferred;
};

static struct lifetime life_of(const struct lanes *lanes, lane_id lane)
{
	return (struct lifetime){ CONTAINER_OF(lanes, struct fixture, lanes)->starts_ns[lane],
				  WALL_NS };
}

static struct activity activity_at(struct lanes *lanes, lane_id lane, int64_t time_ns)
{
	return (struct activity){ life_of(lanes, lane).start_ns, WALL_NS, .state = STATE_RUNNING };
}

static bool are_one(const struct lanes *lanes, lane_id a, lane_id b)
{
	return a == b;
}

static bool attribute(struct lanes *lanes, lane_id lane, struct segment *segment)
{
	segment->thread = lane;
	return true;
}

static int set_up(void **state)
{
	struct fixture *fixture = *state = xcalloc(1, sizeof(*fixture));

	fixture->lanes = (struct lanes){ .count = LANE_COUNT,
					 .wall_ns = WALL_NS,
					 .life_of = life_of,
					 .activity_at = activity_at,
					 .are_one = are_one,
					 .attribute = attribute };
	fixture->tree.processes.items = &fixture->process;
	fixture->tree.threads.items = &fixture->thread;
	fixture->graph = (struct graph){ &fixture->tree, &fixture->lanes };
	graph_add_edge(&fixture->graph,
		       (struct edge){ WALL_NS, WALL_NS, 0, NO_ID, NO_ID, .is_indirect = true });
	return 0;
}

static int tear_down(void **state)
{
	struct fixture *fixture = *state;

	graph_deinit(&fixture->graph);
	free(fixture);
	return 0;
}

static void add(struct fixture *fixture, enum edge_kind kind, lane_id from, lane_id to,
		int64_t time_ns, enum evidence evidence)
{
	graph_add_edge(&fixture->graph,
		       (struct edge){ time_ns, time_ns, from, to, .kind = kind,
				      .evidence = evidence,
				      .is_inferred = evidence < EVIDENCE_AWAITED });
}

/* The last piece ends at WALL_NS. */
static void expect_path(const struct fixture *fixture, const struct piece *piece)
{
	AUTO(spill_deinit) struct spill path;
	int64_t reached_ns = 0;

	spill_init(&path, sizeof(struct segment));
	path_walk(&fixture->graph, &path);
	spill_for_each(struct segment, segment, &path) {
		assert_int_equal(segment->start_ns, reached_ns);
		assert_int_equal(segment->end_ns, piece->end_ns);
		assert_int_equal(segment->thread, piece->lane);
		assert_int_equal(segment->is_inferred, piece->is_inferred);
		reached_ns = piece->end_ns;
		piece += reached_ns < WALL_NS;
	}
	assert_int_equal(reached_ns, WALL_NS);
}

static void an_observed_edge_beats_a_later_guess(void **state)
{
	add(*state, EDGE_PIPE, 1, 0, 80, EVIDENCE_JUST_ENDED);
	add(*state, EDGE_WAKE_UP, 2, 0, 30, EVIDENCE_KERNEL);
	expect_path(*state, (struct piece[]){ { 2, 30 }, { 0, WALL_NS } });
}

static void of_two_alike_the_later_wins(void **state)
{
	add(*state, EDGE_CHILD, 1, 0, 30, EVIDENCE_ACTIVE);
	add(*state, EDGE_PIPE, 2, 0, 80, EVIDENCE_ACTIVE);
	expect_path(*state, (struct piece[]){ { 2, 80, true }, { 0, WALL_NS } });
}

static void a_fact_that_explains_no_wait_is_not_followed(void **state)
{
	add(*state, EDGE_REAP, 1, 0, 50, EVIDENCE_NONE);
	expect_path(*state, (struct piece[]){ { 0, WALL_NS } });
}

static void a_circle_is_not_followed_round(void **state)
{
	add(*state, EDGE_SIGNAL, 1, 0, 50, EVIDENCE_SIGNAL);
	add(*state, EDGE_SIGNAL, 2, 1, 50, EVIDENCE_SIGNAL);
	add(*state, EDGE_SIGNAL, 1, 2, 50, EVIDENCE_SIGNAL);
	expect_path(*state, (struct piece[]){ { 2, 50 }, { 0, WALL_NS } });
}

static void before_a_start_with_no_edge_nothing_is_known(void **state)
{
	struct fixture *fixture = *state;

	fixture->starts_ns[0] = 40;
	expect_path(fixture, (struct piece[]){ { NO_ID, 40, true }, { 0, WALL_NS } });
}

static void the_length_of_an_indirect_edge_is_spent_in_its_third_lane(void **state)
{
	struct fixture *fixture = *state;

	fixture->starts_ns[0] = 60;
	add(fixture, EDGE_SPAWN, 1, 0, 60, EVIDENCE_KERNEL);
	graph_add_edge(&fixture->graph,
		       (struct edge){ 45, 60, 2, 0, .via = 1, .is_indirect = true,
				      .is_inferred = true, .kind = EDGE_SCHEDULE });
	expect_path(fixture, (struct piece[]){ { 2, 45, true }, { 1, 60 }, { 0, WALL_NS } });
}

static void offer_lane_3_to_lane_0(struct query *query)
{
	if (query->lane == 0 && query->best.evidence == EVIDENCE_ACTIVE)
		query_insist(query, (struct edge){ 20, .from = 3, .evidence = EVIDENCE_AWAITED });
}

static void a_provider_sees_the_best_stored_edge_and_may_beat_it(void **state)
{
	struct fixture *fixture = *state;

	add(fixture, EDGE_PIPE, 1, 0, 80, EVIDENCE_ACTIVE);
	vector_push(&fixture->graph.providers,
		    (struct edge_provider){ .explain_activity = offer_lane_3_to_lane_0 });
	expect_path(fixture, (struct piece[]){ { 3, 20 }, { 0, WALL_NS } });
	fixture->starts_ns[3] = 20;
	expect_path(fixture, (struct piece[]){ { 0, WALL_NS } });
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(an_observed_edge_beats_a_later_guess),
		TEST(of_two_alike_the_later_wins),
		TEST(a_fact_that_explains_no_wait_is_not_followed),
		TEST(a_circle_is_not_followed_round),
		TEST(before_a_start_with_no_edge_nothing_is_known),
		TEST(the_length_of_an_indirect_edge_is_spent_in_its_third_lane),
		TEST(a_provider_sees_the_best_stored_edge_and_may_beat_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}

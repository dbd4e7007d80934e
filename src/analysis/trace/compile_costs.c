#include "analysis/trace/compile_costs.h"

#include "analysis/gaps.h"
#include "analysis/trace/template_set.h"
#include "base/containers/sorted.h"
#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "model/span.h"

#define MOST_CHAINS 350000
#define DEEPEST_INCLUDE 200 /* as in clang */

struct compile_costs *compile_costs_create(void)
{
	struct compile_costs *costs = xcalloc(1, sizeof(*costs));

	costs->unit = NO_ID;
	return costs;
}

void compile_costs_destroy(struct compile_costs *costs)
{
	if (!costs)
		return;
	for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
		cost_table_deinit(&costs->tables[kind]);
	strings_deinit(&costs->unit_names);
	vector_deinit(&costs->units);
	keyed_vector_deinit(&costs->chains);
	vector_deinit(&costs->slowest_units);
	vector_deinit(&costs->ranked_chains);
	vector_deinit(&costs->open_chains);
	buffer_deinit(&costs->scratch);
	free(costs);
}

static void close_all(struct compile_costs *costs)
{
	for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++) {
		cost_table_close(&costs->tables[kind], INT64_MAX);
		/* Chains refer to headers, which are only as many as a project has files. */
		if (kind != COST_HEADERS)
			cost_table_prune(&costs->tables[kind]);
	}
	costs->phase_end_ns = 0;
}

/* What a slice that has a role says. */
struct work {
	struct bytes subject;
	int64_t start_ns;
	int64_t end_ns;
};

static void add_unit(struct compile_costs *costs, struct work work)
{
	struct compiled_unit unit = { strings_intern(&costs->unit_names, work.subject),
				      work.end_ns - work.start_ns, UNKNOWN, UNKNOWN };

	close_all(costs);
	costs->unit = (uint32_t)vector_push(&costs->units, unit);
}

/* A unit has two slices for its front end, and more inside those if it builds a module. */
static void add_phase(struct compile_costs *costs, bool is_front_end, struct work work)
{
	if (costs->unit == NO_ID || work.start_ns < costs->phase_end_ns)
		return;
	struct compiled_unit *unit = &costs->units.items[costs->unit];
	int64_t *sum_ns = is_front_end ? &unit->front_end_ns : &unit->back_end_ns;

	*sum_ns = add_known(*sum_ns, work.end_ns - work.start_ns);
	costs->phase_end_ns = work.end_ns;
}

static struct cost *add_cost(struct compile_costs *costs, enum cost_kind kind, struct bytes name,
			     struct work work)
{
	return cost_table_add(&costs->tables[kind], name, work.start_ns, work.end_ns, costs->unit);
}

/* For a header inside the open ones. NULL if there is no room for it. */
static struct include_chain *find_chain(struct compile_costs *costs, string_id header)
{
	size_t depth = costs->open_chains.count;
	uint32_t includer = depth ? costs->open_chains.items[depth - 1] : NO_ID;
	uint64_t key = (uint64_t)includer << 32 | header;

	if (depth >= DEEPEST_INCLUDE || (depth && includer == NO_ID))
		return NULL;
	if (!keyed_vector_find(&costs->chains, key) &&
	    (!depth || costs->chains.count < MOST_CHAINS))
		keyed_vector_add(&costs->chains, key, (struct include_chain){ header, includer });
	return keyed_vector_find(&costs->chains, key);
}

static void add_header(struct compile_costs *costs, struct work work)
{
	struct bytes path = path_tidy(&costs->scratch, work.subject);
	const struct cost *header = add_cost(costs, COST_HEADERS, path, work);

	costs->open_chains.count = costs->tables[COST_HEADERS].open.count - 1;
	struct include_chain *chain = find_chain(costs, header->name);

	vector_push(&costs->open_chains, chain ? (uint32_t)(chain - costs->chains.items) : NO_ID);
	costs->dropped_chain_count += !chain;
	if (chain && header->open_count == 1) {
		chain->count++;
		chain->total_ns = add_known(chain->total_ns, work.end_ns - work.start_ns);
	}
}

static void add_with_set(struct compile_costs *costs, enum cost_kind kind, enum cost_kind set_kind,
			 struct work work)
{
	add_cost(costs, kind, work.subject, work);
	costs->scratch.size = 0;
	template_set_append(&costs->scratch, work.subject);
	if (kind == COST_TEMPLATES || !text_same(buffer_bytes(&costs->scratch), work.subject))
		add_cost(costs, set_kind, buffer_bytes(&costs->scratch), work);
}

void compile_costs_add(struct compile_costs *costs, const struct event *event)
{
	int64_t role = event->slice.role, start_ns = known_or(event->slice.start_ns, 0);
	struct bytes subject = attribute_find(event->text, role == ROLE_UNIT	   ? "unit"
							   : role == ROLE_FUNCTION ? "function"
										   : "detail");
	struct work work = { subject.size ? subject : bytes_of("(unnamed)"), start_ns,
			     max64(event->slice.end_ns, start_ns) };

	if (event->track != costs->track)
		close_all(costs);
	costs->track = event->track;
	if (role == ROLE_UNIT)
		add_unit(costs, work);
	else if (role == ROLE_FRONT_END || role == ROLE_BACK_END)
		add_phase(costs, role == ROLE_FRONT_END, work);
	else if (role == ROLE_HEADER)
		add_header(costs, work);
	else if (role == ROLE_TEMPLATE)
		add_with_set(costs, COST_TEMPLATES, COST_TEMPLATE_SETS, work);
	else if (role == ROLE_FUNCTION)
		add_with_set(costs, COST_FUNCTIONS, COST_FUNCTION_SETS, work);
}

static int by_falling_total(const void *left, const void *right)
{
	const struct compiled_unit *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns) ?: compare64(a->name, b->name);
}

static int by_header_and_total(const void *left, const void *right)
{
	const struct include_chain *a = left, *b = right;

	if (a->header != b->header)
		return compare64(a->header, b->header);
	return compare64(b->total_ns, a->total_ns) ?: compare64(a->includer, b->includer);
}

static void note_dropped(const struct compile_costs *costs, struct report *report)
{
	int64_t count = 0, missing_ns = 0;

	for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++) {
		count += costs->tables[kind].dropped_count;
		missing_ns = max64(missing_ns, costs->tables[kind].most_missing_ns);
	}
	gaps_note_as(report, GAP_COSTS_DROPPED, count,
		     "the cheapest templates and functions%s, for lack of room. No total is short "
		     "by over %s",
		     costs->dropped_chain_count ? ", and some chains of includes" : "",
		     format_duration(missing_ns).text);
	gaps_note_as(report, GAP_COSTS_DROPPED, costs->dropped_chain_count,
		     "some chains of includes, for lack of room. The totals of headers are whole");
}

void compile_costs_finish(struct compile_costs *costs, struct report *report)
{
	struct compiled_unit *sum = &costs->sum;

	close_all(costs);
	for (enum cost_kind kind = 0; kind < COST_KIND_COUNT; kind++)
		cost_table_sort(&costs->tables[kind]);
	*sum = (struct compiled_unit){ NO_ID, 0, UNKNOWN, UNKNOWN };
	vector_for_each(unit, &costs->units) {
		sum->total_ns = add_known(sum->total_ns, unit->total_ns);
		sum->front_end_ns = add_known(sum->front_end_ns, unit->front_end_ns);
		sum->back_end_ns = add_known(sum->back_end_ns, unit->back_end_ns);
		vector_push(&costs->slowest_units, *unit);
	}
	vector_sort(&costs->slowest_units, by_falling_total);
	vector_for_each(chain, &costs->chains)
		if (chain->count)
			vector_push(&costs->ranked_chains, *chain);
	vector_sort(&costs->ranked_chains, by_header_and_total);
	note_dropped(costs, report);
}

struct bytes compile_costs_unit_name(const struct compile_costs *costs, uint32_t unit)
{
	return strings_get(&costs->unit_names,
			   unit == NO_ID ? NO_ID : costs->units.items[unit].name);
}

const struct include_chain *compile_costs_chain(const struct compile_costs *costs, string_id header,
						size_t rank)
{
	struct include_chain best = { header, .total_ns = INT64_MAX };
	size_t index = sorted_lower_bound(&costs->ranked_chains, &best, by_header_and_total) + rank;

	if (index >= costs->ranked_chains.count ||
	    costs->ranked_chains.items[index].header != header)
		return NULL;
	return &costs->ranked_chains.items[index];
}

void compile_costs_append_includers(const struct compile_costs *costs,
				    const struct include_chain *chain, struct buffer *list)
{
	string_id headers[DEEPEST_INCLUDE];
	size_t count = 0;

	for (uint32_t at = chain->includer; at != NO_ID; at = costs->chains.items[at].includer)
		headers[count++] = costs->chains.items[at].header;
	while (count--) {
		struct bytes path = strings_get(&costs->tables[COST_HEADERS].names, headers[count]);

		buffer_append(list, path.data, path.size + 1);
	}
}

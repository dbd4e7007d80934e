#include "output/html/forest.h"

#define MOST_STRETCHES 4096

void forest_deinit(struct forest *forest)
{
	vector_deinit(&forest->nodes);
	vector_deinit(&forest->bundles);
	free(forest->stand_ins);
}

struct rank {
	int64_t weight;
	uint32_t id;
};

static int by_falling_weight(const void *left, const void *right)
{
	const struct rank *a = left, *b = right;

	return compare64(b->weight, a->weight) ?: compare64(a->id, b->id);
}

/*
 * Returns each node's position among those kept, from 1, or 0. A parent counts as at least as heavy
 * as its children, and wins a tie, so no node is kept without it.
 */
static uint16_t *choose(const struct forest *forest, size_t most)
{
	size_t count = forest->nodes.count;
	AUTO_FREE struct rank *ranks = xcalloc(count, sizeof(*ranks));
	uint16_t *positions = xcalloc(count, sizeof(*positions));

	for (uint32_t id = (uint32_t)count; id--;) {
		const struct forest_node *node = &forest->nodes.items[id];

		ranks[id] = (struct rank){ max64(ranks[id].weight, node->weight), id };
		if (node->parent != NO_ID)
			ranks[node->parent].weight =
				max64(ranks[node->parent].weight, ranks[id].weight);
	}
	qsort(ranks, count, sizeof(*ranks), by_falling_weight);
	for (size_t i = 0; i < count && i < most; i++)
		positions[ranks[i].id] = (uint16_t)(i + 1);
	return positions;
}

static uint32_t kept_ancestor(const struct forest *forest, const struct forest_node *node)
{
	uint32_t above = forest_stand_in(forest, node->parent);

	if (above == NO_ID || above < forest->nodes.count)
		return above;
	return forest->bundles.items[above - forest->nodes.count].parent;
}

static void join(struct forest *forest, uint32_t index, uint32_t id)
{
	struct bundle *bundle = &forest->bundles.items[index];
	const struct forest_node *node = &forest->nodes.items[id];

	bundle->count++;
	bundle->start_ns = min64(bundle->start_ns, node->start_ns);
	bundle->end_ns = max64(bundle->end_ns, node->end_ns);
	if (node->weight > forest->nodes.items[bundle->heaviest].weight)
		bundle->heaviest = id;
	forest->stand_ins[id] = (uint32_t)forest->nodes.count + index;
}

/* With no stretches at all, lanes are ignored too. Gives up once there are over `most` bundles. */
static bool try_bundling(struct forest *forest, const uint16_t *positions, int64_t stretches,
			 int64_t last_ns, size_t most)
{
	AUTO(map_deinit) struct map by_key = { 0 };

	forest->bundles.count = 0;
	for (uint32_t id = 0; id < forest->nodes.count && forest->bundles.count <= most; id++) {
		const struct forest_node *node = &forest->nodes.items[id];

		forest->stand_ins[id] = id;
		if (positions[id])
			continue;
		uint32_t parent = kept_ancestor(forest, node);
		uint64_t key = (uint64_t)(parent == NO_ID ? 0 : positions[parent]) << 48 |
			       (uint64_t)scale64(max64(node->start_ns, 0), stretches, last_ns)
				       << 32 |
			       (stretches ? node->lane : 0);

		if (map_get(&by_key, key) == NO_ID)
			map_put(&by_key, key,
				(uint32_t)vector_push(&forest->bundles,
						      (struct bundle){ parent, id, 0,
								       node->start_ns,
								       node->end_ns }));
		join(forest, map_get(&by_key, key), id);
	}
	return forest->bundles.count <= most;
}

void forest_thin(struct forest *forest, size_t most)
{
	AUTO_FREE uint16_t *positions = choose(forest, most);
	int64_t stretches = MOST_STRETCHES, last_ns = 0;

	vector_for_each(node, &forest->nodes)
		last_ns = max64(last_ns, node->start_ns);
	forest->stand_ins = xcalloc(forest->nodes.count, sizeof(*forest->stand_ins));
	forest->merged_count = max64((int64_t)forest->nodes.count - (int64_t)most, 0);
	while (!try_bundling(forest, positions, stretches, last_ns, most + 1))
		stretches /= 2;
}

#include "analysis/trace/cost_table.h"

#include "base/units.h"

#define MOST_BYTES (24 * MIB)
/* With its share of the table of names. */
#define ROW_BYTES (sizeof(struct cost) + 48)

void cost_table_deinit(struct cost_table *table)
{
	strings_deinit(&table->names);
	vector_deinit(&table->rows);
	vector_deinit(&table->open);
}

void cost_table_close(struct cost_table *table, int64_t time_ns)
{
	while (table->open.count && table->open.items[table->open.count - 1].end_ns <= time_ns) {
		const struct open_cost *open = &table->open.items[--table->open.count];
		struct cost *cost = &table->rows.items[open->name];

		cost->self_ns = add_known(cost->self_ns, open->self_ns);
		cost->open_count--;
	}
}

struct cost *cost_table_add(struct cost_table *table, struct bytes name, int64_t start_ns,
			    int64_t end_ns, uint32_t unit)
{
	string_id id = strings_intern(&table->names, name);

	if (id == table->rows.count)
		vector_push(&table->rows,
			    (struct cost){ id, .longest_unit = unit, .last_unit = NO_ID });
	cost_table_close(table, start_ns);
	if (table->open.count) {
		struct open_cost *around = &table->open.items[table->open.count - 1];

		end_ns = min64(end_ns, around->end_ns);
		around->self_ns = max64(around->self_ns - (end_ns - start_ns), 0);
	}
	struct cost *cost = &table->rows.items[id];
	int64_t length_ns = end_ns - start_ns;

	vector_push(&table->open, (struct open_cost){ id, end_ns, length_ns });
	if (cost->open_count++)
		return cost;
	cost->unit_count += !cost->count++ || unit != cost->last_unit;
	cost->last_unit = unit;
	cost->total_ns = add_known(cost->total_ns, length_ns);
	if (length_ns > cost->longest_ns) {
		cost->longest_ns = length_ns;
		cost->longest_unit = unit;
	}
	return cost;
}

static int by_falling_total(const void *left, const void *right)
{
	const struct cost *a = left, *b = right;

	return compare64(b->total_ns, a->total_ns) ?: compare64(a->name, b->name);
}

void cost_table_sort(struct cost_table *table)
{
	vector_sort(&table->rows, by_falling_total);
}

/* What many units share gains time between two prunings, and so outlasts what only one has. */
void cost_table_prune(struct cost_table *table)
{
	struct strings names = { 0 };
	size_t kept = 0;

	if (table->names.text.size + table->rows.count * ROW_BYTES <= MOST_BYTES)
		return;
	cost_table_sort(table);
	for (; kept < table->rows.count && names.text.size + kept * ROW_BYTES < MOST_BYTES / 2;
	     kept++) {
		string_id *name = &table->rows.items[kept].name;

		*name = strings_intern(&names, strings_get(&table->names, *name));
	}
	if (kept < table->rows.count)
		table->most_missing_ns =
			add_known(table->most_missing_ns, table->rows.items[kept].total_ns);
	table->dropped_count += (int64_t)(table->rows.count - kept);
	table->rows.count = kept;
	strings_deinit(&table->names);
	table->names = names;
}

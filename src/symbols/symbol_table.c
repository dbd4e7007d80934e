#include "symbols/symbol_table.h"

#include "base/bytes.h"

#define NAMES_LIMIT (1U << 30)

void symbol_table_deinit(struct symbol_table *table)
{
	vector_deinit(&table->symbols);
	buffer_deinit(&table->names);
}

void symbol_table_add(struct symbol_table *table, uint64_t start, uint64_t size,
		      enum binding binding, struct bytes name)
{
	if (table->names.size > NAMES_LIMIT || size > UINT32_MAX)
		return;
	buffer_append_byte(&table->names, binding);
	vector_push(&table->symbols,
		    (struct symbol){ start, (uint32_t)size, (uint32_t)table->names.size });
	buffer_append(&table->names, name.data,
		      name.size < LONGEST_SYMBOL ? name.size : LONGEST_SYMBOL);
	buffer_append_byte(&table->names, '\0');
}

static int by_start(const void *left, const void *right)
{
	const struct symbol *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start) ?: compare64(a->name, b->name);
}

/* Among aliases, the name that a programmer would have called. */
static bool is_better(const struct symbol_table *table, struct symbol a, struct symbol b)
{
	const char *first = table->names.data + a.name, *second = table->names.data + b.name;
	int order = compare64(a.size > 0, b.size > 0);

	order = order ?: compare64(first[0] != '\0', second[0] != '\0');
	order = order ?: compare64(first[-1], second[-1]);
	order = order ?: compare64((int64_t)strspn(second, "_"), (int64_t)strspn(first, "_"));
	return (order ?: compare64((int64_t)strlen(first), (int64_t)strlen(second))) > 0;
}

void symbol_table_sort(struct symbol_table *table)
{
	struct symbol *kept = table->symbols.items;
	size_t count = 0;

	vector_sort(&table->symbols, by_start);
	vector_for_each(symbol, &table->symbols) {
		if (!count || kept[count - 1].start != symbol->start)
			kept[count++] = *symbol;
		else if (is_better(table, *symbol, kept[count - 1]))
			kept[count - 1] = *symbol;
	}
	table->symbols.count = count;
}

const char *symbol_table_find(const struct symbol_table *table, uint64_t address)
{
	size_t low = count_starting_by(table->symbols.items, table->symbols.count,
				       sizeof(struct symbol), address);

	if (!low)
		return NULL;
	const struct symbol *symbol = &table->symbols.items[low - 1];
	const char *name = table->names.data + symbol->name;
	bool holds =
		symbol->size ? address - symbol->start < symbol->size : low < table->symbols.count;

	return holds && *name ? name : NULL;
}

uint64_t symbol_table_address_of(const struct symbol_table *table, struct bytes name)
{
	vector_for_each(symbol, &table->symbols)
		if (text_equals(name, table->names.data + symbol->name))
			return symbol->start;
	return 0;
}

size_t symbol_table_bytes(const struct symbol_table *table)
{
	return table->symbols.count * sizeof(struct symbol) + table->names.size;
}

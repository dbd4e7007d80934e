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

/* Items are whole words, and the first is the key. One pass of a radix sort, by the byte at
 * `shift`. */
static void distribute(const uint64_t *from, uint64_t *to, size_t count, size_t words, int shift)
{
	size_t next[UINT8_MAX + 2] = { 0 };

	for (size_t i = 0; i < count; i++)
		next[(uint8_t)(from[i * words] >> shift) + 1] += words;
	for (size_t digit = 1; digit <= UINT8_MAX; digit++)
		next[digit] += next[digit - 1];
	for (size_t i = 0; i < count; i++) {
		size_t *at = &next[(uint8_t)(from[i * words] >> shift)];

		for (size_t word = 0; word < words; word++)
			to[(*at)++] = from[i * words + word];
	}
}

/* A large binary has 100,000 functions, and qsort() would take longer than reading them does. */
void sort_by_start(void *items, size_t count, size_t item_size)
{
	if (!count)
		return;
	AUTO_FREE void *spare = xreallocarray(NULL, count, item_size);
	uint64_t *from = items, *to = spare, differences = 0;
	size_t words = item_size / sizeof(uint64_t);

	for (size_t i = 0; i < count; i++)
		differences |= from[i * words] ^ from[0];
	for (int shift = 0; shift < 64; shift += 8) {
		if (!(uint8_t)(differences >> shift))
			continue;
		distribute(from, to, count, words, shift);
		to = from;
		from = from == items ? spare : items;
	}
	if (from != items)
		memcpy(items, from, count * item_size);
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

	sort_by_start(kept, table->symbols.count, sizeof(*kept));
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
	/* One pass over the text is far quicker than visiting it in the order of the addresses. */
	if (!table->names.size ||
	    !memmem(table->names.data, table->names.size, name.data, name.size))
		return 0;
	vector_for_each(symbol, &table->symbols) {
		const char *own = table->names.data + symbol->name;

		if (name.size && *own == *name.data && text_equals(name, own))
			return symbol->start;
	}
	return 0;
}

size_t symbol_table_bytes(const struct symbol_table *table)
{
	return table->symbols.count * sizeof(struct symbol) + table->names.size;
}

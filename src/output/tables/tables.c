#include "output/tables/tables.h"

#define LIST_TABLE(name) &(name),
const struct table *const report_tables[] = { TABLES(LIST_TABLE) NULL };

const struct table *table_named(const char *name)
{
	for (const struct table *const *table = report_tables; *table; table++)
		if (!strcmp((*table)->name, name))
			return *table;
	return NULL;
}

void table_write_rows(const struct table *table, const struct report *report, struct row_sink *sink)
{
	sink->table = table;
	if (table->kinds & KIND(report->kind))
		table->write_rows(report, sink);
}

#include "capture/files/table.h"

#include "base/bytes.h"
#include "base/units.h"

#define MOST_FILES (1 << 20)
#define MOST_PATH_BYTES ((size_t)(16 * MIB))

void file_table_deinit(struct file_table *table)
{
	vector_for_each(entry, &table->entries)
		free(entry->path);
	vector_deinit(&table->entries);
	vector_deinit(&table->unused);
	map_deinit(&table->index_by_inode);
}

struct file_entry *file_table_find(const struct file_table *table, struct file_id id)
{
	uint32_t index = map_get(&table->index_by_inode, file_id_hash(id));
	struct file_entry *entry = index == NO_ID ? NULL : &table->entries.items[index];

	return entry && entry->id.inode == id.inode ? entry : NULL;
}

static void release(struct file_table *table, uint32_t index)
{
	struct file_entry *entry = &table->entries.items[index];

	map_remove(&table->index_by_inode, file_id_hash(entry->id));
	file_table_set_path(table, entry, (struct bytes){ 0 });
	*entry = (struct file_entry){ 0 };
	vector_push(&table->unused, index);
}

struct file_entry *file_table_add(struct file_table *table, struct file_id id)
{
	uint32_t index = map_get(&table->index_by_inode, file_id_hash(id));

	if (index != NO_ID)
		release(table, index);
	if (!table->unused.count && table->entries.count == MOST_FILES)
		release(table, table->eviction_count++ % MOST_FILES);
	index = table->unused.count
			? table->unused.items[--table->unused.count]
			: (uint32_t)vector_push(&table->entries, (struct file_entry){ 0 });
	map_put(&table->index_by_inode, file_id_hash(id), index);
	table->entries.items[index].id = id;
	return &table->entries.items[index];
}

void file_table_remove(struct file_table *table, struct file_entry *entry)
{
	uint32_t *oldest = &table->removals[table->removal_count % KEPT_REMOVALS];

	if (table->removal_count++ >= KEPT_REMOVALS && table->entries.items[*oldest].is_removed)
		release(table, *oldest);
	*oldest = (uint32_t)(entry - table->entries.items);
	entry->is_removed = true;
}

void file_table_set_path(struct file_table *table, struct file_entry *entry, struct bytes path)
{
	table->path_bytes -= entry->path ? strlen(entry->path) : 0;
	free(entry->path);
	entry->path = path.size && table->path_bytes < MOST_PATH_BYTES
			      ? xasprintf("%.*s", BYTES(path))
			      : NULL;
	table->path_bytes += entry->path ? strlen(entry->path) : 0;
}

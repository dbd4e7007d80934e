#include "symbols/jit_map.h"

#include <sys/stat.h>

#include "base/bytes.h"
#include "base/units.h"

#define FILE_LIMIT (32 * MIB)
#define READ_SIZE (64 * KIB)
#define BLOCK_SIZE 16384
#define LARGEST_FUNCTION (16 * MIB)
#define MOST_LINKS (2 << 20)
/* Code is replaced in place, and only what is newest is worth a search. */
#define LONGEST_SEARCH 4096

void jit_map_deinit(struct jit_map *map)
{
	vector_deinit(&map->entries);
	buffer_deinit(&map->names);
	map_deinit(&map->first_link);
	vector_deinit(&map->links);
}

static bool take_hex(struct bytes *line, uint64_t *number)
{
	struct bytes word = text_take_until(line, ' ');

	return text_to_hex(text_starts_with(word, "0x") ? text_after(word, 2) : word, number);
}

/* "START SIZE name" */
static void add_line(struct jit_map *map, struct bytes line)
{
	uint64_t start, size;

	if (!take_hex(&line, &start) || !take_hex(&line, &size) || !size || !line.size ||
	    size > LARGEST_FUNCTION || map->links.count > MOST_LINKS)
		return;
	uint32_t entry = (uint32_t)vector_push(
		&map->entries, (struct symbol){ start, (uint32_t)size, (uint32_t)map->names.size });

	while (line.size && (uint8_t)line.data[line.size - 1] <= ' ')
		line.size--;
	buffer_append(&map->names, line.data, line.size);
	buffer_append_byte(&map->names, '\0');
	for (uint64_t block = start / BLOCK_SIZE; block <= (start + size - 1) / BLOCK_SIZE;
	     block++) {
		struct jit_link link = { entry, map_get(&map->first_link, block) };

		map_put(&map->first_link, block, (uint32_t)vector_push(&map->links, link));
	}
}

void jit_map_read_more(struct jit_map *map, int fd, bool is_live)
{
	AUTO_FREE char *block = xcalloc(1, READ_SIZE);

	for (ssize_t size = READ_SIZE; size == READ_SIZE && map->size_read < FILE_LIMIT;) {
		size = max64(pread(fd, block, READ_SIZE, map->size_read), 0);
		const char *last =
			memrchr(block, '\n', (size_t)size) ?: memrchr(block, '\r', (size_t)size);
		struct bytes lines = { block, last ? (size_t)(last + 1 - block) : 0 };

		/* While the process runs, the rest of a last line may be on its way. */
		if (size == READ_SIZE ? !last : !is_live)
			lines.size = (size_t)size;
		map->size_read += (off_t)lines.size;
		while (lines.size)
			add_line(map, text_take_line(&lines));
	}
}

bool jit_map_refresh(struct jit_map *map, int fd, bool is_live)
{
	struct stat status;

	if (fstat(fd, &status))
		return false;
	if (status.st_ino != map->inode || status.st_size < map->size_read) {
		jit_map_deinit(map);
		*map = (struct jit_map){ .inode = status.st_ino };
	}
	size_t count = map->entries.count;

	if (status.st_size > map->size_read)
		jit_map_read_more(map, fd, is_live);
	return map->entries.count > count;
}

const char *jit_map_find(const struct jit_map *map, uint64_t address)
{
	uint32_t at = map_get(&map->first_link, address / BLOCK_SIZE);

	for (int steps = 0; at != NO_ID && steps < LONGEST_SEARCH; steps++) {
		const struct symbol *entry = &map->entries.items[map->links.items[at].entry];

		if (address - entry->start < entry->size)
			return map->names.data + entry->name;
		at = map->links.items[at].next;
	}
	return NULL;
}

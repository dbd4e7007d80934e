#include "remote/seal.h"

#include <zlib.h>

#include "base/cursor.h"

#define MARK_SIZE 16

/* The mark, and then four bytes each for the start and end of what is sealed, and for its CRC-32.
 */
static const char seal[MARK_SIZE + 12] = "longpole's seal:";

bool seal_is_intact(struct bytes file)
{
	const char *mark = memmem(file.data, file.size, seal, MARK_SIZE);

	if (!mark)
		return false;
	size_t before = (size_t)(mark - file.data), after = before + sizeof(seal);
	struct cursor fields =
		cursor_over((struct bytes){ mark + MARK_SIZE, file.size - before - MARK_SIZE });
	size_t start = cursor_le(&fields, 4), end = cursor_le(&fields, 4);
	uint64_t expected = cursor_le(&fields, 4);

	if (fields.failed || start > before || end < after || end > file.size)
		return false;
	uLong checksum = crc32(0, (const Bytef *)file.data + start, (uInt)(before - start));

	return crc32(checksum, (const Bytef *)file.data + after, (uInt)(end - after)) == expected;
}

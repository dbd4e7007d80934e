#include "import/perf_data/features.h"

#define BUILD_ID_SIZE 20
#define MISC_BUILD_ID_HAS_SIZE (1 << 15)

/* They are in the order of the attributes. Ids are no guide: an unopened event has none. */
static void read_event_names(struct perf_file *file, struct cursor *cursor)
{
	uint64_t count = cursor_le(cursor, 4);
	uint64_t attr_size = cursor_le(cursor, 4);

	for (size_t i = 0; i < count && i < file->events.count; i++) {
		cursor_bytes(cursor, attr_size);
		uint64_t id_count = cursor_le(cursor, 4);
		struct bytes name = cursor_bytes(cursor, cursor_le(cursor, 4));

		cursor_bytes(cursor, 8 * id_count);
		if (cursor->failed)
			return;
		free(file->events.items[i].name);
		file->events.items[i].name = perf_file_string(name);
	}
}

/* Each is a record: a header, a pid, an id in 24 bytes, and a path. */
static void read_build_ids(struct perf_file *file, struct cursor *records)
{
	while (records->left) {
		size_t size = perf_record_size(
			(struct bytes){ (const char *)records->at, records->left });
		struct cursor record = cursor_over(cursor_bytes(records, size));
		uint64_t misc = cursor_le(&record, PERF_HEADER_SIZE) >> 32;

		cursor_le(&record, 4);
		struct bytes id = cursor_bytes(&record, BUILD_ID_SIZE);
		uint64_t id_size = cursor_le(&record, 4) & 0xff;
		struct bytes path = cursor_bytes(&record, record.left);

		records->failed |= record.failed;
		if (records->failed)
			return;
		if (misc & MISC_BUILD_ID_HAS_SIZE && id_size < id.size)
			id.size = id_size;
		if (strings_intern(&file->paths, text_take_until(&path, '\0')) ==
		    file->build_ids.count)
			vector_push(&file->build_ids, build_id_from(id));
	}
}

bool perf_feature_read(struct perf_file *file, uint64_t feature, struct bytes content)
{
	struct cursor cursor = cursor_over(content);

	if (feature == FEATURE_EVENT_DESC)
		read_event_names(file, &cursor);
	else if (feature == FEATURE_BUILD_ID)
		read_build_ids(file, &cursor);
	else if (feature == FEATURE_ARCH && !file->machine)
		file->machine = perf_file_string(cursor_bytes(&cursor, cursor_le(&cursor, 4)));
	return !cursor.failed;
}

#include "import/perf_data/file.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#define MAGIC "PERFILE2"
#define BIG_ENDIAN_MAGIC "2ELIFREP"
#define PIPE_HEADER_SIZE 16
#define FILE_HEADER_SIZE 104
#define SECTION_SIZE 16
#define FIRST_ATTR_SIZE 64
#define BUILD_ID_SIZE 20
#define MISC_BUILD_ID_HAS_SIZE (1 << 15)

#define SECTION_LIMIT (64 << 20)
#define MOST_EVENTS 65536
#define MOST_IDS (4 << 20)
#define STRING_LIMIT 255

enum {
	UPDATE_UNIT,
	UPDATE_SCALE,
	UPDATE_NAME
};

struct section {
	uint64_t offset, size;
};

bool perf_file_recognises(struct bytes start)
{
	return text_starts_with(start, MAGIC) || text_starts_with(start, BIG_ENDIAN_MAGIC);
}

char *perf_file_string(struct bytes field)
{
	struct bytes text = text_take_until(&field, '\0');

	return text.size
		       ? xasprintf("%.*s", (int)min64((int64_t)text.size, STRING_LIMIT), text.data)
		       : NULL;
}

static void set_string(char **string, struct bytes field)
{
	free(*string);
	*string = perf_file_string(field);
}

static struct section take_section(struct cursor *cursor)
{
	uint64_t offset = cursor_le(cursor, 8);

	return (struct section){ offset, cursor_le(cursor, 8) };
}

/* The cursor has failed unless `section` is within `bytes`. */
static struct cursor cursor_within(struct bytes bytes, struct section section)
{
	struct cursor whole = cursor_over(bytes);

	cursor_bytes(&whole, section.offset);
	struct cursor part = cursor_over(cursor_bytes(&whole, section.size));

	part.failed = whole.failed;
	return part;
}

/* Fields that an older attribute lacks read as 0. */
static uint64_t attr_word(struct cursor attr, size_t offset)
{
	cursor_bytes(&attr, offset);
	return cursor_le(&attr, 8);
}

#define ATTR_FIELD(attr, name) attr_word(attr, offsetof(struct perf_event_attr, name))

static struct perf_file_event decode_attr(struct cursor attr)
{
	enum {
		EXCLUDE_KERNEL = 1 << 5,
		FREQUENCY = 1 << 10,
		SAMPLE_ID_ALL = 1 << 18
	};
	uint64_t flags = attr_word(attr, offsetof(struct perf_event_attr, read_format) + 8);

	return (struct perf_file_event){
		.code = { (uint32_t)ATTR_FIELD(attr, type), ATTR_FIELD(attr, config) },
		.scale = 1,
		.layout = { ATTR_FIELD(attr, sample_type), ATTR_FIELD(attr, read_format),
			    ATTR_FIELD(attr, branch_sample_type),
			    ATTR_FIELD(attr, sample_regs_user), ATTR_FIELD(attr, sample_period) },
		.has_frequency = flags & FREQUENCY,
		.has_trailers = flags & SAMPLE_ID_ALL,
		.is_user_only = flags & EXCLUDE_KERNEL,
	};
}

static bool add_event(struct perf_file *file, struct cursor attr, struct cursor ids)
{
	if (attr.left < FIRST_ATTR_SIZE || ids.failed)
		return false;
	if (file->events.count == MOST_EVENTS ||
	    file->event_by_id.count + ids.left / 8 > MOST_IDS) {
		perf_stream_set_damage(&file->stream,
				       "over the limit of 65,536 events or 4,194,304 ids",
				       input_offset(file->stream.input));
		return false;
	}
	uint32_t index = (uint32_t)vector_push(&file->events, decode_attr(attr));

	while (ids.left >= 8)
		map_put(&file->event_by_id, cursor_le(&ids, 8), index);
	return true;
}

/* `head` is all that precedes the records. An entry is an attribute, then where its ids are. */
static bool add_events(struct perf_file *file, struct bytes head, struct section attrs,
		       uint64_t entry_size)
{
	struct cursor entries = cursor_within(head, attrs);
	uint64_t id_bytes = 0;

	if (entry_size < FIRST_ATTR_SIZE + SECTION_SIZE)
		return false;
	while (entries.left) {
		struct cursor attr = cursor_over(cursor_bytes(&entries, entry_size - SECTION_SIZE));
		struct cursor ids = cursor_within(head, take_section(&entries));

		id_bytes += ids.left; /* more than there are means that the lists overlap */
		if (id_bytes > head.size || !add_event(file, attr, ids))
			return false;
	}
	return !entries.failed;
}

static struct error *read_file_header(struct perf_file *file)
{
	struct bytes head;
	struct error *error = perf_stream_peek(&file->stream, FILE_HEADER_SIZE, &head);
	struct cursor header = cursor_over(head);

	cursor_bytes(&header, PIPE_HEADER_SIZE);
	uint64_t entry_size = cursor_le(&header, 8);
	struct section attrs = take_section(&header);
	struct section data = take_section(&header);

	take_section(&header); /* event types, long unused */
	file->features = cursor_le(&header, 8);
	if (data.offset > SECTION_LIMIT || data.size > INT64_MAX / 2)
		perf_stream_set_damage(&file->stream, "damaged", 0);
	if (error || file->stream.damage ||
	    (error = perf_stream_peek(&file->stream, data.offset, &head)))
		return error;
	if (!add_events(file, head, attrs, entry_size))
		perf_stream_set_damage(&file->stream, "damaged", 0);
	file->stream.unskipped = data.offset;
	/* perf fills in the size when it finishes. */
	file->stream.end = data.size ? (int64_t)(data.offset + data.size) : UNKNOWN;
	file->stream.is_unfinished = !data.size;
	return NULL;
}

/* The names are in the order of the attributes. An unopened event has no id to go by. */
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
		set_string(&file->events.items[i].name, name);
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

static bool is_wanted(int feature)
{
	return feature == FEATURE_BUILD_ID || feature == FEATURE_ARCH ||
	       feature == FEATURE_EVENT_DESC;
}

/* False if it is malformed. Reading one twice does no harm. */
static bool read_feature(struct perf_file *file, uint64_t feature, struct bytes content)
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

/* After the records comes a table with a section for each feature, in the order of their bits. */
static struct error *read_features(struct perf_file *file)
{
	size_t count = (size_t)__builtin_popcountll(file->features);
	AUTO(buffer_deinit) struct buffer table = { 0 };
	struct bytes bytes;
	struct error *error = perf_stream_peek(&file->stream, count * SECTION_SIZE, &bytes);

	buffer_append(&table, bytes.data, bytes.size);
	struct cursor entries = cursor_over(buffer_bytes(&table));

	for (uint64_t bits = file->features; bits && !error && !file->stream.damage;
	     bits &= bits - 1) {
		struct section section = take_section(&entries);
		uint64_t offset = (uint64_t)input_offset(file->stream.input);
		int feature = __builtin_ctzll(bits);

		if (!is_wanted(feature))
			continue;
		if (section.offset < offset || section.size > SECTION_LIMIT)
			perf_stream_set_damage(&file->stream, "damaged", file->stream.end);
		if (!(error = perf_stream_skip(&file->stream, section.offset - offset)) &&
		    !file->stream.damage &&
		    !(error = perf_stream_peek(&file->stream, section.size, &bytes)) &&
		    !read_feature(file, (uint64_t)feature, bytes))
			perf_stream_set_damage(&file->stream, "damaged", (int64_t)section.offset);
	}
	return error;
}

/* Build ids say which binaries to trust, so they are worth having before the first sample. */
static void read_features_ahead(struct perf_file *file)
{
	size_t count = (size_t)__builtin_popcountll(file->features);
	AUTO(buffer_deinit) struct buffer table = { 0 };
	AUTO(buffer_deinit) struct buffer content = { 0 };

	if (!is_known(file->stream.end) ||
	    !input_read_ahead(file->stream.input, (uint64_t)file->stream.end, count * SECTION_SIZE,
			      &table))
		return;
	struct cursor entries = cursor_over(buffer_bytes(&table));

	for (uint64_t bits = file->features; bits; bits &= bits - 1) {
		struct section section = take_section(&entries);
		int feature = __builtin_ctzll(bits);

		if (is_wanted(feature) && section.size <= SECTION_LIMIT &&
		    input_read_ahead(file->stream.input, section.offset, section.size, &content))
			read_feature(file, (uint64_t)feature, buffer_bytes(&content));
	}
}

static void read_update(struct perf_file *file, struct cursor *body)
{
	uint64_t kind = cursor_le(body, 8);
	uint32_t index = map_get(&file->event_by_id, cursor_le(body, 8));

	if (index == NO_ID)
		return;
	struct perf_file_event *event = &file->events.items[index];

	if (kind == UPDATE_SCALE) {
		uint64_t bits = cursor_le(body, 8);

		memcpy(&event->scale, &bits, sizeof(bits));
	} else if (kind == UPDATE_UNIT || kind == UPDATE_NAME) {
		set_string(kind == UPDATE_UNIT ? &event->unit : &event->name,
			   cursor_bytes(body, body->left));
	}
}

static bool read_attr(struct perf_file *file, struct cursor body)
{
	struct cursor ids = body, size = body;

	cursor_le(&size, 4);
	struct bytes attr = cursor_bytes(&ids, cursor_le(&size, 4) ?: FIRST_ATTR_SIZE);

	return add_event(file, cursor_over(attr), ids);
}

/* Acts on the records that are about the container. False if one is malformed. */
static bool read_container_record(struct perf_file *file, uint32_t type, struct bytes whole)
{
	struct cursor body = cursor_over(text_after(whole, PERF_HEADER_SIZE));
	uint64_t feature;

	switch (type) {
	case PERF_FILE_ATTR:
		return read_attr(file, body);
	case PERF_FILE_EVENT_UPDATE:
		read_update(file, &body);
		break;
	case PERF_FILE_FEATURE:
		feature = cursor_le(&body, 8);
		whole = cursor_bytes(&body, body.left);
		if (feature == FEATURE_EVENT_DESC && !file->events.count && !file->early_names.size)
			buffer_append(&file->early_names, whole.data, whole.size);
		return read_feature(file, feature, whole);
	case PERF_FILE_BUILD_ID:
		return read_feature(file, FEATURE_BUILD_ID, whole);
	default:
		break;
	}
	return !body.failed;
}

struct error *perf_file_next(struct perf_file *file, struct perf_file_record *record)
{
	struct perf_stream *stream = &file->stream;
	struct error *error = perf_stream_next(stream, record);

	if (error || stream->damage)
		return error;
	if (!record->type)
		return is_known(stream->end) ? read_features(file) : NULL;
	if (!read_container_record(file, record->type, record->whole)) {
		perf_stream_set_damage(stream, "damaged", record->offset);
		record->type = 0;
	}
	return NULL;
}

/* A pipe describes its events in its first records. */
static struct error *read_preamble(struct perf_file *file)
{
	struct perf_file_record record;
	struct bytes next;
	struct error *error;

	while (!(error = perf_stream_skip_last(&file->stream)) && !file->stream.damage) {
		error = input_peek(file->stream.input, 4, &next);
		struct cursor header = cursor_over(next);
		uint64_t type = cursor_le(&header, 4);

		if (error || (type != PERF_FILE_ATTR && type != PERF_FILE_FEATURE) ||
		    (error = perf_file_next(file, &record)))
			break;
	}
	if (file->early_names.size)
		read_feature(file, FEATURE_EVENT_DESC, buffer_bytes(&file->early_names));
	return error;
}

struct error *perf_file_init(struct perf_file *file, struct input *input)
{
	struct bytes start;

	*file = (struct perf_file){ perf_stream_over(input) };
	file->stream.unskipped = PIPE_HEADER_SIZE;
	struct error *error = perf_stream_peek(&file->stream, PIPE_HEADER_SIZE, &start);
	struct cursor header = cursor_over(start);

	if (error)
		return error;
	if (!text_equals(cursor_bytes(&header, 8), MAGIC))
		return error_create(
			ERROR_UNSUPPORTED,
			"%s is a big-endian perf.data, which is not read by this version",
			input_name(input));
	if (cursor_le(&header, 8) == PIPE_HEADER_SIZE)
		return read_preamble(file);
	error = read_file_header(file);
	read_features_ahead(file);
	return error;
}

void perf_file_deinit(struct perf_file *file)
{
	vector_for_each(event, &file->events) {
		free(event->name);
		free(event->unit);
	}
	vector_deinit(&file->events);
	map_deinit(&file->event_by_id);
	free(file->machine);
	strings_deinit(&file->paths);
	vector_deinit(&file->build_ids);
	buffer_deinit(&file->early_names);
	perf_stream_deinit(&file->stream);
	vector_for_each(part, &file->parts)
		perf_stream_deinit(part);
	vector_deinit(&file->parts);
}

char *perf_file_event_name(const struct perf_file_event *event)
{
	const char *name = event->name ?: name_of_code(event->code);

	if (name)
		return xstrdup(name);
	if (event->code.type == PERF_TYPE_RAW)
		return xasprintf("r%" PRIx64, event->code.config);
	return xasprintf("type%" PRIu32 "/config=%#" PRIx64 "/", event->code.type,
			 event->code.config);
}

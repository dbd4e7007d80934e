#include "perf/record.h"

#include <linux/perf_event.h>

#include "base/bytes.h"
#include "base/cursor.h"

/* Newer than the headers that we may be built with. */
#define BRANCH_HW_INDEX (1U << 17)
#define BRANCH_COUNTERS (1U << 19)
#define MISC_MMAP_BUILD_ID (1U << 14)

#define BRANCH_SIZE 24
#define BUILD_ID_ROOM 20

static void skip_words(struct cursor *cursor, uint64_t bits)
{
	cursor_bytes(cursor, 8 * (size_t)__builtin_popcountll(bits));
}

static struct bytes take_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	return cursor_bytes(cursor, count > UINT16_MAX ? UINT64_MAX : count * item_size);
}

size_t perf_record_size(struct bytes header)
{
	struct cursor cursor = cursor_over(header);

	cursor_bytes(&cursor, offsetof(struct perf_event_header, size));
	return cursor_le(&cursor, 2);
}

static void decode_thread(struct cursor *fields, struct perf_record *record)
{
	record->pid = (int32_t)cursor_le(fields, 4);
	record->tid = (int32_t)cursor_le(fields, 4);
}

static void decode_thread_and_time(struct cursor *fields, uint64_t sample_type,
				   struct perf_record *record)
{
	if (sample_type & PERF_SAMPLE_TID)
		decode_thread(fields, record);
	if (sample_type & PERF_SAMPLE_TIME)
		record->time_ns = (int64_t)(cursor_le(fields, 8) & INT64_MAX);
}

/* Takes the fields that sample_id_all adds off the end of `body`. */
static bool decode_trailer(struct cursor *body, uint64_t sample_type, struct perf_record *record)
{
	const uint64_t ids = PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID;
	const uint64_t all =
		PERF_SAMPLE_TID | PERF_SAMPLE_TIME | ids | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;
	size_t size = 8 * (size_t)__builtin_popcountll(sample_type & all);
	struct cursor trailer = *body;

	if (body->left < size)
		return false;
	body->left -= size;
	cursor_bytes(&trailer, body->left);
	decode_thread_and_time(&trailer, sample_type, record);
	skip_words(&trailer, sample_type & ids);
	if (sample_type & PERF_SAMPLE_CPU)
		record->cpu = (int32_t)cursor_le(&trailer, 4);
	return true;
}

static void decode_task(struct cursor *body, struct perf_record *record)
{
	record->pid = (int32_t)cursor_le(body, 4);
	record->parent_pid = (int32_t)cursor_le(body, 4);
	record->tid = (int32_t)cursor_le(body, 4);
	record->parent_tid = (int32_t)cursor_le(body, 4);
}

static void decode_name(struct cursor *body, struct perf_record *record)
{
	decode_thread(body, record);
	struct bytes name = cursor_bytes(body, body->left);
	size_t size = name.size < sizeof(record->name) ? name.size : sizeof(record->name) - 1;

	memset(record->name, 0, sizeof(record->name));
	memcpy(record->name, name.data, strnlen(name.data, size));
}

static enum perf_record_kind switch_kind(uint64_t misc)
{
	if (!(misc & PERF_RECORD_MISC_SWITCH_OUT))
		return PERF_SWITCH_IN;
	return misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? PERF_PREEMPTED : PERF_SWITCH_OUT;
}

bool perf_record_decode(struct bytes bytes, uint64_t sample_type, struct perf_record *record)
{
	struct cursor body = cursor_over(bytes);
	uint64_t type = cursor_le(&body, 4);
	uint64_t misc = cursor_le(&body, 2);

	cursor_le(&body, 2);
	*record = (struct perf_record){ .kind = PERF_OTHER, .cpu = -1 };
	if (type == PERF_RECORD_SAMPLE) {
		record->kind = PERF_SAMPLE;
		skip_words(&body, sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));
		decode_thread_and_time(&body, sample_type, record);
		return !body.failed;
	}
	if (!decode_trailer(&body, sample_type, record))
		return false;
	if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
		record->kind = switch_kind(misc);
	} else if (type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT) {
		record->kind = type == PERF_RECORD_FORK ? PERF_FORK : PERF_EXIT;
		decode_task(&body, record);
		record->is_synthesized = misc & PERF_RECORD_MISC_FORK_EXEC;
	} else if (type == PERF_RECORD_COMM) {
		record->kind = misc & PERF_RECORD_MISC_COMM_EXEC ? PERF_EXEC : PERF_NAME;
		decode_name(&body, record);
	} else if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2) {
		record->kind = misc & PERF_RECORD_MISC_MMAP_DATA ? PERF_OTHER : PERF_MAP;
		decode_thread(&body, record);
	} else if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES) {
		record->kind = PERF_LOST;
		skip_words(&body, type == PERF_RECORD_LOST);
		record->lost = (int64_t)(cursor_le(&body, 8) & INT64_MAX);
	} else if (type == PERF_RECORD_THROTTLE) {
		record->kind = PERF_THROTTLED;
	}
	return !body.failed;
}

static void decode_identity(struct cursor *body, uint64_t misc, struct perf_map *map)
{
	if (misc & MISC_MMAP_BUILD_ID) {
		uint64_t size = cursor_le(body, 4) & 0xff;
		struct bytes id = cursor_bytes(body, BUILD_ID_ROOM);

		id.size = size < id.size ? size : id.size;
		map->build_id = build_id_from(id);
	} else {
		map->device = cursor_le(body, 8);
		map->inode = cursor_le(body, 8);
		map->generation = cursor_le(body, 8);
	}
	cursor_le(body, 8); /* protection and flags */
}

bool perf_map_decode(struct bytes bytes, struct perf_map *map)
{
	struct cursor body = cursor_over(bytes);
	uint64_t type = cursor_le(&body, 4);
	uint64_t misc = cursor_le(&body, 2);

	*map = (struct perf_map){ .is_kernel = (misc & PERF_RECORD_MISC_CPUMODE_MASK) ==
					       PERF_RECORD_MISC_KERNEL };
	cursor_bytes(&body, 2 + 4 + 4);
	map->start = cursor_le(&body, 8);
	map->size = cursor_le(&body, 8);
	map->offset = cursor_le(&body, 8);
	if (type == PERF_RECORD_MMAP2)
		decode_identity(&body, misc, map);
	struct bytes rest = cursor_bytes(&body, body.left);

	map->path = text_take_until(&rest, '\0');
	return !body.failed;
}

static struct bytes take_counts(struct cursor *body, uint64_t format)
{
	struct cursor start = *body;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_le(body, 8) : 1;
	int words = 1 + __builtin_popcountll(format & (PERF_FORMAT_ID | READ_FORMAT_LOST));

	skip_words(body,
		   format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
	take_array(body, count, 8 * (size_t)words);
	return cursor_bytes(&start, start.left - body->left);
}

static void skip_branches(struct cursor *body, uint64_t type)
{
	uint64_t count = cursor_le(body, 8);

	skip_words(body, type & BRANCH_HW_INDEX);
	take_array(body, count, BRANCH_SIZE + (type & BRANCH_COUNTERS ? 8 : 0));
}

static void decode_user_state(struct cursor *body, const struct perf_layout *layout,
			      struct perf_sample *sample)
{
	uint64_t abi = layout->sample_type & PERF_SAMPLE_REGS_USER ? cursor_le(body, 8) : 0;

	if (abi) {
		sample->is_32_bit = abi == PERF_SAMPLE_REGS_ABI_32;
		sample->register_mask = layout->register_mask;
		sample->registers =
			take_array(body, (uint64_t)__builtin_popcountll(layout->register_mask), 8);
	}
	if (layout->sample_type & PERF_SAMPLE_STACK_USER)
		sample->stack = cursor_bytes(body, cursor_le(body, 8));
	if (sample->stack.size) {
		uint64_t copied = cursor_le(body, 8);

		sample->stack.size = copied < sample->stack.size ? copied : sample->stack.size;
	}
}

bool perf_sample_decode(struct bytes bytes, const struct perf_layout *layout,
			struct perf_sample *sample)
{
	const uint64_t between = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
				 PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU;
	uint64_t type = layout->sample_type;
	struct cursor body = cursor_over(bytes);
	uint64_t mode = cursor_le(&body, PERF_HEADER_SIZE) >> 32 & PERF_RECORD_MISC_CPUMODE_MASK;

	*sample = (struct perf_sample){ .is_in_kernel = mode == PERF_RECORD_MISC_KERNEL,
					.is_in_guest = mode > PERF_RECORD_MISC_USER };
	skip_words(&body, type & PERF_SAMPLE_IDENTIFIER);
	sample->ip = type & PERF_SAMPLE_IP ? cursor_le(&body, 8) : 0;
	skip_words(&body, type & between);
	sample->period = (int64_t)(INT64_MAX & (type & PERF_SAMPLE_PERIOD ? cursor_le(&body, 8)
									  : layout->fixed_period));
	if (type & PERF_SAMPLE_READ)
		sample->counts = take_counts(&body, layout->read_format);
	if (type & PERF_SAMPLE_CALLCHAIN)
		sample->callchain = take_array(&body, cursor_le(&body, 8), 8);
	if (type & PERF_SAMPLE_RAW)
		cursor_bytes(&body, cursor_le(&body, 4));
	if (type & PERF_SAMPLE_BRANCH_STACK)
		skip_branches(&body, layout->branch_sample_type);
	decode_user_state(&body, layout, sample);
	return !body.failed;
}

#include "model/reorder.h"

#define ALIGNMENT sizeof(int64_t)

void reorder_deinit(struct reorder *reorder)
{
	vector_deinit(&reorder->entries);
	buffer_deinit(&reorder->records);
}

static size_t append_aligned(struct buffer *records, struct bytes record)
{
	while (records->size % ALIGNMENT)
		buffer_append_byte(records, 0);
	size_t offset = records->size;

	buffer_append(records, record.data, record.size);
	return offset;
}

void reorder_push(struct reorder *reorder, int64_t time, uint32_t tag, struct bytes head,
		  struct bytes tail)
{
	struct reorder_entry entry = {
		.time = max64(time, reorder->flushed_until),
		.offset = append_aligned(&reorder->records, head),
		.size = (uint32_t)(head.size + tail.size),
		.tag = tag,
	};

	buffer_append(&reorder->records, tail.data, tail.size);
	vector_push(&reorder->entries, entry);
}

/* By insertion, which is the fastest where few are out of place. False if it gave up. */
static bool sort_if_nearly_sorted(struct reorder_entry *entries, size_t sorted, size_t count)
{
	size_t moves = 0, most_moves = 4 * (count - sorted);

	for (size_t i = sorted ?: 1; i < count && moves <= most_moves; i++) {
		if (entries[i].time >= entries[i - 1].time)
			continue;
		struct reorder_entry entry = entries[i];
		size_t at = i;

		for (; at && entry.time < entries[at - 1].time; at--)
			entries[at] = entries[at - 1];
		entries[at] = entry;
		moves += i - at;
	}
	return moves <= most_moves;
}

static size_t end_of_run(const struct reorder_entry *entries, size_t at, size_t count)
{
	while (at + 1 < count && entries[at].time <= entries[at + 1].time)
		at++;
	return at < count ? at + 1 : count;
}

/* Merges two neighbouring runs, with a copy of the second in `spare`. */
static void merge(struct reorder_entry *entries, size_t first_count, size_t second_count,
		  struct reorder_entry *spare)
{
	struct reorder_entry *out = entries + first_count + second_count;

	memcpy(spare, entries + first_count, second_count * sizeof(*spare));
	while (second_count) {
		bool is_first_later =
			first_count && entries[first_count - 1].time > spare[second_count - 1].time;

		*--out = is_first_later ? entries[--first_count] : spare[--second_count];
	}
}

/* Each input gives a run that is in order, so this takes few passes. */
static void merge_runs(struct reorder_entry *entries, size_t count)
{
	AUTO_FREE struct reorder_entry *spare = xreallocarray(NULL, count, sizeof(*spare));

	for (bool is_sorted = false; !is_sorted;) {
		for (size_t start = 0, end; start < count; start = end) {
			size_t middle = end_of_run(entries, start, count);

			end = end_of_run(entries, middle, count);
			merge(entries + start, middle - start, end - middle, spare);
			is_sorted = !start;
		}
	}
}

static struct bytes record_of(const struct reorder *reorder, const struct reorder_entry *entry)
{
	return (struct bytes){ reorder->records.data + entry->offset, entry->size };
}

static void copy_records_afresh(struct reorder *reorder)
{
	struct buffer kept = { 0 };

	vector_for_each(entry, &reorder->entries)
		entry->offset = append_aligned(&kept, record_of(reorder, entry));
	buffer_deinit(&reorder->records);
	reorder->records = kept;
}

/* Records mostly leave in the order that they came, so the room to win back is at the front. */
static void drop_flushed(struct reorder *reorder, size_t flushed)
{
	struct reorder_entry *entries = reorder->entries.items;
	size_t front = reorder->records.size, kept_size = 0;

	reorder->entries.count -= flushed;
	for (size_t i = 0; i < reorder->entries.count; i++) {
		entries[i] = entries[flushed + i];
		front = entries[i].offset < front ? entries[i].offset : front;
		kept_size += entries[i].size + ALIGNMENT;
	}
	if (reorder->records.size - front > kept_size + kept_size / 4) {
		copy_records_afresh(reorder);
		return;
	}
	buffer_consume(&reorder->records, front);
	vector_for_each(entry, &reorder->entries)
		entry->offset -= front;
}

void reorder_flush(struct reorder *reorder, int64_t until, reorder_handler *handler, void *context)
{
	struct reorder_entry *entries = reorder->entries.items;
	size_t count = reorder->entries.count, flushed = 0;

	if (!sort_if_nearly_sorted(entries, reorder->sorted_count, count))
		merge_runs(entries, count);
	for (; flushed < count && entries[flushed].time <= until; flushed++)
		handler(context, entries[flushed].time, entries[flushed].tag,
			record_of(reorder, &entries[flushed]));
	if (flushed)
		drop_flushed(reorder, flushed);
	reorder->sorted_count = reorder->entries.count;
	reorder->flushed_until = max64(reorder->flushed_until, until);
}

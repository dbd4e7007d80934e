#include "counters/counts.h"

#include <errno.h>
#include <stdio.h>

#include "counters/events/names.h"

struct row {
	struct longpole_count count;
	char *strings;
};

struct longpole_counts {
	int64_t start_unix_ns;
	struct row *rows;
	size_t row_count;
	struct longpole_note *notes;
	size_t note_count;
};

/* The capacity is the count rounded up to a power of two, so it need not be kept. */
bool array_grow(void *pointer_to_items, size_t count, size_t item_size)
{
	void *items;

	if (count & (count - 1))
		return true;
	memcpy(&items, pointer_to_items, sizeof(items));
	items = reallocarray(items, count ? 2 * count : 1, item_size);
	if (items)
		memcpy(pointer_to_items, &items, sizeof(items));
	return items;
}

struct longpole_counts *counts_create(void)
{
	struct longpole_counts *counts = calloc(1, sizeof(*counts));

	if (counts)
		counts->start_unix_ns = UNKNOWN;
	return counts;
}

void longpole_counts_free(struct longpole_counts *counts)
{
	if (!counts)
		return;
	for (size_t i = 0; i < counts->row_count; i++)
		free(counts->rows[i].strings);
	for (size_t i = 0; i < counts->note_count; i++)
		free((char *)counts->notes[i].message);
	free(counts->rows);
	free(counts->notes);
	free(counts);
}

void counts_set_start(struct longpole_counts *counts, int64_t unix_ns)
{
	counts->start_unix_ns = unix_ns;
}

int64_t longpole_counts_start_unix_ns(const struct longpole_counts *counts)
{
	return counts->start_unix_ns;
}

int counts_add(struct longpole_counts *counts, const struct longpole_count *count)
{
	struct row row = { *count };
	const char **strings[] = { &row.count.event, &row.count.name, &row.count.cgroup,
				   &row.count.scope, &row.count.unit };
	char name[EVENT_NAME_LIMIT];
	size_t size = 0;

	name_as_mesos(bytes_of(count->event), name);
	row.count.name = name;
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		size += *strings[i] ? strlen(*strings[i]) + 1 : 0;
	if (!array_grow(&counts->rows, counts->row_count, sizeof(row)))
		return ENOMEM;
	char *next = row.strings = malloc(size);

	if (!next)
		return ENOMEM;
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++) {
		const char *original = *strings[i];

		if (original) {
			*strings[i] = next;
			next = stpcpy(next, original) + 1;
		}
	}
	counts->rows[counts->row_count++] = row;
	return 0;
}

size_t counts_size(const struct longpole_counts *counts)
{
	return counts->row_count;
}

struct longpole_count *counts_edit(struct longpole_counts *counts, size_t index)
{
	return &counts->rows[index].count;
}

const struct longpole_count *longpole_counts_at(const struct longpole_counts *counts, size_t index)
{
	return index < counts->row_count ? &counts->rows[index].count : NULL;
}

bool counts_repeat_note(struct longpole_counts *counts, const char *kind)
{
	for (size_t i = 0; i < counts->note_count; i++) {
		if (!strcmp(counts->notes[i].kind, kind)) {
			counts->notes[i].count++;
			return true;
		}
	}
	return false;
}

int counts_note(struct longpole_counts *counts, const char *kind, const char *format, ...)
{
	va_list arguments;
	char *message;

	if (counts_repeat_note(counts, kind))
		return 0;
	if (!array_grow(&counts->notes, counts->note_count, sizeof(*counts->notes)))
		return ENOMEM;
	va_start(arguments, format);
	int length = vasprintf(&message, format, arguments);

	va_end(arguments);
	if (length < 0)
		return ENOMEM;
	counts->notes[counts->note_count++] = (struct longpole_note){ kind, message, 1 };
	return 0;
}

const struct longpole_note *longpole_counts_note(const struct longpole_counts *counts, size_t index)
{
	return index < counts->note_count ? &counts->notes[index] : NULL;
}

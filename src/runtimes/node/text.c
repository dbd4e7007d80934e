#include "runtimes/node/text.h"

#include "base/bytes.h"

/* The bits of a string's type. */
enum {
	REPRESENTATION = 7,
	SEQUENTIAL = 0,
	CONS = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	ONE_BYTE = 8,
	UNCACHED = 16, /* only a virtual call would tell where its characters are */
	FIRST_NONSTRING_TYPE = 128,
};

enum {
	MAX_NESTING = 256
};

/* Characters that lie side by side. */
struct run {
	uint64_t address;
	int64_t count; /* 0 on failure */
	size_t width;
};

int64_t node_string_length(struct node_heap *heap, struct node_object string)
{
	return string.type >= 0 && string.type < FIRST_NONSTRING_TYPE
		       ? node_heap_int(heap, string.address + STRING_LENGTH)
		       : -1;
}

/* The longest run that starts at `index`, of at most `count`. */
static struct run find_run(struct node_heap *heap, struct node_object string, int64_t index,
			   int64_t count)
{
	for (int depth = 0; depth < MAX_NESTING; depth++) {
		int64_t length = node_string_length(heap, string);
		int representation = string.type & REPRESENTATION;
		size_t width = string.type & ONE_BYTE ? 1 : 2;

		if (index < 0 || index >= length)
			break;
		count = min64(count, length - index);
		uint64_t skipped = (uint64_t)index * width;

		if (representation == SEQUENTIAL)
			return (struct run){ string.address + STRING_DATA + skipped, count, width };
		uint64_t second = node_word_of(heap, string, STRING_DATA + 8);

		if (representation == EXTERNAL && !(string.type & UNCACHED))
			return (struct run){ second + skipped, count, width };
		if (representation != CONS && representation != SLICED && representation != THIN)
			break;
		string = node_field_of(heap, string, STRING_DATA);
		if (representation == SLICED) {
			index = node_smi(second) < 0 ? -1 : index + node_smi(second);
		} else if (representation == CONS && index >= node_string_length(heap, string)) {
			length = node_string_length(heap, string);
			index = length < 0 ? -1 : index - length;
			string = node_heap_object(heap, second);
		}
	}
	return (struct run){ 0 };
}

static bool read_units(struct node_heap *heap, struct node_object string, int64_t count,
		       uint16_t units[NODE_LONGEST_TEXT])
{
	char data[2 * NODE_LONGEST_TEXT];

	for (int64_t done = 0; done < count;) {
		struct run run = find_run(heap, string, done, count - done);
		struct bytes bytes = { data, (size_t)run.count * run.width };

		if (!run.count || !node_heap_copy(heap, run.address, data, bytes.size))
			return false;
		for (size_t at = 0; at < bytes.size; at += run.width)
			units[done++] = (uint16_t)field_at(bytes, at, run.width);
	}
	return true;
}

bool node_string_append(struct node_heap *heap, struct node_object string, int64_t limit,
			struct buffer *out)
{
	int64_t length = node_string_length(heap, string);
	uint16_t units[NODE_LONGEST_TEXT];

	if (length < 0 || length > min64(limit, NODE_LONGEST_TEXT) ||
	    !read_units(heap, string, length, units))
		return false;
	for (int64_t i = 0; i < length; i++) {
		uint32_t character = units[i];
		char bytes[UTF8_LONGEST];

		if (character >> 10 == 0x36 && i + 1 < length && units[i + 1] >> 10 == 0x37)
			character = 0x10000 + ((character & 0x3ff) << 10 | (units[++i] & 0x3ff));
		else if (!character || character >> 11 == 0x1b)
			character = 0xfffd;
		buffer_append(out, bytes, (size_t)(utf8_put(bytes, character) - bytes));
	}
	return true;
}

int64_t node_string_count_lines(struct node_heap *heap, struct node_object string, int64_t from,
				int64_t count)
{
	uint16_t units[NODE_LINES_STEP];
	int64_t lines = 0;

	for (int64_t end = from + min64(count, NODE_LINES_STEP); from < end;) {
		struct run run = find_run(heap, string, from, end - from);
		const char *at = (const char *)units, *last = at + run.count;

		if (!run.count ||
		    !node_heap_copy(heap, run.address, units, (size_t)run.count * run.width))
			return -1;
		for (; run.width == 1 && (at = memchr(at, '\n', (size_t)(last - at))); at++)
			lines++;
		for (int64_t i = 0; run.width == 2 && i < run.count; i++)
			lines += units[i] == '\n' || units[i] == 0x2028 || units[i] == 0x2029;
		from += run.count;
	}
	return lines;
}

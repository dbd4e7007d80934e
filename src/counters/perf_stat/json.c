/* `perf stat -j`: one flat object on each line. */
#include <yajl/yajl_parse.h>

#include "counters/perf_stat/fields.h"

#define AT(part) offsetof(struct stat_row, part)

static const struct {
	const char *keys;
	size_t offset;
} parts[] = {
	{ "interval", AT(time) },
	{ "cpu core cache cluster die socket node thread", AT(scope) },
	{ "aggregate-number counters", AT(cpus) },
	{ "counter-value", AT(value) },
	{ "unit", AT(unit) },
	{ "event", AT(event) },
	{ "cgroup", AT(cgroup) },
	{ "variance", AT(variance) },
	{ "event-runtime", AT(running) },
	{ "pcnt-running", AT(percent) },
};

struct object {
	struct stat_row *row;
	struct bytes *part; /* that the last key named */
	char *spare;	    /* where the next value is kept */
	char *start;	    /* and where it starts, which is earlier if it has a prefix */
};

static int on_key(void *context, const unsigned char *text, size_t size)
{
	struct object *object = context;
	struct bytes key = { (const char *)text, size };

	object->part = NULL;
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (text_is_one_of(key, parts[i].keys))
			object->part = (struct bytes *)((char *)object->row + parts[i].offset);
	object->start = object->spare;
	if (text_equals(key, "cpu")) /* as the other layouts spell it */
		object->spare = mempcpy(object->spare, "CPU", strlen("CPU"));
	return true;
}

static int on_number(void *context, const char *text, size_t size)
{
	struct object *object = context;

	if (object->part) {
		object->spare = mempcpy(object->spare, text, size);
		*object->part =
			(struct bytes){ object->start, (size_t)(object->spare - object->start) };
	}
	object->part = NULL;
	return !memchr(text, '\0', size);
}

static int on_string(void *context, const unsigned char *text, size_t size)
{
	return on_number(context, (const char *)text, size);
}

/* perf follows the locale even here. In a flat object, no other comma is between two digits. */
static void copy_with_decimal_points(struct bytes line, unsigned char *copy)
{
	bool in_string = false;

	memcpy(copy, line.data, line.size);
	for (size_t i = 1; i + 1 < line.size; i++) {
		if (copy[i] == '\\')
			i++;
		else if (copy[i] == '"')
			in_string = !in_string;
		else if (copy[i] == ',' && !in_string && strchr(DIGITS, copy[i - 1]) &&
			 strchr(DIGITS, copy[i + 1]))
			copy[i] = '.';
	}
}

bool stat_json_is_perfs(struct bytes object)
{
	return text_contains(object, "\"counter-value\"") ||
	       text_contains(object, "\"metric-value\"") ||
	       text_contains(object, "\"metricgroup\"");
}

enum stat_line stat_json_read(char *line, size_t size, struct stat_row *row)
{
	static const yajl_callbacks callbacks = { .yajl_number = on_number,
						  .yajl_string = on_string,
						  .yajl_map_key = on_key };
	struct bytes text = text_trim((struct bytes){ line, size }, BLANKS);
	struct object object = { .row = row, .spare = line };
	unsigned char copy[STAT_LINE_LIMIT];

	/* Old versions leave out the opening brace of a further metric. */
	if (!text_contains(text, "\"counter-value\""))
		return stat_json_is_perfs(text) ? STAT_METRIC : STAT_FOREIGN;
	if (!text_starts_with(text, "{"))
		return STAT_FOREIGN;
	*row = (struct stat_row){ .is_closed = true };
	text = text_without_suffix(text, ","); /* in a list */
	bool has_end = text_ends_with(text, "}");
	yajl_handle parser = yajl_alloc(&callbacks, NULL, &object);

	copy_with_decimal_points(text, copy);
	yajl_config(parser, yajl_dont_validate_strings, 1);
	bool is_valid = yajl_parse(parser, copy, text.size) == yajl_status_ok &&
			yajl_complete_parse(parser) == yajl_status_ok;

	yajl_free(parser);
	/* After the last part that matters, perf may write a bare nan, or a comma too many. */
	if (!is_valid && !(has_end && row->percent.size))
		return STAT_GARBLED;
	return row->event.size ? STAT_ROW : STAT_METRIC;
}

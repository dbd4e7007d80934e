#include "output/html/data.h"

#include <inttypes.h>

#include "output/tables/json.h"

#define TOP_ROWS 4000
/* A table's first rows hold their own text, so that findings and the like are never cut short. */
#define UNCUT_ROWS 40
#define LONGEST_TEXT ((size_t)8192)
#define SHORTEST_CUT ((size_t)32)
#define TEXT_BUDGET ((size_t)(2 * MIB))

/* Takes at most about `*room` bytes of `text`, and returns whether that was all of it. */
static bool append_string(struct buffer *out, struct bytes text, size_t *room)
{
	size_t end = out->size + *room;

	buffer_append_byte(out, '"');
	while (text.size && out->size < end) {
		const char *start = text.data;
		uint32_t character = text_take_character(&text);

		/* With no "<", nothing can end the script element or open a comment in it. */
		if (character == '<' || json_must_escape(character))
			buffer_append_string(out, json_escape(character).text);
		else
			buffer_append(out, start, (size_t)(text.data - start));
	}
	buffer_append_string(out, text.size ? "…\"" : "\"");
	*room = out->size < end ? end - out->size : 0;
	return !text.size;
}

static bool append_text(struct buffer *out, enum cell_type type, struct bytes text, size_t room)
{
	struct bytes item;
	bool is_whole = true;

	if (type == CELL_TEXT)
		return append_string(out, text, &room);
	buffer_append_byte(out, '[');
	for (const char *comma = ""; is_whole && text_take_item(&text, &item); comma = ",") {
		buffer_append_string(out, comma);
		is_whole = room ? append_string(out, item, &room)
				: append_string(out, bytes_of("…"), &room);
	}
	buffer_append_byte(out, ']');
	return is_whole;
}

static string_id intern_text(struct html_data *data, const struct cell *cell)
{
	AUTO(buffer_deinit) struct buffer key = { 0 };

	buffer_append_byte(&key, cell->type);
	/* Enough that append_text() sees that it is too long. */
	buffer_append(&key, cell->text.data,
		      (size_t)min64((int64_t)cell->text.size, LONGEST_TEXT + 8));
	return strings_intern(&data->texts, buffer_bytes(&key));
}

static void append_cell(struct html_data *data, const struct cell *cell)
{
	if (cell->type == CELL_NULL)
		buffer_append_string(data->out, "null");
	else if (cell->type == CELL_NUMBER || cell->type == CELL_BOOLEAN)
		buffer_append_string(data->out, format_decimal(cell->number, cell->decimals).text);
	else if (data->row_count < UNCUT_ROWS)
		append_text(data->out, cell->type, cell->text, LONGEST_TEXT);
	else
		buffer_printf(data->out, "-%" PRIu32, intern_text(data, cell) + 1);
}

static void add_row(struct row_sink *sink, const struct cell *cells)
{
	struct html_data *data = CONTAINER_OF(sink, struct html_data, sink);

	buffer_append_string(data->out, data->row_count ? ",\n[" : "\n[");
	for (int i = 0; i < data->column_count; i++) {
		append_cell(data, &cells[i]);
		buffer_append_byte(data->out, i + 1 < data->column_count ? ',' : ']');
	}
	data->row_count++;
}

static bool append_texts_within(struct html_data *data, size_t limit)
{
	bool are_whole = true;

	for (string_id id = 0; id < data->texts.ends.count; id++) {
		struct bytes key = strings_get(&data->texts, id);

		buffer_append_string(data->out, id ? ",\n" : "\n");
		are_whole &= append_text(data->out, (enum cell_type)key.data[0], text_after(key, 1),
					 limit);
	}
	return are_whole;
}

/* Cuts the longest texts ever shorter, until all fit. */
static void append_texts(struct html_data *data)
{
	size_t start = data->out->size, limit = LONGEST_TEXT;
	bool are_whole = append_texts_within(data, limit);

	while (data->out->size - start > TEXT_BUDGET && limit > SHORTEST_CUT) {
		data->out->size = start;
		limit /= 2;
		are_whole = append_texts_within(data, limit);
	}
	if (are_whole)
		buffer_append_string(data->out, "],\"text_limit\":null");
	else
		buffer_printf(data->out, "],\"text_limit\":%zu", limit);
}

void html_data_init(struct html_data *data, struct buffer *out)
{
	*data = (struct html_data){ { add_row }, out };
	buffer_append_string(out, "{\"tables\":{");
}

void html_data_deinit(struct html_data *data)
{
	html_data_begin(data, "merges", COLUMNS("message"));
	vector_for_each(message, &data->merges) {
		ADD_ROW(&data->sink, cell_string(*message));
		free(*message);
	}
	buffer_append_string(data->out, "]}},\n\"texts\":[");
	append_texts(data);
	buffer_append_byte(data->out, '}');
	vector_deinit(&data->merges);
	strings_deinit(&data->texts);
}

void html_data_begin(struct html_data *data, const char *name, const char *const *columns)
{
	buffer_printf(data->out, "%s\n\"%s\":{\"columns\":[", data->column_count ? "]}," : "",
		      name);
	for (data->column_count = 0; *columns; columns++)
		buffer_printf(data->out, "%s\"%s\"", data->column_count++ ? "," : "", *columns);
	buffer_append_string(data->out, "],\"rows\":[");
	data->row_count = 0;
}

void html_data_note_merge(struct html_data *data, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vector_push(&data->merges, xvasprintf(format, arguments));
	va_end(arguments);
}

struct row_filter {
	struct row_sink sink;
	struct html_data *data;
	const struct forest *forest; /* if NULL, the first rows pass */
	int64_t seen;
};

static void filter_row(struct row_sink *sink, const struct cell *cells)
{
	struct row_filter *filter = CONTAINER_OF(sink, struct row_filter, sink);
	int64_t row = filter->seen++;

	if (filter->forest ? forest_keeps(filter->forest, (size_t)row) : row < TOP_ROWS)
		add_row(&filter->data->sink, cells);
}

void html_data_copy(struct html_data *data, const struct report *report, const struct table *table,
		    const struct forest *forest)
{
	struct row_filter filter = { { filter_row }, data, forest };

	html_data_begin(data, table->name, table->columns);
	table_write_rows(table, report, &filter.sink);
	if (!forest && filter.seen > TOP_ROWS)
		html_data_note_merge(data, "The table of %s has the first %s of its %s rows.",
				     table->name, format_count(TOP_ROWS).text,
				     format_count(filter.seen).text);
}

#include "output/text/table.h"

#include "base/text.h"

#define DETAIL_MARK "> "
/* Before a figure, in a column that is as wide as its contents. */
#define FIGURE_MARGIN 2

static char *printable_copy(struct bytes text)
{
	struct buffer copy = { 0 };

	text_append_printable(&copy, text);
	return buffer_detach(&copy);
}

void text_cell_append(struct text_cell *cell, enum style style, struct bytes text)
{
	cell->parts[cell->part_count++] = (struct cell_part){ printable_copy(text), style };
}

void text_cell_append_bar(struct text_cell *cell, enum style style, int length, const char *fill)
{
	AUTO(buffer_deinit) struct buffer bar = { 0 };

	while (length-- > 0)
		buffer_append_string(&bar, fill);
	text_cell_append(cell, style, buffer_bytes(&bar));
	cell->cut = CUT_NEVER;
}

void text_cell_set_detail(struct text_cell *cell, struct bytes detail)
{
	cell->detail = detail.size ? printable_copy(detail) : NULL;
}

struct text_cell text_cell(struct bytes text)
{
	return (struct text_cell){ { { printable_copy(text) } }, .part_count = 1 };
}

struct text_cell printf_cell(const char *format, ...)
{
	AUTO(buffer_deinit) struct buffer text = { 0 };
	va_list arguments;

	va_start(arguments, format);
	buffer_vprintf(&text, format, arguments);
	va_end(arguments);
	return text_cell(buffer_bytes(&text));
}

struct text_cell title_cell(struct bytes title, enum style suffix_style, const char *suffix)
{
	struct text_cell cell = text_cell(title);

	text_cell_append(&cell, suffix_style, bytes_of(suffix));
	cell.cut = CUT_MIDDLE;
	return cell;
}

struct text_cell label_text_cell(struct bytes name)
{
	struct text_cell cell = text_cell(name);

	if (text_contains(name, "/") || text_ends_with(name, ")"))
		cell.cut = CUT_MIDDLE;
	return cell;
}

struct text_cell styled_cell(enum style style, struct text_cell cell)
{
	cell.parts[0].style = style;
	return cell;
}

struct text_cell wrapping_cell(struct text_cell cell)
{
	cell.may_wrap = true;
	return cell;
}

struct text_cell uncut_cell(struct text_cell cell)
{
	cell.cut = CUT_NEVER;
	return cell;
}

static void row_deinit(struct text_row *row)
{
	for (struct text_cell *cell = row->cells; cell < row->cells + MOST_TEXT_COLUMNS; cell++) {
		for (int i = 0; i < cell->part_count; i++)
			free(cell->parts[i].text);
		free(cell->detail);
	}
}

void text_table_deinit(struct text_table *table)
{
	vector_for_each(row, &table->rows)
		row_deinit(row);
	vector_deinit(&table->rows);
}

void text_table_add_line(struct text_table *table, int depth, struct bytes text)
{
	vector_push(&table->rows,
		    (struct text_row){ depth, STYLE_FAINT, true, { text_cell(text) } });
}

static int width_of(const char *text)
{
	return text_width(bytes_of(text));
}

static int cell_width(const struct text_cell *cell)
{
	int width = 0;

	for (int i = 0; i < cell->part_count; i++)
		width += width_of(cell->parts[i].text);
	return width;
}

static int detail_width(const struct text_cell *cell)
{
	return cell->detail ? width_of(" " DETAIL_MARK) + width_of(cell->detail) : 0;
}

struct layout {
	const struct text_column *columns;
	int count;
	int widths[MOST_TEXT_COLUMNS];
};

static bool holds_text(const struct layout *layout, int column)
{
	return !column || layout->columns[column].text_margin;
}

static int margin_of(const struct layout *layout, const struct text_row *row, int column)
{
	return column ? layout->columns[column].text_margin : row->depth * INDENT;
}

/* The layout of one row, once text has given way so that each figure has a space before it. */
static struct layout make_room_for_figures(struct layout layout, const struct text_row *row)
{
	for (int i = 0, text = 0; i < layout.count; i++) {
		int width = cell_width(&row->cells[i]);

		if (holds_text(&layout, i)) {
			text = i;
		} else if (width >= layout.widths[i]) {
			layout.widths[text] -= width + 1 - layout.widths[i];
			layout.widths[i] = width + 1;
		}
	}
	return layout;
}

static struct layout standard_layout(const struct text_table *table)
{
	struct layout layout = { table->columns, 1, { table->columns[0].width } };
	int left = STANDARD_WIDTH - layout.widths[0];

	for (int i = 1; i < MOST_TEXT_COLUMNS; i++, layout.count++) {
		const struct text_column *column = &table->columns[i];
		int width = column->width;

		if (!column->heading && !width && !column->text_margin)
			break;
		if (!width && !column->text_margin) {
			width = width_of(column->heading);
			vector_for_each(row, &table->rows)
				width = (int)max64(width, cell_width(&row->cells[i]));
			width += FIGURE_MARGIN;
		}
		layout.widths[i] = width;
		left -= width;
	}
	for (int i = 0; i < layout.count; i++)
		layout.widths[i] = layout.widths[i] ?: left;
	return layout;
}

/* Raises `wanted` to the growth that each column needs to show this row whole. */
static void measure_row(const struct layout *layout, const struct text_row *row, int spare,
			int *wanted)
{
	struct layout own = make_room_for_figures(*layout, row);

	for (int i = 0; i < own.count && !row->spans_columns; i++) {
		const struct text_cell *cell = &row->cells[i];
		int lack = margin_of(&own, row, i) + cell_width(cell) - own.widths[i];

		/* What is bound for a line of its own anyway must not widen the column. */
		if (lack + detail_width(cell) <= spare)
			lack += detail_width(cell);
		if (lack <= spare || !cell->may_wrap)
			wanted[i] = (int)max64(wanted[i], lack);
	}
}

/* The columns that want more share the spare width equally. */
static void widen(struct layout *layout, const struct text_table *table,
		  const struct text_row *headings, int spare)
{
	int wanted[MOST_TEXT_COLUMNS] = { 0 };

	measure_row(layout, headings, spare, wanted);
	vector_for_each(row, &table->rows)
		measure_row(layout, row, spare, wanted);
	for (int before = 0; spare != before;) {
		before = spare;
		for (int i = 0; i < layout->count && spare; i++) {
			if (wanted[i]-- > 0) {
				layout->widths[i]++;
				spare--;
			}
		}
	}
}

static void print_without_middle(struct printer *printer, enum style style, int width,
				 struct bytes text)
{
	struct bytes head = text_prefix(text, width / 2);
	int tail_width = width - text_width(head) - 1;
	struct bytes tail = text_after(text, text_prefix(text, text_width(text) - tail_width).size);

	/* A wide character may straddle the cut. */
	while (text_width(tail) > tail_width)
		text_take_character(&tail);
	AUTO_FREE char *rest = xasprintf("%.*s…%.*s", BYTES(head), BYTES(tail));

	print_text(printer, style, rest);
}

static void print_part(struct printer *printer, struct cell_part part, enum style row_style,
		       enum cut cut, int width)
{
	enum style style = part.style ?: row_style;

	if (cut == CUT_NEVER || width_of(part.text) <= width)
		print_text(printer, style, part.text);
	else if (cut == CUT_END)
		print_left(printer, style, width, bytes_of(part.text));
	else
		print_without_middle(printer, style, width, bytes_of(part.text));
}

/* From the present column to `end` at most. */
static void print_cell(struct printer *printer, const struct text_cell *cell, enum style style,
		       int end)
{
	int room = end - printer->column, first = width_of(cell->parts[0].text);
	int suffix = cell_width(cell) - first;

	if (cell->least_suffix)
		suffix = (int)min64(suffix, max64(room - first, cell->least_suffix));
	print_part(printer, cell->parts[0], style, cell->cut, (int)max64(room - suffix, 1));
	for (int i = 1; i < cell->part_count; i++)
		print_part(printer, cell->parts[i], style, CUT_END, suffix);
}

static void print_detail(struct printer *printer, const char *mark, const char *detail, int end)
{
	print_text(printer, STYLE_FAINT, mark);
	print_left(printer, STYLE_PLAIN, end - printer->column, bytes_of(detail));
}

/* Returns the cell's detail if there was no room for it. */
static const char *print_text_cell(struct printer *printer, const struct text_cell *cell,
				   enum style style, int end)
{
	int start = printer->column;

	print_cell(printer, cell, style, cell->may_wrap ? printer_width(printer) : end);
	if (cell->may_wrap && printer->column > end) {
		printer_end_line(printer);
		printer_move_to(printer, start + 1);
	}
	if (!cell->detail || printer->column + detail_width(cell) > end)
		return cell->detail;
	print_detail(printer, " " DETAIL_MARK, cell->detail, end);
	return NULL;
}

static void print_row(struct printer *printer, const struct layout *shared,
		      const struct text_row *row)
{
	struct layout layout = make_room_for_figures(*shared, row);
	const char *detail = NULL;

	if (row->spans_columns)
		layout.widths[0] = printer_width(printer);
	for (int i = 0, end = 0; i < layout.count; i++) {
		const struct text_cell *cell = &row->cells[i];
		int start = (int)max64(end, printer->column);

		end = start + layout.widths[i];
		if (!cell->part_count)
			continue;
		if (holds_text(&layout, i)) {
			printer_move_to(printer, start + margin_of(&layout, row, i));
			detail = print_text_cell(printer, cell, row->style,
						 (int)min64(end, printer_width(printer)))
					 ?: detail;
		} else {
			printer_move_to(printer, (int)max64(start, end - cell_width(cell)));
			print_cell(printer, cell, row->style, printer->column + cell_width(cell));
		}
	}
	printer_end_line(printer);
	if (!detail)
		return;
	printer_move_to(printer, (row->depth + 1) * INDENT);
	print_detail(printer, DETAIL_MARK, detail, printer_width(printer));
	printer_end_line(printer);
}

void print_table(struct printer *printer, const struct text_table *table)
{
	struct layout layout = standard_layout(table);
	AUTO(row_deinit) struct text_row headings = { .style = STYLE_FAINT };

	for (int i = 0; i < layout.count; i++)
		if (table->columns[i].heading)
			text_cell_append(&headings.cells[i],
					 i ? table->columns[i].style : STYLE_BOLD,
					 bytes_of(table->columns[i].heading));
	widen(&layout, table, &headings, printer_width(printer) - STANDARD_WIDTH);
	if (table->columns[0].heading) {
		printer_end_line(printer);
		print_row(printer, &layout, &headings);
	}
	vector_for_each(row, &table->rows)
		print_row(printer, &layout, row);
}

void print_top_rows(struct printer *printer, const struct text_table *table, size_t count,
		    size_t top)
{
	if (count)
		print_table(printer, table);
	print_more_rows(printer, INDENT, count, top);
}

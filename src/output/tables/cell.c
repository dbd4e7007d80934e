#include "output/tables/cell.h"

#define NO_CELL ((struct cell){ CELL_NULL })

struct cell cell_number(int64_t number)
{
	return (struct cell){ is_known(number) ? CELL_NUMBER : CELL_NULL, .number = number };
}

struct cell cell_decimal(int64_t number, int decimals)
{
	struct cell cell = cell_number(number);

	cell.decimals = decimals;
	return cell;
}

struct cell cell_id(uint32_t id)
{
	return cell_number(id == NO_ID ? UNKNOWN : id);
}

struct cell cell_string(const char *string)
{
	return string ? (struct cell){ CELL_TEXT, .text = bytes_of(string) } : NO_CELL;
}

struct cell cell_interned(const struct report *report, enum cell_type type, string_id id)
{
	return id == NO_ID ? NO_CELL
			   : (struct cell){ type, .text = strings_get(&report->strings, id) };
}

struct cell cell_boolean(bool value)
{
	return (struct cell){ CELL_BOOLEAN, .number = value };
}

/* A fork has its parent's argv, which in a private span is cut down like any other. */
struct cell cell_argv(const struct report *report, const struct process *process)
{
	struct cell cell = cell_interned(report, CELL_TEXT_LIST, process->argv);
	const struct span *span = spans_at(report->spans, process->birth_span);

	if (span && span->is_private && cell.type != CELL_NULL)
		cell.text.size = strlen(cell.text.data);
	return cell;
}

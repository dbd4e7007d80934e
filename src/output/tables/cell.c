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

struct cell cell_text(const struct report *report, string_id id)
{
	return id == NO_ID ? NO_CELL
			   : (struct cell){ CELL_TEXT, .text = strings_get(&report->strings, id) };
}

struct cell cell_list(const struct report *report, string_id id)
{
	return (struct cell){ id == NO_ID ? CELL_NULL : CELL_TEXT_LIST,
			      .text = strings_get(&report->strings, id) };
}

struct cell cell_command(const struct report *report, uint32_t command)
{
	return cell_text(report, report->ranking->commands.items[command].name);
}

struct cell cell_tid(const struct report *report, thread_id thread)
{
	return cell_number(thread == NO_ID ? UNKNOWN : report->tree->threads.items[thread].tid);
}

struct cell cell_boolean(bool value)
{
	return (struct cell){ CELL_BOOLEAN, .number = value };
}

/* A fork has its parent's argv, which in a private span is cut down like any other. */
struct cell cell_argv(const struct report *report, const struct process *process)
{
	struct cell cell = cell_list(report, process->argv);
	const struct span *span = spans_at(report->spans, process->birth_span);

	if (span && span->is_private && cell.type != CELL_NULL)
		cell.text.size = strlen(cell.text.data);
	return cell;
}

struct cell cell_stack(const struct report *report, stack_id stack, struct buffer *storage)
{
	storage->size = 0;
	profile_list_stack(report->profile, &report->strings, stack, storage);
	return (struct cell){ storage->size ? CELL_TEXT_LIST : CELL_NULL,
			      .text = buffer_bytes(storage) };
}

struct cell cell_phase(const struct report *report, const struct segment *segment)
{
	const struct ssh_stretch *stretch =
		report->of_job ? phases_at(&report->of_job->phases, report->spans, segment->span,
					   segment->start_ns)
			       : NULL;

	return cell_string(stretch ? ssh_phase_name(stretch->phase) : NULL);
}

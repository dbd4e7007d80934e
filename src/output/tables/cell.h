/* One typed value in a table of the report. */
#pragma once

#include "analysis/report.h"

enum cell_type {
	CELL_NULL,
	CELL_NUMBER,
	CELL_BOOLEAN,
	CELL_TEXT,
	CELL_TEXT_LIST
};

struct cell {
	enum cell_type type;
	int64_t number;
	int decimals; /* the number is in tenths, hundredths and so on */
	struct bytes text;
};

/* Each gives a null cell for what is unknown: a negative number, NO_ID or NULL. */
struct cell cell_number(int64_t number);
struct cell cell_decimal(int64_t number, int decimals);
struct cell cell_id(uint32_t id);
struct cell cell_string(const char *string);
struct cell cell_text(const struct report *report, string_id id);
struct cell cell_list(const struct report *report, string_id id);
struct cell cell_command(const struct report *report, uint32_t command);
struct cell cell_tid(const struct report *report, thread_id thread);
struct cell cell_phase(const struct report *report, const struct segment *segment);
struct cell cell_boolean(bool value);
struct cell cell_argv(const struct report *report, const struct process *process);
/* Innermost first. It is valid until `storage` is used again. */
struct cell cell_stack(const struct report *report, stack_id stack, struct buffer *storage);

static inline process_id process_of(const struct report *report, thread_id thread)
{
	return thread == NO_ID ? NO_ID : report->tree->threads.items[thread].process;
}

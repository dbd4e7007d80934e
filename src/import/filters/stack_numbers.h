/* Brings the modules, frames and stacks of several recordings into one table. */
#pragma once

#include "model/stack_table.h"

/* From one recording's numbers to the table's. Zeroed at first. */
struct stack_numbers {
	struct map modules, frames, stacks;
	struct map provisional_frames; /* those that are so in the table too */
};

void stack_numbers_deinit(struct stack_numbers *numbers);

/* Takes an EVENT_MODULE, EVENT_FRAME or EVENT_STACK. The table queues it if it is new there. */
void stack_numbers_define(struct stack_numbers *numbers, struct stack_table *table,
			  const struct event *event);

/* Our number for one of theirs, or 0 if that was never defined. */
static inline uint32_t number_for(const struct map *numbers, int64_t theirs)
{
	uint32_t ours = map_get(numbers, (uint64_t)theirs);

	return ours == NO_ID ? 0 : ours;
}

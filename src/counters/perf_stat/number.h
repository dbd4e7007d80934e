/* Numbers as any locale writes them, read exactly and whatever our own locale is. */
#pragma once

#include "base/bytes.h"

#define DIGITS "0123456789"

struct decimal {
	int64_t digits;
	int places; /* of `digits` that follow the decimal mark; the last of them is not 0 */
};

/* False for empty text. */
bool is_made_of(struct bytes text, const char *set);

/* By its characters alone: it may yet prove unreadable. */
bool is_number(struct bytes text);
/* The '.' or ',' that comes last, or 0. */
char number_last_mark(struct bytes text);
/* How many digits follow that mark. */
size_t number_places(struct bytes text);

/*
 * `mark` is the decimal mark to go by in a number such as 3.120, or 0 if it is unknown. Gives
 * NULL, or why the number cannot be read.
 */
const char *number_read(struct bytes text, char mark, struct decimal *number);
/* `number` times ten to the `power`, rounded down. UNKNOWN if that does not fit. */
int64_t decimal_shift(struct decimal number, int power);

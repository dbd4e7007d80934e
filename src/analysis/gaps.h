/* The gaps of a report, summed by kind. Every output shows these. */
#pragma once

#include "base/containers/vector.h"
#include "model/gap.h"

struct report;

struct gap {
	char *kind;    /* its name, since a recording may have kinds that we do not know */
	char *message; /* of the first of its kind */
	int64_t count;
};

typedef VECTOR(struct gap) gap_list;

void gaps_deinit(gap_list *gaps);

/* A gap of a kind that is there already only adds to its count. A count of 0 adds nothing. */
void gaps_add(gap_list *gaps, struct bytes kind, int64_t count, struct bytes message);
const struct gap *gaps_find(const gap_list *gaps, enum gap_kind kind);
const struct gap *gaps_find_named(const gap_list *gaps, const char *name);
bool gaps_have_flag(const gap_list *gaps, enum gap_flag flag);

/* gaps_add() to a report's own. The second has a message of its own, in place of the kind's. */
void gaps_note(struct report *report, enum gap_kind kind, int64_t count);
void gaps_note_as(struct report *report, enum gap_kind kind, int64_t count, const char *format, ...)
	PRINTF_LIKE(4, 5);
/* Adds the gaps that show only once the whole job has been analysed. */
void gaps_derive(struct report *report);
/* Those of them that are about the file, and not about processes. */
void gaps_note_incomplete(struct report *report);

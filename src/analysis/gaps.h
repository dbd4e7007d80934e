/* What was lost, refused, capped or guessed. Every output shows these. */
#pragma once

#include "base/containers/vector.h"

struct report;

struct gap {
	char *kind;
	char *message; /* completes "Not measured: ..." and holds no count */
	int64_t count;
};

typedef VECTOR(struct gap) gap_list;

void gaps_deinit(gap_list *gaps);

/* A gap of a kind that is there already only adds to its count. A count of 0 adds nothing. */
void gaps_add(gap_list *gaps, struct bytes kind, int64_t count, struct bytes message);
const struct gap *gaps_find(const gap_list *gaps, const char *kind);

/* gaps_add() to a report's own. */
void gaps_note(struct report *report, const char *kind, int64_t count, const char *message);
/* Adds the gaps that show only once the whole job has been analysed. */
void gaps_derive(struct report *report);
/* Those of them that are about the file, and not about processes. */
void gaps_note_incomplete(struct report *report);

/* Sets the runs of one side against those of the other, for a total or for an entry. */
#pragma once

#include "analysis/diff/run_set.h"

/* Over the runs of one side that know a figure. Each is UNKNOWN if none does. */
struct spread {
	int64_t median;
	int64_t low, high; /* without the outer tenths; UNKNOWN for a single run */
};

struct change {
	struct spread sides[SIDE_COUNT];
	bool is_noise;
	bool has_too_few_samples; /* that is why it is noise */
};

/* `values` has one for each run. */
struct change change_between(const struct run_set *set, const int64_t *values);
/* For a change in CPU time, which some runs may know only from their samples. */
void change_allow_for_sampling(struct change *change, const struct run_set *set);
/* Whether a change is no more than chance, given the variance of its size. */
bool change_is_chance(const struct change *change, double variance);

static inline bool change_is_known(const struct change *change)
{
	return is_known(change->sides[SIDE_OLD].median) && is_known(change->sides[SIDE_NEW].median);
}

/* Signed, so 0 if it is not known. */
static inline int64_t change_size(const struct change *change)
{
	return change_is_known(change)
		       ? change->sides[SIDE_NEW].median - change->sides[SIDE_OLD].median
		       : 0;
}

static inline int64_t change_beyond_noise(const struct change *change)
{
	return change->is_noise ? 0 : change_size(change);
}

static inline int64_t spread_width(const struct spread *spread)
{
	return is_known(spread->low) ? spread->high - spread->low : UNKNOWN;
}

enum presence {
	PRESENCE_BOTH,
	PRESENCE_ADDED,
	PRESENCE_REMOVED,
};

struct diff_row {
	struct entry entry; /* for several, the first, with the name of their family */
	int64_t member_count;
	bool is_rest; /* of a family, some of whose members have rows of their own */
	enum presence presence;
	string_id cause; /* the part of an activity that had most of its effect, or NO_ID */
	int64_t effect;	 /* signed; rows are ranked by its size */
	bool is_notable; /* enough for a reader's time */
	struct change changes[MEASURE_COUNT];
};

typedef VECTOR(struct diff_row) row_list;

/* For the sum of some entries. It has no effect yet. */
struct diff_row row_for(const struct run_set *set, const entry_id *members, size_t count);
/* False if one side could not have shown it. */
bool row_is_comparable(const struct diff_row *row);

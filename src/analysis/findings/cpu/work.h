/* Recognises the kind of work that a consumer did, and words a finding of it. */
#pragma once

#include "analysis/findings/cpu/consumers.h"
#include "analysis/profile/hottest.h"

/* Work that is no waste is in good health, unless it runs alone for this long. */
#define SHORTEST_HOLD (400 * MILLISECOND)

/* When a kind of work is worth a finding. */
enum work_rule {
	IF_IN_ONE_RUN, /* one long run did it, and the other cores had nothing to do */
	IF_ALONE,      /* the other cores had nothing to do */
	ALWAYS,	       /* it is waste, however busy the cores are */
};

/* Each kind of evidence is a list of patterns, as in base/patterns.h, and may be NULL. */
struct work_kind {
	const char *activity; /* fits after "spent 2 s" */
	const char *remedy;
	enum work_rule rule;
	int saved_percent; /* roughly, by the remedy */

	/* Each may start with its file, as in "copy.py:deepcopy". Node's builtins have "node". */
	const char *functions;
	const char *paths; /* of binaries and of sources */
	const char *threads;
	const char *programs;
	const char *arguments; /* one of which such a program must have */
	const char *wrappers;  /* programs that the process ran before, and that stay inside it */
	bool stacks_overrule;  /* the program's name counts only if there are no stacks */

	/* An option asked for it, so it counts as waste wherever its rule holds. */
	bool is_optional;
};

/* Where several kinds fit, the first counts. */
struct work_table {
	const struct work_kind *kinds;
	size_t count;
};

/* work_kinds.c */
extern const struct work_table known_work;
extern const struct work_kind unoptimised_work;

struct work {
	const struct work_kind *kind; /* NULL if none stands out */
	int64_t ns;		      /* of the path */
	struct hottest place;	      /* of that kind */
};

/* Among all the consumer's samples. It costs far more to find than their kind does. */
struct hottest work_hottest_place(const struct report *report, const struct consumer *consumer);
/* From the consumer's samples alone. */
struct work work_in_samples(const struct report *report, const struct consumer *consumer,
			    struct work_table table);
/* From those, and from its command line and the names of its threads. */
struct work work_of_consumer(const struct report *report, const struct consumer *consumer,
			     struct work_table table);

/* Adds a finding of work that has a kind, if its rule allows that and it is worthwhile. */
bool work_add_finding(const struct report *report, struct findings *findings,
		      const struct consumer *consumer, const struct work *work);
/* Does so for each consumer that has samples of a kind in `table`. */
void work_find_in_samples(const struct report *report, struct findings *findings,
			  const struct consumers *consumers, struct work_table table);
/* The function if the place has a name, and else the consumer. The caller frees it. */
char *work_subject(const struct report *report, const struct consumer *consumer,
		   const struct work *work);

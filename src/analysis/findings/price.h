/*
 * What a remedy would save. A finder only estimates that from the critical path, which does not
 * show what would take the path over. The replay does.
 */
#pragma once

#include "analysis/findings/finder.h"
#include "analysis/replay/replay.h"

/* Replays the job without a part of the time that a finding claimed, and of other work like it. */
int64_t price_of_claims(const struct report *report, const struct finding *finding,
			const struct quote *quote);

/* The rest is for finders that know a better scenario. An unusable replay leaves the estimate. */

int64_t price_of(const struct report *report, const struct scenario *scenario, int64_t estimate_ns);

/* What is left of a process's time after the remedy, from 0 to 1. */
typedef double process_factor(const struct report *report, const struct process *process,
			      const void *context);
int64_t price_of_processes(const struct report *report, process_factor *factor, const void *context,
			   int64_t estimate_ns);

/* Gives the latest finding a saving that needs no more pricing. */
void finding_set_price(struct findings *findings, int64_t saving_ns);

/*
 * Joins sampled events that are parts of one measurement: those of the two kinds of core in a
 * hybrid CPU, of user and of kernel mode, and of CPU time in different windows. Events that could
 * have sampled the same time stay apart, so that no time counts twice.
 */
#pragma once

#include "analysis/profile/profile.h"

/*
 * Leaves the events as they were recorded in `profile->events`, and the joined ones in
 * `profile->sampled` and the samples. Returns whether any were joined.
 */
bool event_union_apply(struct profile *profile, struct strings *strings);

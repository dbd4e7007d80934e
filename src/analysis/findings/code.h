/* Places in the code, worded for a finding's message. The caller frees each. */
#pragma once

#include "analysis/report.h"

/*
 * The innermost frame of `stack` that is in the user's own code: "`load_rows` (report.py:41)".
 * NULL if there is none, or if `stack` is NO_ID.
 */
char *finding_own_frame(const struct report *report, stack_id stack);

/*
 * Where the programs with a label, or with the name of a command, spent most of their CPU. It fits
 * after "mostly in": "`sub` (re/__init__.py:185), called from `load_rows` (report.py:41)". NULL
 * without stacks, or if no function stands out. It reads every sample, so call it for few names.
 */
char *finding_hottest_function(const struct report *report, string_id name);

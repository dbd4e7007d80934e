/* Places in the code, worded for a finding's message. The caller frees each. */
#pragma once

#include "analysis/profile/hottest.h"
#include "analysis/report.h"

/*
 * The innermost frame of `stack` that is in the user's own code: "`load_rows` (report.py:41)".
 * NULL if there is none, or if `stack` is NO_ID.
 */
char *finding_own_frame(const struct report *report, stack_id stack);

/*
 * Where the programs with a label, or with the name of a command, spent most of their CPU. It reads
 * every sample, so call it for few names.
 */
struct hottest finding_hottest(const struct report *report, string_id name);
/* A stripped program's own name, or that of JIT code, says no more than its label does. */
bool finding_place_is_telling(const struct report *report, const struct hottest *place);
/* It fits after "mostly in". NULL unless it is telling. */
char *finding_describe_place(const struct report *report, const struct hottest *place);
/*
 * Describes finding_hottest(), as an aside to another cause. It leaves out the subtrees of programs
 * that are not the user's, such as a compiler's passes.
 */
char *finding_hottest_function(const struct report *report, string_id name);

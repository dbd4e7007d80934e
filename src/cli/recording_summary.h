/* The summary that follows a new recording, on standard error. */
#pragma once

#include "cli/input/read.h"

void recording_summary_print(const struct report *report, const struct destination *destination);

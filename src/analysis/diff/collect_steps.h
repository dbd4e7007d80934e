/* Enters a run's spans, commands and critical path in a ledger. */
#pragma once

#include "analysis/diff/collector.h"

/* Whether it is a trace that we made from some other file. */
bool report_is_export(const struct report *report);
void collect_steps(struct collector *collector);

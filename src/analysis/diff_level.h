/* Makes runs that cover different lengths of time comparable. */
#pragma once

#include "analysis/diff_ledger.h"

/* If every run is merged from windows, scales them all to the time that the shortest covers. */
void ledger_level(struct ledger *ledger, enum total metric);

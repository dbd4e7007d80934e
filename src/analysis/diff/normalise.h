/* Makes runs that cover different lengths of time comparable. */
#pragma once

#include "analysis/diff/run_set.h"

/*
 * If every run is a window, or is merged from some, scales them all to the time that the shortest
 * covers. Single windows are left as they are if their wall time is what is judged.
 */
void run_set_normalise(struct run_set *set, enum total metric);

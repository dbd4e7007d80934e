#pragma once

#include "analysis/diff/run_set.h"

/* Joins pieces of work that only one side has, if their names differ only in random parts. */
void run_set_match_random_names(struct run_set *set);

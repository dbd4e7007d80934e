/* Reads what `perf stat` prints. docs/reference/perf-stat.md has the rules. */
#pragma once

#include "counters/counts.h"

/* As longpole_parse_perf_stat(), but text with no counts gives ENODATA. */
MUST_USE int stat_text_parse(struct bytes text, struct longpole_counts **result,
			     struct longpole_error *error);

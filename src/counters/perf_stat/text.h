/* Reads what `perf stat` prints. docs/reference/perf-stat.md has the rules. */
#pragma once

#include "counters/counts.h"

/* As longpole_parse_perf_stat(), but text with no counts gives ENODATA. */
MUST_USE int stat_text_parse(struct bytes text, struct longpole_counts **result,
			     struct longpole_error *error);

/*
 * A copy of decoded text with no NUL, colour or typographic character, in which \n ends every line.
 * The caller frees it. NULL if memory has run out.
 */
char *stat_clean(struct bytes text);

/* What the verbs check before they write a file, and how they write the HTML page. */
#pragma once

#include "analysis/report.h"

struct output {
	const char *path; /* "-" is standard output */
	const char *flag; /* that named it */
	const char *what; /* such as "the page" */
	/* Trace Events and perf stat's counts may be an earlier output, to be replaced. */
	bool may_replace_text;
};

/*
 * Refuses a path that holds a recording, told by its content, or that is one of `inputs`, which
 * ends in NULL and may be NULL.
 */
MUST_USE struct error *output_guard(const struct output *output, char *const *inputs);
/* Likewise, and refuses one that cannot be written, so that no work is done in vain. */
MUST_USE struct error *output_check(const struct output *output, char *const *inputs);

MUST_USE struct error *html_file_check(const char *path, char *const *inputs);
/* For a page that is to follow a job, which is about to be recorded to `recording`. */
MUST_USE struct error *html_file_check_for_job(const char *path, const char *recording);
MUST_USE struct error *html_file_write(const char *path, const struct report *report);

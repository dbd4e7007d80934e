/* How the verbs check a file that they are to write, and write a report to it. */
#pragma once

#include "output/export/format.h"

struct output_file {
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
MUST_USE struct error *output_file_guard(const struct output_file *output, char *const *inputs);
/* Likewise, and refuses one that cannot be written, so that no work is done in vain. */
MUST_USE struct error *output_file_check(const struct output_file *output, char *const *inputs);
/* Puts it in place whole, or not at all. */
MUST_USE struct error *output_file_write(const char *path, report_writer *write,
					 const struct report *report);

MUST_USE struct error *html_file_check(const char *path, char *const *inputs);
/* For a page that is to follow a job, which is about to be recorded to `recording`. */
MUST_USE struct error *html_file_check_for_job(const char *path, const char *recording);

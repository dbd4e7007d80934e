/* The summary that follows a recording: as much of the answer as fits on one screen. */
#pragma once

#include "analysis/report.h"
#include "output/text/printer.h"

#define SCREEN_LINES 24

struct screen_options {
	const char *recording; /* the path that it was saved at, or NULL */
	bool is_default_path;  /* so that the other verbs need not be told it */
	int lines_after;       /* that the caller will add */
};

/* It starts with a blank line. Only the summary of a job is sure to fit in SCREEN_LINES. */
void screen_write(struct printer *printer, const struct report *report,
		  struct screen_options options);
